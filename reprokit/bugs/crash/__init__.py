"""A process that a signal ends. A crash is known by its signal, its check message and its first frames."""

import re
from collections.abc import Iterator, Sequence

from reprokit.analysis.crashes import check_message
from reprokit.bugs import sightings
from reprokit.bugs.base import CallsAt, Match, Written
from reprokit.bugs.conditions import ENDED_BY_US, Check, judged_growth
from reprokit.bugs.fixes import Effect
from reprokit.bugs.frames import (
    failing_frames,
    has_functions,
    is_of_another_api,
    is_pythons,
    is_same_function,
    library_path,
)
from reprokit.bugs.stack_bug import StackBug
from reprokit.bugs.tolerance import VERIFY, Tolerance
from reprokit.cases.model import Conditions
from reprokit.cases.signals import SIGNALS, signal_name
from reprokit.runs.evidence import Crashed, Frame
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.runs.transcript import Sighting, Transcript

# Any script can crash in these, and a library with no symbols is all one name.
_SAYS_LITTLE = re.compile(
    r"os_abort|os_kill|signal_\w+|ffi_call\w*|string_at|_?Py\w+|faulthandler_\w+|.*\.so"
)
_ASKED_FOR = re.compile(r"os_abort|os_kill\w*|signal_\w+|string_at|faulthandler_\w+")
_ALARMS = {SIGNALS[name] for name in ("SIGALRM", "SIGVTALRM", "SIGPROF")}
_VARIES = re.compile(
    r"\([^()]* vs\.? [^()]*\)|\[[-\d?, ]*\]|\S*/\S+\.\w+\S*|0x[0-9a-f]+|(?<![a-z\d])-?\d[\d.]*(?:e[-+]?\d+)?"
)


