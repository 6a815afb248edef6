"""`--with FOLDER`: what is taken from a folder, and its build in the engine."""

import json
import os
import tarfile

import pytest

from reprokit.cases.case import Case
from reprokit.cases.loading import load_case
from reprokit.cases.model import CaseConfig
from reprokit.cases.overrides import Overrides
from reprokit.cases.requirements import package_name
from reprokit.cases.sources import commit_of, pack_folder
from reprokit.environments import pypi
from reprokit.errors import InputError
from tests.support.sources import PYPROJECT, Repository, extension, state_of, write

PROJECT = {"pyproject.toml": PYPROJECT.format(name="my-lib"), "mylib.py": "VALUE = 1\n"}


def names_in(archive):
    with tarfile.open(archive) as tar:
        return {name.removeprefix("source/") for name in tar.getnames()}


def flagged(*requirements):
    bare = Case("bare", CaseConfig(), {"repro.py": b""})
    return Overrides(requirements=[*requirements]).apply(bare).config.environment.requirements


def test_a_checkout_gives_what_git_does_not_ignore_and_stays_as_it_was(tmp_path):
    repository = Repository(tmp_path / "checkout")
    repository.commit("Start", PROJECT | {".gitignore": "secret.txt\n", "gone.py": ""})
    write(repository.folder, {"secret.txt": "", "new.py": "", ".reprokit/runs/1/run.json": ""})
    (repository.folder / "gone.py").unlink()
    before = state_of(repository.folder)
    assert names_in(pack_folder(repository.folder)) == {*PROJECT, ".gitignore", "new.py"}
    assert state_of(repository.folder) == before


def test_an_archive_names_its_commit_only_if_it_has_just_that(tmp_path):
    repository = Repository(tmp_path)
    commit = repository.commit("Start", PROJECT | {".gitignore": "vendored/\n"})
    assert commit_of(str(pack_folder(tmp_path))) == commit[:10]
    assert commit_of(str(pack_folder(write(tmp_path / "vendored", PROJECT)))) is None
    assert commit_of(str(pack_folder(write(tmp_path, {"mylib.py": "VALUE = 2\n"})))) is None


def test_leftovers_of_an_earlier_build_are_not_taken(tmp_path):
    left = ["build/lib/mylib.py", "a.cpython-311-x86_64-linux-gnu.so", "env/pyvenv.cfg", "old.c"]
    kept = ["build/helper.py", "old.pyx"]
    folder = write(tmp_path, PROJECT | dict.fromkeys(left + kept, ""))
    os.utime(folder / "old.c", (1, 1))
    assert names_in(pack_folder(folder)) == {*PROJECT, *kept}


def test_a_link_brings_nothing_from_outside(tmp_path):
    write(tmp_path, {"private.txt": "private"})
    folder = write(tmp_path / "lib", PROJECT)
    (folder / "link").symlink_to(tmp_path / "private.txt")
    with tarfile.open(pack_folder(folder)) as tar:
        assert tar.getmember("source/link").issym()


def test_the_same_files_give_the_same_archive_and_an_edit_another(tmp_path):
    first, second = (pack_folder(write(tmp_path / name, PROJECT)) for name in "ab")
    assert first == second != pack_folder(write(tmp_path / "b", {"mylib.py": "VALUE = 2\n"}))


def test_a_folder_stands_for_the_package_that_it_builds(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, PROJECT | {"numpy/__init__.py": ""}))
    archive, extras, other = flagged(".[plots]", "numpy")
    assert (package_name(archive, "python"), extras, other) == ("my-lib", "my-lib[plots]", "numpy")


@pytest.mark.parametrize(("name", "problem"), [("./none", "is not a folder"), (".", "no pyproject.toml")])
def test_a_folder_that_cannot_be_built_is_refused(tmp_path, monkeypatch, name, problem):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=problem):
        flagged(name)


@pytest.mark.parametrize("name", ["../lib", "link/", "../lib-1.0.tar.gz"])
def test_a_case_may_name_only_source_inside_its_folder(tmp_path, name):
    write(tmp_path / "lib", PROJECT)
    case = write(
        tmp_path / "case", {"repro.py": "", "case.toml": f'files = []\n[environment]\nwith = ["{name}"]'}
    )
    (case / "link").symlink_to(tmp_path / "lib")
    with pytest.raises(InputError, match="outside the case's folder"):
        load_case(case)


@pytest.mark.engine
def test_a_c_extension_is_built_once_and_measured(cli, engine):
    folder = write(cli.folder / "lib", extension(leaks=True) | {"unique.txt": str(cli.folder)})
    cli.write(
        "bug.py", "import time, fastlib\nfor _ in range(600):\n    fastlib.work()\n    time.sleep(0.003)\n"
    )
    before, flags = state_of(folder), ["--with", "lib", "--engine", engine]
    assert "Building fastlib from source" in cli("build", *flags).stderr
    ran = cli("run", "bug.py", "--memory", "512m", *flags, "--json")
    (trial,) = json.loads(ran.stdout)["trials"]
    assert "from source" not in ran.stderr
    assert (trial["verdict"], trial["growth_bytes_per_step"]) == ("growing", pytest.approx(1 << 18, rel=0.05))
    assert state_of(folder) == before
    assert cli.leftovers(engine) == []


@pytest.mark.engine
def test_a_real_package_is_built_from_its_source_archive_and_shows_its_leak(cli):
    (release,) = (each for each in pypi.releases("ujson") if str(each.version) == "5.10.0")
    with tarfile.open(next(file for file in release.files if not file.tags).download()) as archive:
        archive.extractall(cli.folder, filter="data")
    script = """
        import time, ujson
        numbers = str([10**4000] * 20)
        for _ in range(800):
            ujson.loads(numbers)
            time.sleep(0.001)
    """
    trial = cli.trial("local", script, "--with", "ujson-5.10.0", "--memory", "512m")
    assert trial["packages"] == {"ujson": "5.10.0"}
    assert trial["verdict"] == "growing"
    assert trial["growth_bytes_per_step"] == pytest.approx(20 * 4000, rel=0.2)


@pytest.mark.engine
def test_a_setup_py_gets_what_it_asks_for_while_it_runs(cli):
    setup = """
        from setuptools import setup
        setup(name="older", version="2", py_modules=["older"], setup_requires=["idna"], install_requires=["six"])
    """
    write(cli.folder / "lib", {"setup.py": setup, "older.py": ""})
    assert cli.json("build", "--with", "./lib")["packages"].keys() == {"older", "six"}


@pytest.mark.engine
def test_a_build_that_fails_shows_its_log(cli, engine):
    write(cli.folder / "lib", PROJECT | {"setup.py": "raise SystemExit('no frobnicator here')"})
    said = cli("build", "--with", "./lib", "--engine", engine, code=3).stderr
    assert "my-lib does not build" in said
    assert "no frobnicator here" in said
