"""`reprokit post`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from reprokit import progress
from reprokit.errors import InputError
from reprokit.text import printable


def post(
    url: Annotated[str, typer.Argument(help="The GitHub issue to comment on.")],
    run: Annotated[
        str | None,
        typer.Argument(help="A run's id, folder or case name. By default, the newest.", show_default=False),
    ] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="REPORT.md", help="Post this report in place of a stored run's.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Send it without asking.")] = False,
    api_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="GitHub's API. By default, GITHUB_API_URL or github.com's."),
    ] = None,
) -> None:
    """Put a report on an issue, or update your earlier one. The token comes from GH_TOKEN or GITHUB_TOKEN."""
    from reprokit.trackers import posting
    from reprokit.trackers.github import GitHub, Issue

    if run and file:
        raise InputError("Both a run and --file were given.", "Give one of them.")
    issue = Issue.parse(url)
    body = posting.read_report(file) if file else posting.report_of(run, issue)
    with GitHub(issue, api_url) as github:
        draft = posting.prepare(github, body)
        if draft.unchanged:
            progress.say("Your comment there already says this.")
        elif not yes:
            progress.say(body)
            verb = "Replace your earlier comment with this" if draft.replaces else "Post this"
            if not _confirm(f"{verb} on {issue.url}{f' as {draft.author}' if draft.author else ''}?"):
                progress.say("Nothing was posted.")
                return
        typer.echo(printable(posting.send(github, draft)))


def _confirm(question: str) -> bool:
    typer.echo(printable(f"{question} [y/N] "), nl=False, err=True)
    answer = sys.stdin.readline()
    if not answer:
        typer.echo(err=True)
        raise InputError("Nothing was posted, as nobody answered.", "In a script, give --yes.")
    return answer.strip().lower() in ("y", "yes")
