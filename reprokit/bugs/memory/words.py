"""What a trial's memory did, for the headline and the tables."""

from reprokit.bugs import wording
from reprokit.bugs.conditions import judged_growth
from reprokit.bugs.groups import Group, Groups, Summary
from reprokit.bugs.growth import may_be_a_cache
from reprokit.bugs.memory import counts, phases, releases, weight
from reprokit.runs.findings.triage import Triage
from reprokit.runs.findings.unknown import UnknownCode, WhyUnknown
from reprokit.runs.model import Run, Trial
from reprokit.text import from_clause, listed, sentence
from reprokit.units import format_size

_NEARLY_ALL = 0.8


def summary(results: Groups, group: Group) -> Summary:
    trial, signature = group.typical, results.config.signature
    if signature and (signature.leaks or signature.not_released) and trial.outcome != "untested":
        own = counts.summary(trial, signature.leaks) if signature.leaks else releases.summary(trial)
        why = " ".join(filter(None, [own.why, results.not_ruled_out if group.shows_bug is None else None]))
        return Summary(own.behaviour, why, [*own.remarks, *wording.lengthening(results.run, trial)])
    remarks = phases.where_it_rose(trial, results.config.script) if trial.outcome != "untested" else []
    remarks += [*phases.first_use(trial), *_evidence(results, group), *weight.weighed(results, group)]
    did = _high_peak(trial) if _is_about_the_peak(results, group) else behaviour(results.run, trial)
    if not (trial.lengthened and _only_grows(trial)):  # the fold says how
        remarks += wording.lengthening(results.run, trial)
    return Summary(did, _why(results, group), [*remarks, *may_be_a_cache(results.run, trial)])


def why_unknown(results: Groups, trial: Trial) -> WhyUnknown | None:
    wanted = results.config.signature
    if results.main and wanted and (wanted.leaks or wanted.not_released):
        code: UnknownCode = "not-ruled-out" if results.not_ruled_out else "inconclusive"
        is_measured = wanted.not_released or wanted.leaks in counts.FIELDS
        why = summary(results, results.main).why
        return WhyUnknown(code=code if is_measured else "not-measured", message=why)
    if trial.verdict == "inconclusive":
        why = trial.doubt or trial.verdict_reason or from_clause(wording.ending(trial))
        return WhyUnknown(code="inconclusive", message=why)
    return None


def unlike_the_report(trial: Trial) -> str | None:
    if trial.outcome == "crashed" and trial.verdict != "growing":
        return "The report is about memory and what was seen is a crash, so it may be another bug."
    return None


def briefly(run: Run, trial: Trial) -> str:
    if trial.outcome in ("untested", "failed") and not trial.shows_bug:
        return wording.failure(trial)
    if trial.unreleased:
        return releases.summary(trial).behaviour
    parts = counts.clauses(trial)
    if trial.tensors and trial.tensors.verdict == "growing":
        parts.append(f"tensors grow by {wording.count_rate(trial.tensors) or 'an unknown number a step'}")
    elif trial.gpu and trial.gpu.verdict == "growing":
        parts.append(f"GPU memory grows by {wording.rate(trial.gpu)}")
    elif trial.verdict == "growing":
        parts.append(f"grows by {wording.rate(trial)}")
    elif trial.verdict == "bounded" or trial.shows_bug is None:
        parts.append(trial.verdict)
    elif rate := wording.rate(trial):
        parts.append(f"changes by {rate}, with no clear shape")
    if not parts or trial.outcome not in ("completed", "stopped"):
        parts.append(wording.outcome(trial))
    return ", ".join(parts)


def table_row(results: Groups, group: Group) -> tuple[str, list[str | None]]:
    trial, found = group.typical, []
    if trial.outcome not in ("completed", "stopped") or trial.disturbed:
        found.append(trial.reason)
    is_beside_the_point = trial.unreleased or counts.growing(trial)
    if trial.verdict == "inconclusive" and trial.outcome != "untested" and not is_beside_the_point:
        found.append(trial.verdict_reason)
    found += [
        own.verdict_reason for own in (trial.gpu, trial.tensors) if own and own.verdict == "inconclusive"
    ]
    leaks = results.config.signature.leaks if results.config.signature else None
    if (how := trial.lengthened) and (first := results.run.numbered(how.of)):
        growth = (counts.of(first, leaks) if leaks else None) or judged_growth(first)
        found.append(f"{wording.how_lengthened(how)} As written, its verdict was {growth.verdict}.")
    elif how:
        found.append(wording.how_lengthened(how))
    elif group is not results.main:
        found += wording.lengthening(results.run, trial)
    why_slight = weight.slight(results, group)
    if why_slight and group is not results.main:
        found.append(f"The rise is slight: {why_slight}")
    return "growing, slightly" if why_slight else wording.verdict(trial), found


