"""Whether a yes of an edited case may be the edit's doing."""

from dataclasses import replace

from reprokit.bugs.signature import judge
from reprokit.bugs.wording import in_brief
from reprokit.cases import edits
from reprokit.cases.config import parse_config
from reprokit.cases.original import FILE, SETTINGS
from reprokit.runs.transcript import Sighting
from reprokit.trials.plan import Plan
from reprokit.trials.runner import Runner

_ADVICE = "`reprokit bisect` can settle it, with a release on which this case behaves."


def weigh_edits(runner: Runner) -> None:
    """A variant without the bug is a control, and settles it."""
    run, case = runner.run, runner.case
    is_plain = run.reproduced and all(each.shows_bug is not False for each in run.measured)
    if is_plain and case.config.reporter.edited and (why := _doubt(runner)):
        run.edit_doubt = f"{why}, so that may be the edit's doing. {_ADVICE}"
        judge(run, case.config, runner.stored.settings())
        runner.stored.save()


def _doubt(runner: Runner) -> str | None:
    """Runs the report's own script if the edit has changed it. One that cannot run had to be changed."""
    case, original = runner.case, runner.case.original
    if not original or not runner.run.measured[0].sighting:
        return None
    then = parse_config(original.files.get(SETTINGS, ""), FILE)
    source = original.files.get(then.script, "")
    if setting := edits.new_setting(source, case.source, original.report):
        return f"The report does not have {in_brief(setting)}"
    has_other_signature = SETTINGS in case.config.reporter.edited
    is_changed = edits.changes_steps(source, case.source, original.report)
    if then.script != case.config.script or not (
        is_changed or (has_other_signature and edits.is_intact(source, case.source))
    ):
        return None
    own = replace(case, files={**case.files, then.script: source.encode()})
    own = own.with_config(signature=then.signature)
    trial = runner.trial_or_untested(Plan(own, case.config.variants[0], "triage", "the report's own case"))
    seen = trial.sighting or Sighting(shows=None)
    quoted = (each.signature and each.signature.output for each in (then, case.config))
    prints_otherwise = seen.why and seen.why.code == "other-output" and len({*quoted}) == 1 and is_changed
    behaved = (seen.shows is False or prints_otherwise) and not original.doubts
    ran_through = trial.outcome == "completed" and not seen.shows
    missing = case.config.signature and case.config.signature.raises
    raises_it = trial.error and missing in (trial.error.type, *trial.error.bases)
    if behaved or raises_it or (ran_through and edits.changes_values(source, case.source)):
        return "The report's own case does not show it"
    return None
