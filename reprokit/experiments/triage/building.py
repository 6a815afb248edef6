"""The reporter's environment, or else the nearest that can be had. It goes by the report, whoever wrote the script."""

import contextlib
from collections.abc import Iterator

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
from reprokit.experiments.triage.mending import with_doubts
from reprokit.experiments.triage.request import Request
from reprokit.runs.findings.triage import Triage
from reprokit.text import listed as in_words
from reprokit.trials.lab import Lab


def build(lab: Lab, request: Request, found: Triage) -> bool:
    """Make the lab's case the first whose environment builds, and say how that differs from the report's."""
    failures: list[InputError | BuildError | GpuError] = []
    for case, change, note in _candidates(lab, request, found):
        try:
            case = _built(lab, case, request, is_as_stated=not change)
        except (InputError, BuildError, GpuError) as error:
            if isinstance(error, GpuError) and request.overrides.gpu:
                raise
            failures.append(error)
            continue
        why = failures[0].message.partition("\n")[0].rstrip(":.") if failures else ""
        if note:
            found.notes.append(note)
        elif change:
            found.notes.append(f"The stated environment could not be had, so this ran {change}. {why}.")
            found.doubts.append(f"this ran {change}")
        elif why:
            found.notes.append(f"The reporter's commit could not be built, so this ran on a release. {why}.")
        case = _with_differences(lab, case, request, found)
        lab.use(with_doubts(case, found.doubts))
        return True
    flags = request.overrides
    # The user can mend their own options. What the issue states is for the reply to speak of.
    if flags.versions or flags.requirements or flags.as_of or lab.choice.interpreter:
        raise failures[-1]
    return False


def _candidates(lab: Lab, request: Request, found: Triage) -> Iterator[tuple[Case, str, str | None]]:
    """Each with what it does without. A commit has a note in place of that, and comes first with `--source`."""
    case = lab.case
    if _is_resolved(lab, case):
        case = _over_its_framework(_without_misread_versions(case, request, found), request)
    if request.source:
        yield from ((each, "", note) for each, note in at_their_commit(case, request))
    yield from (
        (each, change, None) for each, change in ever_looser(case, request, lab.engine.facts.platform)
    )
    if not request.source:
        yield from ((each, "", note) for each, note in at_their_commit(case, request))


def _built(lab: Lab, case: Case, request: Request, is_as_stated: bool) -> Case:
    if _is_resolved(lab, case):
        case = listed.with_extras_for(lab, case, request)
        pinned = listed.with_indirect_pins(lab, case, request) if is_as_stated else case
        with contextlib.suppress(BuildError):
            lab.prepare.environment(pinned)
            return pinned
    lab.prepare.environment(case)
    return case


def _is_resolved(lab: Lab, case: Case) -> bool:
    return case.runtime == "python" and not lab.choice.interpreter


def _with_differences(lab: Lab, case: Case, request: Request, found: Triage) -> Case:
    """A package at another version than the listed one, or of another build, may hide the bug."""
    lock, reporter = lab.prepare.environment(case).lock, case.config.reporter
    if not lock or case.runtime != "python":
        return case
    others = listed.at_other_versions(case, request, lock.versions)
    found.doubts += [f"this ran with other versions of {in_words([*others])}"] if others else []
    found.doubts += [f"this ran on another build of {each.name}" for each in lock.rebuilt]
    return case.with_config(
        reporter=reporter.model_copy(update={"environment": others | reporter.environment})
    )


def _without_misread_versions(case: Case, request: Request, found: Triage) -> Case:
    """A version that no release has is dropped, and so is a package that does not exist. The rest stay."""
    requirements, stays, cores = [], is_kept(case, request), {each.core for each in frameworks.FRAMEWORKS}
    for text in case.config.environment.requirements:
        name = package_name(text, "python")
        # The library and a framework's companions have fallbacks of their own.
        if is_file(text) or stays(name) or name in cores or listed.releases_matching(text):
            requirements.append(text)
            continue
        requirements += [unpinned(text, "python")] if pypi.releases(name) else []
        found.notes.append(f"No release matches `{text}`, so this ran without that requirement.")
        found.doubts.append(f"this ran without `{text}`")
    return case.with_environment(requirements=requirements)


def _over_its_framework(case: Case, request: Request) -> Case:
    """People install a framework's add-on over the release that the framework asks for, and pip lets them."""
    spec, library = case.config.environment, request.report.library
    is_stated = library in request.report.stated
    if any(
        library in each.add_ons and (is_stated or wanted == "latest")
        for each, wanted in spec.frameworks.items()
    ):
        return case.with_environment(overrides=[*spec.overrides, library])
    return case
