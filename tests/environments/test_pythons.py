"""Free-threaded Python, and Pythons that are newer than reprokit's own pins."""

import datetime
import re

import pytest

from reprokit.cases import dependencies
from reprokit.environments import python_packages, tools
from reprokit.environments.lock import Lock, Package
from reprokit.environments.target import python_of
from reprokit.errors import InputError, ResolveError
from tests.support.index import wheel


@pytest.fixture
def any_python(monkeypatch):
    """Stands in for conda-forge, as a channel that has every build."""

    def conda_lock(specs, platform):
        series = specs[0].removeprefix("python=")
        build = f"linux-64/h0_0_cp{series.replace('.', '')}{'t' * (len(specs) > 1)}.conda"
        return Lock(platform, None, (Package("conda", "python", f"{series}.1", "0" * 64, build),))

    monkeypatch.setattr(python_packages, "conda_lock", conda_lock)


@pytest.mark.parametrize(
    ("python", "built", "version"), [("3.13t", "3.13.1t", "1.0"), ("3.13", "3.13.1", "3.0")]
)
def test_each_build_gets_the_wheels_of_its_own_abi(index, locked, any_python, python, built, version):
    for number, tag in [("1.0", "cp313-cp313t"), ("2.0", "cp313-cp313"), ("3.0", "cp39-abi3")]:
        index.add("2025-01-01", wheel("native", number, ["pure"], tag=f"{tag}-linux_x86_64"))
    index.add("2025-01-01", wheel("pure", "1.0"))
    lock = locked("native", python=python)
    assert (python_of(lock), lock.versions) == (built, {"native": version, "pure": "1.0"})


def test_a_framework_with_no_free_threaded_wheel_is_refused(index, locked):
    index.add("2025-08-13", wheel("tensorflow", "2.20.0", tag="cp313-cp313-linux_x86_64"))
    with pytest.raises(ResolveError, match=r"no wheel for Python 3\.13t") as failure:
        locked(python="3.13t", tf="2.20")
    assert "3.13 " in failure.value.advice


@pytest.mark.parametrize("python", ["3.12t", "3.13tt", ">=3.13t", "t", "<3"])
def test_a_python_that_cannot_exist_is_refused(locked, python):
    with pytest.raises(InputError):
        locked(python=python)


@pytest.mark.parametrize(
    ("wanted", "built"), [(">=3.15", "3.15.1"), (">=3.40", "3.40.1"), (">=3.13", "3.13.1")]
)
def test_a_specifier_finds_a_python_beyond_those_known(index, locked, any_python, wanted, built):
    index.add("2025-01-01", wheel("pure", "1.0"))
    assert python_of(locked("pure==1.0", python=wanted)) == built


@pytest.mark.parametrize(
    ("pinned", "python"),
    [
        ("3.13t", "3.13t"),
        ("3.14.2t", "3.14t"),
        ("cpython-3.13.1+freethreaded-linux", "3.13t"),
        ("3.13.1", "3.13"),
    ],
)
def test_a_projects_pinned_python_keeps_its_build(tmp_path, pinned, python):
    (tmp_path / ".python-version").write_text(f"{pinned}\n")
    assert dependencies.of_project(tmp_path).spec.python == python


def test_a_later_python_gets_the_first_wheel_of_a_tool_that_was_made_for_it(index, locked):
    for day, version, series in [("2025", "1.0", "312"), ("2026", "2.0", "315"), ("2027", "3.0", "315")]:
        index.add(f"{day}-01-01", wheel("tool", version, tag=f"cp{series}-cp{series}-linux_x86_64"))
    day = datetime.date(2025, 6, 1)
    found = [tools.wheels("tool", python, "linux-64", day)[0].version for python in ("3.12.1", "3.15.1")]
    assert found == ["1.0", "2.0"]
    with pytest.raises(ResolveError):
        tools.wheels("tool", "3.15.1t", "linux-64", day)


@pytest.mark.engine
def test_a_free_threaded_case_keeps_its_build_in_a_replay_and_an_export(cli):
    cli.write("case.py", "import sys, markupsafe._speedups\nprint(sys._is_gil_enabled())")
    flags = ("--python", "3.13t", "--with", "markupsafe==3.0.2")
    (trial,) = cli.json("run", "case.py", *flags)["trials"]
    assert (trial["outcome"], trial["python"][-1], cli.printed()) == ("completed", "t", "False\n")
    cli.write("reply.md", cli("report").stdout)
    assert cli.json("run", "reply.md")["trials"][0]["environment"] == trial["environment"]
    cli("export", "case.py", *flags, "--out", "exported")
    assert re.search(r"psutil-\S+-cp313t-", (cli.folder / "exported/Dockerfile").read_text())
