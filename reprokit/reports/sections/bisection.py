"""The report's section on what `bisect` found."""

import re
from dataclasses import dataclass
from typing import Any

from reprokit import frameworks
from reprokit.bugs.growth import may_be_a_cache
from reprokit.bugs.kinds import kind_in
from reprokit.bugs.versions import on_what
from reprokit.bugs.wording import in_brief
from reprokit.reports.sections import commits
from reprokit.reports.sections.lead import Lead
from reprokit.runs.findings.bisection import Bisection, Boundary, Tested
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import counted, listed

_MOST_NAMED = 6
_ANSWERS = {True: "bad", False: "good", None: "could not test"}


@dataclass(frozen=True)
class ReleaseRow:
    """One release in one environment."""

    tested: Tested
    name: str
    answer: str
    seen: str


@dataclass(frozen=True)
class Turn:
    """Two rows between which the bug comes or goes."""

    title: str
    before: ReleaseRow
    after: ReleaseRow
    boundary: Boundary

    @property
    def confidence(self) -> str | None:
        """Rounded down, and never certain."""
        share = self.boundary.confidence
        return None if share is None else f"{min(int(100 * share + 1e-6), 99)}%"


def lead(stored: StoredRun, found: Bisection) -> Lead:
    run = stored.run
    if not found.older or not found.newer:
        return Lead(since=commits.finding(found) if found.axis == "commits" else _nothing_found(found))
    since = commits.finding(found) if found.axis == "commits" else _finding(found, found.older, found.newer)
    caveats = [caveat for each in (found, *_narrowed(found)) for caveat in _caveats(each)]
    for earliest in (each.older.bad for each in (found, *_narrowed(found)) if each.older):
        if earliest.other_error:
            said = f"the same line raises another error, {in_brief(earliest.other_error)}"
            since += f" At {earliest.release} {said}, which was taken for the same bug."
    if run.command != "bisect":
        return Lead(since=since, caveats=caveats)
    trials = _trials_to_show(run, found)
    first = next((trial for trial in trials if trial.shows_bug), None)
    opening = f"Reproduced{on_what(run, first)}: {kind_in(run).behaviour(run, first)}." if first else None
    if first and kind_in(run).builds_up:
        since = " ".join([since, *may_be_a_cache(run, first)])
    return Lead(opening=opening, since=since, caveats=caveats, trials=trials)


def context(stored: StoredRun, found: Bisection) -> dict[str, Any]:
    run = stored.run
    searches = [found] if found.axis == "commits" else _narrowed(found)
    return _search(run, found) | {"commit_searches": [_search(run, each) for each in searches]}


def _finding(found: Bisection, since: Boundary, until: Boundary) -> str:
    older, newer = _since(found, since), _until(found, until)
    edges = (since, found.first_bad_status), (until, found.first_fixed_status)
    is_early = any(status == "unknown" and _ended_early(found, edge) for edge, status in edges)
    came, went = (
        commits.narrowing(each) if each else None for each in (found.older_commits, found.newer_commits)
    )
    early = "The search ended before it could say more." if is_early else None
    return " ".join(filter(None, [older, came, newer, went, _backports(found), early]))


def _narrowed(found: Bisection) -> list[Bisection]:
    return [*filter(None, [found.older_commits, found.newer_commits])]


def _search(run: Run, found: Bisection) -> dict[str, Any]:
    steps = []
    for boundary, status, is_fix in (
        (found.older, found.first_bad_status, False),
        (found.newer, found.first_fixed_status, True),
    ):
        if boundary and boundary.good:
            bad, good = _row(run, found, boundary.bad), _row(run, found, boundary.good)
            title = "Python decides" if status == "python" else "The bug goes" if is_fix else "The bug comes"
            steps.append(Turn(title, *((bad, good) if is_fix else (good, bad)), boundary))
    return {
        "bisection": found,
        "package": frameworks.title(found.package),
        "steps": steps,
        "rows": [_row(run, found, tested) for tested in sorted(found.tested, key=_order)],
        "environments": counted(len({each.environment for each in found.tested} - {None}), "environment"),
    }


def _nothing_found(found: Bisection) -> str:
    if not found.complete:
        return f"The {found.axis} of {frameworks.title(found.package)} were not searched: the bisection ended too soon."
    tried = listed(list(dict.fromkeys(tested.release for tested in sorted(found.tested, key=_order))))
    if not found.criterion:
        return f"There is nothing to bisect, since the bug was not seen on {frameworks.title(found.package)} {tried}."
    return (
        f"No boundary was found: a search needs a release from {found.oldest} to {found.newest} that shows "
        f"the bug reliably, and of {frameworks.title(found.package)} {tried} none does."
    )


def _since(found: Bisection, edge: Boundary) -> str:
    name, bad, good = frameworks.title(found.package), edge.bad, edge.good
    if found.first_bad_status == "found":
        return f"It first appears in {name} {_named(bad)}."
    if found.first_bad_status == "beyond-range":
        return f"It is as old as the range: {name} {bad.release} has it already."
    if found.first_bad_status == "python" and good:
        return (
            f"Python is the cause: {name} {bad.release} has it on Python {bad.python} "
            f"and not on Python {good.python}."
        )
    if good:
        return f"It came after {name} {good.release} and by {bad.release}{_why_no_closer(found, edge)}."
    return f"It goes back at least to {name} {bad.release}{_why_no_closer(found, edge)}."


