"""Triage mends a script by running it. The library is made up, and comes from an index on loopback."""

import datetime
from dataclasses import replace
from itertools import islice

import pytest
from packaging.version import Version

import reprokit
from reprokit.axes.fallbacks import Fallback
from reprokit.axes.projects import release, with_python
from reprokit.cases.overrides import Overrides
from reprokit.experiments.triage.looking_up import is_short_for
from reprokit.experiments.triage.loosening import ever_looser, for_another_release, nearest
from reprokit.experiments.triage.request import TriageRequest
from reprokit.experiments.triage.work import Work
from tests.importing.forms import fenced, imported
from tests.releases.planted import FINE, publish

SPINS = "def main():\n    raise ValueError('the spindle is bent')\n"
NEEDS_OIL = "def main():\n    import {}\n    raise ValueError('the spindle is bent')\n"


def issue(code, words):
    error = fenced("ValueError: the spindle is bent", "")
    return f"# Bent\n\nPython version: 3.12\n\n{words}\n\n{fenced(code)}\n{error}"


def triaged(cli, code, words="pip install widget==1.0", stages="reproduce"):
    cli.write("issue.md", issue(code, words))
    return cli.json("triage", "issue.md", "--stages", stages, "--max-memory", "256m"), cli("report").stdout


@pytest.mark.engine
def test_names_are_looked_up_in_the_installed_library_and_the_reply_replays(cli, index):
    publish(index, {"1.0": f"{SPINS}\nclass Spindle:\n    def __init__(self, turns):\n        pass\n"})
    run, reply = triaged(cli, "import widget\n\nSpindle(turns=partial(int)())\nw.main()")
    assert run["reproduced"] is True
    for line in ("from widget import Spindle", "from functools import partial", "import widget as w"):
        assert f"{line}  # added by reprokit" in reply
    cli.write("reply.md", reply)
    assert cli.json("run", "reply.md")["replay"]["matches"] is True


@pytest.mark.engine
def test_a_name_that_no_library_has_is_asked_for(cli, index):
    publish(index, {"1.0": SPINS})
    run, reply = triaged(cli, "import widget\n\nprepare_my_data()\nwidget.main()")
    assert (run["reproduced"], run["triage"]["runnable"]) == (None, False)
    (question,) = (each for each in run["triage"]["questions"] if "`prepare_my_data`" in each)
    assert question in reply
    assert run["triage"]["labels"] == ["needs more information"]


@pytest.mark.engine
def test_a_package_is_installed_only_if_a_library_names_it(cli, index):
    extras = {"requires": ["oil; extra == 'smooth'"]}
    publish(index, {"1.0": ""}, "oil")
    publish(index, {"1.0": ""}, "sand")
    publish(index, {"1.0": (NEEDS_OIL.format("oil"), extras), "1.1": (NEEDS_OIL.format("sand"), extras)})
    run, reply = triaged(cli, "import widget\nimport my_plots\n\nwidget.main()")
    assert (run["reproduced"], [trial["replaces"] for trial in run["trials"]]) == (True, [None, 1, 2])
    for name in ("`import my_plots`", "`oil`"):
        assert any(name in repair for repair in run["triage"]["repairs"]) and name in reply

    run, _ = triaged(cli, "import widget\n\nwidget.main()", "pip install widget==1.1")
    assert (run["reproduced"], len(run["trials"])) == (None, 1)
    assert run["triage"]["labels"] == []


@pytest.mark.engine
def test_of_two_releases_the_bad_one_is_found_and_the_good_one_ends_the_bisection(cli, index):
    publish(index, {"1.0": FINE, "1.1": FINE, "1.2": SPINS})
    words = "I compared widget 1.1 and widget 1.2."
    run, reply = triaged(cli, "import widget\n\nwidget.main()", words, "bisect")
    assert run["reproduced"] is True and "widget 1.2" in reply
    assert run["trials"][run["triage"]["trial"] - 1]["packages"]["widget"] == "1.2"
    assert (run["triage"]["control"]["version"], run["triage"]["control"]["shows_bug"]) == ("1.1", False)
    assert run["bisection"]["first_bad"] == "1.2"
    assert {each["release"] for each in run["bisection"]["tested"]} == {"1.1", "1.2"}


