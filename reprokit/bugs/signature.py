"""What a run concludes: whether trials show the bug, and whether they do what their variants expect.

Every answer is True, False, or None where it cannot be told.
"""

from collections.abc import Mapping, Sequence

from reprokit.bugs import stand_ins
from reprokit.bugs.answer import Answer
from reprokit.bugs.conditions import (
    NOT_RUN,
    Check,
    all_hold,
    check_conditions,
    ended_for_another_reason,
    judged_growth,
)
from reprokit.bugs.kinds import kind_named, kind_of, looked_for, signature_of
from reprokit.bugs.memory import counts, why_it_may_yet_grow
from reprokit.cases.doubts import about
from reprokit.cases.model import CaseConfig, Conditions, Expectation
from reprokit.runs.findings.unknown import WhyUnknown
from reprokit.runs.model import Run, Trial

__all__ = ["doubts", "judge", "judged_growth", "matches", "reproduced", "shows_bug"]


def judge(run: Run, config: CaseConfig, ran_as: Mapping[int, CaseConfig] | None = None) -> None:
    """Computes `shows_bug`, `expectation_met` and `unmet` for every trial, and `reproduced` for the run.

    Only facts are read, so no earlier judgement has a part in it. `ran_as` has each trial's own settings, by
    number. One that ran with no signature is judged by any that `config` has gained since.
    """
    signature = signature_of(config)
    kind_of(signature).conclude(run, signature)
    for trial in run.trials:
        own = (ran_as or {}).get(trial.number, config)
        if config.signature and not signature_of(own):
            own = own.model_copy(update={"signature": config.signature})
        trial.shows_bug = shows_bug(trial, own, run.trials)
    _weigh_stand_ins(run, config)
    doubted = run.triage.doubted_answers(reproduced(run, config)) if run.triage else ()
    # Once the bug has shown here, nothing that differs from the reporter's machine can be hiding it.
    witnesses = run.measured if run.triage else run.trials
    has_shown = any(trial.shows_bug for trial in witnesses)
    if not has_shown and doubts(run, config):
        doubted += (False,)
    candidates = [*run.measured, *(trial for trial in run.trials if trial.purpose == "bisect")]
    run.library = config.reporter.library
    run.bug = looked_for(config, next((trial for trial in candidates if trial.shows_bug), None))
    own_doing = [each for each in config.reporter.doubts if about(each) == "own-doing"]
    expectations = {variant.name: variant.expect for variant in config.variants}
    for trial in run.trials:
        may_be_hidden = trial.shows_bug is False and trial.sighting and trial.sighting.why
        if trial.shows_bug in doubted or (may_be_hidden and not has_shown):
            trial.shows_bug = None
        if trial.shows_bug and run.edit_doubt:
            trial.shows_bug, trial.doubt = None, run.edit_doubt
        if looked_for(config, trial) == "memory" and (why := why_it_may_yet_grow(trial, run.trials)):
            trial.shows_bug, trial.doubt = None, why
        is_its_reason = trial.sighting and trial.shows_bug is None and not trial.doubt
        trial.why_unknown = trial.sighting.why if trial.sighting and is_its_reason else None
        if trial.shows_bug and own_doing:
            trial.shows_bug, trial.doubt = None, f"That may be no bug, since {own_doing[0]}."
            trial.why_unknown = WhyUnknown(code="own-doing", message=trial.doubt)
        trial.expectation_met, trial.unmet = None, []
        if expectation := expectations.get(trial.variant):
            checks = _expectation_checks(trial, expectation, run.trials)
            trial.expectation_met = all_hold(check.holds for check in checks)
            trial.unmet = [check.detail for check in checks if not check.holds]
    run.reproduced = reproduced(run, config)


def _weigh_stand_ins(run: Run, config: CaseConfig) -> None:
    """Takes back each answer that a stand-in could have given. One that has let the bug show hides nothing."""
    run.stand_ins = stand_ins.in_words(run.trials)
    is_imported = config.reporter.imported
    for trial in run.trials:
        if trial.shows_bug:
            trial.doubt = kind_named(looked_for(config, trial)).why_no_proof(trial, is_imported)
        else:
            trial.doubt = stand_ins.our_obstacle(trial) if is_imported or trial.stand_ins else None
        trial.shows_bug = None if trial.doubt else trial.shows_bug
    if not any(trial.shows_bug for trial in (run.measured if run.triage else run.trials)):
        for trial in run.trials:
            if trial.shows_bug is False and stand_ins.made_up(trial):
                trial.shows_bug, trial.doubt = None, stand_ins.MAY_HIDE_IT


