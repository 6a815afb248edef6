"""`reprokit bisect --commits` and `--source` on real engines, over histories that are made on the spot."""

import json
import uuid

import pytest

from tests.releases.planted import ABORTS, FINE, RAISES, SCRIPT
from tests.support import project
from tests.support.index import Index, wheel
from tests.support.sources import PYPROJECT, Repository, extension, state_of

pytestmark = pytest.mark.engine

LOCAL = ["--engine", "local", "--python", "3.12"]


def builds(ran):
    return ran.stderr.count(" from source")


def bisected(cli, *words):
    ran = cli("bisect", *words)
    return ran, json.loads(cli("report", "--format", "json").stdout)["bisection"]


def test_the_guilty_one_of_thirty_commits_is_found_in_eight_tries(cli):
    repository, commits = Repository(cli.folder / "project"), []
    for number in range(30):
        files = project.FILES | {
            "configs/base.json": '{"steps": 3000}',
            "mytrain/__init__.py": project.ONE_THREAD,
            "mytrain/engine.py": f"        # {cli.folder}\n" * number + project.FILES["mytrain/engine.py"],
            "mytrain/metrics.py": project.METER.format(kept="pred" if number >= 19 else "None"),
        }
        if number == 14:
            files["pyproject.toml"] = files["pyproject.toml"].replace('["mytrain"]', '["missing"]')
        commits.append(repository.commit(f"Change {number}", files))
    before = state_of(repository.folder)
    flags = ["--command", "python train.py", "--commits", f"{commits[0]}..HEAD", "--engine", "local"]
    ran, found = bisected(cli, "project", *flags)

    assert (found["first_bad"], found["skipped"]) == (commits[19], [commits[14]])
    assert builds(ran) <= 2 < len(found["tested"]) <= 8
    assert state_of(repository.folder) == before
    assert cli.leftovers("local") == []
    report = cli("report").stdout
    assert (
        f"It came with commit {commits[19][:10]}, `Change 19`. Commit {commits[14][:10]} could not" in report
    )
    assert "package directory 'missing' does not exist" in report


def test_the_commit_of_a_c_extension_is_found_and_its_builds_are_kept(cli):
    repository, commits = Repository(cli.folder / "lib"), []
    for number in range(6):
        files = extension(leaks=number >= 4) | {"notes.txt": f"{cli.folder} {number}"}
        files["fastlib.c"] += "this is not C" * (number == 2)
        commits.append(repository.commit(f"Change {number}", files))
    cli.write(
        "bug.py", "import time, fastlib\nfor _ in range(600):\n    fastlib.work()\n    time.sleep(0.003)\n"
    )
    flags = ["--source", "lib", "--engine", "local", "--commits"]
    _, found = bisected(cli, "bug.py", *flags, "HEAD~5..HEAD")
    assert (found["package"], found["first_bad"], found["skipped"]) == ("fastlib", commits[4], [commits[2]])
    assert found["files"] == ["fastlib.c", "notes.txt"]

    again, found = bisected(cli, "bug.py", *flags, "HEAD~2..HEAD~1")
    assert (found["first_bad"], builds(again)) == (commits[4], 0)


def test_a_pure_library_is_built_again_only_where_its_build_files_change(cli):
    repository, commits = Repository(cli.folder / "repo"), []
    unseen = uuid.uuid4()  # or an earlier run's wheels would serve
    for number in range(8):
        files = {
            "lib/pyproject.toml": PYPROJECT.format(name="widget")
            + f'description = "{unseen} {number >= 2}"\n',
            "lib/widget.py": f"{ABORTS if number >= 2 else FINE}# {number}\n",
        }
        commits.append(repository.commit("Change", files))
    cli.write("repro.py", SCRIPT)
    ran, found = bisected(cli, "repro.py", "--source", "repo/lib", "--commits", "HEAD~7..", *LOCAL)
    assert (found["first_bad"], builds(ran), len(found["tested"])) == (commits[2], 2, 4)
    cli.write("reply.md", cli("report").stdout)
    assert cli.json("run", "reply.md", "--with", "repo/lib", *LOCAL)["replay"]["matches"]


@pytest.fixture
def plain(cli):
    """A script and the module beside it, so that no commit needs a build."""
    repository = Repository(cli.folder / "plain")
    repository.commit("Start", {"repro.py": SCRIPT, "widget.py": FINE})
    repository.git("tag", "start")
    return repository


def on_a_branch(repository, start, *changes):
    repository.git("switch", "--quiet", "--create", "side", start)
    commits = [repository.commit("On the side", files) for files in changes]
    repository.git("switch", "--quiet", "main")
    return commits


def merge(repository):
    repository.git("merge", "--quiet", "--no-ff", "--no-edit", "side")
    return repository.git("rev-parse", "HEAD")


def test_a_commit_inside_a_merged_branch_is_found(cli, plain):
    side = on_a_branch(plain, "start", {"a.txt": ""}, {"widget.py": ABORTS}, {"b.txt": ""})
    plain.commit("Meanwhile", {"c.txt": ""})
    merge(plain)
    _, found = bisected(cli, "plain/repro.py", "--commits", "start..", *LOCAL)
    assert (found["first_bad"], found["older"]["good"]["commit"]) == (side[1], side[0])


