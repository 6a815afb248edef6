"""Mending a script that fails before it reaches its bug, by what the failure and the environment say."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain

from reprokit import frameworks, progress
from reprokit.axes.fallbacks import Fallback
from reprokit.axes.projects import Project
from reprokit.cases.case import Case
from reprokit.errors import BuildError, InputError
from reprokit.experiments.triage import looking_up
from reprokit.experiments.triage.loosening import with_a_later_release, with_other_packages
from reprokit.experiments.triage.request import Request
from reprokit.importing.code import syntax
from reprokit.importing.code.libraries import canonical, known_modules
from reprokit.importing.code.names import uses_of, without_unused_import
from reprokit.importing.code.repairs import ADDED, lacked, with_lines_first
from reprokit.importing.rules.gaps import listing, undefined_names
from reprokit.runs.evidence import Raised
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Trial
from reprokit.text import printable
from reprokit.trials.lab import Lab

MOST_MENDS = 6
_MOST_PACKAGES_TRIED = 2
_UNDEFINED = re.compile(r"name '(\w+)' is not defined")
_NO_MODULE = re.compile(r"No module named '(\w+)'")
_WANTS_A_PACKAGE = re.compile(
    r"(?:install|requires?|dependency|named|import|need)\s+(?:-U |the )?['\"`]?([A-Za-z][\w-]{1,60})"
    r"|([A-Za-z][\w-]{1,60})['\"`]? (?:package |library )?"
    r"(?:is required|(?:is )?not (?:installed|found)|must be install)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mend:
    case: Case
    repairs: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    note: str | None = None
    """For a change that a reader must know of to weigh the answer."""


class Mender:
    """Each method that mends gives the mended case, whose environment is built, and declares what it did."""

    def __init__(self, lab: Lab, request: Request, found: Triage) -> None:
        self._lab, self._request, self._found = lab, request, found
        self._library = request.report.library
        self._left = MOST_MENDS
        self._imports: dict[str, looking_up.Import | None] = {}
        """What each name that was looked up is."""
        self.installed: list[str] = []
        """The repairs that hold for any script in the environment."""
        self._environments: set[str] = set()

    def before_running(self, case: Case) -> Case:
        """With the names that are plainly undefined. A script that catches every error would not report them."""
        # Before 3.0, Matplotlib does not fall back to a back end that needs no screen.
        if self._lab.prepare.environment(case).packages.get("matplotlib", "")[:2] in ("1.", "2."):
            self.installed.append("Set `MPLBACKEND=Agg`, since there is no screen.")
            env = {"MPLBACKEND": "Agg", **case.config.environment.env}
            case = self._declared(Mend(case.with_environment(env=env), self.installed[-1:]))
        names = {name for gap in self._request.report.gaps for name in gap.names}
        case = self._declared(self.with_names(case, names))
        if left := sorted(names & syntax.names(case.source, False).undefined):
            return with_doubts(case, [f"nothing defines {listing(left)}"])
        return case

    def after(self, trial: Trial, case: Case) -> Case | None:
        """None where the trial reached its bug, or where nothing is left to try."""
        if trial.shows_bug or trial.outcome != "failed" or not trial.error or case.runtime != "python":
            return None
        self._environments.add(trial.environment or "")
        mend = next(self._mends(case, trial, trial.error), None) if self._left else None
        self._left -= bool(mend)
        return self._declared(mend) if mend else None

    def name_what_is_missing(self, trial: Trial) -> None:
        """Where the script still stops at something that the report lacks, the reply asks for that.

        A library that fails as it is imported is nothing to ask the reporter about.
        """
        error, report = trial.error, self._request.report
        if trial.shows_bug or trial.outcome != "failed" or not error:
            return
        known = syntax.names(self._lab.case.source, False)
        undefined = known.undefined | known.unbound & {*_UNDEFINED.findall(error.message)}
        if error.type == "NameError" and undefined & {*_UNDEFINED.findall(error.message)}:
            gap = undefined_names(undefined)
        elif {*report.unknown_modules} & {*_NO_MODULE.findall(error.message)}:
            gap = report.gaps[-1]
        else:
            frame = next((each for each in error.frames if each.in_case), None)
            self._found.obstacle_is_ours = bool(
                frame and _is_import(frame.source) and frame != error.frames[0]
            )
            return
        self._found.runnable, self._found.missing = False, [printable(gap.missing)]
        self._found.questions.insert(0, printable(gap.question or ""))

    def _mends(self, case: Case, trial: Trial, error: Raised) -> Iterator[Mend]:
        frame = next((each for each in error.frames if each.in_case), None)
        if error.type == "NameError" and error.frames and error.frames[0].file == case.config.script:
            mend = self.with_names(case, _UNDEFINED.findall(error.message))
            if mend.repairs:
                yield mend
        for package in self._wanted_packages(case, trial, error)[:_MOST_PACKAGES_TRIED]:
            if more := self._with_package(case, package):
                self.installed.append(f"Installed `{package}`, which the script failed without.")
                yield Mend(more, self.installed[-1:])
        if not frame or frame.file != case.config.script or not _is_import(frame.source):
            return
        if without := without_unused_import(case.source, frame.line or 0):
            code, line = without
            repair = f"Disabled `{line}`, which failed and which the script does not use."
            yield Mend(case.with_source(code), [repair], [f"the script ran without `{line}`"])
        if _NO_MODULE.match(error.message):
            return
        request = self._request
        for other, change in chain(
            with_a_later_release(case, request, trial.packages), with_other_packages(Fallback(case), request)
        ):
            if self._is_new(other):
                note = f"With the stated packages an import raised `{error.type}`, so this ran {change}."
                yield Mend(other, doubts=[f"this ran {change}"], note=note)

    def with_names(self, case: Case, names: Collection[str] | None = None) -> Mend:
        """With an import of each that a library has. By default, of all that the script lacks. Nothing is declared."""
        lacking = syntax.names(case.source, False).unbound if names is None else names
        names, repairs = {*lacking} - {*self._imports}, []
        found = looking_up.imports_for(self._lab, case, self._library, names) if names else {}
        for name, package in self._packages_behind(case, {*names} - {*found})[:_MOST_PACKAGES_TRIED]:
            more = None if name in found else self._with_package(case, package)
            if more and (line := looking_up.imports_for(self._lab, more, package, [name])):
                case, found = more, found | line
                repairs.append(f"Installed `{package}`, for `{name}`.")
        # A library that cannot be imported was not found, and its failure is the next thing to mend.
        plain = sorted({*names} & known_modules().keys() - {*found})
        found |= {
            name: looking_up.Import(f"import {name}", True) for name in plain if f"{name}." in case.source
        }
        self._imports |= dict.fromkeys(names) | found
        found = {name: known for name in sorted(lacking) if (known := self._imports[name])}
        lines = [each.line for each in found.values() if f"{each.line}  {ADDED}" not in case.source]
        unsure = [name for name, each in found.items() if not each.is_sure]
        return Mend(
            case.with_source(with_lines_first(case.source, lines)),
            [*repairs, *map(lacked, lines)],
            [f"the reporter may have meant another {listing(unsure)}"] if unsure else [],
        )

    def _packages_behind(self, case: Case, names: set[str]) -> list[tuple[str, str]]:
        """The packages that such a name may be, or be short for: those in the report, or of its library's family."""
        framework, installed = frameworks.owner(self._library), self._lab.prepare.environment(case).packages
        near = {*self._request.report.stated, *(framework.in_reports.family if framework else ())}
        found = [
            (name, package)
            for name, uses in uses_of(case.source, names).items()
            for module, package in known_modules().items()
            if uses.attributes and package not in installed
            if name == module or (package in near and len(name) > 1 and looking_up.is_short_for(name, module))
        ]
        # `tfa` is short for `tensorflow-addons` before it is for `tensorflow-datasets`.
        return sorted(found, key=lambda pair: f"-{pair[0][-1]}" not in pair[1])

    def _wanted_packages(self, case: Case, trial: Trial, error: Raised) -> list[str]:
        """An error's text is the script's to choose, so a package must be well known, listed, or named by a library."""
        errors = [error, *error.causes]
        texts = [
            each.message
            for each in errors
            if "ImportError" in (each.type, *each.bases) or "install" in each.message
        ]
        words = [word for text in texts for word in _NO_MODULE.findall(text)]
        words += ["".join(groups) for text in texts for groups in _WANTS_A_PACKAGE.findall(text)]
        known = known_modules()
        packages = dict.fromkeys(known.get(word) or canonical(word) for word in words)
        absent = [name for name in packages if name not in trial.packages and name != "python"]
        absent = [
            name
            for name in absent
            if not ((own := frameworks.owner(name)) and own.package_in(trial.packages))
        ]
        if well_known := [name for name in absent if name in (*known.values(), *self._request.report.stated)]:
            return well_known
        optional = {*map(canonical, looking_up.optional_packages(self._lab, case))} if absent else set()
        return [name for name in absent if name in optional]

    def _with_package(self, case: Case, package: str) -> Case | None:
        """At the version that the report gives, or else of the environment's date."""
        project, stated = Project.named(package, case), self._request.report.stated.get(package, "")
        versions = (
            [f"{stated}.*" if re.fullmatch(r"\d+\.\d+", stated) else stated] if stated[:1].isdigit() else []
        )
        return next(
            filter(self._is_new, (project.pinned(case, each) for each in [*versions, "latest"])), None
        )

    def _is_new(self, case: Case) -> bool:
        """Whether its environment can be had, and has not failed already."""
        if self._lab.choice.interpreter:
            return False
        try:
            return self._lab.prepare.environment(case).id not in self._environments
        except (InputError, BuildError):
            return False

    def _declared(self, mend: Mend) -> Case:
        self._found.repairs += mend.repairs
        self._found.notes += filter(None, [mend.note])
        for sentence in filter(None, [*mend.repairs, mend.note]):
            progress.say(sentence)
        return with_doubts(mend.case, mend.doubts)


def _is_import(source: str | None) -> bool:
    return bool(re.match(r"\s*(?:import|from) ", source or ""))


def with_doubts(case: Case, doubts: list[str]) -> Case:
    """They are the case's own, so that a replay of the reply has them too."""
    reporter = case.config.reporter
    more = list(dict.fromkeys([*doubts, *reporter.doubts]))
    return case.with_config(reporter=reporter.model_copy(update={"doubts": more}))
