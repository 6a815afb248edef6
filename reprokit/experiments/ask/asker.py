"""Running trials until a question has its answer.

- A no is sure only after enough clean trials for how often the bug shows.
- Growth is a yes only after the same test for a cache that the reference passed.
- A longer trial outweighs a shorter one, and short ones alone make nothing sure.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal

from reprokit.bugs.answer import Answer
from reprokit.bugs.base import Bug, StopWhen
from reprokit.bugs.conditions import judged_growth
from reprokit.bugs.growth import was_ended_growing
from reprokit.bugs.kinds import baseline_of, kind_of, signature_of
from reprokit.bugs.tolerance import BISECT, Tolerance
from reprokit.cases.case import Case
from reprokit.experiments.ask.lengthening import is_longer, like, longer_trials
from reprokit.experiments.ask.measuring import measure_once, time_pair
from reprokit.experiments.ask.reference import Reference
from reprokit.runs.model import Trial
from reprokit.trials import budget
from reprokit.trials.background import may_share_machine
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner

Need = Literal["first", "gone", "sure"]
"""A first answer; a sure no, or else the first trial that spoils it; a sure answer either way.

Until a race has shown somewhere, its first answer is as `gone`: one clean trial must not end the experiment.
"""

_TRIALS_FOR_A_RACE, _SECONDS_FOR_A_RACE = 10, 10
"""A change may only make a race rarer, so quick trials of one go on for longer."""


class Length(IntEnum):
    SHORT = 0
    SETTLED = 1
    """Stopped once its verdict is settled. Of a slowdown, one pair."""
    FULL = 2
    """Of a slowdown, a series of pairs."""
    LONGER = 3


@dataclass(eq=False)
class Question:
    """Whether a plan shows the bug, with its trials so far."""

    plan: Plan
    trials: list[Trial] = field(default_factory=list)
    judge: Callable[[Bug, Trial], bool | None] = lambda bug, trial: bug.seen_in(trial, BISECT)
    least: Length = Length.SETTLED
    """No trial of it is shorter."""
    short_trials: set[int] = field(default_factory=set)
    """The numbers of those trials that were ended as soon as they gave an answer."""
    had_cache_test: bool = False
    reference: Reference | None = None
    """The asker's, moved to this plan's case."""

    def length_of(self, trial: Trial) -> Length:
        if trial.outcome == "stopped":
            return Length.SHORT if trial.number in self.short_trials else Length.SETTLED
        return Length.LONGER if is_longer(trial) else Length.FULL


class Asker:
    """The questions of one experiment. They share a bug, and what was learned of how often it shows."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.reference: Reference | None = None
        self.questions: list[Question] = []
        self._was_misled = False
        """A longer trial has overturned a shorter one."""

    @property
    def bug(self) -> Bug | None:
        return self.reference.bug if self.reference else None

    def take_as_reference(self, trials: list[Trial], case: Case | None = None) -> None:
        """Let these define the bug, unless some do already. Until then each trial's `shows_bug` counts."""
        self.reference = self.reference or Reference.among(
            trials, case or self.runner.case, self.runner.stored
        )

    def ask(self, question: Question, need: Need = "sure", first: Length = Length.SETTLED) -> Answer:
        """Add the trials that this need takes, or raise `OutOfTime`. `first` is the length of the first trial."""
        if question not in self.questions:
            self.questions.append(question)
        if not question.trials:
            self._add_trial(question, first)
        while True:
            answer = self.answer(question)
            if (need != "first" or self._was_misled or not self.bug) and self._tests_for_a_cache(question):
                continue
            if not self._wants_another(question, answer, need):
                return answer
            # One more sighting of a steady bug saves two clean trials.
            is_rate_unknown = answer.shows_bug is False and len(answer.with_the_bug) == 1
            again = self._with_the_bug()[0] if is_rate_unknown else question
            self._add_trial(again, Length.SETTLED if self.answer(again).is_brief else Length.SHORT)

    def once(self, plan: Plan, tolerance: Tolerance = BISECT) -> Trial:
        """One measurement of a case that has to show the bug as it is written, so it is never lengthened."""
        if baseline_of(plan.case):
            return (time_pair if self.bug else measure_once)(self.runner, plan)
        stop_when = self.bug.stop_when(tolerance) if self.bug else _at_first_sight(plan)
        return _with_control(self.runner.trial, replace(plan, stop_when=stop_when))

    def answer(self, question: Question) -> Answer:
        counted = self.counted(question)
        trials, seen = [trial for trial, _ in counted], [answer for _, answer in counted]
        own = Answer.of(trials, signature_of(question.plan.case.config))
        return Answer(
            seen,
            self.bug.one_sighting_is_proof if self.bug else own.is_proof,
            [answer for each in self._with_the_bug() for _, answer in self.counted(each)],
            is_brief=all(
                trial.number in question.short_trials for trial, answer in counted if answer is not None
            ),
        )

    def counted(self, question: Question) -> list[tuple[Trial, bool | None]]:
        """The trials that no longer one outweighs, the longest first, and whether each shows the bug."""
        judged = [(trial, self._seen(question, trial)) for trial in question.trials]

        def is_outweighed(trial: Trial, seen: bool | None, by: Trial, seen_then: bool | None) -> bool:
            if question.length_of(by) <= question.length_of(trial):
                return False
            if seen:  # A cache rises as far and then stops, where a flaky leak does not rise at all.
                return (
                    not seen_then and (by.peak_bytes or 0) >= (trial.peak_bytes or 0) - trial.rise_bytes / 2
                )
            return seen is None or (trial.number in question.short_trials and bool(seen_then))

        kept = [pair for pair in judged if not any(is_outweighed(*pair, *other) for other in judged)]
        return sorted(kept, key=lambda pair: -question.length_of(pair[0]))

    def resume(self, question: Question, trials: list[Trial]) -> None:
        """Count trials that the run has already. One that was stopped too soon to tell was a short trial."""
        question.trials += trials
        question.short_trials |= {
            trial.number
            for trial in trials
            if trial.outcome == "stopped" and self._seen(question, trial) is None
        }
        self.questions.append(question)

    def _with_the_bug(self) -> list[Question]:
        return [each for each in self.questions if any(seen for _, seen in self.counted(each))]

    def _wants_another(self, question: Question, answer: Answer, need: Need) -> bool:
        is_complete = question.trials[-1].outcome == "completed"
        if answer.is_hopeless or (not self.bug and None in answer.seen and not is_complete):
            return False
        may_be_a_race = self._kind(question).may_be_a_race
        if need == "first" and (self.bug or not may_be_a_race):  # a measurement may have been noisy
            is_open = answer.shows_bug is None and answer.seen.count(None) < 2
            return bool(self.bug and not answer.is_proof and is_open and is_complete)
        if answer.shows_bug or None in answer.seen:
            return need == "sure" and not answer.is_sure
        seconds = sum(trial.seconds or 0 for trial in question.trials)
        has_room = len(answer.seen) < _TRIALS_FOR_A_RACE and seconds < _SECONDS_FOR_A_RACE
        return not answer.is_sure or (may_be_a_race and has_room)

    def _kind(self, question: Question, trial: Trial | None = None) -> Bug | type[Bug]:
        return self.bug or kind_of(signature_of(question.plan.case.config), trial)

    def _reference_for(self, question: Question) -> Reference | None:
        if self.reference and not question.reference:
            question.reference = self.reference.moved_to(question.plan.case)
        return question.reference

    def _seen(self, question: Question, trial: Trial) -> bool | None:
        if reference := self._reference_for(question):
            return question.judge(reference.bug_for(trial, trial.number in question.short_trials), trial)
        return trial.shows_bug

    def _tests_for_a_cache(self, question: Question) -> bool:
        """Whether it had a sighting of growth that still lacked that test."""
        shown = [trial for trial, seen in self.counted(question) if seen]
        if question.had_cache_test or not shown or Length.LONGER in map(question.length_of, shown):
            return False
        question.had_cache_test = True
        if judged_growth(shown[0]).verdict != "bounded" and shown[0].outcome != "oom":
            self._lengthen(question, shown[0])
        return True

    def _add_trial(self, question: Question, length: Length) -> None:
        length = max(length, question.least)
        if baseline_of(question.plan.case):
            self._add_pairs(question, length)
            return
        plan = self._planned(question, length)
        with budget.enforced():
            trial = _with_control(self.runner.trial_or_untested, plan)
        short_trial = question.reference and question.reference.short_trial
        if trial.outcome == "stopped" and length == Length.SHORT and short_trial and not self._was_misled:
            question.short_trials.add(trial.number)
        is_unclear = self._seen(question, trial) is None
        was_slowed = trial.outcome == "timeout" and plan.shares_machine
        if is_unclear and (trial.outcome == "stopped" or was_slowed):
            question.least = Length.SETTLED if trial.number in question.short_trials else Length.FULL
            self._add_trial(question, question.least)
            return
        self._keep(question, trial)
        if is_unclear and judged_growth(trial).verdict == "inconclusive":
            self._lengthen(question, trial, has_no_answer=True)

    def _add_pairs(self, question: Question, length: Length) -> None:
        """With no reference yet, only a whole series can show that it is slower."""
        plan, known = question.plan, len(self.runner.run.trials)
        with budget.enforced():
            (time_pair if self.bug and length < Length.FULL else measure_once)(self.runner, plan)
        new = self.runner.run.trials[known:]
        question.trials += [
            each for each in new if (each.variant, each.label) == (plan.variant.name, plan.label)
        ]

    def _planned(self, question: Question, length: Length) -> Plan:
        plan, reference = question.plan, self._reference_for(question)
        longer = [each for each in question.trials if each.lengthened and each.lengthened.of]
        longer.sort(key=question.length_of, reverse=True)
        if not reference:
            stop_when, examples = _at_first_sight(plan), longer
        else:
            short_trial = None if length > Length.SHORT or self._was_misled else reference.short_trial
            stop_when = short_trial.stop_when() if short_trial else reference.bug.stop_when(BISECT)
            bug = reference.longer if reference.longer and length == Length.LONGER else reference.bug
            examples = longer or [bug.reference]
        plan = like(plan, examples[0]) if examples else plan
        may_share = bool(
            reference and length != Length.FULL and may_share_machine(examples[0], plan.case.config)
        )
        stop_when = stop_when if length < Length.FULL else None
        return replace(plan, stop_when=stop_when, shares_machine=plan.shares_machine and may_share)

    def _lengthen(self, question: Question, trial: Trial, has_no_answer: bool = False) -> None:
        """As the reference was, or else by what the trial itself needs."""
        plan = self._planned(question, Length.LONGER) if self.bug else question.plan
        # We ended it while it was like a reference that has had no longer trial either.
        both_grew = (
            self.bug and not has_no_answer and all(map(was_ended_growing, [trial, self.bug.reference]))
        )
        is_as_tested = self.bug and (trial.outcome == "stopped" or both_grew) and not plan.lengthening
        if self._kind(question, trial).builds_up and not is_as_tested:
            may_share = bool(self.bug) and plan.shares_machine
            plan = replace(plan, may_lengthen=has_no_answer, shares_machine=may_share)
            with budget.enforced():
                for longer in longer_trials(self.runner, plan, trial):
                    self._keep(question, longer)

    def _keep(self, question: Question, trial: Trial) -> None:
        """Once a length has been outweighed, no more trials of it are run."""
        question.trials.append(trial)
        counted = {each.number for each, _ in self.counted(question)}
        if outweighed := [each for each in question.trials if each.number not in counted]:
            question.least = min(Length.FULL, max(map(question.length_of, question.trials)))
            self._was_misled |= any(self._seen(question, each) is not None for each in outweighed)


def _at_first_sight(plan: Plan) -> StopWhen | None:
    signature = signature_of(plan.case.config)
    return kind_of(signature).stop_at_first_sight(signature)


def _with_control(run: Callable[[Plan], Trial], plan: Plan) -> Trial:
    """One trial, and one of its control if the signature has one."""
    trial, signature = run(plan), plan.case.config.signature
    control = signature.control if signature and signature.control != plan.variant.name else None
    if control and trial.outcome not in ("untested", "failed"):
        run(replace(plan, variant=plan.case.variant(control)))
    return trial
