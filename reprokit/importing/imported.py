"""A report as a case, with all that was read from it."""

import datetime
from dataclasses import dataclass, field
from typing import Any

from reprokit.cases.case import Case
from reprokit.importing.report.symptoms import Symptom
from reprokit.importing.report.thread import Discussion
from reprokit.importing.report.versions import Development
from reprokit.importing.rules.gaps import Gap
from reprokit.importing.rules.readings import Claims
from reprokit.runs.evidence import BugKind
from reprokit.runs.findings.reading import ReaderRecord
from reprokit.text import printable


@dataclass
class ImportedReport:
    """A report as a case. Its sentences quote a stranger, so escape them before showing them."""

    symptom: Symptom
    bug: BugKind | None = None
    """The kind that the case looks for. None where the report names nothing that a trial could show."""
    title: str = ""
    url: str | None = None
    date: datetime.date | None = None
    case: Case | None = None
    """None where the report has no code."""
    python: str | None = None
    """The stated series, such as 3.6. The reporter's environment in the case has it in full."""
    packages: dict[str, str] = field(default_factory=dict)
    """The stated versions of the library and of what the script uses."""
    gpu: str | None = None
    """The reporter's GPU. The case never demands one, so that it can be tried on any machine."""
    library: str | None = None
    """The package that the report is about."""
    borrowed: str | None = None
    """Where the script is not the reporter's, a sentence that says whose it is. It is also one of the guesses."""
    repairs: list[str] = field(default_factory=list)
    other_guesses: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    unknown_modules: list[str] = field(default_factory=list)
    """Imports that nothing is installed for. Together they make the last of the gaps."""
    other_questions: list[str] = field(default_factory=list)
    """For the reporter, besides those of the gaps."""
    stated: dict[str, str] = field(default_factory=dict)
    """Every version that it states, also of packages that the script does not import."""
    development: Development | None = None
    other_releases: list[str] = field(default_factory=list)
    """Releases of the library that it names too, where it is not plain which has the bug."""
    other_topic: str | None = None
    """What it is about, where that is nothing to run: documentation, say."""
    choice: list[str] = field(default_factory=list)
    """The guesses that say which blocks were taken."""
    set_up: list[str] = field(default_factory=list)
    """Those of the repairs that make the files which any of its scripts expects."""
    claims: Claims | None = field(default=None, repr=False, compare=False)
    """Its session and quotations, where other statements than the case's may show the bug."""
    thread: Discussion | None = field(default=None, repr=False, compare=False)
    """What it was read from, for another reader."""
    model: ReaderRecord | None = None

    @property
    def guesses(self) -> list[str]:
        return [*self.choice, *self.other_guesses]

    @property
    def missing(self) -> list[str]:
        """What keeps it from running."""
        return [printable(gap.missing) for gap in self.gaps]

    @property
    def questions(self) -> list[str]:
        return self.questions_on(self.gaps)

    def questions_on(self, gaps: list[Gap]) -> list[str]:
        """What to ask the reporter, where only these gaps are open."""
        return [*(printable(gap.question) for gap in gaps if gap.question), *self.other_questions]

    @property
    def runnable(self) -> bool:
        return self.case is not None and not self.missing

    def to_json(self, folder: str | None) -> dict[str, Any]:
        return {
            "format": 1,
            "case": folder,
            "bug": self.bug,
            "python": self.python,
            "packages": self.packages,
            "gpu": self.gpu,
            "runnable": self.runnable,
            "repairs": self.repairs,
            "missing": self.missing,
            "guesses": self.guesses,
            "questions": self.questions,
            "requirements": self.case.config.environment.requirements if self.case else [],
            "library": self.library,
            "other_topic": self.other_topic,
            "symptom": vars(self.symptom),
            "model": self.model.model_dump() if self.model else None,
            "title": self.title,
            "url": self.url,
            "date": self.date.isoformat() if self.date else None,
        }
