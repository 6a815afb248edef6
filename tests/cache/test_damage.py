"""Whatever is cut, emptied or garbled in the cache is made again."""

import dataclasses
import os
import shutil
from pathlib import Path

import pytest

from reprokit.cases.model import EnvironmentSpec
from reprokit.cases.overrides import Overrides
from reprokit.cases.requirement_files import read_listing
from reprokit.engines import ownership
from reprokit.engines.cache import ceiling
from reprokit.engines.cache.store import Store
from reprokit.engines.local import cgroups
from reprokit.environments import downloads
from reprokit.environments.resolve import resolve
from reprokit.errors import InputError
from reprokit.experiments.replay.source import open_source
from reprokit.runs.store import StoredRun
from tests.support import index as packages
from tests.support.store import add_environment, add_part, has

DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "cut at a line": lambda data: data[: data.rfind(b"\n", 0, -1) + 1],
    "garbled": lambda data: b"\xff" * len(data),
    "other JSON": lambda data: b"[]",
}
FROZEN = Path(__file__).parents[1] / "formats/1"
ENVIRONMENT, PART = "a" * 16, "b" * 16


@pytest.fixture(params=DAMAGE)
def damage(request):
    def apply(path):
        later = path.stat().st_mtime + 2
        path.write_bytes(DAMAGE[request.param](path.read_bytes()))
        os.utime(path, (later, later))

    return apply


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)


def test_no_damaged_listing_lock_or_download_changes_what_is_installed(cache, index, damage):
    index.metadata = "listed"
    index.add("2024-01-01", packages.wheel("top", "1.0", ["first", "second"]))
    for name in "first", "second":
        index.add("2024-01-01", packages.wheel(name, "1.0"))

    def lock():
        return resolve(EnvironmentSpec(requirements=["top==1.0"], python="3.12"), "python", "linux-64")

    def contents():
        wheels = lock().of_kind("wheel")
        unpacked = [path.read_bytes() for each in wheels for path in files_in(downloads.unpacked(each))]
        return wheels, unpacked, [downloads.fetch(each).read_bytes() for each in wheels]

    first = lock()
    assert list(first.versions) == ["first", "second", "top"]
    for path in files_in(cache / "listings"):
        damage(path)
        shutil.rmtree(cache / "locks")
        assert lock() == first, path
    whole = contents()
    for path in files_in(cache):
        if not path.is_relative_to(cache / "locks"):
            shutil.rmtree(cache / "locks")
        damage(path)
        assert contents() == whole, path


def test_a_damaged_environment_is_listed_but_not_used_and_can_be_removed(cache, damage):
    store = Store()

    def make():
        add_part(store, PART, {"module.py": b"import os\nimport sys\n"})
        add_environment(store, ENVIRONMENT, [PART])
        assert (store.use(ENVIRONMENT), has(store, PART)) == (True, True)
        return files_in(cache / "environments") + files_in(cache / "store")

    for path in make():
        damage(path)
        assert not (has(store, PART) if path.parent.name == PART else store.use(ENVIRONMENT)), path
        kept = ceiling.survey([store])
        assert [each.id for each in kept if each.is_environment] == [ENVIRONMENT]
        ceiling.remove([store], kept)
        assert files_in(cache) == []
        make()


def test_a_stored_runs_cut_lock_is_refused_wherever_it_ends(tmp_path):
    stored = StoredRun.open(Path(shutil.copytree(next(FROZEN.glob("runs/*-memory")), tmp_path / "run")))
    (path,) = stored.folder.glob("locks/*.lock")
    lock = stored.lock(path.stem)
    with_model = dataclasses.replace(lock, models=(("a/model", "0" * 40),))
    for save in lambda: None, lambda: stored.save_lock(path.stem, with_model):
        save()
        text = path.read_text()
        for end in {*range(0, len(text), 17), text.rindex("\n", 0, -1) + 1}:
            path.write_text(text[:end])
            with pytest.raises(InputError, match="is cut or damaged"):
                stored.lock(path.stem)


@pytest.mark.parametrize("last", ["as-of", "conda ncurses", "wheel numpy"])
def test_a_reports_cut_lock_is_refused(tmp_path, last):
    text = (FROZEN / "reports/matrix.md").read_text()
    end = text.index("\n", text.index(f"\n{last} ") + 1)
    (tmp_path / "report.md").write_text(text[:end] + text[text.index("\n```", end) :])
    with pytest.raises(InputError, match="lock has lost"):
        open_source(str(tmp_path / "report.md"), Overrides())


def test_a_projects_lock_that_is_cut_between_two_packages_is_refused(tmp_path):
    path, entry = tmp_path / "uv.lock", '[[package]]\nname = "{}"\nversion = "1.0"\ndependencies = [{}]\n'
    first = entry.format("first", '{ name = "second" }')
    path.write_text(first + entry.format("second", ""))
    assert read_listing(path, None).constraints == ["first==1.0", "second==1.0"]
    path.write_text(first)
    with pytest.raises(InputError, match="is cut"):
        read_listing(path, None)


@pytest.mark.engine
def test_an_environment_with_a_cut_file_is_built_again(cli, engine, index, request):
    index.add("2024-01-01", packages.wheel("fragile", "1.0", code=f"print('whole')  # {os.urandom(8).hex()}"))
    built = cli.json("build", "--engine", engine, "--with=fragile")
    module = f"env/lib/python{built['python'].rpartition('.')[0]}/site-packages/fragile.py"
    if engine == "local":
        Path(built["location"], module).write_text("")
    else:
        api = request.getfixturevalue("docker")
        Path(api.inspect_volume(built["location"])["Options"]["device"], module).write_text("")
    cli.trial(engine, "import fragile", "--with=fragile")
    assert cli.printed() == "whole\n"
    assert "Building" not in cli("build", "--engine", engine, "--with=fragile").stderr


def test_a_sweep_passes_over_cgroups_that_go_meanwhile(tmp_path, monkeypatch):
    """Plain folders stand in for the groups. Another job ends just as its group is looked into."""
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "_parents", lambda: {"memory": tmp_path / "memory"})
    going, scandir = tmp_path / "memory" / ownership.new_name(), os.scandir
    going.mkdir(parents=True)

    def scan(path):
        if Path(path) == going:
            going.rmdir()
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scan)
        cgroups.sweep()
    assert not going.exists()