def test_a_merge_is_blamed_when_neither_parent_has_the_bug(cli, plain):
    on_a_branch(
        plain, "start", {"widget.py": ABORTS.replace("os.abort()", "os.path.exists('on') and os.abort()")}
    )
    plain.commit("Turn it on", {"on": "", "repro.py": f"{SCRIPT}\n"})
    merged = merge(plain)
    _, found = bisected(cli, "plain/repro.py", "--commits", "start..", *LOCAL)
    assert found["first_bad"] == merged
    answers = {each["commit"]: each["bad"] for each in found["tested"]}
    assert [answers[parent] for parent in found["older"]["bad"]["parents"]] == [False, False]


def test_an_old_bug_on_a_branch_that_forked_before_the_range_is_not_the_answer(cli, plain):
    plain.commit("An old bug", {"widget.py": ABORTS})
    on_a_branch(plain, "main", *({f"{number}.txt": ""} for number in range(4)))
    fixed = plain.commit("Fix it", {"widget.py": FINE})
    merge(plain)
    guilty = plain.commit("A new bug", {"widget.py": f"{ABORTS}\n"})
    _, found = bisected(cli, "plain/repro.py", "--commits", f"{fixed}..", *LOCAL)
    assert found["first_bad"] == guilty


def test_an_exception_at_the_last_commit_is_the_bug_and_a_broken_last_commit_is_not(cli, plain):
    commits = [plain.commit("Change", {"widget.py": code}) for code in (f"{FINE}\n", RAISES, "not Python (")]
    _, found = bisected(cli, "plain/repro.py", "--commits", "start..", *LOCAL)
    assert (found["first_bad"], found["skipped"]) == (commits[1], [commits[2]])
    assert "AttributeError" in found["criterion"]


def test_a_change_of_message_is_crossed_and_a_missing_function_is_not(cli, plain):
    first, reported = (f"def main():\n    raise {each}\n" for each in ("KeyError(1)", "TypeError('no list')"))
    states = ("", FINE, first, f"{first}\n", f"{first}\n\n", reported)
    commits = [plain.commit("Change", {"widget.py": code}) for code in states]
    cli.write("plain/case.toml", '[signature]\nerror = "TypeError: no list"\n')
    ran, found = bisected(cli, "plain", "--commits", "start..", *LOCAL)
    assert (found["first_bad"], found["older"]["bad"]["other_error"]) == (commits[2], "KeyError: 1")
    assert "KeyError" in ran.stdout
    assert not any(each["bad"] for each in found["tested"] if each["commit"] == commits[0])


def test_the_fix_is_found_where_the_first_end_has_the_bug(cli, plain):
    states = (ABORTS, ABORTS, FINE, FINE)
    commits = [plain.commit("Change", {"widget.py": code}) for code in states]
    _, found = bisected(cli, "plain/repro.py", "--commits", f"{commits[0]}..", *LOCAL)
    assert (found["first_bad"], found["first_fixed"]) == (None, commits[2])


def test_a_bounded_cache_is_not_blamed_for_a_later_leak(cli, plain):
    script = "import time, widget\nfor step in range(400):\n    widget.main()\n    time.sleep(0.002)\n"
    start = plain.commit("A loop", {"repro.py": script})
    cache = "import collections\ncache, kept = collections.deque(maxlen=500), []\ndef main():\n"
    cache += "    cache.append(b'x' * 100_000)\n"
    plain.commit("A cache", {"widget.py": cache})
    leak = plain.commit("A leak", {"widget.py": f"{cache}    kept.append(b'x' * 100_000)\n"})
    plain.commit("Notes", {"notes.txt": ""})
    _, found = bisected(cli, "plain/repro.py", "--commits", f"{start}..", *LOCAL)
    assert found["first_bad"] == leak


def test_no_commit_is_blamed_beside_one_that_cannot_be_tested_or_after_a_bad_start(cli, plain):
    commits = [plain.commit("Change", {"widget.py": code}) for code in (RAISES, ABORTS, f"{ABORTS}\n")]
    ran, found = bisected(cli, "plain/repro.py", "--commits", "start..", *LOCAL)
    assert (found["first_bad"], found["first_bad_status"]) == (None, "unknown")
    assert (found["older"]["between"], found["older"]["bad"]["commit"]) == ([commits[0][:10]], commits[1])
    assert commits[0][:10] in ran.stdout and commits[1][:10] in ran.stdout

    _, found = bisected(cli, "plain/repro.py", "--commits", "HEAD~1..", *LOCAL)
    assert (found["first_bad"], found["first_bad_status"]) == (None, "beyond-range")


@pytest.fixture
def index():
    """Beside the default index, which has the build's tools."""
    with Index() as served:
        yield served


def test_a_first_bad_release_is_narrowed_to_its_commit(cli, index):
    repository, commits = Repository(cli.folder / "lib"), []
    for code, release in ((FINE, "1.0"), (ABORTS, None), (f"{ABORTS}\n", "1.1")):
        commits.append(
            repository.commit(
                "Change", {"pyproject.toml": PYPROJECT.format(name="widget"), "widget.py": code}
            )
        )
        if release:
            repository.git("tag", f"v{release}")
            index.add("2024-05-01", wheel("widget", release, code=code))
    cli.write("repro.py", SCRIPT)
    _, found = bisected(cli, "repro.py", "--source", "lib", "--index", index.url, *LOCAL)
    assert (found["first_bad"], found["first_bad_commit"]) == ("1.1", commits[1])
    assert commits[1][:10] in cli("report").stdout
