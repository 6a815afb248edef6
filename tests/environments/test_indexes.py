"""Several indexes on loopback: their priority, their dates, their passwords and their settings."""

import contextvars
import datetime
import os
import pickle
import shutil

import pytest

import reprokit
from reprokit import progress
from reprokit.api.flags import Flags
from reprokit.environments import downloads, network, python_indexes
from reprokit.environments.lock import parse_lock
from reprokit.errors import InputError, NetworkError, ResolveError
from tests.support.index import Index, wheel

LOGIN = "someone:hunter2"


@pytest.fixture
def cpu(index):
    """An index like PyTorch's: HTML with no dates, local versions, and 403 for what it lacks."""
    with Index() as extra:
        extra.html_only, extra.ranges, extra.missing = True, True, 403
        for day, version in [("2024-07-01", "2.4.0"), ("2024-10-29", "2.5.1")]:
            index.add(day, wheel("core", version, ["cuda", "lib"]))
            extra.add(day, wheel("core", f"{version}+cpu", ["lib"], tag="cp312-cp312-linux_x86_64"))
        for day, name, version in [("2024", "cuda", "1.0"), ("2024", "lib", "1.0"), ("2025", "lib", "2.0")]:
            index.add(f"{day}-01-01", wheel(name, version))
        yield extra


def with_login(url):
    return url.replace("//", f"//{LOGIN}@")


@pytest.mark.parametrize("hashes", [True, False])
def test_a_local_version_matches_its_pin_and_has_the_public_releases_date(cpu, locked, hashes):
    cpu.hashes = hashes
    lock = locked("core==2.5.1", indexes=[cpu.url])
    assert (lock.versions, lock.as_of) == ({"core": "2.5.1+cpu", "lib": "1.0"}, datetime.date(2024, 10, 29))
    assert parse_lock(lock.text()) == lock
    assert "127.0.0.1" not in lock.text()
    assert locked("core", indexes=[cpu.url], as_of="2024-08-01").versions["core"] == "2.4.0+cpu"


def test_a_file_that_was_written_again_later_does_not_move_its_release(cpu, locked):
    cpu.html_only = False
    cpu.add("2025-06-01", wheel("lib", "1.0"))
    for entry in cpu.pages["core"]:
        entry["upload-time"] = "2025-01-10T12:00:00Z"
    assert locked("core==2.5.1", indexes=[cpu.url]).as_of == datetime.date(2024, 10, 29)
    earlier = locked("core", indexes=[cpu.url], as_of="2024-08-01")
    assert earlier.versions == {"core": "2.4.0+cpu", "lib": "1.0"}


def test_an_index_with_its_own_dates_needs_no_other(cpu, index, locked, monkeypatch):
    monkeypatch.setattr(network, "ATTEMPTS", 1)
    cpu.html_only, index.fail_with = False, 503
    cpu.add("2024-01-01", wheel("private", "1.0"))
    assert locked("private==1.0", indexes=[cpu.url]).as_of == datetime.date(2024, 1, 1)


def test_the_default_index_is_not_asked_about_a_name_behind_a_login(cpu, index, locked):
    cpu.html_only, cpu.login = False, LOGIN
    cpu.add("2024-06-01", wheel("private", "1.0"))
    index.add("2024-01-01", wheel("private", "1.0"))
    assert locked("private==1.0", indexes=[with_login(cpu.url)]).as_of == datetime.date(2024, 6, 1)


@pytest.mark.parametrize("where", ["requirement", "constraint"])
def test_a_build_that_the_index_lacks_points_to_another_index(cpu, locked, where):
    with pytest.raises(ResolveError) as failure:
        locked("core==2.5.1+cpu") if where == "requirement" else locked(
            "core", constraints=["core==2.5.1+cpu"]
        )
    assert "--index" in failure.value.advice


def test_a_nightly_is_dated_by_its_version_and_an_undated_release_is_declared(cpu, locked):
    for version in ("1.0.dev20240301", "1.0.dev20240401"):
        cpu.add("2000-01-01", wheel("night", version))
    cpu.add("2000-01-01", wheel("private", "1.0"))
    said = []
    with progress.listening(said.append):
        lock = locked("night", "private", indexes=[cpu.url], as_of="2024-03-15")
    assert lock.versions == {"night": "1.0.dev20240301", "private": "1.0"}
    assert any("may be from after 2024-03-15: private 1.0." in event.text for event in said)


