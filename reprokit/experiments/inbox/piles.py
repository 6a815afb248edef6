"""What a maintainer should do about an issue, by its stored triage."""

from reprokit.experiments.triage.conclusions import is_fixed, is_in_newest
from reprokit.runs.findings.inbox import Pile
from reprokit.runs.store import StoredRun


def pile_of(stored: StoredRun) -> Pile:
    run, found = stored.run, stored.run.triage
    assert found
    if not found.runnable:
        is_theirs = not found.obstacle_is_ours and not found.not_for_running
        return "needs-reporter" if is_theirs else "not-runnable"
    if is_in_newest(run):
        return "broken"
    trial = run.numbered(found.trial)
    if trial is None:
        return "unclear"
    if run.reproduced:
        return "fixed" if is_fixed(run, stored.case()) else "reproduced"
    config = stored.case().config
    lacked_gpu = "GPU" in config.reporter.environment and not config.environment.gpu
    if found.obstacle_is_ours or found.needs_gpu or found.doubts or lacked_gpu or trial.outcome == "timeout":
        return "unclear"
    return "needs-reporter" if run.reproduced is False or trial.outcome == "failed" else "unclear"
