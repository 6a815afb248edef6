"""The report's section on what `explain` found."""

import math
from typing import Any

from reprokit.bugs import wording
from reprokit.bugs.kinds import kind_named
from reprokit.reports.sections.lead import Lead
from reprokit.runs.findings.explanation import Explanation, Part, Workaround
from reprokit.runs.model import Growth, Run
from reprokit.runs.store import StoredRun
from reprokit.text import listed, rounded
from reprokit.units import format_size

_LEAST_SHARE = 0.03
PART_NAMES: dict[Part, str] = {
    "python-objects": "Python objects",
    "native-heap": "Live native heap",
    "live": "Live heap, Python's or native",
    "freed": "Freed, but kept by malloc",
    "shared-memory": "Shared memory",
    "kernel": "Kernel memory, such as pipe buffers",
    "tensors": "Tensors",
    "js-heap": "JavaScript objects and their buffers",
    "child-processes": "Child processes",
    "other": "Not accounted for",
}


def lead(stored: StoredRun, found: Explanation) -> Lead:
    if not kind_named(found.bug).explainer:
        # Beside a triage's other findings, only a switch that works is worth a sentence.
        is_news = stored.run.command == "explain" or any(each.works for each in found.workarounds)
        return Lead(workaround=found.reason if is_news else None)
    return Lead(why=found.reason, workaround=_workaround(found, stored.run))


def context(stored: StoredRun, found: Explanation) -> dict[str, Any]:
    return {
        "by_switches": not kind_named(found.bug).explainer,
        "measured": stored.run.numbered(found.trial),
        "rate": lambda workaround=None: rate(stored.run, workaround),
        "parts": part_rows(found),
        "workarounds": [(each, result(each, found), time_ratio(each)) for each in found.workarounds],
        "counts": lambda rates: listed([f"`{name}` {rounded(rate, 3)}" for name, rate in rates.items()]),
        "rounded": rounded,
    }


def part_rows(found: Explanation) -> list[list[str]]:
    """Each kind of memory with its growth and its share, the largest first."""
    total = sum(found.parts.values())
    ranked = sorted(found.parts.items(), key=lambda item: -item[1])
    return [
        [PART_NAMES[part], format_size(rate), f"{rate / total:.0%}"]
        for part, rate in ranked
        if rate >= _LEAST_SHARE * total
    ]


def rate(run: Run, workaround: Workaround | None = None) -> str | None:
    """The rate of a remedy's trial, or else of the explained one, in the words that the main table has for it."""
    found = run.explanation or Explanation()
    source = workaround or found
    growth = _growth(run, source.trial)
    step = growth.growth_bytes_per_step if growth else None
    # Once a loop is cured, its trial's verdict may be about another.
    is_elsewhere = workaround and workaround.works and (step or 0) > (found.growth_bytes or math.inf) / 4
    if growth and (growth.verdict == "bounded" or step is not None) and not is_elsewhere:
        return wording.rate(growth)
    return None if source.growth_bytes is None else f"{format_size(source.growth_bytes)} a {found.unit}"


def _growth(run: Run, number: int | None) -> Growth | None:
    """A trial's growth in the quantity that is explained."""
    trial, found = run.numbered(number), run.explanation or Explanation()
    explained = run.numbered(found.trial)
    if trial and explained and explained.tensors and explained.tensors.verdict == "growing":
        return trial.tensors
    return trial.gpu if trial and found.cause == "gpu" else trial


def result(workaround: Workaround, found: Explanation) -> str:
    if workaround.works is None:
        return "could not tell"
    if workaround.works:
        return "relief only" if workaround.is_relief else "works"
    if workaround.breaks_script:
        return "breaks the script"
    return "helps in part" if _helps_in_part(workaround, found) else "does not work"


def _helps_in_part(workaround: Workaround, found: Explanation) -> bool:
    before, after = found.growth_bytes, workaround.growth_bytes
    is_halved = bool(before and after is not None and before / 4 < after < before / 2)
    return is_halved and workaround.works is False and not workaround.breaks_script


def cure(found: Explanation) -> Workaround | None:
    """The change to the code that is shown: the recommended one, or else another that was seen to work."""
    cures = [each for each in found.workarounds if each.works and each.diff]
    return min(cures, key=lambda each: each.name != found.recommended, default=None)


def time_ratio(workaround: Workaround) -> str | None:
    return (
        None if workaround.time_ratio is None else f"{rounded(workaround.time_ratio)}\N{MULTIPLICATION SIGN}"
    )


def _partial_cure(found: Explanation, run: Run) -> str | None:
    helping = [each for each in found.workarounds if _helps_in_part(each, found) and not each.is_relief]
    if helping:
        best = min(helping, key=lambda each: each.growth_bytes or 0)
        return f"No cure was found. As a partial one, {best.how}, which cut the growth to {rate(run, best)}."
    return None


def _workaround(found: Explanation, run: Run) -> str | None:
    measured = run.numbered(found.trial)
    best = next((each for each in found.workarounds if each.works and each.name == found.recommended), None)
    relief = next((each for each in found.workarounds if each.works and each.is_relief), None)
    if best is None and relief:
        return f"No cure was found. As relief only, {relief.how}; what is alive still grows with it."
    if best is None:
        return _partial_cure(found, run)
    if found.growth_bytes is not None and best.growth_bytes is not None:
        growth = _growth(run, best.trial)
        if growth and growth.verdict == "bounded":
            effect = ", with which memory stayed bounded"
        elif best.growth_bytes < 1:
            effect = ", with which no growth was measured"
        else:
            effect = f", which cut the growth to {rate(run, best)}"
    elif best.peak_bytes and measured and measured.outcome == "oom":
        effect = f", with which it peaked at {format_size(best.peak_bytes)}"
    else:
        effect = f", which cut the peak to {format_size(best.peak_bytes)}" if best.peak_bytes else ""
    return f"Workaround: {best.how}{effect}."
