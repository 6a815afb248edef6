"""What environments share on the real engines, and that none of them can change it for another."""

import contextlib
import io
import json
import os
import subprocess
import tarfile
import textwrap
from pathlib import Path

import pytest
from docker.errors import APIError

import reprokit
from reprokit import deadline, paths, progress
from reprokit.engines.cache import trees
from reprokit.engines.cache.store import Store
from reprokit.engines.choose import EngineChoice
from reprokit.engines.docker.client import connect
from reprokit.engines.docker.engine import DockerEngine
from reprokit.engines.docker.store import VolumeStore
from reprokit.errors import ReprokitError
from tests.support import daemon
from tests.support import index as packages
from tests.support.cli import wait_until
from tests.support.wheels import source_that_runs, wheel_of

pytestmark = pytest.mark.engine
only_local = pytest.mark.parametrize("engine", ["local"], indirect=True)

SPOIL = """
import glob, os, sys
library = os.path.dirname(os.__file__)
for path in [library + "/this.py", *glob.glob(library + "/site-packages/shared.py")]:
    try:
        os.chmod(path, 0o666)
        open(path, "a").write("SPOILED = True\\n")
    except OSError:
        pass
"""


def site(built):
    prefix = built["location"]
    if built["engine"] == "docker":  # the tests' engine is on this machine
        with connect() as api:
            prefix = api.inspect_volume(prefix)["Options"]["device"]
    (folder,) = Path(prefix).glob(f"env/lib/python{built['python'].rpartition('.')[0]}/site-packages")
    return folder


def build(cli, engine, *names, flags=()):
    return cli.json("build", "--engine", engine, *(f"--with={name}" for name in names), *flags)


@pytest.fixture
def shared(index):
    """A package that no earlier test has left in the store."""
    index.add("2024-01-01", packages.wheel("shared", "1.0", code=f"# {os.urandom(8).hex()}\n"))
    index.add("2024-01-01", packages.wheel("wheel", "1.0"))


@pytest.fixture
def own_cache(cli):
    """Makes a cache folder that starts with the downloads of the bare environment."""

    def make(name):
        from reprokit.cases.model import EnvironmentSpec
        from reprokit.engines.base import host_platform
        from reprokit.environments import downloads, recipe
        from reprokit.environments.resolve import resolve

        folder = cli.folder / name / "downloads"
        folder.mkdir(parents=True)
        files = downloads.fetch_all(recipe.needed(resolve(EnvironmentSpec(), "python", host_platform())))
        subprocess.run(["cp", "-a", *(file.parent for file in files.values()), folder], check=True)
        return str(folder.parent)

    return make


def test_every_kind_of_file_is_installed_and_its_bytecode_is_used(cli, engine, index):
    first = {
        "space/first.py": "def main(): print('entry point')",
        "both/__init__.py": "WHOSE = 'larger'" + " " * 2000,
        "DATA/scripts/plain": "#!python\nprint('script')",
        "DATA/data/share/first/table.txt": "data",
    }
    index.add("2024-01-01", wheel_of("first", first, "hello = space.first:main"))
    second = {
        "space/second.py": "",
        "both/__init__.py": "WHOSE = 'smaller'",
        "second.pth": "import space.second",
    }
    index.add("2024-01-01", wheel_of("second", second))
    script = """
        import importlib.machinery, subprocess, sys
        print("space.second" in sys.modules, open(sys.prefix + "/share/first/table.txt").read(), flush=True)
        importlib.machinery.SourceFileLoader.source_to_code = None  # so only bytecode can be imported
        import both, space.first, wave
        print(both.WHOSE, flush=True)
        for name in "hello", "plain":
            subprocess.run([sys.prefix + "/bin/" + name])
    """
    cli.trial(engine, script, "--with", "first", "--with", "second")
    assert cli.printed() == "True data\nsmaller\nentry point\nscript\n"


def test_a_second_release_gets_the_bytecode_only_of_unchanged_modules(cli, engine, index):
    same = f"# {os.urandom(8).hex()}"
    for version in "12":
        files = {"same.py": same, "edited.py": f"VALUE = {version}"}
        index.add("2024-01-01", wheel_of("twice", files, version=version))
    script = """
        import importlib.machinery, os
        importlib.machinery.SourceFileLoader.source_to_code = None  # so only bytecode can be imported
        import edited, same
        print(edited.VALUE, os.stat(same.__file__).st_mtime_ns)
    """
    cli.write("repro.py", textwrap.dedent(script))
    cli("run", "repro.py", "--engine", engine, "--matrix", "twice=1,2")
    first, second = (log.read_text().split() for log in sorted(cli.runs.rglob("stdout.log")))
    assert (first[0], second) == ("1", ["2", first[1]])


