"""What the user asked of `triage`, and the case that an imported report gives under it."""

from dataclasses import dataclass
from typing import get_args

from reprokit import frameworks
from reprokit.axes.libraries import Library
from reprokit.axes.projects import PackageReleases
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.cases.overrides import Overrides
from reprokit.cases.requirements import package_name, with_script_environment
from reprokit.errors import InputError
from reprokit.importing.imported import ImportedReport
from reprokit.importing.rules.gaps import Gap
from reprokit.runs.findings.triage import StageName
from reprokit.text import printable

STAGES: tuple[StageName, ...] = get_args(StageName)


def parse_stages(text: str | None) -> tuple[StageName, ...]:
    """The stages of a comma list, in their own order. All the others build on the first, so it always runs."""
    if text is None:
        return STAGES
    words = [word.strip().lower() for word in text.split(",") if word.strip()] or [text]
    if unknown := [word for word in words if word not in STAGES]:
        raise InputError(f"'{unknown[0]}' is not a stage.", f"Give --stages some of {','.join(STAGES)}.")
    return tuple(name for name in STAGES if name in (STAGES[0], *words))


@dataclass(frozen=True)
class TriageRequest:
    report: ImportedReport
    overrides: Overrides
    deadline: float
    """A reading of `time.monotonic()`."""
    budget: float
    package: str | None = None
    max_memory: int | None = None
    stages: tuple[StageName, ...] = STAGES
    source: Library | None = None
    """The library's repository, from `--source`."""
    repository: str | None = None
    """The address of the issue's repository, where the user gave the issue's. Never one that a report holds."""

    @property
    def gaps(self) -> list[Gap]:
        """What keeps the script from being tried. A library's environment may have its names and its imports."""
        report, has_packages = self.report, bool(self.overrides.requirements)
        if report.other_topic or not report.case:
            return report.gaps
        spec = report.case.config.environment
        has_library = report.case.runtime == "python" and bool(spec.requirements or spec.frameworks)
        has_consent = report.case.config.stand_ins.models and self.overrides.models
        gaps = report.gaps[1:] if has_consent else report.gaps
        certain = gaps[:-1] if report.unknown_modules and (has_packages or has_library) else gaps
        # A framework takes minutes to build, and exports no data: a name that is only passed around is asked for.
        if all(gap.names and (not gap.question or (has_library and not spec.frameworks)) for gap in certain):
            return []
        return certain if has_packages else gaps

    @property
    def missing(self) -> list[str]:
        return [printable(gap.missing) for gap in self.gaps]

    @property
    def questions(self) -> list[str]:
        """Without those on what may yet be mended."""
        return self.report.questions_on(self.gaps)

    @property
    def is_runnable(self) -> bool:
        return self.report.case is not None and not self.missing

    @property
    def has_criterion(self) -> bool:
        """Whether a trial could show what the report is about."""
        return self.report.bug is not None

    def lacks_gpu(self, case: Case) -> bool:
        """Whether the reporter had a GPU, and this case runs without one."""
        return bool(self.report.gpu or self.report.symptom.on_gpu) and not case.config.environment.gpu

    def case(self) -> Case:
        """The case to run. For a report with no code its script is empty."""
        report = self.report
        if report.case is None:
            return Case(
                "imported", CaseConfig(title=report.title, source=report.url or ""), {"repro.py": b""}
            )
        case = with_script_environment(report.case) if self.is_runnable else report.case
        return self.overrides.apply(case.with_reporter(questions=self.questions))

    def project(self, case: Case) -> PackageReleases | None:
        """The package to try other releases of: the user's, or else the one that the report is about."""
        if self.package:
            return PackageReleases.named(self.package, case)
        return PackageReleases.for_library(self.report.library, case) if self.report.library else None

    def library_in(self, case: Case) -> PackageReleases | None:
        """The report's library, where the case installs it."""
        project = PackageReleases.for_library(self.report.library, case) if self.report.library else None
        return project if project and project.asked_for(case) else None

    def chooses(self, name: str, case: Case) -> bool:
        """Whether the user's own options say which release of a package to take."""
        framework = frameworks.owner(name)
        return bool({name, framework and (framework.key or framework.shorthand)} & self.chosen(case))

    def chosen(self, case: Case) -> set[str]:
        flags = self.overrides
        return {*flags.frameworks, *(package_name(text, case.runtime) for text in flags.requirements)}
