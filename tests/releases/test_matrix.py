"""From lists of versions to cells, and which of them run at once. The index is real, and nothing is built."""

import datetime

import pytest

from reprokit.cases.case import Case
from reprokit.cases.config import parse_config
from reprokit.cases.overrides import Overrides
from reprokit.engines.base import Facts
from reprokit.errors import InputError
from reprokit.experiments.bisect.starting import starting_case
from reprokit.experiments.run.cluster_trials import group_for_workers
from reprokit.experiments.run.matrix import cells_of
from reprokit.experiments.run.measure import plans_for, side_by_side
from reprokit.units import GIB
from tests.releases.planted import FINE, publish
from tests.support.index import wheel


def case(config=""):
    return Case("demo", parse_config(config), {"repro.py": b""})


@pytest.fixture(autouse=True)
def published(index):
    versions = ["1.9.0", "2.3.0", "2.3.1", "2.4.0rc1", "2.4.0", "2.4.1", "2.16.0", "2.16.1", "2.17.0"]
    for name in ("widget", "tensorflow"):
        publish(index, dict.fromkeys(versions, FINE) | {"2.4.1": (FINE, {"yanked": True})}, name)


def labels(**flags):
    return [cell.label for cell in cells_of(case(), Overrides(**flags))]


def test_a_range_holds_every_final_release_of_its_last_series_and_the_yanked():
    wanted = ["2.3.0", "2.3.1", "2.4.0", "2.4.1", "2.16.0", "2.16.1"]
    assert labels(tf="2.3..2.16") == [f"TensorFlow {version}" for version in wanted]


def test_a_series_means_its_last_usable_patch_and_doubles_fall_away():
    assert labels(matrix=["widget=2.4,2.3.0,latest,2.17"]) == [
        "widget 2.4.0",
        "widget 2.3.0",
        "widget 2.17.0",
    ]


def test_axes_multiply():
    cells = cells_of(case(), Overrides(tf="2.3,latest", python="3.9..3.10", memory="1g"))
    assert [(c.case.config.environment.tf, c.case.config.environment.python) for c in cells] == [
        ("2.3.1", "3.9"),
        ("2.3.1", "3.10"),
        ("2.17.0", "3.9"),
        ("2.17.0", "3.10"),
    ]
    assert cells[1].label == "TensorFlow 2.3.1, Python 3.10"
    assert {cell.case.config.limits.memory for cell in cells} == {GIB}


@pytest.mark.parametrize("flags", [{"python": ">=3.9,<3.12"}, {"tf": "../build/tf.whl"}, {"tf": "2.8"}])
def test_specifiers_and_paths_are_not_lists(flags):
    assert labels(**flags) == [None]


def test_the_date_stays_with_the_reporters_release():
    reported = case('[environment]\nwith = ["widget[extra]==2.3.0", "other"]\nas_of = 2024-05-02')
    specs = [c.case.config.environment for c in cells_of(reported, Overrides(matrix=["widget=1.9,2.3.0"]))]
    assert [spec.as_of for spec in specs] == [None, datetime.date(2024, 5, 2)]
    assert specs[0].requirements == ["other", "widget[extra]==1.9.0"]

    first, second = cells_of(case(), Overrides(tf="2.3,2.16", as_of="2024-05-02"))
    assert (first.label, second.label) == ("TensorFlow 2.3.0", "TensorFlow 2.16.1")
    assert first.case.config.environment.as_of and not second.case.config.environment.as_of


