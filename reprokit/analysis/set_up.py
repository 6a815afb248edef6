"""A phase beside the others of its trial: it counts in full, as a doubt, or not at all.

`bounded` needs every phase to be so, apart from set-up: a brief rise that builds what a later phase works on.
"""

from dataclasses import dataclass, replace

from reprokit.analysis.nesting import ENOUGH_PASSES
from reprokit.analysis.thresholds import FEWEST_POINTS
from reprokit.analysis.timeline import Span
from reprokit.runs.model import Growth
from reprokit.units import MIB

# One phase is brief beside another that lasts this many times as long.
BRIEF, _MUCH_BRIEFER = 3, 5
SECONDS_OF_SET_UP = 0.5
_SECONDS_OF_A_TESTS_LOOP = 0.3
_RISE_OF_LAST_IMPORTS = 4 * MIB
_LOADING = (
    "but the script went on well past it, so it may have been loading data. "
    "Marking the main loop with `reprokit: step`"
)
_READING = (
    "but files were being read meanwhile, so it may have been loading them. A loop around the suspect call"
)


@dataclass(frozen=True, eq=False)
class JudgedPhase:
    span: Span
    growth: Growth
    rise: float
    has_risen: bool
    """By enough to matter."""
    whose: str
    """What the columns start with of the process whose memory rose. Nothing where it is spread over children."""
    is_of_all: bool = False
    """It was judged by the total of all processes."""
    has_read: bool = False
    """That process read enough from files meanwhile to account for the rise."""
    is_set_up: bool = False

    @property
    def process(self) -> str:
        """As `Phase` names it."""
        return self.whose.rstrip(".").replace("child", "child ") or "children"

    @property
    def is_marked(self) -> bool:
        return bool(self.span.steps and self.span.steps.loop.is_marked)

    @property
    def has_shape(self) -> bool:
        return (self.growth.growth_bytes_per_step, self.growth.growth_bytes_per_second) != (None, None)


def in_doubt(phase: JudgedPhase, why: str) -> JudgedPhase:
    where = f"during {phase.span.steps.label}" if phase.span.steps else "outside any loop"
    reason = f"Memory rose {where}, {why} would settle it."
    return replace(
        phase, growth=phase.growth.model_copy(update={"verdict": "inconclusive", "verdict_reason": reason})
    )


def weighed(phase: JudgedPhase, phases: list[JudgedPhase]) -> JudgedPhase:
    if phase.growth.verdict == "bounded" or phase.is_marked:
        return phase
    if any(each.is_marked and phase.whose == (each.span.process or "main.") for each in phases):
        return replace(phase, is_set_up=True)
    if any(each.span.steps and each.span.steps.loop.tests for each in phases):
        return _beside_repeats(phase)
    span = phase.span
    others = [
        each.span for each in phases if each is not phase and each.has_shape and _may_excuse(each.span, span)
    ]
    if _is_set_up(phase, phases, others):
        return replace(phase, is_set_up=True)
    why = phase.growth.verdict == "growing" and _why_it_may_load(phase, phases, others)
    return in_doubt(phase, why) if why else phase


def _is_set_up(phase: JudgedPhase, phases: list[JudgedPhase], others: list[Span]) -> bool:
    span, steps = phase.span, phase.span.steps
    if phase.growth.verdict == "growing":
        return span.seconds < SECONDS_OF_SET_UP and _builds_for_later(phase, phases, others)
    if not steps:
        return _prepares_outside_loops(phase, phases, others)
    rivals = others if steps.count < FEWEST_POINTS else _working(others)
    longest = max((each.seconds for each in rivals), default=0)
    is_aside = longest > span.seconds and not phase.has_risen
    is_training = steps.loop.has("epochs") or bool(span.nest and span.nest.outermost.loop.has("epochs"))
    is_few = steps.count < FEWEST_POINTS and not is_training
    is_one_off = longest > BRIEF * span.seconds and (is_few or steps.loop.has("builds"))
    return is_aside or is_one_off or _builds_for_later(phase, phases, others)


