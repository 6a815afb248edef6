"""Which issues show one bug. When in doubt, they do not.

`Bug` compares two trials of one script, so alone it would take any two leaks of one rate for the same. Two
issues must therefore first have one origin: the same script, or the same place in the library. One check
refuses many inputs, so a place also needs inputs that agree, or a bug that came or went in the same release.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial

from reprokit.axes.projects import PackageReleases
from reprokit.bugs.base import Bug
from reprokit.bugs.frames import failing_frames, outside_the_case
from reprokit.bugs.kinds import bug_in, kind_in, signature_of
from reprokit.bugs.tolerance import ANY, Tolerance
from reprokit.experiments.inbox.changes import digest
from reprokit.experiments.inbox.scripts import ScriptOutline
from reprokit.experiments.triage.conclusions import is_in_newest
from reprokit.runs.evidence import Frame
from reprokit.runs.store import StoredRun

_TOLERANCES = {
    "script": Tolerance(per_step=(1 / 2, 2), per_second=(1 / 2, 2), peak=(1 / 2, 2)),
    "place": Tolerance(per_step=ANY),  # how fast one leak grows is up to the script
}


@dataclass(frozen=True)
class ComparedBug:
    """A reproduced bug, as far as it is compared."""

    bug: Bug
    origins: dict[str, str]
    """A fingerprint for each key of `_TOLERANCES` that is known."""
    calls: frozenset[str]
    inputs: frozenset[str]
    release: str | None
    """The library's."""
    history: tuple[object, ...]
    """Whether the newest release has it, and the first bad and first fixed release. None where unknown."""

    @classmethod
    def of(cls, stored: StoredRun) -> "ComparedBug | None":
        run, found = stored.run, stored.run.triage
        trial = run.numbered(found.trial) if found else None
        if not (found and trial and run.bug and run.reproduced and trial.shows_bug):
            return None
        case, bisection = stored.case(), run.bisection
        script, signature = ScriptOutline(case), signature_of(case.config)
        printed = trial.printed.text if trial.printed and trial.printed.is_reported else None
        origins: dict[str, object] = {"script": [script.shape(), printed, run.baseline]}
        if not printed and (place := kind_in(run)(signature, trial).origin(run, partial(_calls_at, script))):
            origins["place"] = place
        return cls(
            bug_in(trial, signature),
            {how: digest(how, run.bug, found.library, origin) for how, origin in origins.items()},
            script.calls(),
            script.inputs(),
            PackageReleases(found.library, case.runtime).version_in(trial.packages)
            if found.library
            else None,
            (
                is_in_newest(run),
                bisection and bisection.first_bad,
                bisection and bisection.first_fixed,
            ),
        )

    def is_same_as(self, other: "ComparedBug", how: str) -> bool:
        if how == "place" and not self._has_the_cause_of(other):
            return False
        # Releases move lines, but within one release another line is another place.
        lines = (
            [frame.line for frame in outside_the_case(failing_frames(each.bug.reference))]
            for each in (self, other)
        )
        if how == "place" and self.release == other.release and len({frozenset(each) for each in lines}) > 1:
            return False
        pairs = ((self.bug, other.bug), (other.bug, self.bug))
        return all(one.seen_in(another.reference, _TOLERANCES[how]) for one, another in pairs)

    def _has_the_cause_of(self, other: "ComparedBug") -> bool:
        # One line can fail for many causes. Any other place, such as the variable that keeps a leak, is the cause.
        has_one_history = self.history[1:] == other.history[1:] and any(self.history[1:])
        return not self.bug.names_a_line or self.inputs == other.inputs or has_one_history


@dataclass
class _Group:
    number: int
    first: ComparedBug
    members: set[tuple[frozenset[str], tuple[object, ...]]] = field(default_factory=set)

    def has_room_for(self, new: ComparedBug) -> bool:
        """One check can fail for two causes. Then each script calls something that the other does not."""
        return all(
            (calls <= new.calls or new.calls <= calls)
            and all(None in pair or pair[0] == pair[1] for pair in zip(history, new.history, strict=True))
            for calls, history in self.members
        )


def find_duplicates(sightings: Iterable[tuple[str, Hashable, int, ComparedBug]]) -> dict[str, int]:
    """From each issue's name, repository, number and sighting: by name, the lowest number with the same bug."""
    groups: dict[tuple[Hashable, str], list[_Group]] = {}
    found = {}
    for name, repository, number, new in sorted(sightings, key=lambda each: each[2]):
        fitting = (
            group
            for how, origin in new.origins.items()
            for group in groups.get((repository, origin), [])
            if group.number != number and group.has_room_for(new) and group.first.is_same_as(new, how)
        )
        if group := next(fitting, None):
            found[name] = group.number
        else:
            group = _Group(number, new)
            for origin in new.origins.values():
                groups.setdefault((repository, origin), []).append(group)
        group.members.add((new.calls, new.history))
    return found


def find_related(
    sightings: Iterable[tuple[str, Hashable, int, ComparedBug]], duplicates: dict[str, int]
) -> dict[str, list[int]]:
    """By name, the issues that fail at the same place but may be other bugs. Duplicates are left out."""
    places: dict[tuple[Hashable, str], dict[str, int]] = {}
    for name, repository, number, seen in sightings:
        if "place" in seen.origins and name not in duplicates:
            places.setdefault((repository, seen.origins["place"]), {})[name] = number
    return {
        name: sorted({*each.values()} - {number}) for each in places.values() for name, number in each.items()
    }


def _calls_at(script: ScriptOutline, frame: Frame | None) -> list[str]:
    return sorted(script.calls(frame.line)) if frame and frame.line and frame.file == script.file else []
