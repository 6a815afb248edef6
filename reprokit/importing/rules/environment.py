"""From the versions that a report states to an environment that can be built."""

import datetime
import re

from packaging.version import Version

from reprokit import frameworks
from reprokit.cases.model import EnvironmentSpec
from reprokit.environments.target import is_free_threaded, minor
from reprokit.frameworks import Framework
from reprokit.frameworks.series import Series
from reprokit.importing.report import free_threading
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.script import Script
from reprokit.importing.rules.complaint import Complaint
from reprokit.importing.rules.requirements import NeededPackages
from reprokit.new_syntax import python_needed

_OLDEST_NODE = 12
_CANDIDATES_APPEAR = datetime.timedelta(days=210)
_STAYS_INSTALLABLE = datetime.timedelta(days=365)


def choose_environment(
    versions: dict[str, str], needs: NeededPackages, date: datetime.date | None, script: Script
) -> tuple[EnvironmentSpec, list[str]]:
    """The environment, and a sentence for each way in which it departs from the report."""
    notes: list[str] = []
    if script.javascript:
        node = versions.get("node", "").partition(".")[0] or None
        if node and not _OLDEST_NODE <= int(node) < 100:
            notes.append(f"reprokit cannot build Node {node}, so the case takes the default.")
            node = None
        return EnvironmentSpec(node=node, requirements=needs.requirements, as_of=date), notes

    keyed = [each for each in frameworks.of_runtime("python") if each.key and each.name in needs.packages]
    spec = EnvironmentSpec(requirements=needs.requirements)
    for framework in keyed:
        wanted = versions.get(framework.name, "latest")
        spec = spec.wanting(framework, wanted)
        if is_too_old(framework, wanted):
            notes.append(
                f"{framework.title} {wanted} is older than reprokit can build. "
                f"Triage takes the nearest release; for a run, choose one with --{framework.key}."
            )
    python = minor(versions.get("python", "")) or None  # not every patch release can still be installed
    if python and python.removesuffix("t") not in (f"3.{number}" for number in range(6, 30)):
        notes.append(f"reprokit cannot build Python {python}, so the case takes the default.")
        python = None
    for framework, wanted in spec.frameworks.items():
        series = framework.series.get(minor(wanted))
        if python and series and "dev" not in wanted and not series.runs_on(python):
            notes.append(
                f"{framework.title} {wanted} has no wheel for Python {python}, so the case takes the default."
            )
            python = None
        if date and (misfit := _misfit(date, framework.title, wanted, series)):
            notes.append(f"The report, of {date}, {misfit}, so packages are dated by the release.")
            date = None
    if not python and (needed := python_needed(script.with_modules)):
        python = f">=3.{needed}"
    return spec.updated(python=python, as_of=date), notes


def with_their_python(
    spec: EnvironmentSpec,
    contents: Contents,
    complaint: Complaint,
    needs: NeededPackages,
    repository: str | None,
) -> EnvironmentSpec:
    """Python's own bugs are fixed in its patch releases. The complaint gets a doubt where the Python is not theirs."""
    stated = contents.versions.get("python", "")
    if stated and spec.python != minor(stated):
        complaint.doubts.append(f"the reporter uses Python {minor(stated)}, and this ran on another")
    elif stated and not needs.packages and complaint.kind not in (None, "memory"):
        if re.fullmatch(r"3\.\d+\.\d+t?", stated):
            spec = spec.updated(python=stated)
        elif repository == "python":
            complaint.doubts.append(
                "the report names no patch release of Python, and the newest may have the fix"
            )
    if not is_free_threaded(stated) and free_threading.is_spoken_of(contents.text):
        complaint.doubts.append("the report speaks of free-threaded Python, and this ran with the GIL")
    return spec


def is_too_old(framework: Framework, wanted: str) -> bool:
    """Whether the release table lacks it, and it is of the table's first major version or an earlier one."""
    series, oldest = minor(wanted), next(iter(framework.series), None)
    if not series[:1].isdigit() or not oldest or series in framework.series:
        return False
    return int(series.partition(".")[0]) <= int(oldest.partition(".")[0])


def _misfit(date: datetime.date, title: str, wanted: str, series: Series | None) -> str | None:
    """How the report's date does not fit the release. Without a date, resolving takes one that does."""
    version = Version(wanted if wanted[0].isdigit() else "0")
    if version.dev:
        too_early = int(f"{date:%Y%m%d}") < version.dev
    else:
        too_early = series is not None and date < series.date - _CANDIDATES_APPEAR * bool(version.pre)
    if too_early:
        return f"predates {title} {wanted}"
    # A framework sets few upper bounds, and the NumPy and protobuf of years later break its import.
    if series and date > series.date + _STAYS_INSTALLABLE:
        return f"came over a year after {title} {series.name}"
    return None