def _prepares_outside_loops(phase: JudgedPhase, phases: list[JudgedPhase], others: list[Span]) -> bool:
    span, working = phase.span, _working(others)
    if phase.has_shape and any(each.has_shape and span.lies_in(each.span) for each in _series(phases)):
        return False  # a loop ran all through it, so this is work
    later_work = _longest_after(span, working)
    is_start_up = later_work > 0 and span.seconds < SECONDS_OF_SET_UP
    is_slight = _longest_after(span, others) > BRIEF * span.seconds and phase.rise < _RISE_OF_LAST_IMPORTS
    is_brief = BRIEF * later_work > span.seconds or any(each.seconds > span.seconds for each in working)
    return is_start_up or is_slight or is_brief


def _why_it_may_load(phase: JudgedPhase, phases: list[JudgedPhase], others: list[Span]) -> str | None:
    """Of a phase that grows."""
    span, steps = phase.span, phase.span.steps
    later_loop = _longest_after(span, [each for each in others if each.steps])
    if not steps:
        if max(later_loop, BRIEF * _longest_after(span, _working(others))) > span.seconds:
            return _LOADING
        return _READING if phase.has_read else None
    builds = steps.loop.has("builds")
    if steps.loop.kind == "comprehension" and builds and phase.has_read:
        return _READING
    # What it builds may be for a server, which has no loop.
    uses_it = _longest_after(span, others) if builds else later_loop
    may_load = (builds or steps.loop.has("assigned") or phase.has_read) and uses_it > span.seconds
    return _LOADING if may_load or _builds_for_later(phase, phases, others) else None


def _builds_for_later(phase: JudgedPhase, phases: list[JudgedPhase], others: list[Span]) -> bool:
    span = phase.span
    if not span.steps or not span.steps.loop.has("builds"):
        return False
    return _longest_after(span, others) > _MUCH_BRIEFER * span.seconds or _feeds_a_loop(phase, phases)


def _working(spans: list[Span]) -> list[Span]:
    return [each for each in spans if each.steps and not each.steps.loop.only_waits]


def _series(phases: list[JudgedPhase]) -> list[JudgedPhase]:
    return [each for each in phases if each.span.steps and each.span.steps.count >= ENOUGH_PASSES]


def _may_excuse(other: Span, span: Span) -> bool:
    """What another process does meanwhile says nothing of this one's rise, nor does its time outside loops."""
    is_beside = span.lies_in(other) or other.lies_in(span)
    return other.process == span.process or bool(other.steps and (span.steps or not is_beside))


def _longest_after(span: Span, others: list[Span]) -> float:
    """The seconds that the longest of them lasted past this one's end."""
    return max(
        (
            each.seconds * (each.stop - max(each.start, span.stop)) / max(each.stop - each.start, 1)
            for each in others
            if each.stop > span.stop
        ),
        default=0,
    )


def _beside_repeats(phase: JudgedPhase) -> JudgedPhase:
    """Most tests build something and drop it. Within one run, only a long loop that keeps memory is a leak."""
    steps = phase.span.steps
    if steps and steps.loop.tests:
        return phase
    is_long = steps and steps.count >= ENOUGH_PASSES and phase.span.seconds >= _SECONDS_OF_A_TESTS_LOOP
    counts = steps and is_long and phase.has_risen and not steps.loop.has("builds")
    return replace(phase, is_set_up=not counts)


def _feeds_a_loop(phase: JudgedPhase, phases: list[JudgedPhase]) -> bool:
    """Where all is too quick to compare: a comprehension before any loop, or a loop before one that rises too."""
    steps = phase.span.steps
    if not steps or phase.span.seconds >= SECONDS_OF_SET_UP:
        return False
    return any(
        (other := each.span.steps)
        and other.count >= FEWEST_POINTS
        and other.loop.order > steps.loop.order
        and not other.loop.only_waits
        and (steps.loop.kind == "comprehension" or each.has_risen)
        for each in phases
    )
