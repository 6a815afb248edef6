"""What counts as the bug, and what a variant should do, as `case.toml` says it."""

import ast
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reprokit.cases.values import Signal, Size, Table

Outcome = Literal[
    "completed", "oom", "crashed", "failed", "timeout", "stopped", "capped", "interrupted", "untested"
]
Verdict = Literal["growing", "bounded", "inconclusive"]


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Outcomes = Annotated[list[Outcome], BeforeValidator(_as_list, json_schema_input_type=list[Outcome] | Outcome)]


class Conditions(Table):
    """Conditions on a trial. All that are given must hold."""

    outcome: Outcomes | None = None
    """How the trial ends: one outcome, or any of a list."""
    verdict: Verdict | None = None
    """The shape of its memory."""
    min_growth_per_step: Size | None = None
    max_growth_per_step: Size | None = None
    min_peak: Size | None = None
    max_peak: Size | None = None
    control: str | None = None
    """The variant that `min_ratio` and `max_ratio` compare with."""
    ratio_of: Literal["growth", "peak"] = "growth"
    """What the ratio compares."""
    min_ratio: float | None = None
    max_ratio: float | None = None
    leaks: Annotated[str, Field(pattern=r"^[a-z][a-z ]{0,39}$")] | None = None
    """What leaks in place of memory: "descriptors" or "threads". Of anything else, a trial cannot tell."""
    not_released: bool = False
    """Memory stays after the script's `del`, or its `= None`."""
    signal: Signal | None = None
    """The signal that ends it, by name or number."""
    message: str | None = None
    """Text that its output contains."""
    error: str | None = None
    """An error as it was quoted, such as "ValueError: Singular matrix". Numbers, paths and quotes may differ."""
    check: str | None = None
    """The message of the failed check that aborts it."""
    frames: list[str] = []
    """The functions that the error or crash comes from, innermost first."""
    hangs: bool = False
    """It makes no more progress, and does not end."""
    warning: str | None = None
    """A warning that it should not print. It is compared as an error is."""
    output: str | None = None
    """The wrong output that it prints. Layout and the last digits may differ."""
    expected_output: str | None = None
    """What it should print."""
    line: Annotated[int, Field(ge=1)] | None = None
    """Any line of the script's statement that raises, prints, warns, crashes or hangs. No other place then counts."""
    raises: bool | Annotated[str, Field(pattern=r"^[^\W\d][\w.]*$")] = False
    """The statement at `line` should raise, or raise this type. The bug is that it does not."""
    holds: str | None = None
    """A Python expression that should be true after `line`, or at the end. The bug is that it is false."""
    slower_than: str | None = None
    """What it is timed against: a variant, or a release such as numpy==1.23.5."""
    min_slowdown: Annotated[float, Field(gt=1, allow_inf_nan=False)] | None = None
    """How many times as long it takes. By default 1.2."""

    @model_validator(mode="after")
    def _ratio_goes_with_control(self) -> Self:
        if (self.min_ratio is None and self.max_ratio is None) != (self.control is None):
            raise ValueError(
                "A ratio and a control go together. Give `control` with `min_ratio` or `max_ratio`."
            )
        return self

    @model_validator(mode="after")
    def _criteria_can_be_tried(self) -> Self:
        if self.raises and not self.line:
            raise ValueError("`raises` needs `line`. Give the line of the statement that should raise.")
        try:
            ast.parse((self.holds or "True").strip(), mode="eval")
        except SyntaxError as error:
            raise ValueError(
                f"`holds` is no Python expression: {error.msg}. Write one like `len(x) == 3`."
            ) from None
        return self


class Expectation(Conditions):
    """What a variant should do. `--check` tests it."""

    shows_bug: bool | None = None
    """Whether it matches the case's signature."""

    @model_validator(mode="after")
    def _leave_these_to_the_signature(self) -> Self:
        for key in (
            "not_released",
            "warning",
            "output",
            "expected_output",
            "line",
            "holds",
            "slower_than",
            "min_slowdown",
        ):
            if getattr(self, key):
                raise ValueError(
                    f"`{key}` cannot be expected. Put it in [signature], and expect `shows_bug`."
                )
        return self