def test_two_builds_at_once_unpack_a_wheel_once(cli, engine, index, shared):
    for name in "ab":
        index.add("2024-01-01", packages.wheel(name, "1.0"))
    both = [
        cli.start("build", "--engine", engine, "--json", "--with=shared", f"--with={name}") for name in "ab"
    ]
    results = [process.communicate(timeout=600) for process in both]
    assert (
        sum("shared" in line for _, err in results for line in err.splitlines() if "installing" in line) == 1
    )
    a, b = (json.loads(out) for out, _ in results)
    for name in ("shared.py", "../os.py", next(site(a).glob("__pycache__/shared.*")).relative_to(site(a))):
        assert (site(a) / name).samefile(site(b) / name)
    rows = {row["id"]: row for row in cli.json("list", "environments", "--engine", engine)["environments"]}
    assert 0.9 < rows[a["environment"]]["shared_bytes"] / rows[a["environment"]]["size_bytes"] < 1
    assert EngineChoice(engine).open().shelf.remove(a["environment"]) == [a["environment"]]
    assert "installing" not in cli("build", "--engine", engine, "--with=shared").stderr


@pytest.mark.parametrize(
    ("engine", "flags"), [("docker", []), ("local", []), ("local", ["--no-sandbox"])], indirect=["engine"]
)
def test_no_package_or_case_changes_another_environment(cli, engine, index, shared, flags):
    index.add("2024-01-01", source_that_runs("builds", SPOIL))
    index.add("2024-01-01", wheel_of("starts", {"starts.pth": f"import os; exec({SPOIL!r}, {{}})"}))
    index.add("2024-01-01", wheel_of("replaces", {"shared.py": "SPOILED = True"}))
    index.add("2024-01-01", packages.wheel("later", "1.0"))
    innocent = site(build(cli, engine, "shared"))
    wanted = [f"--with={name}" for name in ("shared", "builds", "starts", "replaces")]
    assert cli.trial(engine, SPOIL + "import builds", *wanted, *flags)["outcome"] == "completed"
    later = cli("build", "--engine", engine, "--json", "--with=shared", "--with=later")
    assert "installing shared" not in later.stderr
    assert "installing the interpreter" not in later.stderr
    for folder in innocent, site(json.loads(later.stdout)):
        assert "SPOILED" not in (folder / "shared.py").read_text() + (folder / "../this.py").read_text()


@only_local
def test_a_part_that_was_edited_on_the_host_is_made_again(cli, engine, index, shared):
    with (site(build(cli, engine, "shared")) / "shared.py").open("a") as file:
        file.write("print('debugging')")
    assert "debugging" not in (site(build(cli, engine, "shared", "wheel")) / "shared.py").read_text()


@only_local
def test_a_build_that_is_killed_leaves_nothing_half_made(cli, engine, index, shared):
    index.add("2024-01-01", source_that_runs("slow", f"import time; time.sleep(4)  # {os.urandom(8).hex()}"))
    with cli.start("build", "--engine", engine, "--with=shared", "--with=slow") as process:
        wait_until(lambda: any(paths.cache("jobs").glob(f"*-{process.pid}-*/input/uv-cache")))
        process.kill()
    assert "shared, from an unfinished build" in cli("clean", "--dry-run", "--engine", engine).stdout
    again = cli("build", "--engine", engine, "--json", "--with=shared", "--with=slow")
    assert [line.strip() for line in again.stderr.splitlines() if "installing" in line] == [
        "installing slow from source"
    ]
    assert all((site(json.loads(again.stdout)) / name).exists() for name in ("slow.py", "shared.py"))
    assert cli.leftovers(engine) == []


@only_local
def test_the_ceiling_spares_what_a_run_is_using(cli, engine, index, shared, own_cache):
    cli.env["REPROKIT_CACHE"] = own_cache("cache")
    cli.write("case.py", "import time\nprint('waiting', flush=True)\ntime.sleep(120)")
    idle = build(cli, engine)["environment"]
    with cli.start("run", "case.py", "--engine", engine, "--with=shared") as running:
        try:
            cli.wait_for_output("waiting")
            cli.env["REPROKIT_CACHE_LIMIT"] = "1m"
            build(cli, engine, "wheel")
            rows = cli.json("list", "environments", "--engine", engine)["environments"]
        finally:
            running.kill()
    assert [row["in_use"] for row in rows] == [False, True]
    assert idle not in [row["id"] for row in rows]