def test_a_later_index_adds_no_release_to_a_package_of_an_earlier_one(cpu, index, locked):
    cpu.add("2024-01-01", wheel("private", "1.0"))
    cpu.add("2024-01-01", wheel("elsewhere", "1.0", tag="py3-none-win_amd64"))
    for name in ("private", "elsewhere"):
        index.add("2024-01-01", wheel(name, "99.0"))
    assert locked("private", indexes=[cpu.url]).versions == {"private": "1.0"}
    with pytest.raises(ResolveError):
        locked("elsewhere", indexes=[cpu.url])
    with pytest.raises(ResolveError) as failure:
        locked("private==99.0", indexes=[cpu.url])
    assert "URL#NAME" in failure.value.advice


@pytest.mark.parametrize("status", [401, 403, 503])
def test_an_index_that_refuses_or_fails_is_not_passed_over(cpu, locked, status, monkeypatch):
    monkeypatch.setattr(network, "ATTEMPTS", 1)
    cpu.fail_with = status
    with pytest.raises(NetworkError, match=str(status)) as failure:
        locked("core", indexes=[with_login(cpu.url)])
    assert "hunter2" not in failure.value.message


def test_an_index_can_be_kept_to_some_packages(cpu, locked):
    cpu.add("2024-01-01", wheel("lib", "0.1"))
    assert locked("core==2.5.1", indexes=[cpu.url]).versions["lib"] == "0.1"
    assert locked("core==2.5.1", indexes=[f"{cpu.url}#Core"]).versions == {"core": "2.5.1+cpu", "lib": "1.0"}


def test_a_cached_or_shipped_lock_answers_only_for_its_own_indexes(cpu, locked):
    found = [locked("core==2.5.1", indexes=each).versions["core"] for each in ([], [cpu.url], [])]
    assert found == ["2.5.1", "2.5.1+cpu", "2.5.1"]
    cpu.add("2024-01-01", wheel("tensorflow_cpu", "2.8.4+own"))
    cpu.add("2024-01-01", wheel("tensorflow", "2.8.4+own"))
    assert locked(tf="2.8", python=None).versions["tensorflow-cpu"] == "2.8.4"
    assert locked(tf="2.8", python=None, indexes=[cpu.url]).versions == {"tensorflow-cpu": "2.8.4+own"}


@pytest.mark.parametrize("hashes", [True, False])
def test_a_lock_installs_elsewhere_from_an_index_with_no_hashes(cpu, locked, tmp_path, monkeypatch, hashes):
    cpu.pages["core"].reverse()
    cpu.add("2024-10-29", wheel("core", "2.5.1+cpu", tag="cp39-cp39-linux_x86_64"))
    cpu.pages["core"].reverse()
    cpu.hashes = hashes
    package = locked("core==2.5.1", indexes=[cpu.url]).of_kind("wheel")[0]
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(NetworkError) as failure:
        downloads.fetch(package)
    assert "--index" in failure.value.advice
    cpu.hashes = False
    monkeypatch.setenv("UV_INDEX", cpu.url.replace("/simple", "-mirror/simple"))
    assert downloads.fetch(package).name == "core-2.5.1+cpu-cp312-cp312-linux_x86_64.whl"


