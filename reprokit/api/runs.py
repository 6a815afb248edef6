"""Stored runs, and their replies."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from reprokit import progress
from reprokit.api.calls import use_case
from reprokit.api.flags import Flags
from reprokit.errors import InputError
from reprokit.options import ApiUrl, Location, ReportFile, WaitTimeout
from reprokit.results import Run
from reprokit.runs.store import StoredRun, find_folder, run_folders
from reprokit.trials.recovery import recovered


@use_case
def open_run(run: Location | None = None) -> Run:
    """The stored run with this folder, id, start of an id or case name. By default, the newest."""
    return Run.of(_open(run))


@use_case
def list_runs() -> list[Run]:
    """The stored runs, newest first. One that cannot be opened gives a warning."""
    runs = []
    for folder in run_folders():
        try:
            runs.append(Run.of(_open(folder)))
        except InputError as error:
            progress.warn(error.message)
    return runs


@use_case
def wait(run: Run | Location | None = None, *, timeout: WaitTimeout = None) -> Run:
    """A run, by default the newest, once it has ended. After `timeout` it comes back as `running`."""
    from reprokit.api import detached

    return detached.wait(_folder(run), Flags({"timeout": timeout}).seconds("timeout", math.inf))


@use_case
def brief(run: Run | Location | None = None) -> dict[str, Any]:
    """What `--brief` prints of a run, by default the newest: its answer, and the commands to try next."""
    from reprokit.api.briefs import brief_of

    return brief_of(run if isinstance(run, Run) else open_run(run))


def _open(run: Run | Location | None) -> StoredRun:
    """The one place where the API opens a stored run."""
    return recovered(StoredRun.open(_folder(run)))


def _folder(run: Run | Location | None) -> Path:
    return find_folder(run.folder if isinstance(run, Run) else run)


@use_case
def report(
    run: Run | Location | None = None,
    *,
    format: Literal["markdown", "html", "json"] = "markdown",
    template: Location | None = None,
    assets: Location | None = None,
    output: Location | None = None,
) -> str:
    """The report of a run, by default the newest. It is also written to `output`, and its charts to `assets`."""
    if template and format == "json":
        raise InputError("JSON has no template.", "Leave out --template, or choose another --format.")
    stored = _open(run)
    if format == "json":
        text = Run.of(stored).model_dump_json(indent=2) + "\n"
    elif format == "html":
        from reprokit.reports.page import render_html

        text = render_html(stored, str(template or "report"))
    else:
        from reprokit.reports.markdown import render_markdown

        text = render_markdown(stored, str(template or "report"))
    if assets:
        from reprokit.reports.plots import write_plots

        write_plots(stored, Path(assets))
    if output:
        from reprokit.reports.saving import save

        save(Path(output), text.encode(), "--output")
    return text


@use_case
def post(
    url: str,
    run: Run | Location | None = None,
    *,
    file: ReportFile = None,
    api_url: ApiUrl = None,
    confirm: Callable[[str, str], bool] | None = None,
) -> str | None:
    """Put a report on an issue, or update your earlier one, and return the comment's address.

    `confirm` is given the report and a question first. If it says no, nothing is sent and the result is None.
    """
    from reprokit.trackers import posting
    from reprokit.trackers.github import GitHub, Issue

    if run and file:
        raise InputError("Both a run and --file were given.", "Give one of them.")
    issue = Issue.parse(url)
    body = (
        posting.read_report(Path(file)) if file else posting.report_of(_open(run), issue, is_named=bool(run))
    )
    with GitHub(issue, api_url) as github:
        draft = posting.prepare(github, body)
        verb = "Replace your earlier comment with this" if draft.replaces else "Post this"
        question = f"{verb} on {issue.url}{f' as {draft.author}' if draft.author else ''}?"
        if draft.unchanged:
            progress.say("Your comment there already says this.")
        elif confirm and not confirm(body, question):
            return None
        return posting.send(github, draft)
