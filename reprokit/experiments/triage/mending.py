"""Mending a script that fails before it reaches its bug, by what the failure and the environment say."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain

from reprokit import frameworks, progress
from reprokit.axes.fallbacks import Fallback
from reprokit.axes.projects import PackageReleases
from reprokit.bugs.versions import version_of
from reprokit.cases.case import Case
from reprokit.errors import BuildError, InputError
from reprokit.experiments.triage import looking_up
from reprokit.experiments.triage.loosening import with_a_later_release, with_other_packages
from reprokit.experiments.triage.work import Work
from reprokit.importing.code import syntax
from reprokit.importing.code.libraries import canonical, known_modules
from reprokit.importing.code.repairs import ADDED, lacked, with_lines_first
from reprokit.importing.code.uses import uses_of, without_unused_import
from reprokit.importing.rules.gaps import listing, undefined_names
from reprokit.runs.evidence import Raised
from reprokit.runs.model import Trial
from reprokit.text import printable

_MOST_MENDS = 6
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
    installed: list[str] = field(default_factory=list)
    """The repairs that hold for any script in the environment."""
    note: str | None = None
    """For a change that a reader must know of to weigh the answer."""


class CaseRepairer:
    """It mends the runner's case, in an environment that is built, and declares what it did."""

    def __init__(self, work: Work) -> None:
        self._runner, self._request, self._found = work.runner, work.request, work.found
        self._library = work.request.report.library
        self._left = _MOST_MENDS
        self._imports: dict[str, looking_up.Import | None] = {}
        """What each name that was looked up is."""
        self.installed: list[str] = []
        self._environments: set[str] = set()

    def before_running(self) -> None:
        """Add the names that are plainly undefined. A script that catches every error would not report them."""
        runner, case = self._runner, self._runner.case
        # Before 3.0, Matplotlib does not fall back to a back end that needs no screen.
        if runner.prepare.environment(case).packages.get("matplotlib", "")[:2] in ("1.", "2."):
            headless = case.with_environment(env={"MPLBACKEND": "Agg", **case.config.environment.env})
            self._make(Mend(headless, installed=["Set `MPLBACKEND=Agg`, since there is no screen."]))
        names = {name for gap in self._request.report.gaps for name in gap.names}
        self._make(self.with_names(runner.case, names))
        if left := sorted(names & syntax.names(runner.case.source, False).undefined):
            runner.use(runner.case.with_doubts(f"nothing defines {listing(left)}"))

    def has_mended(self, trial: Trial) -> bool:
        """False where the trial reached its bug, or where nothing is left to try."""
        if (
            trial.shows_bug
            or trial.outcome != "failed"
            or not trial.error
            or self._runner.case.runtime != "python"
        ):
            return False
        self._environments.add(trial.environment or "")
        if mend := next(self._mends(self._runner.case, trial, trial.error), None) if self._left else None:
            self._left -= 1
            self._make(mend)
        return bool(mend)

    def name_what_is_missing(self, trial: Trial) -> None:
        """Where the script still stops at something that the report lacks, the reply asks for that.

        A library that fails as it is imported is nothing to ask the reporter about.
        """
        error, report = trial.error, self._request.report
        if trial.outcome != "failed" or not error:
            return
        known, named = syntax.names(self._runner.case.source, False), {*_UNDEFINED.findall(error.message)}
        undefined = known.undefined | known.unbound & named
        if error.type == "NameError" and undefined & named:
            gap = undefined_names(undefined)
        elif {*report.unknown_modules} & {*_NO_MODULE.findall(error.message)}:
            gap = report.gaps[-1]
        else:
            self._found.obstacle_is_ours = error.is_at_an_import and error.own_frame != error.frames[0]
            return
        self._found.runnable, self._found.missing = False, [printable(gap.missing)]
        self._found.questions.insert(0, printable(gap.question or ""))

    def _mends(self, case: Case, trial: Trial, error: Raised) -> Iterator[Mend]:
        frame = error.own_frame
        if error.type == "NameError" and error.frames and error.frames[0].file == case.config.script:
            mend = self.with_names(case, _UNDEFINED.findall(error.message))
            if mend.repairs or mend.installed:
                yield mend
        for package in self._wanted_packages(case, trial, error)[:_MOST_PACKAGES_TRIED]:
            if more := self._with_package(case, package):
                yield Mend(more, installed=[f"Installed `{package}`, which the script failed without."])
        if not frame or frame.file != case.config.script or not error.is_at_an_import:
            return
        if without := without_unused_import(case.source, frame.line or 0):
            code, line = without
            repair = f"Disabled `{line}`, which failed and which the script does not use."
            yield Mend(case.with_source(code).with_doubts(f"the script ran without `{line}`"), [repair])
        if _NO_MODULE.match(error.message):
            return
        request = self._request
        for other, change in chain(
            with_a_later_release(case, request, trial.packages), with_other_packages(Fallback(case), request)
        ):
            if self._is_new(other):
                note = f"With the stated packages an import raised `{error.type}`, so this ran {change}."
                yield Mend(other.with_doubts(f"this ran {change}"), note=note)

    def with_names(self, case: Case, names: Collection[str] | None = None) -> Mend:
        """With an import of each that a library has. By default, of all that the script lacks. Nothing is declared."""
        lacking = syntax.names(case.source, False).unbound if names is None else names
        names, installed = {*lacking} - {*self._imports}, []
        found = looking_up.imports_for(self._runner, case, self._library, names) if names else {}
        for name, package in self._packages_behind(case, {*names} - {*found})[:_MOST_PACKAGES_TRIED]:
            more = None if name in found else self._with_package(case, package)
            if more and (line := looking_up.imports_for(self._runner, more, package, [name])):
                case, found = more, found | line
                installed.append(f"Installed `{package}`, for `{name}`.")
        # A library that cannot be imported was not found, and its failure is the next thing to mend.
        plain = sorted({*names} & known_modules().keys() - {*found})
        found |= {
            name: looking_up.Import(f"import {name}", True) for name in plain if f"{name}." in case.source
        }
        self._imports |= dict.fromkeys(names) | found
        found = {name: known for name in sorted(lacking) if (known := self._imports[name])}
        lines = [each.line for each in found.values() if f"{each.line}  {ADDED}" not in case.source]
        if unsure := [name for name, each in found.items() if not each.is_sure]:
            case = case.with_doubts(f"the reporter may have meant another {listing(unsure)}")
        return Mend(case.with_source(with_lines_first(case.source, lines)), [*map(lacked, lines)], installed)

    def _packages_behind(self, case: Case, names: set[str]) -> list[tuple[str, str]]:
        """The packages that such a name may be, or be short for: those in the report, or of its library's family."""
        framework, installed = (
            frameworks.owner(self._library),
            self._runner.prepare.environment(case).packages,
        )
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
        errors = (error, *error.causes)
        texts = [each.message for each in errors if each.is_a("ImportError") or "install" in each.message]
        words = [word for text in texts for word in _NO_MODULE.findall(text)]
        words += ["".join(groups) for text in texts for groups in _WANTS_A_PACKAGE.findall(text)]
        known = known_modules()
        packages = dict.fromkeys(known.get(word) or canonical(word) for word in words)
        absent = [name for name in packages if name != "python" and not version_of(name, trial)]
        if well_known := [name for name in absent if name in (*known.values(), *self._request.report.stated)]:
            return well_known
        optional = {*map(canonical, looking_up.optional_packages(self._runner, case))} if absent else set()
        return [name for name in absent if name in optional]

    def _with_package(self, case: Case, package: str) -> Case | None:
        """At the version that the report gives, or else of the environment's date."""
        project, stated = PackageReleases.named(package, case), self._request.report.stated.get(package, "")
        series = f"{stated}.*" if re.fullmatch(r"\d+\.\d+", stated) else stated
        versions = [series, "latest"] if stated[:1].isdigit() else ["latest"]
        return next(filter(self._is_new, (project.pinned(case, each) for each in versions)), None)

    def _is_new(self, case: Case) -> bool:
        """Whether its environment can be had, and has not failed already."""
        if self._runner.choice.interpreter:
            return False
        try:
            return self._runner.prepare.environment(case).id not in self._environments
        except (InputError, BuildError):
            return False

    def _make(self, mend: Mend) -> None:
        self.installed += mend.installed
        self._found.repairs += [*mend.installed, *mend.repairs]
        self._found.notes += filter(None, [mend.note])
        for sentence in filter(None, [*mend.installed, *mend.repairs, mend.note]):
            progress.say(sentence)
        self._runner.use(mend.case)