def doubts(run: Run, config: CaseConfig) -> list[str]:
    """Why a trial without the bug does not clear the report, each as a clause."""
    reporter = config.reporter
    has_gpu = "GPU" not in reporter.environment or config.environment.gpu
    # A written case says by its signature what would show on a CPU.
    has_gpu |= looked_for(config) == "memory" and not reporter.imported
    found = list(dict.fromkeys([*reporter.doubts, *(run.triage.doubts if run.triage else [])]))
    found = [each for each in found if about(each) != "own-doing"]
    if reporter.environment.get("python", "").endswith("t") and not all(
        each.python.endswith("t") for each in run.measured if each.python
    ):
        found.append("the reporter uses free-threaded Python, and this ran with the GIL")
    return found if has_gpu else [*found, "the reporter has a GPU and this ran on the CPU"]


def shows_bug(trial: Trial, config: CaseConfig, trials: Sequence[Trial] = ()) -> bool | None:
    """Whether a trial matches the case's signature. Its controls are looked for among `trials`."""
    if trial.outcome in NOT_RUN or _limit_was_too_small(trial, config):
        return None
    if signature := signature_of(config):
        answer = _by_its_transcript(trial, signature) if trial.sighting else matches(trial, signature, trials)
        if signature.line and not trial.sighting and looked_for(config) != "memory":
            return None
        # A reporter's script that dies in another way may not have reached the bug.
        is_cut_short = config.reporter.imported and trial.outcome != "completed" and not signature.raises
        return None if answer is False and is_cut_short and looked_for(config) != "memory" else answer
    if looked_for(config) is None:
        return None
    verdict = judged_growth(trial).verdict
    if verdict == "growing" or trial.outcome in ("oom", "crashed"):
        return True
    if trial.crash or (trial.hang and trial.hang.is_hang) or counts.growing(trial):
        return None if config.reporter.imported else True
    if trial.outcome in ("failed", "capped"):
        return None
    return False if verdict == "bounded" else None


def _by_its_transcript(trial: Trial, signature: Conditions) -> bool | None:
    """An error that the script caught is still a failure at its line."""
    assert trial.sighting
    if not trial.sighting.shows or trial.crash:
        return trial.sighting.shows
    outcome = None if signature.outcome == ["failed"] else signature.outcome
    rest = signature.model_copy(update={"message": None, "outcome": outcome})
    return all_hold(check.holds for check in check_conditions(trial, rest)) or None


def matches(trial: Trial, conditions: Conditions, trials: Sequence[Trial] = ()) -> bool | None:
    """Whether a trial meets all the conditions. One that an unrelated error ended cannot refute them."""
    if trial.outcome in NOT_RUN:
        return None
    answer = all_hold(check.holds for check in kind_of(conditions).checks(trial, conditions, trials))
    return None if answer is False and ended_for_another_reason(trial, conditions) else answer


def _limit_was_too_small(trial: Trial, config: CaseConfig) -> bool:
    reporter = config.reporter
    if trial.outcome != "oom" or not reporter.imported:
        return False
    # With no steps, a steady rise may be one large buffer filling.
    return trial.verdict != "growing" or not trial.steps or trial.limit_bytes < (reporter.needs_memory or 0)


def _expectation_checks(trial: Trial, expectation: Expectation, trials: Sequence[Trial]) -> list[Check]:
    if trial.outcome in NOT_RUN and trial.outcome not in (expectation.outcome or []):
        return [Check(None, f"The trial was {trial.outcome}.")]
    checks = list(kind_of(expectation).checks(trial, expectation, trials))
    if expectation.shows_bug is not None:
        wanted = "Expected it to show the bug" if expectation.shows_bug else "Expected it not to show the bug"
        if trial.shows_bug is None:
            checks.append(Check(None, f"{wanted}; that could not be told."))
        else:
            found = "it did" if trial.shows_bug else "it did not"
            checks.append(Check(trial.shows_bug == expectation.shows_bug, f"{wanted}; {found}."))
    # A script that raised has not shown that its memory stays low, unless raising was the point.
    foresaw_error = expectation.outcome or expectation.error or expectation.message or expectation.shows_bug
    if trial.outcome == "failed" and not foresaw_error and all(check.holds for check in checks):
        checks.append(Check(None, "The script failed, which the variant does not expect."))
    return checks


def reproduced(run: Run, config: CaseConfig) -> bool | None:
    """What the repeats of the first variant in the first environment add up to."""
    if not run.measured:
        return None
    first = min(run.measured, key=lambda trial: trial.number)
    wanted = (config.variants[0].name, first.environment)
    repeats = (trial for trial in run.measured if (trial.variant, trial.environment) == wanted)
    return Answer.of(repeats, signature_of(config)).shows_bug
