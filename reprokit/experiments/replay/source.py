"""What CASE names, where that may be a report. A report is a stranger's text, and is held to this machine."""

import dataclasses
import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
from packaging.requirements import InvalidRequirement, Requirement

from reprokit import paths, progress
from reprokit.cases.case import Case
from reprokit.cases.data import parse_data, require_data, with_data
from reprokit.cases.files import read_text
from reprokit.cases.loading import SCRIPT_SUFFIXES, load_case
from reprokit.cases.model import EnvironmentSpec, Limits
from reprokit.cases.overrides import Overrides
from reprokit.cases.requirements import package_name
from reprokit.cases.scripts import NOTEBOOK
from reprokit.environments.lock import Lock
from reprokit.environments.target import is_free_threaded, number, python_of
from reprokit.errors import InputError
from reprokit.reports import LOCK
from reprokit.text import is_url, listed
from reprokit.trials.budget import memory_ceiling, stated_ceiling, with_limits
from reprokit.units import format_duration, format_size

if TYPE_CHECKING:
    from reprokit.reports.embedded import EmbeddedReport

LONGEST_TIMEOUT = 3600.0
_LARGEST_FILE = 8_000_000


@dataclass(frozen=True)
class CaseSource:
    case: Case
    """Before the user's options."""
    report: "EmbeddedReport | None" = None
    notes: list[str] = field(default_factory=list)

    @property
    def was_lengthened(self) -> bool:
        """Whether the report's figures are from a longer trial, which a replay then needs too."""
        return bool(self.report and any(each.was_lengthened for each in self.report.results.values()))


def open_case(reference: str, overrides: Overrides) -> Case:
    """The case that CASE names, with the user's options applied."""
    return overrides.apply(open_source(reference, overrides).case)


def open_source(reference: str, overrides: Overrides) -> CaseSource:
    is_text = os.path.isfile(reference) and Path(reference).suffix.lower() not in (
        *SCRIPT_SUFFIXES,
        ".toml",
        NOTEBOOK,
    )
    if not (is_url(reference) or is_text or reference == "-"):
        return CaseSource(load_case(reference, overrides.load_options))
    from reprokit.importing.report.sources import read_thread
    from reprokit.reports.embedded import contains_report, read_report

    if is_url(reference) or reference.lower().endswith(".json"):
        texts = read_thread(reference).texts
    else:
        path = None if reference == "-" else Path(reference)
        texts = [read_text(path, "Give a case, or only the report.", _LARGEST_FILE, errors="replace")]
    text = next(filter(contains_report, reversed(texts)), None)
    if text is None:
        raise InputError(
            f"{'Standard input' if reference == '-' else reference} is not a case, and holds no reprokit report.",
            "Give a case folder or a .py or .js file. For a bug report, use `reprokit triage` or `reprokit import`.",
        )
    source = _from_report(read_report(text), overrides)
    for note in source.notes:
        progress.warn(note)
    return source


def _from_report(report: "EmbeddedReport", overrides: Overrides) -> CaseSource:
    case, notes = _within_the_machine(_without_host_paths(report.case, overrides), overrides)
    require_data(with_data(case, parse_data(overrides.project.data, None)))
    reporter, spec = case.config.reporter, case.config.environment
    if reporter.imported and (names := [name for name in report.edited if name != LOCK]):
        changes = {"edited": [*dict.fromkeys([*reporter.edited, *names])]}
        case = case.with_config(
            reporter=reporter.model_copy(
                update=changes | {"criterion": True} if "case.toml" in names else changes
            )
        )
    elif report.reproduced:
        case = case.without_doubts("untried")
    if report.as_of and not spec.undated:
        spec = spec.model_copy(update={"as_of": spec.as_of or report.as_of})
    # No options leave the spec in the spelling that options would, so that the two can be compared.
    case = Overrides().apply(case.with_config(environment=spec))
    notes = [*_about_the_text(report), *notes]
    if why_not := _why_not_the_lock(report, case):
        day = case.config.environment.as_of
        notes.append(f"{why_not}, so packages are resolved {f'as of {day}' if day else 'afresh'}.")
    elif report.lock:
        case = dataclasses.replace(case, locked=(case.config.environment, report.lock.text()))
    return CaseSource(case, report, notes)


