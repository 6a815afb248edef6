"""Wrong output, or a warning that should not be there."""

from collections.abc import Iterator, Sequence

from reprokit.bugs import stand_ins
from reprokit.bugs.base import Bug, Match, Watched, Written
from reprokit.bugs.conditions import Check
from reprokit.bugs.evidence import Evidence, beside, cut, of_failure
from reprokit.bugs.fixes import Effect
from reprokit.bugs.groups import Groups
from reprokit.bugs.messages import place_that_says
from reprokit.bugs.output import sighting, values
from reprokit.bugs.tolerance import Tolerance
from reprokit.bugs.wording import in_brief
from reprokit.cases.model import Conditions
from reprokit.runs.findings.output import Printed, excerpt
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import printable


class Output(Bug):
    kind = "output"
    one_sighting_is_proof = may_be_the_script = True
    watched = Watched.VALUES
    sight = staticmethod(sighting.sight)

    @classmethod
    def claims(cls, signature: Conditions | None, trial: Trial | None) -> bool:
        keys = ("output", "expected_output", "warning", "raises", "holds")
        return bool(signature and any(getattr(signature, key) for key in keys))

    @classmethod
    def observe(cls, trial: Trial, signature: Conditions | None, written: Written) -> None:
        assert signature
        stdout, stderr = printable(written.stdout), printable(written.stderr)
        if signature.warning:
            place = place_that_says(f"{stderr}\n{stdout}", signature.warning)
            trial.printed = Printed(
                text=excerpt(place or stderr), is_reported=bool(place), is_expected=not place, is_warning=True
            )
        else:
            # A traceback quotes the script, and the script may hold the very values.
            streams = [stdout] if trial.outcome == "failed" else [stdout, stderr]
            output = values.without_noise("\n".join(streams))
            trial.printed, _ = values.compare(output, signature.output or "", signature.expected_output or "")

    @classmethod
    def checks(cls, trial: Trial, wanted: Conditions, trials: Sequence[Trial]) -> Iterator[Check]:
        yield from super().checks(trial, wanted, trials)
        printed = trial.printed or Printed()
        if printed.is_reported == printed.is_expected:
            which = "both that and" if printed.is_reported else "neither that nor"
            yield Check(None, f"Expected the reported output; it printed {which} the right one.")
        else:
            holds = printed.is_reported or (False if trial.outcome == "completed" else None)
            yield Check(holds, "Expected the reported output; it was not printed.")

    def had_its_chance(self, trial: Trial) -> bool:
        return self._raises_as_it_should(trial) or super().had_its_chance(trial)

    def after_fix(self, stored: StoredRun, trial: Trial) -> Effect:
        return Effect("gone") if self._raises_as_it_should(trial) else super().after_fix(stored, trial)

    def _raises_as_it_should(self, trial: Trial) -> bool:
        return bool(self.signature and self.signature.raises and trial.shows_bug is False)

    def resembles(self, trial: Trial, tolerance: Tolerance) -> Match:
        if trial.shows_bug and not self._prints_alike(trial):
            return Match(False, "it prints the value on another line")
        return self.meets_signature(trial)

    @classmethod
    def why_no_proof(cls, trial: Trial, is_imported: bool) -> str | None:
        if trial.printed and trial.printed.is_warning:
            return stand_ins.why_they_may_have_raised(trial)
        return stand_ins.MAY_CAUSE_IT if stand_ins.made_up(trial) else None

    @classmethod
    def behaviour(cls, run: Run, trial: Trial) -> str:
        printed = trial.printed or Printed()
        if trial.sighting and trial.sighting.did:
            return trial.sighting.did
        if printed.is_reported or (trial.outcome == "completed" and (trial.printed or not trial.sighting)):
            return _in_words(printed, is_shown=trial.purpose == "measure")
        return super().behaviour(run, trial)

    @classmethod
    def remark(cls, results: Groups, trial: Trial) -> str:
        if trial.shows_bug:
            return "Whether that is a bug is for a maintainer to say."
        return super().remark(results, trial)

    @classmethod
    def why_not(cls, signature: Conditions, trial: Trial) -> str:
        return "" if trial.outcome == "completed" else super().why_not(signature, trial)

    @classmethod
    def evidence(cls, stored: StoredRun, trial: Trial, signature: Conditions) -> Evidence:
        if (
            signature.raises
            or signature.holds
            or not trial.printed
            or not (trial.printed.is_reported or trial.outcome == "completed")
        ):
            return of_failure(trial, signature)
        reported = signature.warning or signature.output
        return Evidence(beside(reported, signature.expected_output, cut(trial.printed.text) or "(nothing)"))

    def _prints_alike(self, trial: Trial) -> bool:
        """A cut script could print a value such as 0 for any reason, so its whole line must stay."""
        then, now = self.reference.printed, trial.printed
        if not (then and now and self.signature and values.is_commonplace(self.signature.output or "")):
            return True
        return bool(values.find(then.text, now.text))


def _in_words(printed: Printed, is_shown: bool) -> str:
    if printed.is_warning:
        return f"the script {'prints' if printed.is_reported else 'does not print'} the reported warning"
    if printed.is_reported and printed.is_expected:
        return "the script's output fits both the reported and the expected one"
    if printed.is_reported:
        return "the script prints the same output as in the report"
    if printed.is_expected:
        return "the script prints the expected output"
    if printed.text and not is_shown:
        return f"the script prints another output, {in_brief('; '.join(printed.text.splitlines()), 80)}"
    return "the script's output is not the one in the report" if printed.text else "the script prints nothing"
