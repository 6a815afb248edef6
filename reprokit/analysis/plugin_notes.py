"""What the plugins noted. A case can write notes too, so one of the wrong shape is passed over."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from reprokit.analysis.steps import Notes
from reprokit.frameworks.keeping import KeeperNote
from reprokit.frameworks.sighting import MechanismSeen
from reprokit.runs.findings.explanation import Site
from reprokit.text import printable

_LONGEST_NAME = 120
_LEAST_SHARE, _MOST_IS_KEPT = 0.05, 0.55
_MOST_SITES = 5


def _names(value: object) -> object:
    """Text that stays one piece of code in a report, also within a list or a dict."""
    if isinstance(value, str):
        return " ".join(printable(value).replace("`", "'").split())[:_LONGEST_NAME]
    if isinstance(value, dict):
        return {_names(key): _names(each) for key, each in value.items()}
    return [_names(each) for each in value] if isinstance(value, list) else value


Name = Annotated[str, BeforeValidator(_names)]
Amount = Annotated[float, Field(gt=-1e18, lt=1e18)]
Count = Annotated[int, Field(ge=-1, lt=2**63)]
Span = Annotated[float, Field(gt=1e-3, lt=1e18)]


class Allocation(BaseModel):
    line: Name | None = None
    inside: Name | None = None
    function: Name | None = None
    bytes: Amount
    count: Amount | None = None


class Trace(BaseModel):
    span: Span
    """The steps, or the seconds, that it covers."""
    lines: list[Allocation] = []
    keeper: Name | None = None
    """In a Node server, the variable under which most of the growth hangs."""

    @property
    def growth(self) -> float:
        return sum(line.bytes for line in self.lines)

    def sites(self, kind: Literal["python", "native", "any", "tensors", "js"]) -> list[Site]:
        """The places that matter, the largest first."""
        total = sum(max(line.bytes, 0) for line in self.lines)
        return [
            Site(
                **line.model_dump(include={"line", "inside", "function"}),
                kind=kind,
                growth_bytes=line.bytes / self.span,
                growth_count=line.count and line.count / self.span,
            )
            for line in self.lines
            if line.bytes > _LEAST_SHARE * total or (line.count or 0) >= self.span / 2
        ][:_MOST_SITES]


class _Keepers(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    keepers: Annotated[list[KeeperNote], BeforeValidator(_names), Field(max_length=_MOST_SITES)] = []
    types: dict[Name, Amount]
    tensor_bytes: Amount


class FirstLook(_Keepers):
    passes: dict[str, Span]
    """What each loop made meanwhile."""


class PythonTrace(Trace, _Keepers):
    python_bytes: Amount
    own_bytes: Amount
    census_span: Span
    tensorflow: dict[Name, Amount] = {}
    tensor_lines: list[Allocation] = []
    in_loader_worker: bool = False

    @property
    def growth(self) -> float:
        return max(self.own_bytes, self.python_bytes + self.tensor_bytes)

    @property
    def cause(self) -> Literal["tensors", "python-objects"]:
        is_tensors = self.tensor_bytes / self.census_span > self.python_bytes / self.span
        return "tensors" if is_tensors else "python-objects"

    @property
    def kept_by(self) -> KeeperNote | None:
        """The largest keeper, if most of what was seen has one."""
        return self.keepers[0] if sum(each.share for each in self.keepers) >= _MOST_IS_KEPT else None


class MechanismsNote(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    seen: Annotated[list[MechanismSeen], BeforeValidator(_names)]


class BufferNote(BaseModel):
    op: Literal["shuffle", "cache", "prefetch"]
    line: Name
    asked: Count | None
    length: Count | None
    element_bytes: Count | None
    sampled: bool
    before: Count


Note = TypeVar("Note", bound=BaseModel)


def read_notes(notes: Notes, kind: str, shape: type[Note]) -> Iterator[Note]:
    for note in notes:
        if note.get("kind") == kind:
            try:
                yield shape.model_validate(note)
            except ValidationError:
                continue


def has_note(notes: Notes, *kinds: str) -> bool:
    return any(note.get("kind") in kinds for note in notes)
