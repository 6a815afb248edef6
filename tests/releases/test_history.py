"""Reading a history, and the case at each commit of it. Nothing is built."""

import datetime
import hashlib
import tarfile
from pathlib import Path

import pytest

import reprokit
from reprokit.axes import history, libraries
from reprokit.axes.commits import LibraryCommits
from reprokit.axes.own_commits import OwnCommits
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.cases.overrides import Overrides
from reprokit.cases.project import LoadOptions
from reprokit.cases.snapshots import Snapshot
from reprokit.errors import InputError, NetworkError
from reprokit.experiments.ask.moved_loops import followed
from reprokit.experiments.replay.source import open_case
from reprokit.runs.model import Lengthening, Trial
from tests.support.sources import PYPROJECT, Repository, state_of, write

LIBRARY = {"pyproject.toml": PYPROJECT.format(name="widget"), "widget.py": "VALUE = 0\n"}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    made = Repository(tmp_path / "checkout")
    made.commit("Start", LIBRARY)
    made.git("tag", "v1.0")
    made.commit("Change", {"widget.py": "VALUE = 1\n"})
    monkeypatch.chdir(made.folder)
    return made


def cases_at(reference, tmp_path, **flags):
    axis = OwnCommits("v1.0..HEAD", reference, Overrides(**flags), open_case, tmp_path / "scratch")
    return axis, [axis.apply(axis.last_case, commit) for commit in axis.points()]


