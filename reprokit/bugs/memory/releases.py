"""Memory that is not released after `del`: how much stays, and what keeps it."""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any

from pydantic import ValidationError

from reprokit.bugs import wording
from reprokit.bugs.conditions import Check
from reprokit.bugs.groups import Summary
from reprokit.cases.model import Conditions
from reprokit.runs.findings.explanation import Keeper
from reprokit.runs.findings.release import Unreleased
from reprokit.runs.model import Trial
from reprokit.text import printable
from reprokit.units import MIB, format_size

_LEAST_BYTES = 16 * MIB
# Shares of what was held before. Between the two, memory that nothing is known to keep may be other data.
_RELEASED_BELOW, _SURELY_STAYS = 0.2, 0.8


def plugins(signature: Conditions | None, others: Collection[str]) -> dict[str, object]:
    """`release` follows the script's lines, as `peak` does, so a trial cannot have both."""
    return {"release": {}} if signature and signature.not_released and "peak" not in others else {}


def observe(trial: Trial, notes: Sequence[dict[str, Any]]) -> None:
    """A line's later note replaces its earlier one. Of several lines, the worst stands for the trial."""
    by_line = {}
    for note in (each for each in notes if each.get("kind") == "release"):
        with contextlib.suppress(ValidationError):
            found = Unreleased.model_validate(note)
            by_line[found.line] = found
    large = [each for each in by_line.values() if each.taken_bytes >= _LEAST_BYTES]
    trial.unreleased = max(large, key=_weight, default=None)


def _weight(found: Unreleased) -> tuple[object, ...]:
    """What stays for no known reason, and goes at a later `del`, was other data."""
    stays = _stays(found)
    is_doubt = stays is None and bool(found.lasts or found.kept_by or found.holder)
    return bool(stays), is_doubt, stays is False, found.taken_bytes


def _stays(found: Unreleased) -> bool | None:
    share, is_explained = found.stays_bytes / found.taken_bytes, found.kept_by or found.holder
    if found.stays_bytes < _LEAST_BYTES:
        return False if share < 1 / 2 else None
    if share < _RELEASED_BELOW and not found.kept_by:
        return False
    return True if found.lasts and (is_explained or share > _SURELY_STAYS) else None


def check(trial: Trial) -> Check:
    found = trial.unreleased
    seen = f"{format_size(found.stays_bytes)} stayed" if found else "nothing large was let go"
    return Check(_stays(found) if found else None, f"Expected memory that is not released; {seen}.")


def kept_by(keeper: Keeper) -> str:
    whose = "the script's own " if keeper.owner == "case" else ""
    return f"kept by {whose}{wording.in_brief(printable(keeper.path))}"


def summary(trial: Trial) -> Summary:
    found = trial.unreleased
    if found is None:
        why = f"It let go of nothing that held {format_size(_LEAST_BYTES)} or more."
        return Summary(wording.ending(trial), why)
    stays, taken, line = (
        format_size(found.stays_bytes),
        format_size(found.taken_bytes),
        wording.in_brief(found.line),
    )
    if _stays(found) is False:
        return Summary(f"memory is released at {line}, and only {stays} of {taken} stays")
    how, remark = {
        "allocator": (
            "though it was freed",
            "The allocator keeps it for reuse, which is no leak of objects.",
        ),
        "garbage": ("as garbage that waits for the collector", "A `gc.collect()` at the end freed it."),
        None: ("and no Python variable was found to keep it", ""),
    }[found.holder]
    part = stays if found.stays_bytes > _SURELY_STAYS * found.taken_bytes else f"{stays} of {taken}"
    clause = f"{part} stays after {line}, {kept_by(found.kept_by) if found.kept_by else how}"
    why = (
        "It may be other data of the script's."
        if found.lasts
        else "It was given back before the script ended."
    )
    return Summary(clause, why, [remark])
