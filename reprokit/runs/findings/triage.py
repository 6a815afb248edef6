"""What `triage` did."""

from typing import Literal

from reprokit.runs.record import Record

StageName = Literal["reproduce", "newest", "explain", "bisect", "minimize"]


class Stage(Record):
    name: StageName
    status: Literal["done", "cut-short", "skipped", "failed"]
    reason: str | None = None
    """Why it was not done in full, as a clause."""
    seconds: float | None = None


class OtherRelease(Record):
    """A release of the library that was tried beside the reporter's."""

    version: str
    shows_bug: bool | None = None
    """Whether it has the same bug, as a bisection judges that."""
    trial: int | None = None
    answers: list[bool | None] = []
    """Whether each of its trials showed the bug."""
    confidence: float | None = None
    """Where none did: the chance that they would have, if it had the bug."""


class Newest(OtherRelease):
    """The library's newest release. It has no trial where it is the reporter's."""


class Difference(Record):
    """Something that the reporter stated, and that was otherwise here."""

    name: str
    reporter: str
    here: str


class Triage(Record):
    runnable: bool
    library: str | None = None
    symptom: Literal["memory", "crash", "other"] = "other"
    trial: int | None = None
    """The trial on the reporter's versions."""
    control: OtherRelease | None = None
    """The release that the report calls good."""
    newest: Newest | None = None
    not_for_running: str | None = None
    """What the report is about, where that is nothing to run: documentation, say."""
    needs_gpu: bool = False
    """The report is about GPU memory, and the case ran on the CPU."""
    obstacle_is_ours: bool = False
    """A download, a model or a stand-in is why there is no answer, so the reporter has nothing to add."""
    has_criterion: bool = True
    """The report names something that a trial could show."""
    doubts: list[str] = []
    """How the environment that could be had may hide the bug, each as a clause."""
    stages: list[Stage] = []
    differences: list[Difference] = []
    notes: list[str] = []
    """What a reader must know to weigh the answer."""
    missing: list[str] = []
    questions: list[str] = []
    repairs: list[str] = []
    guesses: list[str] = []
    labels: list[str] = []
    budget_seconds: float

    def doubted_answers(self, reproduced: bool | None) -> tuple[bool, ...]:
        """The answers that no trial of this run can give. A quiet CPU says nothing of a GPU's memory."""
        if not self.has_criterion:
            return (False, True)
        return (False,) if self.needs_gpu and not reproduced else ()
