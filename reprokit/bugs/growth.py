"""A trial's memory curve, which is measured whatever the kind of bug."""

from typing import TYPE_CHECKING, Any

from reprokit.bugs.conditions import judged_growth
from reprokit.bugs.tolerance import BISECT
from reprokit.bugs.wording import held_grows
from reprokit.cases.model import Conditions
from reprokit.runs.model import Phase, Run, Trial

if TYPE_CHECKING:
    from reprokit.runs.samples import Samples

ALLOCATOR_VARIABLES = ("MALLOC_", "GLIBC_TUNABLES", "LD_PRELOAD", "PYTHONMALLOC", "TCMALLOC_", "MIMALLOC_")


def so_far(like: Trial, samples: "Samples", notes: list[dict[str, Any]]) -> Trial:
    """A copy of a trial, as it would be if it were stopped with these samples."""
    from reprokit.analysis.assess import assess

    trial = like.model_copy(update={"outcome": "stopped"})
    assess(trial, samples, notes)
    return trial


def may_have_paused(trial: Trial, reference: Trial) -> bool:
    """Whether it is level now, after a rise as steep as the bug's. A leak pauses while it fills freed memory."""
    least = BISECT.per_step[0] * (reference.growth_bytes_per_step or 0) * (trial.steps or 0)
    return trial.verdict == "bounded" and 0 < least < trial.rise_bytes


def may_rest_on_the_peak(signature: Conditions | None) -> bool:
    """Whether more steps, or a little more memory, could change the answer. A control is compared as it is written."""
    return bool(signature and (signature.min_peak or signature.control))


def was_ended_growing(trial: Trial) -> bool:
    """Whether we ended it while memory grew, so that a cache may have been filling."""
    return trial.outcome in ("timeout", "stopped") and judged_growth(trial).verdict == "growing"


def may_be_a_cache(run: Run, trial: Trial) -> list[str]:
    """Triage and bisect test growth for a cache, so they say where the budget or a limit did not allow that."""
    was_tested = any(each.lengthened and each.shows_bug and not each.is_set_aside for each in run.trials)
    is_open = (
        (run.triage or run.bisection) and trial.shows_bug and was_ended_growing(trial) and not was_tested
    )
    return ["A cache that was still filling is not ruled out: that takes a longer trial."] if is_open else []


def is_within_one_run(trial: Trial) -> bool:
    """Whether a test was repeated, and the verdict is about a loop inside it."""
    return trial.step_kind != "test" and any(each.kind == "test" for each in trial.phases)


def leading_quantities(signature: Conditions | None, trial: Trial | None) -> list[str]:
    """Those whose curves matter more than that of held memory."""
    if signature and signature.leaks:
        return [signature.leaks]
    if not trial or held_grows(trial):
        return []
    own = {
        "gpu": trial.gpu,
        "tensors": trial.tensors,
        "descriptors": trial.descriptors,
        "threads": trial.thread_count,
    }
    return [name for name, growth in own.items() if growth and growth.verdict == "growing"]


def has_several_phases(trial: Trial) -> bool:
    """Whether a chart by the steps of one phase would leave out another."""
    phases = notable_phases(trial)
    main = next((each for each in phases if each.decides), None)
    return main is not None and any(
        abs(each.start_seconds - main.start_seconds) > main.seconds / 4 for each in phases
    )


def notable_phases(trial: Trial) -> list[Phase]:
    """The loops, and the times between them that are long or in which memory rose."""
    longest = max((each.seconds for each in trial.phases), default=0)
    has_workers = any(each.steps and each.process != "main" for each in trial.phases)
    return [
        each
        for each in trial.phases
        if each.decides
        or each.steps
        or each.verdict == "growing"
        or (each.seconds > longest / 4 and not each.is_set_up and not has_workers)
    ]
