"""How much a rise matters. The verdict gives only its shape."""

from reprokit.bugs import wording
from reprokit.bugs.groups import Group, Groups
from reprokit.runs.model import Trial
from reprokit.text import rounded
from reprokit.units import format_duration, format_size

SLIGHT_SHARE = 0.1
"""A rise is slight below this share of what it is weighed against."""


def slight(results: Groups, group: Group) -> str | None:
    """Why this group's growth hardly matters, as a clause. None where it does matter, or is none."""
    trial = group.typical
    growth = _growth(trial)
    others = [own.verdict for own in (trial.gpu, trial.tensors) if own]
    if not growth or trial.outcome == "oom" or "growing" in others:
        return None
    steps = results.config.reporter.steps
    if steps and trial.peak_bytes and growth * steps < SLIGHT_SHARE * trial.peak_bytes:
        return f"a realistic run of {steps:,} steps would add {format_size(growth * steps)}"
    if group.shows_bug is False and results.main and results.main.shows_bug:
        bug = _growth(results.main.typical)
        if bug and growth < SLIGHT_SHARE * bug:
            return f"it is {_percent(growth / bug)} of the bug's rate"
    for control in results.beside(group, "control") if group in results.cells else []:
        usual = _growth(control.typical)
        if usual and control.shows_bug is False and growth - usual < SLIGHT_SHARE * usual:
            return f"the control `{control.variant.name}` grows by {wording.rate(control.typical)}"
    return None


def weighed(results: Groups, group: Group) -> list[str]:
    """The sentences that put a group's figures in proportion."""
    if why_slight := slight(results, group):
        return [f"The rise is slight: {why_slight}."]
    return [*filter(None, [_beside_control(results, group), _projection(results, group.typical)])]


def _growth(trial: Trial) -> float | None:
    growth = trial.growth_bytes_per_step
    return growth if wording.held_grows(trial) and growth and growth > 0 else None


def _percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{rounded(100 * share)}%"


def _beside_control(results: Groups, group: Group) -> str | None:
    controls = results.beside(group, "control")
    if not controls or not group.shows_bug:
        return None
    control, name = controls[0].typical, f"The control `{controls[0].variant.name}`"
    if control.shows_bug is None:
        return None
    if control.shows_bug:
        return f"{name} shows it too."
    growth, usual = _growth(group.typical), _growth(control)
    if growth and usual and usual < growth:
        return f"{name} grows at {_percent(usual / growth)} of that rate."
    if control.verdict == "bounded" and control.outcome == "completed" and control.peak_bytes:
        return f"{name} stays within {format_size(control.peak_bytes)}."
    if results.judges_the_peak and control.peak_bytes:
        return f"{name} peaks at {format_size(control.peak_bytes)}."
    return f"{name} does not show it."


def _projection(results: Groups, trial: Trial) -> str | None:
    memory, growth = results.config.reporter.memory, _growth(trial)
    if not memory or not wording.held_grows(trial) or not trial.peak_bytes or memory <= trial.peak_bytes:
        return None
    room, pace = memory - trial.peak_bytes, trial.growth_bytes_per_second
    if growth:
        when = f"{rounded((trial.steps or 0) + room / growth)} steps"
    elif pace and pace > 0:
        when = format_duration((trial.seconds or 0) + room / pace)
    else:
        return None
    return f"At this rate the reporter's {format_size(memory)} would be full after about {when}."