@pytest.mark.engine
@pytest.mark.parametrize(("later", "answer"), [("", None), ("yes", True)])
def test_a_flaky_bug_that_chose_the_release_is_not_cleared_by_the_next_trial(
    cli, index, monkeypatch, later, answer
):
    """A variable stands in for chance: the bug shows, stays away, and then does as `later` says."""
    flaky = "import os\ndef main():\n    if os.environ['BENT']: raise ValueError('the spindle is bent')\n"
    publish(index, {"1.1": FINE, "1.2": flaky})
    luck, plan = iter(["yes", ""]), Work.plan

    def by_chance(work, case, replaces=None):
        is_flaky = any("1.2" in text for text in case.config.environment.requirements)
        return replace(plan(work, case, replaces), env={"BENT": next(luck, later)} if is_flaky else {})

    monkeypatch.setattr(Work, "plan", by_chance)
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    cli.write("issue.md", issue("import widget\n\nwidget.main()", "I compared widget 1.1 and widget 1.2."))
    run = reprokit.triage(cli.folder / "issue.md", stages=["reproduce"], engine="local", max_memory="256m")
    assert run.reproduced is answer


@pytest.mark.engine
@pytest.mark.parametrize(
    ("library", "companion", "words"), [("jax", "jaxlib", "can be had"), ("torch", "torchvision", "works")]
)
def test_a_library_moves_to_a_companion_whose_old_releases_are_gone(cli, index, library, companion, words):
    checks = f"import {companion}\nassert {companion}.VERSION == VERSION\n"
    publish(index, {"0.1": checks + SPINS, "0.2": checks + SPINS, "0.3": checks + SPINS}, library)
    publish(index, {"0.2": ("", {"day": "2024-05-02"}), "0.3": ("", {"day": "2024-05-03"})}, companion)
    run, reply = triaged(cli, f"import {library}\n\n{library}.main()", f"{library} 0.1")
    assert run["reproduced"] is True
    assert f"0.2, the nearest to 0.1 that {words}" in reply


@pytest.mark.engine
def test_a_library_that_cannot_be_imported_is_not_the_reporters_to_mend(cli, index):
    publish(index, {"1.0": "raise OSError('libspindle.so: no such file')"})
    run, _ = triaged(cli, "import widget\n\nwidget.main()")
    assert (run["reproduced"], run["triage"]["labels"], run["triage"]["obstacle_is_ours"]) == (None, [], True)


@pytest.mark.parametrize(
    ("stated", "first"),
    [("2.0.0b1", "2.0.0"), ("1.2.0", "1.12.0"), ("0.13.0", "1.13.0"), ("1.13.7", "1.13.1"), ("9.0", "2.0.0")],
)
def test_the_nearest_release(stated, first):
    releases = [release(name, pythons=("3.7",)) for name in ("1.12.0", "1.13.0", "1.13.1", "2.0.0")]
    assert nearest(Version(stated), [release("1.2.0"), *releases])[0].name == first


def test_a_short_name_has_its_modules_letters_in_order():
    assert is_short_for("F", "torch.nn.functional")
    assert is_short_for("tfp", "tensorflow_probability")
    assert not is_short_for("pd", "polars")


def test_a_framework_that_is_too_old_gives_way_where_the_report_is_about_another_library():
    text = f"# Memory leak\n\nKeras 2.2.0\ntensorflow 1.8.0\n\n{fenced('import keras')}"
    report = imported(text)
    report.library = "keras"
    request = TriageRequest(report, Overrides(), 0, 60)
    case, change = next(islice(ever_looser(report.case, request), 1, None))
    assert (case.config.environment.tf, change) == ("1.13", "on TensorFlow 1.13, the oldest that can be had")


@pytest.mark.parametrize("own", [None, "2021-03-04"])
def test_another_release_drops_the_reports_date_but_not_the_users(own):
    report, day = (
        imported(f"# Bent\n\npip install widget==1.0\n\n{fenced('import widget')}"),
        datetime.date(2021, 3, 4),
    )
    start, request = (
        Fallback(report.case.with_environment(as_of=day)),
        TriageRequest(report, Overrides(as_of=own), 0, 60),
    )
    assert {case.config.environment.as_of for case, _ in for_another_release(start, request)} == {own and day}


@pytest.mark.engine
@pytest.mark.parametrize(
    ("asked", "tag", "tried"),
    [
        ("3.13t", "py3-none-any", ["3.13t", "3.13", None]),
        ("3.13t", "cp313-abi3-manylinux2014_x86_64", [None]),
        ("3.12", "py3-none-any", ["3.12"]),
        ("3.12", "cp313-abi3-manylinux2014_x86_64", [None]),
    ],
)
def test_the_nearest_release_keeps_a_python_that_it_has_wheels_for(index, asked, tag, tried):
    publish(index, {"1.0": (FINE, {"tag": tag})})
    report = imported(f"# Bent\n\npip install widget==7.0\n\n{fenced('import widget')}")
    request = TriageRequest(report, Overrides(), 0, 60)
    looser = ever_looser(with_python(report.case, asked), request)
    specs = [case.config.environment for case, _ in looser]
    pythons = [spec.python for spec in specs if "widget==1.0" in spec.requirements]
    assert list(dict.fromkeys(pythons)) == tried
