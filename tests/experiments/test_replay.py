"""A report as CASE. The unmarked tests read reports of runs with invented figures; GitHub is a fake on loopback."""

import pytest

from reprokit.cases.overrides import Overrides
from reprokit.environments import resolve
from reprokit.errors import InputError
from reprokit.experiments.replay.comparison import compare, compared
from reprokit.experiments.replay.source import open_case, open_source
from reprokit.reports.manifest import RecordedResult
from reprokit.reports.markdown import render_markdown
from reprokit.units import GIB
from tests.reports.made_runs import AS_OF, LEAK, MadeRun
from tests.support.index import wheel
from tests.trackers.conftest import github  # noqa: F401
from tests.trackers.fake_github import ISSUE_URL

SETTINGS = '[environment]\ntf = "2.8.4"\n'


@pytest.fixture
def written(tmp_path):
    """Writes the report of a run, changed as asked, and gives its path."""

    def write(settings=SETTINGS, change=lambda text: text, packages=3):
        made = MadeRun(tmp_path / "made", settings)
        made.trial(**LEAK, environment=made.environment(packages=packages))
        (tmp_path / "issue.md").write_text(change(render_markdown(made.stored)))
        return str(tmp_path / "issue.md")

    return write


@pytest.fixture
def asked(monkeypatch):
    """Stands in for the package index, and gives back what it was asked to resolve."""
    monkeypatch.setattr(resolve, "resolve", lambda spec, *_, **__: spec)


def test_the_lock_is_used_until_the_platform_or_an_option_differs(written, asked, capsys):
    path = written()
    case = open_case(path, Overrides(env=["A=1"], memory="1g"))
    assert resolve.resolve_case(case, "linux-64").versions["package-2"] == "1.0"
    assert resolve.resolve_case(open_case(path, Overrides(tf="2.9")), "linux-64").tf == "2.9"
    assert resolve.resolve_case(case, "linux-aarch64").as_of == AS_OF
    assert "is for linux-64, so packages are resolved by date" in capsys.readouterr().err


def test_a_lock_that_was_cut_or_no_longer_fits_gives_way_to_the_date(written):
    cut = open_source(written(packages=900), Overrides())
    assert cut.case.locked is None
    assert cut.notes == [f"The report's lock was cut for size, so packages are resolved as of {AS_OF}."]

    edited = open_source(
        written(change=lambda text: text.replace('tf = "2.8.4"', 'tf = "2.9.1"')), Overrides()
    )
    assert (edited.case.locked, edited.case.config.environment.tf) == (None, "2.9.1")
    assert "edited" in edited.notes[0]


@pytest.mark.parametrize(
    "line",
    [
        'tf = "/srv/tensorflow-2.8.4-py3-none-any.whl"',
        'with = ["../a-1-py3-none-any.whl"]',
        'python = "/bin/sh"',
    ],
)
def test_a_report_cannot_name_a_path(written, line):
    with pytest.raises(InputError, match=r"may not name your files|only a version"):
        open_case(written(f"[environment]\n{line}\n"), Overrides())


def test_the_user_can_give_a_release_in_place_of_a_wheel(written):
    path = written('[environment]\nwith = ["/srv/a-1-py3-none-any.whl"]\n')
    assert open_case(path, Overrides(requirements=["a==1"])).config.environment.requirements == ["a==1"]


def test_limits_are_held_to_the_machine_unless_the_user_sets_them(written, monkeypatch):
    monkeypatch.setenv("REPROKIT_MAX_MEMORY", "1g")
    path = written('[limits]\nmemory = "900g"\ncpus = 5000\ndisk = "900t"\ntimeout = "900h"\n')
    source = open_source(path, Overrides())
    limits = source.case.config.limits
    assert (limits.memory, limits.timeout, len(source.notes)) == (GIB, 3600, 4)
    assert limits.cpus < 5000
    assert open_case(path, Overrides(memory="3g")).config.limits.memory == 3 * GIB


def test_an_issue_gives_its_last_report_and_other_text_is_refused(written, github, tmp_path):  # noqa: F811
    with pytest.raises(InputError, match="holds no reprokit report"):
        open_source(ISSUE_URL, Overrides())
    for title in ("first", "second"):
        with open(written(f'title = "{title}"\n')) as file:
            github.comment("maintainer", file.read())
    github.comment("reporter", "Thanks")
    assert open_source(ISSUE_URL, Overrides()).case.config.title == "second"


def test_a_run_on_another_platform_says_so_and_names_what_differs(written, tmp_path):
    source = open_source(written(change=lambda text: text.replace("linux-64", "linux-aarch64")), Overrides())
    here = MadeRun(tmp_path / "here", SETTINGS + f"as_of = {AS_OF}\n")
    here.trial(**LEAK, environment=here.environment(packages=2))
    compare(source, here.stored)
    assert (here.run.replay.environment, here.run.replay.matches) == ("date", True)
    assert [change.name for change in here.run.replay.changes] == ["package-2"]
    assert any("linux-aarch64" in note for note in here.run.replay.notes)


@pytest.mark.parametrize(
    ("now", "matches"),
    [
        ({"outcome": "completed", "growth_bytes_per_step": 1500}, True),
        ({"growth_bytes_per_step": 100}, False),
        ({"outcome": "crashed", "signal": 11}, False),
        ({"verdict": "bounded", "shows_bug": False}, False),
        ({"outcome": "timeout", "verdict": "inconclusive", "shows_bug": None}, None),
        ({"verdict": "inconclusive"}, None),
        ({"outcome": "timeout", "verdict": "bounded", "shows_bug": None}, None),
    ],
)
def test_what_counts_as_a_match(now, matches):
    then = RecordedResult(
        variant="reported", outcome="oom", verdict="growing", shows_bug=True, growth_bytes_per_step=1000
    )
    assert compared(then, then.as_trial().model_copy(update=now)).matches is matches


def test_a_leak_that_was_cut_off_does_not_match_a_crash():
    then = RecordedResult(
        variant="reported", outcome="crashed", signal=6, verdict="inconclusive", shows_bug=True
    )
    now = then.as_trial().model_copy(update={"outcome": "timeout", "verdict": "growing"})
    assert compared(then, now).matches is None


@pytest.mark.parametrize("outcome", ["completed", "failed", "crashed"])
def test_two_runs_that_could_not_tell_do_not_match(outcome):
    unsure = RecordedResult(variant="reported", outcome=outcome, verdict="inconclusive")
    assert compared(unsure, unsure.as_trial()).matches is None


@pytest.mark.engine
def test_a_report_replays_to_its_own_packages_and_an_edit_is_flagged(cli, index):
    index.add("2024-05-01", wheel("widget", "1.0", code="import os\nwork = os.abort\n"))
    cli.write("repro.py", "import widget\n\nwidget.work()\n")
    first = cli.json("run", "repro.py", "--with", "widget", "--python", "3.12")
    report = cli("report").stdout
    # Resolving again, by any date, could not give this lock.
    index.pages.clear()

    cli.write("issue.md", report)
    again = cli.json("run", "issue.md")
    assert (again["replay"]["matches"], again["replay"]["environment"]) == (True, "lock")
    assert again["trials"][0]["environment"] == first["trials"][0]["environment"]

    cli.write("issue.md", report.replace("widget.work()", "print(widget.VERSION)"))
    edited = cli.json("run", "issue.md")["replay"]
    assert (edited["edited"], edited["matches"]) == (["repro.py"], False)
