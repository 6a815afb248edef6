"""The finding, in plain text. The terminal prints it after every run, so nothing heavy is imported."""

from collections.abc import Iterator

from reprokit.bugs import wording
from reprokit.bugs.basis import basis_of
from reprokit.reports.controls import control_of, may_be_intended
from reprokit.reports.groups import Results
from reprokit.reports.opening import limit_too_small, opening
from reprokit.reports.sections import combined_lead
from reprokit.reports.unknown import why_unknown
from reprokit.runs.store import StoredRun
from reprokit.text import listed

_MOST_NAMED = 3


def results_of(stored: StoredRun) -> Results:
    """The trials that the run's experiments put forward, or else the measured ones."""
    return Results.of(stored, combined_lead(stored).trials)


def conclude(stored: StoredRun) -> None:
    """Fill in the fields that sum a run up."""
    run, results = stored.run, results_of(stored)
    reporter = results.config.reporter
    run.headline, run.why_unknown, run.control = headline(stored), why_unknown(results), control_of(results)
    run.basis = basis_of(run.bug, results.config, run.measured) if run.reproduced else None
    run.edited = bool(reporter.edited or reporter.reader)
    run.reader = reporter.reader or ("rules" if reporter.imported or run.triage else None)


def headline(stored: StoredRun) -> str:
    """Reproduced or not, on what, how fast, why, since when, fixed in what, and the workaround."""
    return " ".join(filter(None, answer_and_rest(stored)))


def answer_and_rest(stored: StoredRun) -> tuple[str, str]:
    """The headline in two parts, between which a reply can put its evidence."""
    lead = combined_lead(stored)
    results = Results.of(stored, lead.trials)
    rest = [lead.why, lead.since, lead.workaround or _fixes(results), lead.closing, may_be_intended(results)]
    answer = [lead.opening or opening(results), *_whose(results)]
    return " ".join(answer), " ".join(filter(None, rest))


def _whose(results: Results) -> Iterator[str]:
    """Where the case is not the report's own."""
    reporter, signature = results.config.reporter, results.config.signature
    if reporter.reader:
        yield f"The model `{reporter.reader}` wrote the script from the report, and the result was measured."
    if names := [f"`{name}`" for name in reporter.edited]:
        which = listed(names) if len(names) <= _MOST_NAMED else f"{len(names)} files"
        yield f"This is not the report's own case: {which} {'were' if names[1:] else 'was'} edited."
    is_written = reporter.criterion or reporter.edited or reporter.reader
    if (
        is_written
        and signature
        and basis_of(results.run.bug, results.config, results.run.measured) == "criterion"
    ):
        words = (
            f" It rests on the reporter's words {wording.in_brief(reporter.words, 300)}."
            if reporter.words
            else ""
        )
        yield f"The case itself states what counts as the bug: {wording.conditions(signature)}.{words}"
        if results.run.reproduced and not control_of(results):
            yield "There is no control: the case has not been seen to pass anywhere."


def _fixes(results: Results) -> str | None:
    """The case's own fixes, where each ran to its end without the bug, beside a variant that has it."""
    if not results.main or not results.main.shows_bug or limit_too_small(results):
        return None
    working = [
        f"`{fix.variant.name}`"
        for fix in results.beside(results.main, "fix")
        if all(t.shows_bug is False and t.outcome in ("completed", "stopped") for t in fix.trials)
    ]
    if len(working) > 1:
        return f"The variants {listed(working)} were each seen to avoid it."
    return f"The variant {working[0]} was seen to avoid it." if working else None