def test_a_wheels_label_does_not_give_away_its_path(tmp_path):
    name, content = wheel("widget", "2.18.0.dev0")
    (tmp_path / name).write_bytes(content)
    assert labels(matrix=[f"widget=latest,{tmp_path / name}"])[1] == "widget 2.18.0.dev0 (local wheel)"
    with pytest.raises(InputError, match="not a wheel of TensorFlow"):
        labels(tf=f"latest,{tmp_path / name}")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"tf": "2.16..2.3"}, "runs backwards"),
        ({"tf": "2.3..x"}, "not a range"),
        ({"tf": "2.3..2.4..2.5"}, "not a range"),
        ({"tf": "2.5..2.6"}, "no release in that range"),
        ({"tf": ","}, "lists no versions"),
        ({"python": "2.6..2.7"}, "holds no Python"),
        ({"matrix": ["widget"]}, "lists no versions"),
        ({"matrix": ["wodget=1,2"]}, "no package named"),
        ({"matrix": ["python=3.9,3.10"]}, "is for packages"),
        ({"matrix": ["widget=1.9,gone.whl"]}, "does not exist"),
        ({"matrix": ["tensorflow=2.3"], "tf": "2.4"}, "given twice"),
        ({"matrix": ["widget=1.."], "tf": "1..", "python": "3.6.."}, "at most 200"),
    ],
)
def test_bad_lists_are_refused(flags, message):
    with pytest.raises(InputError, match=message):
        labels(**flags)


@pytest.mark.parametrize("flags", [{"tf": "2.3,2.4"}, {"python": "3.9..3.11"}, {"matrix": ["widget=1.9"]}])
def test_a_command_for_one_environment_refuses_a_list(flags):
    with pytest.raises(InputError, match="works in one environment"):
        Overrides(**flags).apply(case())


@pytest.mark.parametrize(
    ("config", "count"),
    [
        ("", 1),
        ("[limits]\ncpus = 2", 4),
        ("[limits]\ncpus = 0.1\nmemory = '100m'", 8),
        ("[limits]\ncpus = 1\nmemory = '8g'", 3),
        ("[limits]\ncpus = 1\n[services.s3]", 4),
        ("[limits]\ncpus = 1\n[environment]\ngpu = true", 1),
    ],
)
def test_trials_run_side_by_side_only_as_cores_and_memory_allow(config, count):
    assert side_by_side(case(config), Facts("1", "linux-64", 8, 32 * GIB)) == count


def test_variants_that_a_ratio_compares_go_to_one_worker():
    variants = '[[variants]]\nname = "a"\n[[variants]]\nname = "b"\n'
    for signature, sizes in (("", [1] * 8), ('[signature]\ncontrol = "b"\nmin_ratio = 5\n', [2] * 4)):
        cells = cells_of(case(signature + variants), Overrides(python="3.9,3.10"))
        assert [len(group) for group in group_for_workers(plans_for(cells, repeat=2))] == sizes


@pytest.mark.parametrize(
    ("package", "span", "message"),
    [
        ("tensorflow", None, "does not use TensorFlow"),
        ("widget==2.3", None, "not the name of a package"),
        ("wodget", None, "no package named"),
        ("widget", "2.3", "not a range"),
        ("widget", "7..8", "no release in that range"),
    ],
)
def test_a_bisection_is_refused_before_anything_is_built(package, span, message):
    with pytest.raises(InputError, match=message):
        starting_case(case(), package, span)


def test_a_bisection_with_no_release_of_its_own_starts_at_the_last_usable_one_of_its_range():
    assert starting_case(case(), "widget", "2.3..2.4").config.environment.requirements == ["widget==2.4.0"]
    pinned = case('[environment]\nwith = ["widget==1.9.0"]')
    assert starting_case(pinned, "widget", "2.3..2.4") == pinned


@pytest.mark.parametrize(
    "environment",
    ["as_of = 2024-05-02", 'tf = "2.3.0"', 'with = ["other==1.0"]', 'with = ["other<2", "widget"]'],
)
def test_a_bisection_starts_at_the_release_that_the_rest_of_the_case_brings(environment):
    started = starting_case(case(f"[environment]\n{environment}"), "widget", "2.3..2.4")
    assert started.config.environment.requirements[-1] == "widget"


def test_a_range_keeps_releases_whose_number_is_also_a_series(index):
    publish(index, dict.fromkeys(["1.0", "1.0.1", "1.1", "1.1.1"], FINE), "gadget")
    reported = case('[environment]\nwith = ["gadget==1.0"]\nas_of = 2024-05-01')
    cells = cells_of(reported, Overrides(matrix=["gadget=1.0..1.1"]))
    assert [cell.label for cell in cells] == ["gadget 1.0", "gadget 1.0.1", "gadget 1.1", "gadget 1.1.1"]
    assert [bool(cell.case.config.environment.as_of) for cell in cells] == [True, False, False, False]
