"""What a triage adds to its trials: how our environment differed, what to beware of, and labels."""

import re

from packaging.version import InvalidVersion, Version

from reprokit import frameworks
from reprokit.axes.projects import PackageReleases, same_version
from reprokit.bugs.kinds import kind_named, looked_for
from reprokit.cases.case import Case
from reprokit.experiments.triage.request import TriageRequest
from reprokit.runs.findings.bisection import Tested
from reprokit.runs.findings.triage import Difference
from reprokit.runs.model import Machine, Run, Trial
from reprokit.units import format_size


def conclude(run: Run, request: TriageRequest, case: Case) -> None:
    found = run.triage
    assert found
    run.bug = looked_for(case.config) if found.trial else request.report.bug
    if found.newest and found.newest.shows_bug is False and (tested := _newest_in_bisection(run)):
        found.newest.shows_bug, found.newest.trial = tested.bad, tested.trials[tested.answers.index(True)]
        found.newest.answers, found.newest.confidence = tested.answers, None
    trial, lacked_gpu = run.numbered(found.trial), request.lacks_gpu(case)
    if trial and trial.environment:
        found.differences = _differences(run, case, trial)
        if lacked_gpu:
            found.notes.insert(
                0, "The reporter used a GPU. This ran on the CPU, since no GPU could be used here."
            )
        found.notes += filter(None, [kind_named(found.symptom).unlike_the_report(trial)])
    is_ours = bool(request.gaps) and not any(gap.question for gap in request.gaps)
    found.obstacle_is_ours |= is_ours or bool(trial and (trial.doubt or trial.outcome == "untested"))
    found.labels = [] if found.not_for_running else _labels(run, request, case, trial)


def _differences(run: Run, case: Case, trial: Trial) -> list[Difference]:
    machine, record = trial.machine or Machine(), run.environments[trial.environment or ""]
    known = frameworks.of_runtime(case.runtime)
    ours = trial.packages | {
        "python": trial.python,
        "node": trial.node,
        **{each.name: PackageReleases.of(each, case).version_in(trial.packages) for each in known},
        "OS": machine.os,
        "GPU": machine.gpu_card,
        "CUDA": record.cuda,
    }
    found = [
        Difference(name=name, reporter=stated, here=ours.get(name) or "none")
        for name, stated in case.config.reporter.environment.items()
        if not _agrees(stated, ours.get(name) or "")
    ]
    if (memory := case.config.reporter.memory) and kind_named(run.bug).is_about_resources:
        limit = f"a limit of {format_size(trial.limit_bytes)}"
        found.append(Difference(name="memory", reporter=format_size(memory), here=limit))
    return found


def _agrees(stated: str, ours: str) -> bool:
    """`3.9` agrees with `3.9.23`, and `Debian 12` with `Debian GNU/Linux 12 (bookworm)`."""
    if stated[:1].isdigit():
        return same_version(stated, ours) or ours.startswith(f"{stated}.")
    return set(re.findall(r"[\w.]+", stated.lower())) <= set(re.findall(r"[\w.]+", ours.lower()))


def is_in_newest(run: Run) -> bool | None:
    """A bisection goes on testing the newest release, and what it saw there counts too."""
    bisection, newest = run.bisection, run.triage.newest if run.triage else None
    if bisection and bisection.is_newest_release and bisection.first_fixed_status == "beyond-range":
        return True
    tested = _newest_in_bisection(run)
    return tested.bad if tested else newest.shows_bug if newest else None


def _newest_in_bisection(run: Run) -> Tested | None:
    """Only if one of its trials there showed the bug."""
    newest = run.triage.newest if run.triage else None
    tested = run.bisection.tested if run.bisection else []
    return next(
        (each for each in tested if newest and each.release == newest.version and any(each.answers)), None
    )


def is_fixed(run: Run, case: Case) -> bool:
    """A nightly comes after the newest release, so a bug that only the nightly has is new, not fixed."""
    found = run.triage
    trial = run.numbered(found.trial) if found else None
    is_gone = run.reproduced and is_in_newest(run) is False
    if not (found and found.newest and found.library and trial and is_gone):
        return False
    own = PackageReleases.named(found.library, case).version_in(trial.packages)
    try:
        return Version(found.newest.version) > Version(own or "")
    except InvalidVersion:
        return False


def _awaits_reporter(run: Run, request: TriageRequest, case: Case, trial: Trial | None) -> bool:
    """Bots close an issue that awaits its reporter, so the obstacle must surely be theirs."""
    found = run.triage
    assert found
    if not found.runnable:
        if trial:  # it was tried, and stopped at a name or a module that could not be found
            return bool(trial.error and trial.error.type == "NameError")
        return any(gap.question and not gap.is_ours for gap in request.gaps)
    if not trial or request.lacks_gpu(case) or is_in_newest(run):
        return False
    return run.reproduced is False and trial.outcome != "timeout"


def _labels(run: Run, request: TriageRequest, case: Case, trial: Trial | None) -> list[str]:
    found = run.triage
    assert found
    newest, fixed = is_in_newest(run), is_fixed(run, case)
    awaits_reporter = _awaits_reporter(run, request, case, trial)
    if framework := frameworks.owner(found.library):
        facts = frameworks.Triaged(
            source=case.source,
            version=framework.version_in(trial.packages) if trial else None,
            is_about_resources=kind_named(found.symptom).is_about_resources,
            awaits_reporter=bool(awaits_reporter or fixed),
            shows_in_newest=bool(newest),
        )
        if (own := framework.labels(facts)) is not None:
            return own
    is_regression = run.bisection and run.bisection.first_bad
    is_the_library = fixed or is_regression or kind_named(run.bug).blames_the_library(run)
    labels = [
        "bug" if (run.reproduced or newest) and is_the_library else None,
        found.symptom if kind_named(found.symptom).is_about_resources else None,
        "regression" if is_regression else None,
        "fixed in a later release" if fixed else None,
        "needs more information" if awaits_reporter else None,
    ]
    return [label for label in labels if label]
