"""The table of variants, and the notes under it."""

import shlex
from dataclasses import dataclass

from reprokit.bugs.wording import conditions
from reprokit.reports import phases, weight, wording
from reprokit.reports.curves import line_name
from reprokit.reports.groups import Group, Results
from reprokit.runs.model import Trial
from reprokit.text import listed, sentence
from reprokit.units import format_size

# These need no more words than the table has.
_PLAIN_OUTCOMES = ("completed", "stopped")


@dataclass(frozen=True)
class Row:
    """One group. Its figures are those of its typical trial."""

    trial: Trial
    name: str
    label: str | None
    shows_bug: str
    outcome: str
    verdict: str | None
    growth: str | None
    gpu_growth: str | None
    tensor_growth: str | None
    happened: str
    """What the trial did, as a clause."""
    about: str
    """What the variant is."""
    notes: list[str]
    """What happened that the columns cannot hold."""


def rows(results: Results) -> list[Row]:
    made = []
    for group in results.groups:
        trial = group.typical
        made.append(
            Row(
                trial=trial,
                name=line_name(results, group),
                label=_label(results, group),
                shows_bug=_shows_bug(group),
                outcome=listed(list(dict.fromkeys(map(wording.outcome, group.trials))), "or"),
                verdict=_verdict(results, group),
                growth=wording.rate(trial),
                gpu_growth=wording.rate(trial.gpu) if trial.gpu else None,
                tensor_growth=wording.tensor_rate(trial.tensors) if trial.tensors else None,
                happened=results.behaviour(trial),
                about=_about(group),
                notes=_notes(results, group),
            )
        )
    return made


def notes(shown: list[Row]) -> list[tuple[list[str], str]]:
    """The notes under the table, each with the names that it is about. A matrix says each thing once."""
    names: dict[str, list[str]] = {}
    for row in shown:
        apart = [(row.trial.variant, row.about), (row.name, " ".join(row.notes))]
        for name, note in apart if row.label else [(row.name, " ".join([row.about, *row.notes]))]:
            if note.strip() and name not in names.setdefault(note.strip(), []):
                names[note.strip()].append(name)
    return [(named, note) for note, named in names.items()]


def reading_note(results: Results) -> str:
    """How to read the figures: what a step is, how sure the rate is, which trial of several they are from."""
    trial, parts = results.subject, []
    if trial and trial.step and trial.steps:
        is_a_pass = trial.step_kind in ("loop", "comprehension", "mark")
        parts.append(
            sentence(
                f"A step is {'one pass of ' * is_a_pass}{trial.step}"
                if trial.step_kind
                else f"Steps are counted by {trial.step}"
            )
        )
    if trial and trial.growth_interval and trial.verdict == "growing":
        low, high = map(format_size, trial.growth_interval)
        whose = (
            f" of `{line_name(results, results.main)}`" if results.main and len(results.groups) > 1 else ""
        )
        if low != high:
            parts.append(f"The 95% interval for the growth{whose} is {low} to {high} a step.")
    if any(len(group.trials) > 1 for group in results.groups):
        parts.append("Of repeated trials, the figures and the line are those of the median one.")
    if results.config.signature:
        parts.append(f"The case defines the bug as {conditions(results.config.signature)}.")
    parts.append("Held memory is anonymous, shared and pinned kernel memory, without page cache.")
    return " ".join(parts)


def _verdict(results: Results, group: Group) -> str | None:
    trial = group.typical
    if trial.outcome == "untested":
        return None
    return "growing, slightly" if weight.slight(results, group) else wording.verdict(trial)


def _label(results: Results, group: Group) -> str | None:
    if not results.before_and_after or results.run.verification:
        return group.label
    return f"{'before' if group.label == results.before_and_after[0].label else 'after'}: {group.label}"


def _shows_bug(group: Group) -> str:
    tally = f"{group.hits} of {len(group.trials)}"
    if group.flaky:
        return f"flaky, {tally}"
    if group.shows_bug is None:
        return "unknown"
    return ("yes" if group.shows_bug else "no") + (f", {tally}" if len(group.trials) > 1 else "")


def _about(group: Group) -> str:
    variant = group.variant
    settings = [shlex.join([f"{name}={value}"]) for name, value in variant.env.items()]
    how = " ".join(filter(None, [*settings, shlex.join(variant.args)]))
    return " ".join(filter(None, [sentence(variant.description), how and f"Run with `{how}`."]))


def _notes(results: Results, group: Group) -> list[str]:
    notes = _about_memory(results, group) if results.is_about_memory else []
    for other in group.trials:
        notes += [other.reason] if other.disturbed or other.outcome == "untested" else []
        if other.unmet:
            answer = "was not met" if other.expectation_met is False else "could not be checked"
            notes += [f"Its expectation {answer}", *other.unmet]
    return list(dict.fromkeys(sentence(note) for note in notes if note))


def _about_memory(results: Results, group: Group) -> list[str | None]:
    trial, notes = group.typical, []
    if trial.outcome not in _PLAIN_OUTCOMES or trial.disturbed:
        notes.append(trial.reason)
    if trial.verdict == "inconclusive" and trial.outcome != "untested":
        notes.append(trial.verdict_reason)
    notes += [
        own.verdict_reason for own in (trial.gpu, trial.tensors) if own and own.verdict == "inconclusive"
    ]
    if group is not results.main:
        notes += phases.lengthening(results.run, trial)
    why_slight = weight.slight(results, group)
    if why_slight and group is not results.main:
        notes.append(f"The rise is slight: {why_slight}")
    return notes