def text_in(archive, name):
    with tarfile.open(archive) as tar:
        return tar.extractfile(f"source/{name}").read().decode()


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"commits": "HEAD"}, "not a range"),
        ({"commits": "v1.0...HEAD"}, "not a range"),
        ({"commits": "HEAD..v1.0"}, "runs backwards"),
        ({"commits": "HEAD.."}, "the same commit"),
        ({"commits": "--all..HEAD"}, "has no commit '--all'"),
        ({"commits": "v1.0..", "range": "1..2"}, "each say what to search"),
        ({"commits": "v1.0..", "package": "numpy"}, "are in its repository"),
        ({"commits": "v1.0..", "source": "missing"}, "not a git repository"),
        ({"commits": "v1.0..", "source": "http://me:secret@127.0.0.1/x"}, "a password"),
        ({"source": ".", "package": "numpy"}, "builds widget, and --package is numpy"),
        ({"commits": "v1.0.."}, "Nothing that the case uses differs"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(repository, options, problem):
    write(repository.folder, {"alone.py": "print(1)\n"})
    with pytest.raises(InputError, match=problem):
        reprokit.bisect("alone.py", **options)


def test_a_project_cannot_stand_for_its_own_releases(repository):
    with pytest.raises(InputError, match="would hide each of its releases"):
        reprokit.bisect(".", command="python widget.py", package="widget")


def test_a_test_that_came_later_runs_at_earlier_commits(repository, tmp_path):
    old = "import widget\n\ndef test_old():\n    pass\n"
    repository.commit("Test it", {"tests/test_widget.py": old})
    write(repository.folder, {"tests/test_widget.py": f"{old}\ndef test_new():\n    pass\n"})
    _, cases = cases_at("tests/test_widget.py::test_new", tmp_path)
    assert [b"test_new" in case.files["tests/test_widget.py"] for case in cases] == [True] * 3
    assert cases[0].files["widget.py"] == b"VALUE = 0\n"


def test_a_clone_that_fails_gives_gits_own_reason_and_no_scratch_folder(tmp_path):
    with pytest.raises(NetworkError) as caught, libraries.opened((tmp_path / "missing").as_uri()):
        pass
    refusal = caught.value.__context__
    assert str(tmp_path / "missing") in refusal.said
    assert refusal.said in caught.value.message and refusal.message not in caught.value.message


def test_a_shallow_clone_is_told_how_to_get_the_rest(repository, tmp_path):
    repository.git("clone", "--depth=1", repository.folder.as_uri(), str(tmp_path / "shallow"))
    with pytest.raises(InputError) as raised:
        history.Repository(tmp_path / "shallow").range("HEAD~1..")
    assert "--unshallow" in raised.value.advice


def test_each_commit_gets_its_own_files_and_the_untracked_ones(repository, tmp_path):
    write(repository.folder, {"leak.py": "import widget\n", "widget.py": "VALUE = 'not committed'\n"})
    before = state_of(repository.folder)
    axis, cases = cases_at("leak.py", tmp_path)
    assert [case.files["widget.py"] for case in cases] == [b"VALUE = 0\n", b"VALUE = 1\n"]
    assert [case.config.project.commit for case in cases] == [commit.hash for commit in axis.points()]
    assert "not committed" in axis.notes[0]
    assert state_of(repository.folder) == before


def test_a_script_that_came_later_is_used_as_it_first_was(repository, tmp_path):
    first = repository.commit("Add a script", {"train.py": "import widget\n"})
    repository.commit("Leak", {"train.py": "import widget  # leaks\n"})
    axis, cases = cases_at(".", tmp_path, project=LoadOptions(command="python train.py"))
    assert [b"leaks" in case.files["train.py"] for case in cases] == [False, False, False, True]
    assert {*axis.notes} == {f"Where a commit lacks train.py, it got that of {first[:10]}."}


def test_a_folder_given_with_with_moves_with_the_commit_and_data_does_not(repository, tmp_path):
    write(repository.folder, {"alone.py": "import widget\n", "big/weights.bin": "now"})
    _, cases = cases_at("alone.py", tmp_path, requirements=["."], project=LoadOptions(data=["big"]))
    archives = [case.config.environment.sources[0] for case in cases]
    assert [text_in(archive, "widget.py") for archive in archives] == ["VALUE = 0\n", "VALUE = 1\n"]
    assert all(case.data == {"big": repository.folder / "big"} for case in cases)


def test_a_copy_has_the_submodules_and_large_files_of_its_commit(repository, tmp_path):
    inner = Repository(repository.folder / "vendor")
    inner.commit("Old", {"part.c": "old"})
    digest = hashlib.sha256(b"weights").hexdigest()
    write(repository.folder, {f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": "weights"})
    pointer = f"version https://git-lfs.example/spec/v1\noid sha256:{digest}\nsize 7\n"
    old = repository.commit("Vendor it", {"model.bin": pointer})
    inner.commit("New", {"part.c": "new"})
    repository.commit("Update it")
    history.Repository(repository.folder).copy(old, tmp_path / "copy")
    assert [(tmp_path / "copy" / name).read_text() for name in ("vendor/part.c", "model.bin")] == [
        "old",
        "weights",
    ]


def test_a_library_keeps_its_extras_and_one_date_at_every_commit(repository):
    case = Overrides(requirements=["widget[fast]==1.0"]).apply(Case("a", CaseConfig(), {"repro.py": b""}))
    with libraries.opened(repository.folder.as_uri()) as library:
        axis = LibraryCommits(library.repository, library.repository.range("v1.0.."), Path(), case, None)
        cases = [axis.apply(case, commit) for commit in axis.points()]
        old, new = (each.config.environment for each in cases)
        snapshot = cases[0].snapshots[old.requirements[0]]
        assert text_in(old.requirements[0], "widget.py") == "VALUE = 0\n"
        assert snapshot.read(["widget.py"]) == {"widget.py": b"VALUE = 0\n"}
        assert snapshot.files == Snapshot(snapshot.whole()).files
    assert old.requirements[1:] == ["widget[fast]"]
    assert old.as_of == new.as_of is not None
    assert not library.repository.top.exists()


def test_a_release_is_found_by_its_tag_its_hash_or_its_day(repository):
    head = repository.git("rev-parse", "HEAD")
    for tag in ("rel_1_2_0", "other-1.3", "widget-v1.4"):
        repository.git("tag", tag)
    today = datetime.datetime.fromtimestamp(
        int(repository.git("log", "-1", "--format=%ct")), datetime.UTC
    ).date()
    with libraries.opened(".") as library:
        versions = ("1.0.0", "1.2", "1.3", "1.4", f"2.0.dev0+git20250101.{head[:7]}")
        found = [library.commit_of("widget", version, None, False) for version in versions]
        by_day = [library.commit_of("widget", "9", today, is_older) for is_older in (True, False)]
    assert found == ["refs/tags/v1.0", "refs/tags/rel_1_2_0", None, "refs/tags/widget-v1.4", head]
    assert by_day == [None, head]


@pytest.mark.parametrize("loop", ["for step in range(9):", "for step in range(steps):"])
def test_a_loop_is_followed_to_its_new_line(loop):
    then, now = (
        Case("a", CaseConfig(), {"repro.py": text.encode()})
        for text in (
            "import a\nfor step in range(9):\n    a.b()\n",
            f"import a\n\nsteps = 9\n{loop}\n    a.b()\n",
        )
    )
    how = Lengthening(factor=4, loop="loop_2", step="fit", timeout=1)
    trial = Trial(number=1, variant="", engine="", limit_bytes=1, lengthened=how)
    trial.step_kind, trial.step_line = "loop", "repro.py:2"
    moved = followed(trial, then, now)
    assert (moved.loop, moved.lengthened.loop, moved.lengthened.step) == (
        ("loop", "repro.py:4"),
        "loop_4",
        "fit",
    )
