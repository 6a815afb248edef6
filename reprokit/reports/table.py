"""The table of variants, and the notes under it."""

import shlex
from dataclasses import dataclass

from reprokit.bugs import wording
from reprokit.bugs.groups import Group
from reprokit.bugs.wording import conditions
from reprokit.reports.curves import line_name
from reprokit.reports.groups import Results
from reprokit.runs.model import Trial
from reprokit.text import listed, sentence
from reprokit.units import format_size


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
    growth_a_step: str | None
    """`growth`, for a column whose heading says "a step"."""
    is_of_tensors: bool
    """`growth` is that of tensors, since held memory does not grow."""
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
        trial, (verdict, own_notes) = group.typical, results.kind.table_row(results, group)
        rate = wording.rate_of(trial)
        made.append(
            Row(
                trial=trial,
                name=line_name(results, group),
                label=_label(results, group),
                shows_bug=_shows_bug(group),
                outcome=listed(list(dict.fromkeys(map(wording.outcome, group.trials))), "or"),
                verdict=None if trial.outcome == "untested" else verdict,
                growth=wording.rate(trial),
                growth_a_step=rate.amount if rate and rate.unit != "second" else wording.rate(trial),
                is_of_tensors=trial.verdict == "growing" and not wording.held_grows(trial),
                gpu_growth=wording.rate(trial.gpu) if trial.gpu else None,
                tensor_growth=wording.count_rate(trial.tensors) if trial.tensors else None,
                happened=results.behaviour(trial),
                about=_about(group),
                notes=_notes(group, own_notes, _answer_has_the_reason(results, group)),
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
            parts.append(
                f"The 95% interval for the growth{whose} is {low} to {high} a {wording.step_word(trial)}."
            )
    if any(len(group.trials) > 1 for group in results.groups):
        parts.append("Of repeated trials, the figures and the line are those of the median one.")
    if results.config.signature:
        parts.append(f"The case defines the bug as {conditions(results.config.signature)}.")
    third = "swapped" if results.run.watch else "pinned kernel"
    parts.append(f"Held memory is anonymous, shared and {third} memory, without page cache.")
    return " ".join(parts)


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


def _answer_has_the_reason(results: Results, group: Group) -> bool:
    """Whether the answer itself says why the group could not be tested."""
    run = results.run
    if run.triage:
        return run.triage.runnable and group.typical.number == run.triage.trial
    return bool(run.verification) or (results.cells == [group] and not run.bisection)


def _notes(group: Group, notes: list[str | None], is_told: bool) -> list[str]:
    for other in group.trials:
        is_untested = other.outcome == "untested" and not (is_told and other is group.typical)
        notes += [other.reason] if other.disturbed or is_untested else []
        if other.unmet:
            answer = "was not met" if other.expectation_met is False else "could not be checked"
            notes += [f"Its expectation {answer}", *other.unmet]
    return list(dict.fromkeys(sentence(note) for note in notes if note))
