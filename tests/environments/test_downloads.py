"""Only what the lock holds is downloaded, and what an index says of a wheel is checked."""

import asyncio
import io
import os
import shutil
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from reprokit.environments import conda, downloads, python_packages
from reprokit.errors import NetworkError
from tests.support.index import wheel


def large(name, version, requires=()):
    return wheel(name, version, requires, code=f"# {os.urandom(250_000).hex()}")


@pytest.fixture
def stack(index):
    """Each release of `vision` pins its own `core`, and `dnn` takes any `blas` while `core` pins one."""
    for number in range(1, 9):
        day = f"2021-0{number}-01"
        index.add(day, large("core", f"2.{number}", ["dnn==1.0", f"blas==1.{number}"]))
        index.add(day, large("vision", f"0.{number}", [f"core==2.{number}"]))
        index.add(day, large("blas", f"1.{number}"))
    index.add("2021-01-01", large("dnn", "1.0", ["blas"]))
    return index


def fetched(lock):
    return downloads.fetch_all(lock.of_kind("wheel")).values()


@pytest.mark.parametrize(
    "way",
    [{"metadata": "listed"}, {"metadata": "unlisted"}, {"ranges": True}, {"ranges": True, "hashes": False}],
)
def test_the_bytes_downloaded_are_those_of_the_lock(stack, locked, way):
    vars(stack).update(way)
    lock = locked("core==2.1", "vision", as_of="2022-01-01")
    assert lock.versions == {"blas": "1.1", "core": "2.1", "dnn": "1.0", "vision": "0.1"}
    total = sum(path.stat().st_size for path in fetched(lock))
    assert total <= sum(size for _, size in stack.sent) <= 1.05 * total


def test_with_neither_way_no_release_that_a_pin_rules_out_is_downloaded(stack, locked):
    lock = locked("core==2.1", "vision", as_of="2022-01-01")
    kept = {path.name for path in fetched(lock)}
    assert {name.partition("-")[0] for name, _ in stack.sent if name not in kept} == {"vision"}


@pytest.mark.parametrize("way", [{"metadata": "listed"}, {"ranges": True}, {}])
def test_another_date_reads_no_wheel_again(stack, locked, way):
    vars(stack).update(way)
    locked("core==2.1", as_of="2022-01-01")
    stack.sent.clear()
    assert locked("core==2.1", as_of="2022-02-01").versions["blas"] == "1.1"
    assert not stack.sent


def test_ranges_find_metadata_far_from_the_end_of_a_wheel_with_many_files(index, locked):
    name, content = wheel("app", "1.0", ["lib"])
    with zipfile.ZipFile(buffer := io.BytesIO(content), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bundled-2.0.dist-info/METADATA", "Name: bundled\nVersion: 2.0\n")
        for number in range(500):
            archive.writestr(f"data/{number}", os.urandom(4000))
    index.add("2021-01-01", (name, buffer.getvalue()))
    index.add("2021-01-01", wheel("lib", "1.0"))
    index.ranges = True
    assert locked("app").versions == {"app": "1.0", "lib": "1.0"}
    assert sum(size for _, size in index.sent) < 0.05 * len(buffer.getvalue())


@pytest.fixture
def lying(index):
    name, content = wheel("app", "1.0", ["lib"])
    index.add("2021-01-01", (name, content))
    index.add("2021-01-01", wheel("lib", "1.0"))
    index.add("2021-01-01", wheel("intruder", "1.0"))
    index.metadata = "listed"
    index.files[f"{name}.metadata"] = b"Name: app\nVersion: 1.0\nRequires-Dist: intruder\n"
    return index


def test_a_lock_from_false_metadata_is_never_installed_and_the_next_is_right(lying, locked):
    wrong = locked("app==1.0")
    for _ in range(2):
        with pytest.raises(NetworkError, match="other packages than its index said"):
            fetched(wrong)
    right = locked("app==1.0")
    assert right.versions == {"app": "1.0", "lib": "1.0"}
    assert len(fetched(right)) == 2


def test_false_metadata_of_a_wheel_with_no_hash_reaches_no_lock(lying, locked):
    lying.hashes = False
    assert locked("app==1.0").versions == {"app": "1.0", "lib": "1.0"}


@pytest.mark.parametrize("answer", [b"<html>Sign in</html>", b"Name: app\nVersion: 2.0\n", b"\xff\x00"])
def test_an_answer_that_is_not_the_wheels_metadata_is_ignored(lying, locked, answer):
    lying.files["app-1.0-py3-none-any.whl.metadata"] = answer
    assert locked("app==1.0").versions == {"app": "1.0", "lib": "1.0"}


def test_conda_packages_are_solved_inside_a_running_loop(tmp_path, monkeypatch):
    record = (
        '{"name": "tiny", "version": "1.0", "build": "0", "build_number": 0, "depends": [], "sha256": "%s"}'
    )
    for subdir, listed in {"linux-64": f'"tiny-1.0-0.conda": {record % ("a" * 64)}', "noarch": ""}.items():
        (folder := tmp_path / "conda-forge" / subdir).mkdir(parents=True)
        text = f'{{"info": {{"subdir": "{subdir}"}}, "packages": {{}}, "packages.conda": {{{listed}}}}}'
        (folder / "repodata.json").write_text(text)
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", tmp_path.as_uri())

    async def notebook_cell():
        return conda.solve(["tiny"], "linux-64")

    assert [package.name for package in asyncio.run(notebook_cell())] == ["tiny"]


def test_two_commands_can_bring_the_same_wheel_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    name, content = wheel("own", "1.0")
    (tmp_path / name).write_bytes(content)
    copy = shutil.copyfile

    def slow_copy(source, target):
        copy(source, target)
        time.sleep(0.1)
        return target

    monkeypatch.setattr(shutil, "copyfile", slow_copy)
    with ThreadPoolExecutor() as pool:
        (_, first), (_, second) = pool.map(python_packages._own_wheel, [str(tmp_path / name)] * 2)
    assert first == second
    assert downloads.fetch(first).read_bytes() == content
