"""Which issues show one bug. When in doubt, they do not.

`Bug` compares two trials of one script, so alone it would take any two leaks of one rate for the same. Two
issues must therefore first have one origin: the same script, or the same place in the library.
"""

import itertools
import re
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from reprokit.axes.projects import Project
from reprokit.bugs.base import Bug
from reprokit.bugs.kinds import bug_in, signature_of
from reprokit.bugs.messages import fixed_words
from reprokit.bugs.tolerance import ANY, Tolerance
from reprokit.experiments.inbox.changes import digest
from reprokit.experiments.inbox.scripts import Script
from reprokit.experiments.triage.conclusions import is_in_newest
from reprokit.runs.evidence import BugKind, Frame
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun

_TOLERANCES = {
    "script": Tolerance(per_step=(1 / 2, 2), per_second=(1 / 2, 2), peak=(1 / 2, 2)),
    "place": Tolerance(per_step=ANY),  # how fast one leak grows is up to the script
}
_TELLING_WORDS = 3
"""With no frame in the library, a shorter message could come from anywhere."""


@dataclass(frozen=True)
class Sighting:
    """A reproduced bug, as far as it is compared."""

    bug: Bug
    origins: dict[str, str]
    """A fingerprint for each key of `_TOLERANCES` that is known."""
    calls: frozenset[str]
    release: str | None
    """The library's."""
    history: tuple[object, ...]
    """Whether the newest release has it, and the first bad and first fixed release. None where unknown."""

    @classmethod
    def of(cls, stored: StoredRun) -> "Sighting | None":
        run, found = stored.run, stored.run.triage
        trial = run.numbered(found.trial) if found else None
        if not (found and trial and run.bug and run.reproduced and trial.shows_bug):
            return None
        case, bisection = stored.case(), run.bisection
        script, signature = Script(case), signature_of(case.config)
        printed = trial.printed.text if trial.printed and trial.printed.is_reported else None
        origins: dict[str, object] = {
            "script": [script.shape(), printed, signature and signature.slower_than]
        }
        if run.bug in _PLACES and not printed and (place := _PLACES[run.bug](run, trial, script)):
            origins["place"] = place
        return cls(
            bug_in(trial, signature),
            {how: digest(how, run.bug, found.library, origin) for how, origin in origins.items()},
            script.calls(),
            Project(found.library, case.runtime).version_in(trial.packages) if found.library else None,
            (
                is_in_newest(run),
                bisection and bisection.first_bad,
                bisection and bisection.first_fixed,
            ),
        )

    def is_same_as(self, other: "Sighting", how: str) -> bool:
        # Releases move lines, but within one release another line is another place.
        lines = ([frame.line for frame in _outside(_stack(each.bug.reference))] for each in (self, other))
        if how == "place" and self.release == other.release and len({frozenset(each) for each in lines}) > 1:
            return False
        pairs = ((self.bug, other.bug), (other.bug, self.bug))
        return all(one.seen_in(another.reference, _TOLERANCES[how]) for one, another in pairs)


@dataclass
class _Group:
    number: int
    first: Sighting
    members: set[tuple[frozenset[str], tuple[object, ...]]] = field(default_factory=set)

    def has_room_for(self, new: Sighting) -> bool:
        """One check can fail for two causes. Then each script calls something that the other does not."""
        return all(
            (calls <= new.calls or new.calls <= calls)
            and all(None in pair or pair[0] == pair[1] for pair in zip(history, new.history, strict=True))
            for calls, history in self.members
        )


def find_duplicates(sightings: Iterable[tuple[str, Hashable, int, Sighting]]) -> dict[str, int]:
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


def _stack(trial: Trial) -> list[Frame]:
    """Of its crash or its error."""
    crashed = next((thread.python for thread in trial.threads if thread.state == "crashed"), [])
    return trial.error.frames if trial.error and not trial.crash else crashed


def _outside(frames: list[Frame]) -> Iterator[Frame]:
    """From the innermost out to the case's own code."""
    return itertools.takewhile(lambda frame: not frame.in_case, frames)


def _path(frames: list[Frame]) -> list[tuple[str, str | None]]:
    return list(dict.fromkeys((frame.file, frame.function) for frame in _outside(frames)))


def _calls_at(script: Script, frame: Frame | None) -> list[str]:
    return sorted(script.calls(frame.line)) if frame and frame.line and frame.file == script.file else []


def _of_error(run: Run, trial: Trial, script: Script) -> object:
    error = trial.error
    if not error or not error.frames:
        return None
    path, said = (
        _path(error.frames),
        [(each.type, fixed_words(each.message)) for each in (error, *error.causes)],
    )
    if not path:
        is_its_own = re.match(r"\s*(?:raise|assert|throw)\b", error.frames[0].source or "")
        calls = _calls_at(script, error.frames[0])
        return (said, calls) if calls and not is_its_own and len(said[0][1]) >= _TELLING_WORDS else None
    # A helper for tests fails in the same words whatever made the value wrong.
    is_a_test = any(re.match(r"_*assert", function or "") or "testing" in file for file, function in path)
    return None if is_a_test else (said, path, error.frames[0].source)


def _of_crash(run: Run, trial: Trial, script: Script) -> object:
    crash = trial.crash
    if not crash:
        return None
    frames = _stack(trial)
    path, calls = _path(frames), _calls_at(script, crash.line)
    is_named = bool(crash.check or (crash.frames and ".so" not in crash.frames[0]))
    is_known = (is_named and calls) or (is_named and path and not _is_pythons(path[0][0]))
    return (path, frames[0].source if path else calls, crash.frames[:1]) if is_known else None


def _of_hang(run: Run, trial: Trial, script: Script) -> object:
    """Any two deadlocks of scripts' own threads wait in the same few functions of Python's."""
    calls = sorted(trial.hang.calls) if trial.hang else []
    return None if all(map(_is_pythons, calls)) else calls


def _of_leak(run: Run, trial: Trial, script: Script) -> object:
    found = run.explanation
    if not found or not found.kept_by or found.kept_by.owner != "library":
        return None
    return found.cause, found.library, found.kept_by.path, [site.inside for site in found.sites[:1]]


def _is_pythons(file: str) -> bool:
    return re.split(r"[/.:]", file)[0] in sys.stdlib_module_names or file.startswith("<")


_PLACES: dict[BugKind, Callable[[Run, Trial, Script], object]] = {
    "error": _of_error,
    "crash": _of_crash,
    "hang": _of_hang,
    "memory": _of_leak,
}
"""Nothing says where a wrong output or a slowdown comes from."""