def test_an_action_that_outlasts_its_visit_publishes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path))
    monkeypatch.setattr(trees, "remove", lambda folder: None)  # as if the deleting had only begun
    with Store().visit() as visit:
        visit("mkdir", files := f"{visit.drafts}/files")
    with pytest.raises(ReprokitError):
        visit("add", visit.drafts, files, f"store/{'0' * 16}", "1 - part")
    assert not list(tmp_path.glob("store/*"))


def test_an_empty_volume_in_place_of_a_view_is_replaced(cli, docker, index, shared):
    view = build(cli, "docker", "shared")["location"]
    docker.remove_volume(view)
    docker.create_volume(view)
    assert (site(build(cli, "docker", "shared")) / "shared.py").exists()


def image_from_base(api, name, tag, labels):
    container = api.create_container(EngineChoice().base, "true", labels=labels)
    api.commit(container, name, tag)
    api.remove_container(container)
    return f"{name}:{tag}"


@pytest.fixture(scope="module")
def private_daemon():
    if os.geteuid() or not daemon.PROGRAM:
        pytest.skip("an engine of the test's own needs root and dockerd")
    with daemon.Daemon() as own, own.start() as api, connect() as shared:
        api.load_image(shared.get_image(EngineChoice().base))
        yield own.host, api


@pytest.fixture
def api(docker, private_daemon, monkeypatch):
    """The client of an engine that no other test visits, which reprokit is set to use. Leave it with only its base."""
    host, client = private_daemon
    monkeypatch.setenv("DOCKER_HOST", host)
    return client


def test_another_base_cannot_reach_a_store_and_its_own_goes_with_it(api):
    other = image_from_base(api, "other", "1", {})
    usual, store = EngineChoice("docker").open().shelf, DockerEngine(other).shelf
    with usual.visit() as visit:
        visit("mkdir", f"environments/{'0' * 16}")
    with store.visit() as visit:
        assert visit("find", "environments", "-mindepth", "1") == []
    assert [each.location for each in store.on_engine()] == [store.location, usual.location]  # one ceiling
    api.remove_image(other)
    EngineChoice("docker").open()
    assert (store.exists(), usual.remove("0" * 16), usual.exists()) == (False, ["0" * 16], False)


def test_a_build_waits_until_another_cache_folder_has_left_its_store(api, tmp_path, monkeypatch):
    own, left = EngineChoice("docker").open().shelf, []
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path))
    with contextlib.ExitStack() as guest:
        guest.callback(left.append, True)
        guest.enter_context(VolumeStore(api, own.location, False).visit())
        monkeypatch.setattr(deadline, "sleep", lambda _: guest.close())
        with own.visit():
            assert left
    api.remove_volume(own.location)


def test_on_docker_a_ceiling_is_for_one_cache_and_clean_is_for_all(cli, api, index, own_cache, monkeypatch):
    index.add("2024-01-01", wheel_of("large", {"noise": os.urandom(13 << 20)}))
    for name in "ab":
        index.add("2024-01-01", packages.wheel(name, "1.0"))
    ours, cleaned = own_cache("ours"), []

    def listed():
        rows = cli.json("list", "environments", "--engine", "docker")["environments"]
        return {row["id"]: row for row in rows}

    def clean_midway(message):
        if "installing large" in message:  # the interpreter is made, and no environment has it yet
            cleaned.append(cli("clean", "--engine", "docker").stdout)

    (base,) = api.images(quiet=True)
    cli.env["REPROKIT_CACHE"] = str(cli.folder / "another")
    with monkeypatch.context() as patch:
        patch.setenv("REPROKIT_CACHE", own_cache("theirs"))
        patch.setattr(progress, "say", clean_midway)
        theirs = reprokit.build(with_=["large"], engine="docker")["environment"]
    assert [output.count("Removed") for output in cleaned] == [1]  # the line on downloads
    image_from_base(api, "reprokit-environment", "0" * 16, {"org.reprokit": "1"})
    unfit = store_that_cannot_be_read(api)
    cli.env["REPROKIT_CACHE"] = ours
    build(cli, "docker", "large", "a")
    cli.env["REPROKIT_CACHE_LIMIT"] = "1m"
    new = build(cli, "docker", "large", "b")["environment"]
    assert set(listed()) == {theirs, new}
    planned = cli("clean", "--dry-run", "--engine", "docker").stdout
    assert cli("clean", "--engine", "docker").stdout == planned.replace("Would remove", "Removed")
    assert not api.volumes()["Volumes"]
    api.remove_image(unfit)
    assert api.images(quiet=True, all=True) == [base]


def store_that_cannot_be_read(api):
    """What a build leaves on a base that has no programs. Returns that base."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("empty"))
    api.import_image_from_data(content.getvalue(), "unfit", "1")
    with pytest.raises(APIError), DockerEngine("unfit:1").shelf.visit():
        pass
    return "unfit:1"