def behaviour(run: Run, trial: Trial) -> str:
    """What a trial did, as a clause: the shape of its memory, then how it ended."""
    if trial.unreleased:
        return releases.summary(trial).behaviour
    shapes = [*counts.clauses(trial), *counts.stopped(run, trial), *_rising(trial)]
    if wording.held_grows(trial) and run.triage:
        shapes[-1] += _own_doing(run, run.triage, trial)
    if trial.verdict == "bounded" and trial.outcome != "oom":
        peak = f" (peak {format_size(trial.peak_bytes)})" if trial.peak_bytes else ""
        shapes = [f"{listed(shapes)} while " * bool(shapes) + f"held memory stays bounded{peak}"]
    ending = "" if _only_grows(trial) else wording.ending(trial)
    return ", and ".join(filter(None, [listed(shapes), ending]))


def _only_grows(trial: Trial) -> bool:
    """Whether the rate is all that there is to say, since nothing else happened."""
    return bool(trial.shows_bug and _rising(trial)) and trial.outcome == "completed"


def _own_doing(run: Run, found: Triage, trial: Trial) -> str:
    """A maintainer must see at once that the library may not be at fault."""
    keeper = (run.explanation and run.explanation.kept_by) or found.kept_by
    if trial.number != found.trial:
        return ""
    own = f", {releases.kept_by(keeper)}" if keeper and keeper.owner == "case" else ""
    return own + ", with the garbage collector turned off by the script" * found.collector_off


def _high_peak(trial: Trial) -> str:
    """As `behaviour`, for a trial whose peak is the bug."""
    peak, first = trial.peak_bytes or 0, trial.first_step_peak_bytes
    is_climb = first and first < 0.75 * peak
    start = f"climbs from {format_size(first)} in the first step to" if first and is_climb else "reaches"
    return f"held memory {start} a peak of {format_size(peak)}, and {wording.ending(trial)}"


def _rising(trial: Trial) -> list[str]:
    rising = []
    if trial.tensors and trial.tensors.verdict == "growing":
        rising.append(("the tensor count", wording.count_rate(trial.tensors)))
    if trial.gpu and trial.gpu.verdict == "growing":
        rising.append(("GPU memory", wording.rate(trial.gpu)))
    if wording.held_grows(trial):
        route = next(
            (f" to `{each.route}`" for each in trial.routes if each.counter == trial.step_counter), ""
        )
        rising.append(("held memory", (speed := wording.rate(trial)) and speed + route))
    told = [f"{name} grows by {speed}" if speed else f"{name} keeps growing" for name, speed in rising]
    if wording.held_grows(trial) and (size := trial.given_back_bytes):
        share = "is" if size > _NEARLY_ALL * trial.rise_bytes else f"{format_size(size)} of that is"
        told[-1] += f", but {share} given back before the end"
    return told


def _why(results: Groups, group: Group) -> str:
    trial, explained = group.typical, results.run.explanation
    if group.shows_bug is False:
        return " ".join(filter(None, [wording.rules_out(trial), _short_of_signature(results, trial)]))
    if trial.outcome not in ("completed", "timeout", "stopped"):
        return ""
    if not trial.steps and explained and explained.cause == "peak":
        return "It has no main loop, and whether it needs too much memory is for a maintainer to say."
    growth = judged_growth(trial)
    limits = (results.not_ruled_out or wording.rules_out(trial)) if growth.verdict == "bounded" else None
    return sentence(limits or growth.verdict_reason or "")


def _is_about_the_peak(results: Groups, group: Group) -> bool:
    """Whether it shows the bug by how high memory went, with no steady growth to tell of."""
    trial = group.typical
    is_plain = judged_growth(trial).verdict != "growing" and trial.outcome != "oom"
    is_alone = len(results.cells) == 1 and not group.flaky
    return bool(group.shows_bug and results.judges_the_peak and is_plain and is_alone and trial.peak_bytes)


def _evidence(results: Groups, group: Group) -> list[str]:
    """The figures that met the signature, where the curve's shape gives no words for them."""
    trial, signature = group.typical, results.config.signature
    growth = judged_growth(trial)
    if signature and _is_about_the_peak(results, group):
        shape = "it did not keep rising" if growth.verdict == "bounded" else "its shape was inconclusive"
        return [f"That meets the case's signature, {wording.conditions(signature)}, though {shape}."]
    if not group.shows_bug or signature is None or growth.verdict != "inconclusive":
        return []
    ratio_of = signature.ratio_of if signature.control else None
    figures = []
    if (signature.min_peak or ratio_of == "peak") and trial.peak_bytes:
        figures.append(f"peak of {format_size(trial.peak_bytes)}")
    if (signature.min_growth_per_step or ratio_of == "growth") and (rate := wording.rate(growth)):
        figures.append(f"growth of {rate}")
    if not figures:
        return []
    return [
        f"With its {listed(figures)} it meets the case's signature, {wording.conditions(signature)}, "
        "though the shape of the curve was inconclusive."
    ]


def _short_of_signature(results: Groups, trial: Trial) -> str:
    """Why a trial that is not plainly bounded is still not the bug."""
    signature = results.config.signature
    if signature is None or (
        trial.verdict == "bounded" and trial.outcome not in ("oom", "crashed", "failed")
    ):
        return ""
    seen = ""
    if trial.verdict == "inconclusive" and signature.min_growth_per_step and trial.growth_interval:
        seen = f"Held memory grows by at most {format_size(max(trial.growth_interval[1], 0))} a step. "
    return f"{seen}The reported bug would show as {wording.conditions(signature)}."
