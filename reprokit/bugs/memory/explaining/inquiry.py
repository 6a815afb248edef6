"""One explanation under way: what is known so far, and the trials that add to it while there is time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reprokit import frameworks
from reprokit.analysis.plugin_notes import has_note
from reprokit.bugs.explaining import Recorded, StopWhen, Trials, no_time_for
from reprokit.bugs.memory.explaining.baseline import Baseline, as_written
from reprokit.errors import BuildError, InputError, NetworkError
from reprokit.frameworks import Remedy
from reprokit.frameworks.keeping import KeeperNote
from reprokit.frameworks.sighting import MechanismSeen
from reprokit.runs.findings.explanation import Explanation, Workaround
from reprokit.runs.model import Trial
from reprokit.text import sentence

_SECONDS_TO_PREPARE = 2.0
# Of the measured trial's time. A remedy takes all of it.
_SHARE_OF_A_LOOK = 0.7
_MOST_SECONDS_TO_FINISH = 120


class Inquiry:
    def __init__(self, trials: Trials, baseline: Baseline, found: Explanation) -> None:
        self.trials, self.baseline, self.found = trials, baseline, found
        self.trial, self.window, self.files = baseline.trial, baseline.window, trials.case.files
        self.is_python = trials.case.runtime == "python"
        self.frameworks = frameworks.installed(self.trial.packages)
        self.held: list[KeeperNote] = []
        """The keepers, where they hold most of the growth."""
        self.proved: MechanismSeen | None = None
        """The mechanism that was cured."""
        self.unproved: list[MechanismSeen] = []
        self.named: MechanismSeen | None = None
        """The mechanism that the explanation gives."""
        self.may_be_buffer = False
        """A pipeline's buffer was neither shown to be the cause nor ruled out."""
        self._tried: list[tuple[Remedy, Workaround | None]] = []

    def has_time_for_two(self, label: str | None = None) -> bool:
        """For a look that may find nothing and a remedy. If not, the look with this label is named as left out."""
        has_time = self.trials.seconds_left() >= self._seconds(1) + self._seconds(_SHARE_OF_A_LOOK)
        if label and not has_time:
            no_time_for(self.found, label)
        return has_time

    def look(
        self,
        label: str,
        plugins: Mapping[str, Any],
        stop_when: StopWhen,
        share: float = _SHARE_OF_A_LOOK,
        tool: str | None = None,
    ) -> Recorded | None:
        """A trial with instruments, or None if it was skipped. It takes about `share` of the measured time."""
        return self._run(self.trial, Remedy(label, plugins=plugins, tool=tool), stop_when, share)

    def leave_out(self, trial: Trial, why: str = "its trial ended without a result") -> None:
        """Says why a look gave no answer."""
        if trial.outcome == "timeout":
            is_budget = self.trials.seconds_left() <= 0
            self.found.out_of_time |= is_budget
            why = "there was no time left to finish it" if is_budget else "its trial timed out with no result"
        elif trial.outcome == "untested" and trial.reason:
            why = trial.reason
        self.found.skipped.append(sentence(f"`{trial.label}`: {why}"))

    def attempt(self, remedy: Remedy) -> Workaround | None:
        """A remedy's result, or None if it was skipped. Each is tried once, and added to the workarounds."""
        is_call = "remedy" in remedy.plugins
        for earlier, workaround in self._tried:
            if earlier.name == remedy.name and (earlier == remedy or (earlier.edit and is_call)):
                return workaround
        if is_call and not (self.is_python and self.window and self.window.counter):
            return None  # there is no loop to call it in
        if workaround := self._try(self._fitted(remedy)):
            self.found.workarounds.append(workaround)
        self._tried.append((remedy, workaround))
        return workaround

    def is_variant(self, remedy: Remedy, name: str) -> bool:
        """Whether a remedy does just what the case's variant of this name does."""
        own, other = self.trials.case.variant(self.trial.variant), self.trials.case.variant(name)
        is_alike = remedy.env and (other.args, other.env) == (own.args, own.env | dict(remedy.env))
        return bool(remedy.variant == name or is_alike)

    def _fitted(self, remedy: Remedy) -> Remedy:
        if "remedy" in remedy.plugins and self.window:
            return replace(
                remedy, plugins={"remedy": {**remedy.plugins["remedy"], **self.window.plugin_options}}
            )
        tunables = [each.get("GLIBC_TUNABLES", "") for each in (self.trial.env, remedy.env)]
        return replace(remedy, env={"GLIBC_TUNABLES": ":".join(tunables)}) if all(tunables) else remedy

    def _try(self, remedy: Remedy) -> Workaround | None:
        baseline, window = self.baseline, self.window
        # A change that stops the growth may still break a line after the loop.
        written = as_written(self.trials.stored.run, self.trial)
        is_quick = (written.seconds or 0) < min(_MOST_SECONDS_TO_FINISH, self.trials.seconds_left() / 3)
        can_finish = bool(remedy.edit) and written.outcome == "completed" and is_quick
        stop_when = baseline.is_hopeless if can_finish and written is self.trial else baseline.is_decided
        if not (result := self._measured(remedy) or self._run(self.trial, remedy, stop_when)):
            return None
        workaround = Workaround(name=remedy.name, how=remedy.how, diff=remedy.edit and remedy.edit.diff)
        baseline.judge(workaround, result.trial, result.samples)
        calls = window.most(result.samples, "remedy_calls") if window else 0
        if result.trial.outcome != "untested" and (problem := _not_applied(remedy, result, calls)):
            workaround.works, workaround.note = None, problem
        elif window and calls and not workaround.note:
            every = round(window.reached(result.samples) / calls)
            workaround.note = f"Called every {every:,} steps or so." if every > 1 else "Called at every step."
        elif remedy.edit and workaround.works and result.trial.outcome != "completed":
            whole = can_finish and self._run(
                written, replace(remedy, name=f"{remedy.name}, to the end"), None
            )
            ending = whole and whole.trial.outcome
            if ending in ("failed", "crashed", "oom"):
                workaround.works, workaround.breaks_script = False, ending != "oom"
                workaround.note = "The growth stops, but the script no longer finishes."
            elif ending != "completed":
                workaround.note = "The script was not run to its end with it."
        return workaround

    def _measured(self, remedy: Remedy) -> Recorded | None:
        """A trial of the same thing that the run has already."""
        stored = self.trials.stored
        for trial in stored.run.measured:
            is_comparable = trial.environment == self.trial.environment and _factor(trial) >= _factor(
                self.trial
            )
            if is_comparable and trial.outcome != "interrupted" and self.is_variant(remedy, trial.variant):
                return Recorded(trial, stored.samples(trial), stored.notes(trial))
        return None

    def _run(
        self, like: Trial, change: Remedy, stop_when: StopWhen | None, share: float = 1
    ) -> Recorded | None:
        if self.trials.seconds_left() < self._seconds(share):
            no_time_for(self.found, change.name)
            return None
        try:
            return self.trials.repeat(like, change, stop_when, self._seconds(share))
        except (InputError, BuildError, NetworkError) as error:
            self.found.skipped.append(f"`{change.name}`: {error.message}")
            return None

    def _seconds(self, share: float) -> float:
        return _SECONDS_TO_PREPARE + share * self.baseline.seconds


def _factor(trial: Trial) -> int:
    return trial.lengthened.factor if trial.lengthened else 1


def _not_applied(remedy: Remedy, result: Recorded, calls: float) -> str | None:
    """Why the trial says nothing of the remedy, going by what was seen from inside."""
    serving = next((each.get("name") for each in result.notes if each.get("kind") == "allocator"), None)
    if remedy.tool and serving != remedy.tool:
        return f"{remedy.tool} did not take over from the process's own malloc."
    if "remedy" in remedy.plugins and not calls:
        return "The call could not be made."
    if any("shrink" in each for each in remedy.plugins.values()) and not has_note(result.notes, "shrunk"):
        return "The buffer could not be changed."
    return None