class Crash(StackBug):
    kind = "crash"
    completes = "the script completes without a crash"

    @classmethod
    def claims(cls, signature: Conditions | None, trial: Trial | None) -> bool:
        if signature and (
            signature.signal is not None or signature.outcome == ["crashed"] or signature.check
        ):
            return True
        if signature and signature.frames and not (signature.error or signature.hangs or signature.outcome):
            return not signature.message
        if trial is None or not (trial.outcome == "crashed" or (trial.crash and trial.outcome != "oom")):
            return False
        # Some libraries abort at exit, and a leak before that is still a leak.
        if signature:
            return trial.outcome == "crashed" and bool(signature.outcome)
        return judged_growth(trial).verdict != "growing"

    @classmethod
    def observe(cls, trial: Trial, signature: Conditions | None, written: Written) -> None:
        """A library may word its last message in a way of its own, which only the signature knows."""
        if trial.crash and not trial.crash.check and signature and (wanted := signature.check):
            last = written.stdout.splitlines()[-3:] + written.stderr.splitlines()[-20:]
            trial.crash.check = next(
                (line.strip()[:500] for line in last if _quotes(wanted, line, False)), None
            )

    @classmethod
    def checks(cls, trial: Trial, wanted: Conditions, trials: Sequence[Trial]) -> Iterator[Check]:
        crash = _crash_of(trial)
        as_crashed = (
            trial.model_copy(update={"outcome": "crashed", "signal": crash.signal}) if crash else trial
        )
        yield from super().checks(
            trial if wanted.outcome and trial.outcome in wanted.outcome else as_crashed, wanted, trials
        )
        # After another crash it is not known whether this one would have come.
        otherwise = None if crash or trial.outcome in ENDED_BY_US else False
        if wanted.check:
            found = f"it was '{crash.check}'" if crash and crash.check else "no check failed"
            holds = crash and crash.check and _quotes(wanted.check, crash.check)
            yield Check(True if holds else otherwise, f"Expected the check '{wanted.check}'; {found}.")
        if wanted.frames and not wanted.check:
            found = f"it was in {crash.frames[0]}" if crash and crash.frames else "no frames were seen"
            holds = crash and has_functions(trial.threads, wanted.frames)
            yield Check(True if holds else otherwise, f"Expected a crash in {wanted.frames[0]}; {found}.")

    @classmethod
    def sight(cls, trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
        found, crash = super().sight(trial, signature, transcript), _crash_of(trial)
        if not found.shows or not crash:
            return found
        frames = failing_frames(trial)
        is_asked_for = any(map(_ASKED_FOR.fullmatch, crash.frames[:1]))
        # A library may abort on purpose.
        is_asked_for &= not (transcript.modules and sightings.library_frames(frames, transcript))
        is_asked_for |= "crashes" in transcript.habits
        if (is_asked_for and transcript.library != "ctypes") or crash.signal in _ALARMS:
            return sightings.own_doing("That signal", transcript)
        own = sightings.statements_in(frames, transcript)
        if own and not sightings.is_at(signature.line, frames, transcript):
            return sightings.elsewhere("The crash", signature.line)
        if own and not (own[0].uses_library or sightings.library_frames(frames, transcript)):
            # A library may have damaged memory that is freed later.
            is_earlier = any(each.acts and each.line < own[0].line for each in transcript.statements)
            if not is_earlier or any(not each.in_case for each in frames[:1]):
                return sightings.not_called(transcript, own[0].line)
        if not any(each.uses_library for each in transcript.statements):
            return sightings.not_called(transcript)
        return Sighting(shows=True, line=own[0].line if own else None)

    def resembles(self, trial: Trial, tolerance: Tolerance) -> Match:
        then, now = _crash_of(self.reference), _crash_of(trial)
        if not then or not now:
            if tolerance.may_be_cut_off and trial.outcome in ENDED_BY_US:
                return Match(None, "it was ended before it could crash")
            return Match(False, "it does not crash") if then else self.ends_alike(trial, tolerance)
        if now.signal != then.signal:
            return Match(False, f"signal {now.signal} ends it, and signal {then.signal} did")
        if not self.reference.crash or not trial.crash:  # stored by a release that kept only the signal
            return Match(True)
        return _same_crash(then, now, is_cut=tolerance.strict and not tolerance.may_be_cut_off)

    def meets_signature(self, trial: Trial) -> Match:
        if self._raises_instead(trial):
            return Match(False, "it raises an error where it crashed")
        return super().meets_signature(trial)

    def had_its_chance(self, trial: Trial) -> bool:
        return self._raises_instead(trial) or (not trial.crash and super().had_its_chance(trial))

    def describe(self) -> str:
        crash = _crash_of(self.reference)
        if not crash:
            return super().describe()
        known_by = (
            f' after "{crash.check}"' if crash.check else f" in `{crash.frames[0]}`" if crash.frames else ""
        )
        return f"a crash with {signal_name(crash.signal)}{known_by}"

    def after_fix(self, stored: StoredRun, trial: Trial) -> Effect:
        found = super().after_fix(stored, trial)
        is_replaced = found.finding == "fails-otherwise" and self.seen_in(trial, VERIFY) is False
        return Effect("raises-instead") if is_replaced else found

    def origin(self, run: Run, calls_at: CallsAt) -> object:
        crash, frames = self.reference.crash, failing_frames(self.reference)
        if not crash:
            return None
        path, calls = library_path(frames), calls_at(crash.line)
        is_named = crash.check or (crash.frames and ".so" not in crash.frames[0])
        is_known = is_named and (calls or (path and not is_pythons(path[0][0])))
        return (path, frames[0].source if path else calls, crash.frames[:1]) if is_known else None

    def _raises_instead(self, trial: Trial) -> bool:
        """The usual mend of a crash is an error from the same line. One that says the API differs is none."""
        crash, error = self.reference.crash, trial.error
        if not crash or not crash.line or not error or trial.crash or trial.outcome != "failed":
            return False
        return _is_same_line(crash.line, error.own_frame) and not is_of_another_api(error, at_any_depth=True)


def _crash_of(trial: Trial) -> Crashed | None:
    if trial.crash or trial.outcome != "crashed":
        return trial.crash
    return Crashed(signal=trial.signal or 0)


def _same_crash(then: Crashed, now: Crashed, is_cut: bool) -> Match:
    """`is_cut` says that the script is not the same, so that its lines do not compare."""
    if _words(then.check or "") != _words(now.check or ""):
        return Match(False, f"its check is {now.check or 'none'}, and was {then.check or 'none'}")
    if (
        then.frames
        and now.frames
        and not any(name.endswith(".so") for name in (then.frames[0], now.frames[0]))
    ):
        shared = sum(any(is_same_function(one, other) for other in now.frames) for one in then.frames)
        enough = 1 if then.check or then.is_stack_overflow else 2
        if shared < enough and not is_same_function(then.frames[0], now.frames[0]):
            return Match(False, f"it crashes in {now.frames[0]}, and crashed in {then.frames[0]}")
    says_little = any(all(map(_SAYS_LITTLE.fullmatch, each.frames[:1])) for each in (then, now))
    if says_little and not then.check and not is_cut and then.line and not _is_same_line(then.line, now.line):
        return Match(False, f"it does not crash at {then.line.place}")
    return Match(True)


def _is_same_line(one: Frame, other: Frame | None) -> bool:
    return other is not None and one.place == other.place


def _words(check: str) -> str:
    """Without the addresses, numbers, shapes and paths."""
    return " ".join(re.findall(r"[a-z]\w*|[<>=!]=?", _VARIES.sub(" ", check.lower())))


def _quotes(quoted: str, check: str, may_be_longer: bool = True) -> bool:
    """A report may quote a part of the message, or the whole line of the log."""
    wanted, found = (f" {_words(text)} " for text in (check_message(quoted) or quoted, check))
    return bool(wanted.strip() and found.strip()) and (wanted in found or (may_be_longer and found in wanted))
