"""Nightlies on a loopback index, and the companions that move with a library."""

import pytest

from reprokit.axes.nightlies import Nightlies
from reprokit.axes.projects import PackageReleases
from reprokit.axes.releases import Releases
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.cases.overrides import Overrides
from reprokit.environments.resolve import resolve_case
from reprokit.errors import InputError
from tests.releases.planted import ABORTS, FINE, SCRIPT
from tests.support.index import wheel

TORCH = PackageReleases("torch", "python")


def case_with(*requirements):
    return Overrides(python="3.12", requirements=[*requirements]).apply(
        Case("a", CaseConfig(), {"repro.py": b""})
    )


def versions_along(axis, case, *names):
    locks = (resolve_case(axis.apply(case, point), "linux-64") for point in axis.points())
    return [tuple(lock.versions[name] for name in names) for lock in locks]


@pytest.fixture
def torch(index):
    index.add("2019-01-01", wheel("torchvision", "0.2.0", ["torch"]))
    for minor in (4, 5):
        index.add(f"2024-0{minor}-01", wheel("torch", f"2.{minor}.0"))
        index.add(f"2024-0{minor}-01", wheel("torchvision", f"0.1{minor}.0", [f"torch==2.{minor}.0"]))
    for day in (10, 11, 13):
        night = f"dev202406{day}"
        for device in ("cpu", "cu121"):
            index.add(f"2024-06-{day}", wheel("torch", f"2.6.0.{night}+{device}"))
        index.add(f"2024-06-{day}", wheel("torchvision", f"0.16.0.{night}", [f"torch==2.6.0.{night}"]))


def test_builds_that_replace_one_another_are_no_nightlies_to_search(index):
    for day, version in [("2025-05-18", "2.3.0.dev0"), ("2025-11-30", "2.4.0.dev0")]:
        index.add(day, wheel("numpy", version))
    with pytest.raises(InputError) as failure:
        Nightlies(PackageReleases("numpy", "python"), "..")
    assert "--commits" in failure.value.advice


@pytest.mark.parametrize(
    ("span", "days"),
    [("..", [10, 11, 13]), ("2024-06-11..", [11, 13]), ("20240601..2.6.0.dev20240611", [10, 11])],
)
def test_a_range_is_days_or_versions_and_a_night_is_one_point(torch, span, days):
    assert [point.name for point in Nightlies(TORCH, span).points()] == [
        f"2.6.0.dev202406{day}" for day in days
    ]


@pytest.mark.parametrize(
    ("name", "span", "problem"),
    [
        ("torch", "june", "not a range"),
        ("torch", "2.4..2.5", "not a range"),
        ("torch", "2024-07-01..2024-06-01", "runs backwards"),
        ("torch", "2025-01-01..", "no nightly in that range"),
        ("plain", "..", "no nightly builds of plain"),
    ],
)
def test_a_range_with_no_nightly_is_refused(torch, index, name, span, problem):
    index.add("2024-01-01", wheel("plain", "1.0"))
    with pytest.raises(InputError, match=problem):
        Nightlies(PackageReleases(name, "python"), span)


def test_torchvision_moves_with_a_release_and_with_a_nightly(torch):
    case = case_with("torch", "torchvision==0.15.0")
    assert versions_along(Releases(TORCH), case, "torchvision") == [("0.14.0",), ("0.15.0",)]
    assert versions_along(Nightlies(TORCH, "2024-06-11.."), case, "torch", "torchvision") == [
        (f"2.6.0.dev202406{day}+cpu", f"0.16.0.dev202406{day}") for day in (11, 13)
    ]


def test_jaxlib_moves_with_a_nightly(index):
    nights = [f"0.5.0.dev202406{day}" for day in (10, 11)]
    for night in nights:
        for name in ("jax", "jaxlib"):
            index.add(f"2024-06-{night[-2:]}", wheel(name, night))
    index.add("2024-01-01", wheel("jaxlib", "0.4.0"))
    for case in (case_with("jax"), case_with("jax", "jaxlib==0.4.0")):
        assert versions_along(Nightlies(PackageReleases("jax", "python"), ".."), case, "jaxlib") == [
            (each,) for each in nights
        ]


def test_keras_moves_with_tensorflow(index):
    for month, minor in ((5, 16), (6, 17)):
        index.add(f"2024-0{month}-01", wheel("tensorflow", f"2.{minor}.0", [f"keras==3.{month}"]))
        index.add(f"2024-0{month}-01", wheel("keras", f"3.{month}"))
        index.add(
            f"2024-0{month}-09", wheel("tf_nightly", f"2.{minor + 1}.0.dev20240{month}09", ["keras-nightly"])
        )
    index.add("2024-05-09", wheel("keras_nightly", "3.7.dev2024050903"))
    project, case = PackageReleases("tensorflow", "python"), case_with("tensorflow==2.17.0", "keras==3.6")
    assert versions_along(Releases(project), case, "keras") == [("3.5",), ("3.6",)]
    axis = Nightlies(project, "..")
    for point in axis.points():
        versions = resolve_case(axis.apply(case, point), "linux-64").versions
        assert versions == {"tf-nightly": point.name, "keras-nightly": "3.7.dev2024050903"}


@pytest.mark.engine
def test_the_nightly_that_brought_a_crash_is_found(cli, index):
    index.add("2024-01-01", wheel("widget", "1.0", code=FINE))
    for day in range(10, 16):
        index.add(f"2024-06-{day}", wheel("widget", f"1.1.dev202406{day}", code=ABORTS if day > 12 else FINE))
    cli.write("repro.py", SCRIPT)
    flags = ["--package", "widget", "--nightlies", "2024-06-11..", "--python", "3.12", "--engine", "local"]
    found = cli.json("bisect", "repro.py", *flags)["bisection"]
    assert (found["first_bad"], found["axis"], found["releases"]) == ("1.1.dev20240613", "nightlies", 5)
    assert (found["first_fixed_status"], found["is_newest_release"]) == ("beyond-range", True)
    assert found["newer"]["bad"]["release"] == "1.1.dev20240615"
