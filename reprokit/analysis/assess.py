"""Fills in a trial's verdict from its samples."""

import numpy as np

from reprokit.analysis.counts import counted, rising
from reprokit.analysis.growth import Quantity, ruled_out, ruling_out
from reprokit.analysis.loops import Notes, Steps, counted_loops, whole_number
from reprokit.analysis.phases import Phases
from reprokit.analysis.weighing import Judgement
from reprokit.runs.model import CountGrowth, GpuGrowth, Growth, Trial
from reprokit.runs.samples import Samples
from reprokit.text import rounded
from reprokit.units import MIB

TENSOR_COUNT = Quantity("The tensor count", resolution=1, format=lambda count: rounded(count, 3))
TENSOR_BYTES = Quantity("Tensor memory", resolution=1)
GPU_FRAMEWORK = Quantity("GPU memory in use", resolution=512)
GPU_CARD = Quantity("The card's memory", resolution=2 * MIB)

# No test can tell a leak from a cache that is still filling, so stopping early waits for this much.
_SECONDS_TO_SETTLE = {"growing": 10.0, "bounded": 20.0}
_STEPS_TO_SETTLE = 50
_WORST_FIRST = ("growing", "inconclusive", "bounded")


def assess(trial: Trial, samples: Samples, notes: Notes) -> None:
    """Sets the verdict, the rates, the steps, the phases and the other quantities. The outcome must be set already."""
    if not len(samples):
        trial.verdict_reason = "Held memory was not sampled. A longer run would settle it."
        return
    phases = phases_of(trial, samples, notes)
    held, leading = phases.held, leading_judgement(phases)
    steps = leading.steps
    trial.steps, trial.step = (steps.count, steps.label) if steps else (None, None)
    trial.step_kind, trial.step_line = (steps.loop.kind, steps.loop.place) if steps else (None, None)
    trial.step_counter, trial.process = steps.key if steps else None, leading.phase.process
    trial.phases = held.records(samples["t"])
    if phases.routes:
        trial.is_server, trial.routes = True, phases.routes.records
    if steps and steps.count > 1:
        first = np.nan_to_num(samples["held"][: _end_of_first_step(steps, samples, notes) + 1])
        trial.first_step_peak_bytes = int(first.max()) or None
    trial.gpu, trial.tensors = _gpu(phases), _tensors(phases)
    trial.descriptors, trial.thread_count = counted(phases, "descriptors"), counted(phases, "threads")
    # Tensors that pile up are a leak even while the process has room for them.
    tensors = trial.tensors
    growth = tensors if tensors and tensors.verdict == "growing" != held.growth.verdict else held.growth
    for field in Growth.model_fields.keys() - {"peak_bytes"}:
        setattr(trial, field, getattr(growth, field))


def _end_of_first_step(steps: Steps, samples: Samples, notes: Notes) -> int:
    """A loop reports the passes that it has finished, but a loop inside it reports the one under way too."""
    one, two = (int(np.argmax(steps.column >= count)) for count in (1, 2))
    others = (each for each in counted_loops(samples, notes) if each.order > steps.loop.order)
    return two if any(each.counts[two] > np.nan_to_num(each.counts[one]) for each in others) else one


def phases_of(trial: Trial, samples: Samples, notes: Notes) -> Phases:
    return Phases(samples, notes, trial.outcome not in ("completed", "failed"), trial.outcome == "oom")


def leading_judgement(phases: Phases) -> Judgement:
    """That of held memory, unless only another quantity grows."""
    return next((each for each in _judgements(phases) if each.growth.verdict == "growing"), phases.held)


def _judgements(phases: Phases) -> list[Judgement]:
    others = {"tensors": TENSOR_COUNT, "gpu_framework": GPU_FRAMEWORK, "nvml": GPU_CARD}
    measured = (phases.of(name, each) for name, each in others.items() if name in phases.samples)
    return [phases.held, *measured, *rising(phases)]


def is_settled(samples: Samples, notes: Notes) -> bool:
    """Whether a running trial can be stopped.

    Asking again and again would sooner or later catch a chance pattern. So the same verdict, and for growth
    about the same rate, must hold for the trial so far, for its first three quarters and for its first half.
    """
    if not len(samples) or samples["t"][-1] < min(_SECONDS_TO_SETTLE.values()):
        return False
    steps = leading_judgement(Phases(samples, notes, cut_short=True)).steps
    times = samples["t"]
    # With no loop running, the script may still be preparing its data.
    if steps is None or steps.count < _STEPS_TO_SETTLE or times[-1] - steps.ended > steps.seconds / 10:
        return False
    # A loop that is half done is worth finishing: its end is the best evidence that there is.
    if steps.count <= (whole_number(steps.loop.facts.get("length")) or 0) <= 2 * steps.count:
        return False

    looks = []
    for share in (1, 0.75, 0.5):
        count = int(np.searchsorted(times, steps.began + share * steps.seconds, side="right"))
        look = _look(samples.first(count), notes)
        if look.verdict == "inconclusive" or steps.seconds < _SECONDS_TO_SETTLE[look.verdict]:
            return False
        looks.append(look)
    if len({look.verdict for look in looks}) > 1:
        return False
    now, _, early = looks
    if now.verdict == "bounded":
        # A rise that is still too faint to count may be a slow leak.
        return now.growth_interval is not None and now.growth_interval[0] <= 0
    return (now.growth_bytes_per_step or 0) >= 0.8 * (early.growth_bytes_per_step or 0)


def _look(samples: Samples, notes: Notes) -> Growth:
    """The verdict so far, on whichever quantity is the most worrying."""
    growths = (each.growth for each in _judgements(Phases(samples, notes, cut_short=True)))
    return min(growths, key=lambda growth: _WORST_FIRST.index(growth.verdict))


def _tensors(phases: Phases) -> CountGrowth | None:
    if "tensors" not in phases.samples:
        return None
    count, size = phases.of("tensors", TENSOR_COUNT).growth, phases.of("tensor_bytes", TENSOR_BYTES).growth
    return CountGrowth(
        **size.model_dump() | {"verdict": count.verdict, "verdict_reason": count.verdict_reason},
        peak_count=count.peak_bytes,
        growth_count_per_step=count.growth_bytes_per_step,
    )


def _gpu(phases: Phases) -> GpuGrowth | None:
    """Frameworks reserve most of a card at once, so their own counter is the one that shows a leak."""
    framework, card = phases.of("gpu_framework", GPU_FRAMEWORK).growth, phases.of("nvml", GPU_CARD).growth
    if framework.peak_bytes is None and card.peak_bytes is None:
        return None
    # A leak outside the framework's allocator shows on the card alone, so the card sets the limit too.
    is_worse = _WORST_FIRST.index(card.verdict) < _WORST_FIRST.index(framework.verdict)
    by_card = framework.peak_bytes is None or (card.peak_bytes is not None and is_worse)
    growth = card if by_card else framework
    if growth.verdict == card.verdict == "bounded" and ruled_out(card) > ruled_out(growth):
        growth = ruling_out(growth, ruled_out(card)).model_copy(
            update={"verdict_reason": card.verdict_reason}
        )
    return GpuGrowth(
        **growth.model_dump(),
        source="nvml" if by_card else "framework",
        framework_peak_bytes=framework.peak_bytes,
        nvml_peak_bytes=card.peak_bytes,
    )
