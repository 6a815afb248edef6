"""From the two releases on each side of a boundary to the commit between them."""

from reprokit.axes.commits import LibraryCommits
from reprokit.axes.libraries import Library
from reprokit.axes.projects import at_its_own_date
from reprokit.errors import InputError
from reprokit.experiments.bisect.commits import CommitBisector, Sought
from reprokit.experiments.bisect.trials import Tester
from reprokit.runs.findings.bisection import Bisection, Boundary
from reprokit.trials.runner import Runner


def narrow(runner: Runner, found: Bisection, library: Library) -> None:
    """Add the commits to what a bisection of releases or nightlies found. It is the same bug that they must show."""
    case = runner.case
    runner.case = at_its_own_date(case)
    try:
        if found.older and found.first_bad_status != "python":
            _narrow(runner, found, library, found.older, "bug")
        if found.newer and found.first_fixed_status != "python":
            _narrow(runner, found, library, found.newer, "fix")
    finally:
        runner.case = case


def _narrow(runner: Runner, found: Bisection, library: Library, edge: Boundary, sought: Sought) -> None:
    if not edge.good:
        return
    older, newer = (edge.good, edge.bad) if sought == "bug" else (edge.bad, edge.good)
    ends = [
        library.commit_of(found.package, each.release, each.date, each is older) for each in (older, newer)
    ]
    try:
        if not all(ends) or ends[0] == ends[1]:
            raise InputError("No tag and no date tells their commits apart.", "")
        span = library.repository.range(f"{ends[0]}..{ends[1]}")
        axis = LibraryCommits(library.repository, span, library.inner, runner.case, found.package)
    except InputError as error:
        runner.warn(
            f"The commits from {older.release} to {newer.release} were not searched. {error.message} "
            "Name them with --commits."
        )
        return
    tester = Tester(runner, axis, found.variant)
    whole = (runner.run.numbered(number) for number in edge.bad.trials if number not in edge.bad.short_trials)
    tester.take_as_reference([*filter(None, whole)])

    def store(commits: Bisection) -> None:
        if sought == "bug":
            found.older_commits, found.first_bad_commit = commits, commits.first_bad
        else:
            found.newer_commits, found.first_fixed_commit = commits, commits.first_fixed

    CommitBisector(tester, sought).run(store)
