"""The first sentences of a finding: reproduced or not, on what, and how fast."""

from dataclasses import replace

from reprokit.bugs.groups import Group, Summary
from reprokit.bugs.versions import on_what
from reprokit.reports.groups import Results
from reprokit.runs.model import Trial
from reprokit.text import counted, from_clause, listed, sentence
from reprokit.units import format_size

_PYTEST_RAN_NOTHING = 5
_NOTHING_MEASURED = {
    "running": "No result yet: the run is still under way.",
    "interrupted": "No result: the run was interrupted before anything was measured.",
    "failed": "No result: the run failed before anything was measured.",
    "finished": "No result: nothing was measured.",
}


def opening(results: Results) -> str:
    main = results.main
    if results.run.status == "running" and (main is None or main.typical.outcome == "interrupted"):
        return _NOTHING_MEASURED["running"]
    if main is None:
        if results.run.trials:
            return "No result: the run has only an experiment's trials, and no conclusion from them."
        return _NOTHING_MEASURED[results.run.status]
    if results.before_and_after:
        only = f"Only the variant `{results.other_variant}` was run. " if results.other_variant else ""
        return only + _before_and_after(results, *results.before_and_after)
    if limit_too_small(results):
        return _too_small(results, main.typical)
    summary, doubt = results.kind.summary(results, main), main.typical.doubt
    first = _matrix(results, main) if len(results.cells) > 1 else _single(results, main, summary)
    return " ".join(filter(None, [first, *([doubt] if doubt else summary.remarks)])).rstrip()


def limit_too_small(results: Results) -> bool:
    """Whether the script died at a limit that its reporter's script would not fit in either."""
    if not results.main or results.run.reproduced is not None or len(results.cells) > 1:
        return False
    if results.config.reporter.unclear and not results.config.signature:
        return False
    trial, reporter = results.main.typical, results.config.reporter
    needs_more = reporter.imported or (reporter.needs_memory or 0) > trial.limit_bytes
    return trial.outcome == "oom" and needs_more and results.main.shows_bug is None and not results.main.flaky


def _single(results: Results, group: Group, summary: Summary) -> str:
    trial = group.typical
    where = on_what(results.run, trial)
    if trial.outcome == "untested":
        return f"Could not test{where}. {sentence(trial.reason or 'Its environment could not be had')}"
    if results.config.test and (trial.outcome, trial.exit_code) == ("failed", _PYTEST_RAN_NOTHING):
        return f"Could not test{where}: pytest skipped the test."
    where = _by_variant(results) + where
    count = 1 if results.run.baseline else len(group.trials)  # pairs of trials make one measurement
    if group.flaky:
        answer = "Reproduced, but flaky," if group.shows_bug else "Flaky"
        which = "typically " if group.shows_bug and group.hits > group.misses else "in one of them "
        did = (
            summary.behaviour
            if group.shows_bug
            else results.behaviour(replace(group, shows_bug=True).typical)
        )
        return f"{answer}{where}: {group.hits} of {count} trials show the bug; {which}{did}."
    if group.shows_bug:
        tally = f" in {group.hits} of {count} trials" if count > 1 else ""
        return f"Reproduced{where}{tally}: {summary.behaviour}.{_message(results, trial)}"
    if group.shows_bug is False:
        tally = f" in {counted(group.misses, 'trial')}" if count > 1 else ""
        return f"Not reproduced{where}{tally}: {summary.behaviour}. {summary.why}".rstrip()
    told = (
        f"{group.hits or group.misses} of {count} trials {'showed' if group.hits else 'ran without'} the bug"
    )
    tally = f"Only {told}; the rest gave no answer." if group.hits or group.misses else ""
    return " ".join(filter(None, [f"Could not tell{where}: {summary.behaviour}.", summary.why, tally]))


def _by_variant(results: Results) -> str:
    return f" by the variant `{results.other_variant}`" if results.other_variant else ""


def _message(results: Results, trial: Trial) -> str:
    signature = results.config.signature
    seen = signature and signature.message in trial.messages
    return f' Its output has "{signature.message}".' if signature and seen else ""


def _too_small(results: Results, trial: Trial) -> str:
    needs = results.config.reporter.needs_memory or 0
    why = (
        f"By the reporter's account it needs {format_size(needs)} even when nothing leaks"
        if needs > trial.limit_bytes
        else "The reporter's script may simply need more than that"
    )
    return (
        f"Could not tell{on_what(results.run, trial)}, because the limit was too small: {results.behaviour(trial)}. "
        f"{why}, so this is no proof of the bug. A larger `--memory` would settle it."
    )


def _matrix(results: Results, main: Group) -> str:
    by_answer: dict[str, list[str]] = {"reproduced": [], "not reproduced": []}
    for cell in results.cells:
        answer = {True: "reproduced", False: "not reproduced", None: "could not tell"}[cell.shows_bug]
        answer = "could not test" if cell.typical.outcome == "untested" else answer
        flaky = f" (flaky, {cell.hits} of {len(cell.trials)})" if cell.flaky else ""
        by_answer.setdefault(answer, []).append(_name(cell) + flaky)
    by = _by_variant(results)
    answers = "; ".join(f"{answer}{by} on {listed(names)}" for answer, names in by_answer.items() if names)
    detail = (
        "" if main.typical.outcome == "untested" else f" On {_name(main)}, {results.behaviour(main.typical)}."
    )
    return from_clause(answers) + detail


def _before_and_after(results: Results, before: Group, after: Group) -> str:
    answers: dict[tuple[bool | None, bool | None], str] = {
        (True, False): "The local wheel fixes the bug.",
        (True, True): "The local wheel does not fix the bug.",
        (False, True): "The local wheel shows the bug, and the release does not.",
        (False, False): "Neither the release nor the local wheel shows the bug.",
    }
    answer = answers.get((before.shows_bug, after.shows_bug), "Could not tell what the local wheel changes.")
    if before.flaky or after.flaky:
        answer = (
            f"Flaky: {before.hits} of {len(before.trials)} trials show the bug on the release, "
            f"and {after.hits} of {len(after.trials)} on the local wheel."
        )
    return (
        f"{answer} Before, on {_name(before)}, {results.behaviour(before.typical)}. "
        f"After, on {_name(after)}, {results.behaviour(after.typical)}."
    )


def _name(cell: Group) -> str:
    return cell.label or "the case's own environment"