def _about_the_text(report: "EmbeddedReport") -> list[str]:
    def named(parts: list[str]) -> str:
        return listed([part if part == LOCK else f"`{part[:60]}`" for part in parts[:8]])

    absent = [part for part in report.cut if part != LOCK and part not in report.case.files]
    sentences = (
        (report.edited, "The report was edited after it was written: {}. What it now shows is what runs."),
        (report.redacted, "The report shows {} redacted, so that is not quite what ran for it."),
        (absent, "The report had no room for {}, which the case now runs without."),
    )
    return [sentence.format(named(parts)) for parts, sentence in sentences if parts]


def _without_host_paths(case: Case, overrides: Overrides) -> Case:
    """A wheel that a report names is never opened. The user may give one in its place."""
    spec = case.config.environment
    if case.config.command or case.config.project or overrides.project.command:
        raise InputError(
            "A report is replayed with its script, and takes no command.",
            "For a command, give a project's folder.",
        )
    if not case.config.script.lower().endswith(SCRIPT_SUFFIXES):
        raise InputError("The report's script is not a .py or .js file.", "Do not trust this report.")
    for version in filter(None, (spec.python, spec.node)):
        if not re.fullmatch(r"[\d.,*<>=~! ]+t?", version):
            raise InputError(
                f"The report names the interpreter {version[:80]!r}, and may name only a version.",
                "Put a version in its case.toml. Only your own --python can name a program.",
            )
    # A folder's name need not be its package's, which shows once it is packed.
    bare = case.with_config(environment=EnvironmentSpec())
    packed = overrides.apply(bare).config.environment.sources if spec.wheels else []
    given = {package_name(text, case.runtime) for text in (*overrides.requirements, *packed)} | {
        *overrides.frameworks
    }
    keys = {wanted: each.key or "" for each, wanted in spec.frameworks.items()}
    for wheel in spec.wheels:
        if not (
            keys[wheel] in overrides.frameworks
            if wheel in keys
            else package_name(wheel, case.runtime) in given
        ):
            flag = f"--{keys.get(wheel, 'with')}"
            raise InputError(
                f"The report needs the wheel {Path(wheel).name[:120]!r}, and a report may not name your files.",
                f"Give that wheel, its source folder or a release, with {flag}.",
            )
    return case.with_config(environment=spec.with_wheels(lambda _: None), files=None)


def _within_the_machine(case: Case, overrides: Overrides) -> tuple[Case, list[str]]:
    most: dict[str, float] = {
        "memory": memory_ceiling(stated_ceiling(), psutil.virtual_memory().total),
        "disk": max(Limits().disk, shutil.disk_usage(paths.cache("")).free // 2),
        "cpus": os.cpu_count() or 1,
        "timeout": LONGEST_TIMEOUT,
    }
    words = {"cpus": lambda cores: f"{cores:g}", "timeout": format_duration}
    notes = []
    for name, ceiling in most.items():
        asked, show = getattr(case.config.limits, name), words.get(name, format_size)
        if asked and asked > ceiling and getattr(overrides, name) is None:
            case = with_limits(case, **{name: ceiling})
            notes.append(
                f"The report's {name} limit of {show(asked)} is lowered to {show(ceiling)} on this machine; "
                f"`--{name}` sets another."
            )
    return case, notes


def _why_not_the_lock(report: "EmbeddedReport", case: Case) -> str | None:
    if report.lock is None:
        return "The report's lock was cut for size" if LOCK in report.cut else "The report has no lock"
    if report.lock.of_kind("file"):
        return "The report's lock has a wheel that is on no index"
    if "case.toml" in report.edited and not _satisfies(report.lock, case):
        return "The report's lock does not fit its edited case.toml"
    return None


def _satisfies(lock: Lock, case: Case) -> bool:
    spec = case.config.environment
    found = [
        *((wanted, each.version_in(lock.versions)) for each, wanted in spec.frameworks.items()),
        (spec.python and number(spec.python), number(python_of(lock))),
        (spec.node, lock.conda_version("nodejs")),
    ]
    for text in spec.requirements:
        name = package_name(text, case.runtime)
        try:
            wanted = text[len(name) + 1 :] if case.runtime == "node" else str(Requirement(text).specifier)
        except InvalidRequirement:
            return False
        found.append((wanted.removeprefix("==").removesuffix(".*") or "any", lock.versions.get(name)))
    # Only a plain version is compared: a range or `latest` is taken to be met by whatever is there.
    return is_free_threaded(spec.python) == is_free_threaded(python_of(lock)) and all(
        version and (not wanted[0].isdigit() or f"{version}.".startswith(f"{wanted}."))
        for wanted, version in found
        if wanted
    )