def _until(found: Bisection, edge: Boundary) -> str:
    bad, good = edge.bad, edge.good
    if found.first_fixed_status == "found" and good:
        instead = f"; {found.instead_of_yanked} has the fix too" if found.instead_of_yanked else ""
        return f"It is fixed in {_named(good)}{instead}."
    if found.first_fixed_status == "beyond-range":
        which = (
            ("nightly" if found.axis == "nightlies" else "release")
            if found.is_newest_release
            else "in the range"
        )
        return f"It is still in {_named(bad)}, the newest {which}."
    if found.first_fixed_status == "python" and good:
        return (
            f"It goes away with Python {good.python}, and not with a release: "
            f"{bad.release} still has it on Python {bad.python}."
        )
    if good:
        return f"It was fixed after {bad.release} and by {good.release}{_why_no_closer(found, edge)}."
    return f"It lasts at least until {bad.release}{_why_no_closer(found, edge)}."


def _tried_between(found: Bisection, edge: Boundary) -> list[str]:
    tried = (each.release for each in sorted(found.tested, key=_order))
    return [release for release in dict.fromkeys(tried) if release in edge.between]


def _ended_early(found: Bisection, edge: Boundary) -> bool:
    return not found.complete and not 0 < len(edge.between) == len(_tried_between(found, edge))


def _why_no_closer(found: Bisection, edge: Boundary) -> str:
    between, names = edge.between, _tried_between(found, edge)
    if not names or _ended_early(found, edge):
        return ""
    if len(names) == len(between) <= _MOST_NAMED:
        return f"; {listed(names)} could not be tested"
    return f"; of the {found.axis} from {between[0]} to {between[-1]}, the {len(names)} tried could not be tested"


def _backports(found: Bisection) -> str | None:
    releases = [_named(edge.good) for edge in found.backports if edge.good]
    return f"The fix was backported to {listed(releases)}." if releases else None


def _caveats(found: Bisection) -> list[str]:
    caveats = []
    for edge in (found.older, found.newer):
        if edge and edge.good and edge.good.release != edge.bad.release:
            bad, good = edge.bad, edge.good
            if bad.python != good.python:
                caveats.append(
                    f"{bad.release} ran on Python {bad.python} and {good.release} on Python {good.python}, "
                    "so the difference between them may be Python's."
                )
            if bad.unpinned != good.unpinned:
                loose = bad if bad.unpinned else good
                caveats.append(
                    f"The case's other pins do not fit {loose.release} and were dropped for it, "
                    "so the difference may be another package's."
                )
    if flaky := [
        f"{each.answers.count(True)} of {len(each.answers)} trials of {each.release}"
        for each in found.tested
        if {True, False} <= set(each.answers)
    ]:
        caveats.append(
            f"The bug is intermittent: it showed in {listed(flaky)}. "
            f"A {'commit' if found.axis == 'commits' else 'release'} may pass for good by chance."
        )
    return caveats


def _trials_to_show(run: Run, found: Bisection) -> list[Trial]:
    """The start and both sides of each boundary, judged by whether they have the same bug.

    Repeats that agree are left out: they are often stopped early, and would stand in for the full trial.
    """
    sides = [side for edge in (found.older, found.newer) if edge for side in (edge.bad, edge.good) if side]
    start = next(each for each in found.tested if each.release == found.start)
    chosen = {tuple(tested.trials): tested for tested in [start, *sorted(sides, key=_order)]}
    return [
        trial.model_copy(
            update={
                "label": _label(found, tested),
                "shows_bug": None if tested.other_error else answer,
                "expectation_met": None,
                "unmet": [],
            }
        )
        for tested in chosen.values()
        for number, answer in zip(tested.trials, tested.answers, strict=True)
        if (trial := run.numbered(number)) and (number == tested.trials[0] or len(set(tested.answers)) > 1)
    ]


def _row(run: Run, found: Bisection, tested: Tested) -> ReleaseRow:
    pairs = zip(tested.trials, tested.answers, strict=True)
    numbers = [number for number, answer in pairs if answer is tested.bad] or tested.trials
    trial = run.numbered(numbers[0])
    answer = _ANSWERS[tested.bad]
    if tested.bad is None and trial and trial.outcome not in ("untested", "failed"):
        answer = "could not tell"
    if tested.other_error:
        answer = "another error at the same line"
    tally = (
        f", {len(numbers)} of {len(tested.trials)}"
        if len(tested.trials) > 1 and tested.bad is not None
        else ""
    )
    if tested.short_trials and tested.trials == tested.short_trials:
        tally += ", in a short trial"
    shown = {"shows_bug": None if tested.other_error else tested.bad}
    seen = kind_in(run).briefly(run, trial.model_copy(update=shown)) if trial else ""
    return ReleaseRow(tested, _label(found, tested), answer + tally, seen)


def _named(tested: Tested) -> str:
    return f"{tested.release} (yanked)" if tested.yanked else tested.release


def _label(found: Bisection, tested: Tested) -> str:
    is_the_cause = "python" in (found.first_bad_status, found.first_fixed_status)
    is_plain = not tested.python or (tested.python == found.python and not is_the_cause)
    return _named(tested) if is_plain else f"{_named(tested)} on Python {tested.python}"


def _order(tested: Tested) -> list[list[int]]:
    if tested.place is not None:
        return [[tested.place]]
    texts = (tested.release, tested.python or "")
    return [[int(number) for number in re.findall(r"\d+", text)] for text in texts]
