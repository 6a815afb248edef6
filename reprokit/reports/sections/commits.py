"""What a search of commits found, in a headline's words."""

from reprokit.runs.findings.bisection import Bisection, Boundary, Tested
from reprokit.text import counted, listed, printable

_MOST_NAMED = 6
_LONGEST_SUBJECT = 100
_VERBS = {True: "has the bug", False: "does not have the bug", None: "could not be tested"}


def finding(found: Bisection) -> str:
    return " ".join(filter(None, [_change(found) or _no_change(found), _skipped(found)]))


def narrowing(found: Bisection) -> str:
    """For the commits between two releases, which are known to differ."""
    if not found.complete and not found.older:
        return "The search of the commits between them ended too soon."
    if all(each.bad is None for each in found.tested):
        return "It was not narrowed to a commit, since none that was tried could be tested."
    tried = listed([f"{each.release} {_VERBS[each.bad]}" for each in found.tested])
    otherwise = f"It was not narrowed to a commit: built from source, {tried}."
    return " ".join(filter(None, [_change(found) or otherwise, _skipped(found) if found.older else None]))


def _change(found: Bisection) -> str | None:
    older, newer = found.older, found.newer
    if not older or not newer:
        return None
    if found.first_bad:
        return f"It came with {_commit(found, older.bad)}."
    if found.first_fixed and newer.good:
        return f"It is fixed by {_commit(found, newer.good)}."
    if newer.good:
        return f"It is fixed {_somewhere(found, newer, newer.good)}."
    if found.first_bad_status == "beyond-range":
        return f"It is older than the range: commit {older.bad.release} has it already."
    if older.good:
        return f"It came {_somewhere(found, older, older.bad)}."
    why = "no commit before it was seen without it" if found.complete else "the search ended too soon"
    return f"It goes back at least to commit {older.bad.release}; {why}."


def _commit(found: Bisection, tested: Tested) -> str:
    subject = printable(tested.subject or "").replace("`", "'")[:_LONGEST_SUBJECT].rstrip(" .")
    named = f"{tested.release}, `{subject}`" if subject else tested.release
    if len(tested.parents) < 2:
        return f"commit {named}"
    differing = {each.commit for each in found.tested if each.bad is not None and each.bad != tested.bad}
    is_its_own = differing >= set(tested.parents)
    how = "no parent of it has the bug" if tested.bad else "all its parents have the bug"
    return f"the merge {named}" + (f"; {how}" if is_its_own else "")


def _somewhere(found: Bisection, edge: Boundary, last: Tested) -> str:
    names = [*edge.between, last.release]
    if not found.complete:
        return f"by commit {last.release}; the search ended before it could say more"
    if len(names) == 1:
        return f"by commit {last.release}, and a parent of that commit gave no answer"
    if len(names) <= _MOST_NAMED:
        return f"with commit {listed(names, 'or')}"
    return f"with one of {counted(len(names), 'commit')} from {names[0]} to {names[-1]}"


def _no_change(found: Bisection) -> str:
    if not found.complete:
        return "The commits were not searched: the bisection ended too soon."
    if found.criterion:
        return "No commit was found, since the bug did not show reliably."
    if not found.skipped and len(found.tested) > 1:
        return (
            f"There is nothing to bisect, since the bug was not seen at {found.oldest} or at {found.newest}."
        )
    return "No commit was found, since none that ran was seen to have the bug."


def _skipped(found: Bisection) -> str | None:
    names = list(dict.fromkeys(each.release for each in found.tested if each.commit in found.skipped))
    if len(names) > _MOST_NAMED:
        return f"{counted(len(names), 'commit')} could not be tested, and were skipped."
    if len(names) > 1:
        return f"Commits {listed(names)} could not be tested, and were skipped."
    return f"Commit {names[0]} could not be tested, and was skipped." if names else None