@pytest.mark.parametrize("where", ["address", "netrc", "home", "variables"])
def test_a_password_goes_to_its_index_and_into_no_file(cpu, index, locked, tmp_path, monkeypatch, where):
    cpu.login = LOGIN
    url = cpu.url.replace("127.0.0.1", "localhost")  # netrc tells hosts apart, and not ports
    for entry in cpu.pages["core"]:
        entry["url"] = entry["url"].replace(
            "../..", with_login(url).removesuffix("/simple"), where == "address"
        )
    monkeypatch.setenv("UV_INDEX", f"my-own={with_login(url) if where == 'address' else url}")
    if where == "netrc":
        (tmp_path / "netrc").write_text(
            "machine localhost login someone password hunter2\ndefault login a password b"
        )
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    if where == "home":
        (tmp_path / ".netrc").write_text("machine localhost login someone password hunter2")
        (tmp_path / ".netrc").chmod(0o644)
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.delenv("NETRC", raising=False)
    if where == "variables":
        monkeypatch.setenv("UV_INDEX_MY_OWN_USERNAME", "someone")
        monkeypatch.setenv("UV_INDEX_MY_OWN_PASSWORD", "hunter2")
    assert len(downloads.fetch_all(locked("core==2.5.1").of_kind("wheel"))) == 2
    assert (cpu.logins_seen, index.logins_seen) == ({LOGIN}, set())
    for path in (tmp_path / "cache").rglob("*"):
        assert b"hunter2" not in bytes(path) + (path.read_bytes() if path.is_file() else b"")


@pytest.mark.parametrize(
    "text",
    [
        "hunter2",
        "file:///hunter2",
        "https://me:hunter2/x@localhost/",
        "https://localhost/?key=hunter2",
        [b"hunter2"],
    ],
)
def test_a_bad_address_is_refused_and_not_quoted(text):
    with pytest.raises(InputError, match="index") as failure:
        reprokit.build(index=text)
    assert "hunter2" not in failure.value.message + failure.value.advice


def test_the_repeat_command_and_a_workers_task_show_no_password():
    flags = Flags({"index": [with_login("https://localhost/simple/#b,a")]})
    assert flags.command("run", "x.py")[3:] == ["--index", "https://localhost/simple#a,b"]
    sent = pickle.loads(pickle.dumps(flags.choice()))
    assert sent.indexes[0].login == ("someone", "hunter2")
    assert "hunter2" not in repr(sent)


def test_the_order_of_flags_variables_and_files(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    files = {
        "pip/pip.conf": "[global]\nindex-url = http://x/pip\nextra-index-url =\n http://x/more\n file:///folder",
        "uv/uv.toml": '[[index]]\nurl = "http://x/uv"\n[[index]]\nurl = "http://x/no"\nexplicit = true',
        "uv.toml": '[[index]]\nurl = "http://x/strangers"',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def order():
        python_indexes.put_first([python_indexes.parse_index("http://x/flag")])
        return [each.url.removeprefix("http://x/") for each in python_indexes.in_use()]

    assert contextvars.copy_context().run(order) == ["flag", "uv", "more", "pip"]
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "http://x/a http://x/b")
    monkeypatch.setenv("UV_DEFAULT_INDEX", "http://x/default")
    assert contextvars.copy_context().run(order) == ["flag", "uv", "a", "b", "default"]


@pytest.mark.engine
def test_a_run_and_its_export_use_the_index_and_keep_no_password(cli, cpu, tmp_path, monkeypatch):
    monkeypatch.delenv("UV_DEFAULT_INDEX")  # an export also names reprokit's own tools
    cpu.add("2024-01-01", wheel("lib", "1.0"))
    cpu.login, cpu.hashes = LOGIN, False
    (tmp_path / "case.py").write_text("import core\nassert core.VERSION == '2.5.1+cpu'")
    flags = ["case.py", "--with", "core==2.5.1", "--as-of", "none", "--index", with_login(cpu.url)]
    assert cli.json("run", *flags)["trials"][0]["exit_code"] == 0
    cli("report", "--output", "report.md")
    cli("export", *flags, "--out", "exported")
    assert cpu.url.removesuffix("/simple") in (tmp_path / "exported/Dockerfile").read_text()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.engine
def test_a_clusters_worker_uses_the_callers_index(cli, cpu):
    from distributed import LocalCluster

    cpu.login = LOGIN
    cli.write("case.py", "import core")
    flags = ["--with", "core==2.5.1", "--python", "3.12", "--index", with_login(cpu.url)]
    here = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **here) as cluster:
        run = cli.json("run", "case.py", *flags, "--scheduler", cluster.scheduler_address)
    assert run["trials"][0]["packages"]["core"] == "2.5.1+cpu"
