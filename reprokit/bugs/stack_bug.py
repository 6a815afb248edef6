"""What a crash and a hang have in common."""

from reprokit.bugs import sightings
from reprokit.bugs.base import Bug, Match, Watched, all_of
from reprokit.bugs.evidence import Evidence, of_failure
from reprokit.bugs.tolerance import Tolerance
from reprokit.cases.model import Conditions
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun
from reprokit.runs.transcript import Sighting, Transcript


class StackBug(Bug):
    """A kind that is known by the stacks of its threads."""

    one_sighting_is_proof = may_be_a_race = names_a_line = True
    watched = Watched.LINES

    @classmethod
    def sight(cls, trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
        found = super().sight(trial, signature, transcript)
        if found.shows is False:
            found = sightings.cleared(trial, signature, transcript)
        if not found.shows:
            found.behaved = [each.line for each in transcript.statements if each.reached]
        return found

    @classmethod
    def evidence(cls, stored: StoredRun, trial: Trial, signature: Conditions) -> Evidence:
        return of_failure(trial, signature)

    def meets_signature(self, trial: Trial) -> Match:
        met = super().meets_signature(trial)
        return all_of(met, self.resembles(trial, Tolerance((0, 0), strict=False))) if met.same else met
