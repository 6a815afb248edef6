"""A deadlock or a busy loop. A trial that is only slow, or that sleeps, is neither."""

from collections.abc import Iterator, Sequence
from itertools import chain

from reprokit.bugs import sightings, stand_ins
from reprokit.bugs.base import CallsAt, Match
from reprokit.bugs.conditions import Check, judged_growth
from reprokit.bugs.frames import has_functions, is_pythons
from reprokit.bugs.stack_bug import StackBug
from reprokit.bugs.tolerance import Tolerance
from reprokit.cases.model import Conditions
from reprokit.runs.evidence import Frame, Hung
from reprokit.runs.model import Run, Trial
from reprokit.runs.transcript import Sighting, Transcript

_WORDS = {"deadlock": "a deadlock", "busy-loop": "a busy loop"}


class Hang(StackBug):
    kind = "hang"
    watches_for_hang = may_be_the_script = True

    @classmethod
    def claims(cls, signature: Conditions | None, trial: Trial | None) -> bool:
        if signature:
            return signature.hangs
        return bool(trial and _hang_of(trial) and judged_growth(trial).verdict != "growing")

    @classmethod
    def checks(cls, trial: Trial, wanted: Conditions, trials: Sequence[Trial]) -> Iterator[Check]:
        yield from super().checks(trial, wanted, trials)
        if not _hang_of(trial):
            found = trial.hang.reason if trial.hang else f"The outcome was {trial.outcome}."
            yield Check(False if _ran_through(trial) else None, f"Expected a hang. {found}")
        elif wanted.frames and not has_functions(trial.threads, wanted.frames):
            yield Check(None, f"Expected a hang in {wanted.frames[0]}; it hung somewhere else.")
        else:
            yield Check(True, "Expected a hang.")

    @classmethod
    def sight(cls, trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
        found, hang, guard = (
            super().sight(trial, signature, transcript),
            _hang_of(trial),
            transcript.guard_seconds,
        )
        if trial.outcome == "completed" and guard is not None and guard <= (trial.seconds or 0):
            return sightings.unknown(
                "guarded", "The script gives up waiting after a time, which may hide the hang."
            )
        if not found.shows or not hang:
            return found
        stacks = [each.python for each in trial.threads]
        stuck = [each for each in stacks if sightings.statements_in(each, transcript)]
        if signature.line and not any(sightings.is_at(signature.line, each, transcript) for each in stuck):
            return sightings.elsewhere("The hang", signature.line)
        has_ended = any(
            each.place.startswith("threading.py") and each.function == "_shutdown" for each in chain(*stacks)
        )
        if has_ended and stuck and not signature.line and transcript.modules is None:
            why = "The script runs to its end. Only a thread of its own, which still waits, keeps the process alive."
            return sightings.unknown("own-doing", why)
        if hang.kind == "busy-loop" and hang.states and all(each.in_case for each in hang.places):
            loops = sightings.statements_in(hang.places, transcript)
            is_its = any(each.uses_library and (each.calls or transcript.modules is None) for each in loops)
        else:
            is_its = not stuck or any(_waits_in_library(each, transcript) for each in stuck)
            # The script may wait for a thread that is all the library's.
            if transcript.modules and any(sightings.library_frames(each, transcript) for each in stacks):
                is_its |= all(sightings.statements_in(each, transcript)[0].uses_library for each in stuck)
        if not is_its or not any(each.acts for each in transcript.statements):
            return sightings.own_doing("That hang", transcript)
        own = sightings.statements_in(hang.places, transcript)
        return Sighting(shows=True, line=own[0].line if own else None)

    def resembles(self, trial: Trial, tolerance: Tolerance) -> Match:
        then, now = _hang_of(self.reference), _hang_of(trial)
        if not now:
            return Match(False if _ran_through(trial) else None, "it was not seen to hang")
        if not then:
            return Match(None, "it was seen to hang only here")
        if now.kind != then.kind:
            return Match(False, f"it is {_WORDS[now.kind]}, and was {_WORDS[then.kind]}")
        if tolerance.strict and not tolerance.may_be_cut_off:
            return _same_in_a_cut_script(then, now)
        # Which worker is stuck where can differ from run to run.
        places = {frame.place for frame in now.places if frame.in_case}
        before = [frame.place for frame in then.places if frame.in_case]
        return Match(not before or before[0] in places, f"it does not hang at {''.join(before[:1])}")

    def had_its_chance(self, trial: Trial) -> bool:
        return _ran_through(trial)

    def describe(self) -> str:
        hang = _hang_of(self.reference)
        if not hang:
            return "a hang"
        return _WORDS[hang.kind] + "".join(f" at `{frame.place}`" for frame in hang.places[:1])

    @classmethod
    def signature_from(cls, trial: Trial) -> Conditions | None:
        """So that no later trial waits for its timeout."""
        return Conditions(hangs=True)

    @classmethod
    def why_no_proof(cls, trial: Trial, is_imported: bool) -> str | None:
        """With made-up data, a loop that waits for the loss to fall may never end."""
        is_deadlock = trial.hang and trial.hang.kind == "deadlock"
        return stand_ins.MAY_CAUSE_IT if stand_ins.made_up(trial) and not is_deadlock else None

    def origin(self, run: Run, calls_at: CallsAt) -> object:
        """Any two deadlocks of scripts' own threads wait in the same few functions of Python's."""
        calls = sorted(self.reference.hang.calls) if self.reference.hang else []
        return None if all(map(is_pythons, calls)) else calls


def _waits_in_library(frames: list[Frame], transcript: Transcript) -> bool:
    """The script's own lock, event or thread is no library, though Python provides it."""
    if frames[0].file != transcript.script:
        return any(each.file != "threading.py" for each in sightings.library_frames(frames, transcript))
    calls = sightings.statements_in(frames, transcript)[0].calls
    return bool(calls) and "acquire" not in calls


def _hang_of(trial: Trial) -> Hung | None:
    return trial.hang if trial.hang and trial.hang.is_hang else None


def _ran_through(trial: Trial) -> bool:
    """A worker that died may never have reached the hang."""
    return trial.outcome == "completed" and not trial.error and not trial.crash


def _same_in_a_cut_script(then: Hung, now: Hung) -> Match:
    """Its lines have moved, so it is known by what it waits in, or by the values that it goes round."""
    if not then.states:
        return Match(set(then.calls) == set(now.calls), "its threads wait in other calls")
    is_alike = set(then.states) & set(now.states) and (len(then.states) == 1) == (len(now.states) == 1)
    return Match(bool(is_alike), "its loop goes round other values")
