"""The reporter's environment, or else the nearest that can be had. It goes by the report, whoever wrote the script."""

import contextlib
from collections.abc import Iterator
from itertools import chain

from reprokit import frameworks
from reprokit.axes.projects import unpinned
from reprokit.cases.case import Case
from reprokit.cases.model import is_file
from reprokit.cases.requirements import package_name
from reprokit.environments import pypi
from reprokit.errors import BuildError, GpuError, InputError
from reprokit.experiments.triage import listed
from reprokit.experiments.triage.development import at_their_commit
from reprokit.experiments.triage.loosening import ever_looser, is_kept
from reprokit.experiments.triage.request import TriageRequest
from reprokit.experiments.triage.work import Work
from reprokit.text import listed as in_words


def build(work: Work) -> bool:
    """Make the runner's case the first whose environment builds, and say how that differs from the report's."""
    runner, found, flags = work.runner, work.found, work.request.overrides
    failures: list[InputError | BuildError | GpuError] = []
    for case, change, note in _candidates(work):
        try:
            runner.use(_built(work, case, is_as_stated=not change))
        except (InputError, BuildError, GpuError) as error:
            if isinstance(error, GpuError) and flags.gpu:
                raise
            failures.append(error)
            continue
        why = failures[0].cause if failures else ""
        if note:
            found.notes.append(note)
        elif change:
            found.notes.append(f"The stated environment could not be had, so this ran {change}. {why}.")
            found.doubts.append(f"this ran {change}")
        elif why:
            found.notes.append(f"The reporter's commit could not be built, so this ran on a release. {why}.")
        _declare_differences(work)
        return True
    # The user can mend their own options. What the issue states is for the reply to speak of.
    if flags.versions or flags.requirements or flags.as_of or runner.choice.interpreter:
        raise failures[-1]
    return False


def _candidates(work: Work) -> Iterator[tuple[Case, str, str | None]]:
    """Each with what it does without. A commit has a note in place of that, and comes first with `--source`."""
    case, request, platform = work.runner.case, work.request, work.runner.engine.facts.platform
    if _is_resolved(work):
        case = _over_its_framework(_without_misread_versions(work, case), request)
    commits = ((each, "", note) for each, note in at_their_commit(case, request))
    releases = ((each, change, None) for each, change in ever_looser(case, request, platform))
    return chain(commits, releases) if request.source else chain(releases, commits)


def _built(work: Work, case: Case, is_as_stated: bool) -> Case:
    if _is_resolved(work):
        case = listed.with_extras_for(work, case)
        pinned = listed.with_indirect_pins(work, case) if is_as_stated else case
        with contextlib.suppress(BuildError):
            work.runner.prepare.environment(pinned)
            return pinned
    work.runner.prepare.environment(case)
    return case


def _is_resolved(work: Work) -> bool:
    return work.runner.case.runtime == "python" and not work.runner.choice.interpreter


def _declare_differences(work: Work) -> None:
    """A package at another version than the listed one, or of another build, may hide the bug."""
    case, doubts = work.runner.case, []
    if case.runtime == "python" and (lock := work.runner.prepare.environment(case).lock):
        if others := listed.at_other_versions(work, case, lock):
            work.runner.use(case.with_reporter(environment=others | case.config.reporter.environment))
            doubts.append(f"this ran with other versions of {in_words([*others])}")
        doubts += [f"this ran on another build of {each.name}" for each in lock.rebuilt]
    work.doubt(*doubts)


def _without_misread_versions(work: Work, case: Case) -> Case:
    """A version that no release has is dropped, and so is a package that does not exist. The rest stay."""
    requirements, stays, cores = (
        [],
        is_kept(case, work.request),
        {each.core for each in frameworks.FRAMEWORKS},
    )
    for text in case.config.environment.requirements:
        name = package_name(text, "python")
        # The library and a framework's companions have fallbacks of their own.
        if is_file(text) or stays(name) or name in cores or listed.releases_matching(text):
            requirements.append(text)
            continue
        requirements += [unpinned(text, "python")] if pypi.releases(name) else []
        work.found.notes.append(f"No release matches `{text}`, so this ran without that requirement.")
        work.found.doubts.append(f"this ran without `{text}`")
    return case.with_environment(requirements=requirements)


def _over_its_framework(case: Case, request: TriageRequest) -> Case:
    """People install a framework's add-on over the release that the framework asks for, and pip lets them."""
    spec, library = case.config.environment, request.report.library
    is_stated = library in request.report.stated
    is_over = any(
        library in each.add_ons and (is_stated or own == "latest") for each, own in spec.frameworks.items()
    )
    return case.with_environment(overrides=[*spec.overrides, library]) if is_over else case
