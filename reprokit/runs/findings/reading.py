"""What a model was asked about a report, and what came of it."""

from typing import Literal

from reprokit.runs.record import Record

Result = Literal[
    "unfinished",
    "used",
    "not-shown",
    "no-control",
    "feature",
    "nothing-to-run",
    "unusable",
    "out-of-time",
    "no-answer",
    "refused",
]

_SENTENCES: dict[Result, str] = {
    "unfinished": "had not finished reading the report",
    "not-shown": "also wrote a script, which did not show the bug and is left out",
    "no-control": "also wrote a script. It seemed to show the bug, but no release was found on which it behaves, "
    "so it is left out",
    "feature": "took the report for a request for a feature",
    "nothing-to-run": "found nothing in the report that could be run here",
    "unusable": "gave no draft that could be used",
    "out-of-time": "had no turn, since the budget ran out",
    "no-answer": "left a request unanswered",
    "refused": "could not be asked",
}


class ReaderRecord(Record):
    """It holds none of the model's words."""

    name: str
    result: Result = "unfinished"
    """With any but `used`, the answer is that of the rules."""
    requests: int = 0
    input_tokens: int | None = None
    """None where the server does not count them."""
    output_tokens: int | None = None
    seconds: float = 0
    """The time spent waiting for it, which is no part of the budget."""
    was_cut: bool = False
    """It saw only a part of the thread."""

    @property
    def notes(self) -> list[str]:
        """What a reader must know to weigh the answer."""
        said = [_SENTENCES.get(self.result), self.was_cut and "saw only a part of this long thread"]
        return [f"The model `{self.name}` {each}." for each in said if each]
