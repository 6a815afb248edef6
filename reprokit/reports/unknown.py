"""Why a run could not tell."""

from reprokit.bugs import stand_ins, wording
from reprokit.bugs.kinds import looked_for
from reprokit.cases.original import code_in
from reprokit.reports.groups import Results
from reprokit.reports.opening import limit_too_small
from reprokit.runs.findings.unknown import UnknownCode, WhyUnknown
from reprokit.runs.model import Trial
from reprokit.text import from_clause, sentence
from reprokit.units import format_size


def why_unknown(results: Results) -> WhyUnknown | None:
    run = results.run
    if run.reproduced is not None:
        return None
    trial = run.numbered(run.triage.trial) if run.triage else None
    trial = trial or next((each for each in run.measured if each.shows_bug is None), results.subject)
    code, message = _of_the_run(results, trial) or _of_the_trial(results, trial)
    return WhyUnknown(code=code, message=message)


def _of_the_run(results: Results, trial: Trial | None) -> tuple[UnknownCode, str] | None:
    run, triage = results.run, results.run.triage
    if triage and triage.not_for_running:
        return "not-for-running", f"The report is about {triage.not_for_running}."
    if triage and not triage.runnable:
        return "no-script", " ".join(triage.missing[:3])
    if results.case and not results.config.project and trial and not code_in(results.case.source):
        return "no-script", f"`{results.config.script}` has no code."
    if trial is None or trial.outcome == "interrupted":
        if run.status == "finished":
            return "out-of-time", "The budget ran out before a trial had ended."
        return "unfinished", f"The run {'is under way' if run.status == 'running' else 'ended early'}."
    if trial.outcome == "untested":
        return "no-environment", f"{wording.failure(trial)}."
    if looked_for(results.config) is None:
        return "no-criterion", "The report names nothing to look for, and the case has no signature."
    if run.edit_doubt:
        return "own-doing", run.edit_doubt
    if results.main and results.main.flaky:
        return "flaky", f"Only {results.main.hits} of {len(results.main.trials)} trials showed the bug."
    if limit_too_small(results):
        return "limit-too-small", f"The script needs more than the limit of {format_size(trial.limit_bytes)}."
    if (triage and triage.needs_gpu) or stand_ins.lacked_a_gpu(trial):
        return "needs-gpu", "The bug needs a GPU, and this ran with none."
    return None


def _of_the_trial(results: Results, trial: Trial | None) -> tuple[UnknownCode, str]:
    assert trial
    if trial.why_unknown:
        return trial.why_unknown.code, f"{from_clause(results.behaviour(trial))} {trial.why_unknown.message}"
    if trial.doubt and stand_ins.lacked_a_download(trial):
        return "needs-download", trial.doubt
    if trial.doubt and stand_ins.made_up(trial):
        return "stand-in", trial.doubt
    is_quiet = bool(trial.sighting and trial.sighting.shows is False and results.not_ruled_out)
    if trial.outcome in ("failed", "crashed", "capped", "oom") and not is_quiet:
        did = results.behaviour(trial)
        return "other-failure", sentence(f"Without showing the bug, {did}")
    if own := results.kind.why_unknown(results, trial):
        return own.code, own.message
    is_quiet |= bool(results.not_ruled_out and trial.outcome == "completed")
    if is_quiet and not trial.doubt:
        return "not-ruled-out", f"The bug did not show. {results.not_ruled_out}"
    why = trial.doubt or results.kind.remark(results, trial)
    return "inconclusive", why or from_clause(wording.ending(trial))
