"""Where the same case did not show the bug, and whether every release that ran did."""

from collections.abc import Iterator

from reprokit import frameworks
from reprokit.bugs.versions import version_of
from reprokit.reports.groups import Results
from reprokit.runs.findings.bisection import Bisection
from reprokit.runs.model import Run


def control_of(results: Results) -> str | None:
    """A release as NAME VERSION, a commit's hash, or a variant's name. None unless the bug showed somewhere."""
    run, main = results.run, results.main
    tried = [*_releases(results)]
    if not (run.reproduced or any(shows for _, shows in tried)):
        return None
    if run.verification:
        return run.verification.after.name or "the fix" if run.verification.fixed else None
    variants = [
        group.variant.name
        for group in sorted(results.groups, key=lambda group: group.variant.role != "control")
        if main and group.label == main.label and group.shows_bug is False
    ]
    clean = [name for name, shows in tried if shows is False]
    return next(
        filter(
            None, [*clean, *variants, run.baseline, run.minimization.control if run.minimization else None]
        ),
        None,
    )


def may_be_intended(results: Results) -> str | None:
    """What a library has always done may be what it is meant to do. A crash or a leak never is."""
    if not results.kind.may_be_the_script or results.run.verification:
        return None
    tried = [*_releases(results)]
    if len(dict(tried)) < 2 or {shows for _, shows in tried} - {None} != {True}:
        return None
    what = "commit" if results.run.bisection and results.run.bisection.axis == "commits" else "release"
    return f"Every {what} that gave an answer shows it, so this may be intended."


def _releases(results: Results) -> Iterator[tuple[str, bool | None]]:
    """Each release or commit that was tried, with its answer. The nearest to the bug come first."""
    run = results.run
    if run.bisection:
        for search in (run.bisection.older_commits, run.bisection.newer_commits, run.bisection):
            yield from _bisected(search) if search else ()
    if run.triage:
        yield from _triaged(run)
    elif not run.bisection:
        yield from ((cell.label, cell.shows_bug) for cell in results.cells if cell.label)


def _bisected(found: Bisection) -> Iterator[tuple[str, bool | None]]:
    edges = [each.good for each in (found.older, found.newer) if each and each.good]
    for each in (*edges, *found.tested):
        yield each.commit or f"{frameworks.title(found.package)} {each.release}", each.bad


def _triaged(run: Run) -> Iterator[tuple[str, bool | None]]:
    assert run.triage
    found, own = run.triage, run.numbered(run.triage.trial)
    name = frameworks.title(found.library or "")
    for each in filter(None, [found.control, found.newest]):
        yield f"{name} {each.version}", each.shows_bug
    if own and (version := version_of(found.library, own)):
        yield f"{name} {version}", run.reproduced
