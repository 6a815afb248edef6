"""The report's section on whether a fix works."""

from reprokit.bugs import wording
from reprokit.bugs.kinds import kind_in
from reprokit.bugs.wording import in_brief
from reprokit.reports.sections.lead import Lead
from reprokit.runs.findings.verification import Finding, Side, Verification
from reprokit.runs.model import Run, Trial
from reprokit.runs.store import StoredRun
from reprokit.text import counted, from_clause, listed, sentence

_ANSWERS: dict[Finding, str] = {
    "gone": "Fixed.",
    "remains": "Not fixed.",
    "weaker": "Not fixed: the leak is smaller, but it is still there.",
    "not-shown": "Could not tell: the bug did not show before the fix.",
    "untested": "Could not tell: the fix could not be installed.",
    "fails-otherwise": "Could not tell: with the fix, the script fails in another way.",
    "raises-instead": "Could not tell: with the fix, the script raises an error where it crashed.",
    "prints-error": "Could not tell: with the fix, the script prints a new error.",
    "less-work": "Could not tell: with the fix, the script does less work.",
    "holds-as-much": "Could not tell: memory no longer grows, but the script holds about as much.",
    "same-code": "Could not tell: the bug stopped showing, but the fix changes nothing.",
    "changes-the-script": "Could not tell: the fix changes the script that shows the bug, and the old one still does.",
    "too-rare": "Could not tell: the bug shows too rarely for the clean trials to rule it out.",
    "unclear": "Could not tell whether the fix works.",
    "unfinished": "No result: the run ended before the fix was verified.",
}
_ADVICE: dict[Finding, str] = {
    "raises-instead": "If that error is what the fix intends, catch it in the script and verify again.",
    "changes-the-script": "To verify a fix to the script itself, call its code from a test that stays the same.",
    "weaker": "If what is left is another matter, give the case a `min_growth_per_step` above it.",
}
_MOST_NAMED = 3


def lead(stored: StoredRun, found: Verification) -> Lead:
    run = stored.run
    before, after = _judged(run, found.before), _judged(run, found.after)
    told = [_ANSWERS[found.finding]]
    if before:
        shown = next((trial for trial in before if trial.shows_bug), before[-1])
        told.append(_side("Before", "on", found.before, run, shown))
    if after:
        trial = next((each for each in after if each.number == found.trial), after[-1])
        told += [_side("After", "with", found.after, run, trial), _beside(run, found, shown, trial)]
    elif before and found.finding == "not-shown":
        told += _why_not_shown(run, shown)
    return Lead(
        opening=" ".join(filter(None, told)),
        closing=" ".join(filter(None, [_tally(found, run), _ADVICE.get(found.finding)])),
        caveats=_other_changes(found),
        trials=before + after,
    )


def _judged(run: Run, side: Side) -> list[Trial]:
    """Copies with the verification's own answers. What a variant expects was written of the bug, not of a fix."""
    return [
        trial.model_copy(update={"shows_bug": answer, "expectation_met": None, "unmet": []})
        for number, answer in zip(side.trials, side.answers, strict=False)
        if (trial := run.numbered(number))
    ]


def _side(when: str, preposition: str, side: Side, run: Run, trial: Trial) -> str:
    if trial.outcome == "untested":
        return sentence(trial.reason or "")
    did = kind_in(run).beside_a_fix(run, trial)
    where = f" {preposition} {side.name}," if side.name else ""
    return " ".join([f"{when},{where} {did}.", *wording.lengthening(run, trial)])


def _beside(run: Run, found: Verification, before: Trial, after: Trial) -> str:
    if found.finding == "prints-error":
        return f"It prints {in_brief(found.detail or '', 120)}."
    left = kind_in(run).left_by_a_fix(found.finding, before, after) or ""
    if found.finding in ("less-work", "holds-as-much", "unclear") and found.detail:
        unseen = wording.why_unseen(after) if found.finding == "unclear" else None
        return sentence(left) or unseen or from_clause(found.detail)
    return left if found.finding in ("gone", "weaker") else ""


def _why_not_shown(run: Run, trial: Trial) -> list[str]:
    if trial.doubt:
        return [trial.doubt]
    if trial.shows_bug is None and trial.error and kind_in(run).is_about_resources:
        return ["If that error is the bug, quote it as `error` in the case's `[signature]`."]
    if trial.outcome == "completed":
        return ["The fix was not run. `--with NAME==VERSION` chooses the release to start from."]
    return ["The fix was not run."]


def _tally(found: Verification, run: Run) -> str | None:
    before, after = found.before.answers, found.after.answers
    if run.baseline or not any(before) or False not in after:
        return None
    return (
        f"The bug showed in {before.count(True)} of {counted(len(before), 'trial')} before the fix, "
        f"and in {after.count(True) or 'none'} of {len(after)} after it."
    )


def _other_changes(found: Verification) -> list[str]:
    names = [change.package for change in found.other_changes]
    if not names:
        return []
    which = listed(names) if len(names) <= _MOST_NAMED else counted(len(names), "other package")
    return [f"Besides the fix, {which} changed too, so a difference may come from there."]
