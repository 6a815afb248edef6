"""What `triage` did."""

from collections.abc import Collection
from typing import Any, Literal, get_args

from pydantic import model_validator

from reprokit.runs.findings.explanation import Keeper
from reprokit.runs.findings.reading import ReaderRecord
from reprokit.runs.record import Record

StageName = Literal["reproduce", "newest", "explain", "bisect", "minimize"]
Unfinished = Literal["not-asked", "not-reached", "interrupted", "out-of-time"]

_REASONS: dict[Unfinished, str] = {
    "not-asked": "not asked for",
    "not-reached": "the run ended before it",
    "interrupted": "the run ended during it",
    "out-of-time": "the budget ran out",
}
_IN_FORMAT_1 = ("not asked for", "the run ended before it", "the run ended during it", "the budget ran out")
"""That format has only the reason. These stay as they were stored, however `_REASONS` is reworded."""


class Stage(Record):
    name: StageName
    status: Literal["done", "cut-short", "skipped", "failed"]
    unfinished: Unfinished | None = None
    """Set where going on with the run, or a larger budget, could finish it."""
    reason: str | None = None
    """Why it was not done in full, as a clause."""
    seconds: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        known = dict(zip(_IN_FORMAT_1, get_args(Unfinished), strict=True))
        return (
            {"unfinished": known.get(stored.get("reason", ""))} | stored
            if isinstance(stored, dict)
            else stored
        )

    @classmethod
    def left(cls, name: StageName, why: Unfinished) -> "Stage":
        return cls(name=name, status="skipped", unfinished=why, reason=_REASONS[why])

    def leave(self, why: Unfinished | None) -> None:
        self.unfinished, self.reason = why, why and _REASONS[why]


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
    head: OtherRelease | None = None
    """The last commit of `--source`. Its `version` is the start of the hash."""
    kept_by: Keeper | None = None
    """What keeps the memory that grows, where the stage `explain` was not asked for."""
    collector_off: bool = False
    """Memory grows, and the script turns the garbage collector off."""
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
    model: ReaderRecord | None = None
    """None where no model was asked."""

    @property
    def can_go_on(self) -> bool:
        """All the other stages build on the first."""
        return bool(self.stages) and self.stages[0].status == "done"

    def stages_left(self, asked: Collection[StageName]) -> list[StageName]:
        """Those of these stages that were not asked for before, or that an interruption kept from their end."""
        left = (stage.name for stage in self.stages if stage.unfinished not in (None, "out-of-time"))
        return [name for name in left if name in asked]

    def reopen(self, names: Collection[StageName]) -> None:
        """Make these stages count as left."""
        self.stages = [
            Stage.left(each.name, "not-reached") if each.name in names else each for each in self.stages
        ]

    def doubted_answers(self, reproduced: bool | None) -> tuple[bool, ...]:
        """The answers that no trial of this run can give. A quiet CPU says nothing of a GPU's memory."""
        if not self.has_criterion:
            return (False, True)
        return (False,) if self.needs_gpu and not reproduced else ()
