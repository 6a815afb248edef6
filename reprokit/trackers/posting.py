"""Putting a report on an issue, as one comment that later reports replace."""

from dataclasses import dataclass
from pathlib import Path

from reprokit import progress
from reprokit.cases.files import read_text
from reprokit.errors import InputError
from reprokit.reports.markdown import LONGEST_REPORT, MARKER, render_markdown
from reprokit.runs.store import StoredRun
from reprokit.trackers.github import GitHub, Issue
from reprokit.units import MIB


@dataclass(frozen=True)
class PendingComment:
    """A comment that is ready to send."""

    body: str
    author: str | None
    replaces: int | None = None
    """The id of this author's newest report on the issue."""
    unchanged: bool = False
    url: str | None = None


def report_of(stored: StoredRun, issue: Issue, is_named: bool) -> str:
    """The report of a run. One that was taken only for being the newest may not answer another issue."""
    is_for_anywhere = is_named or stored.run.verification  # which goes on a pull request
    other = None if is_for_anywhere else Issue.match(stored.case().config.source)
    if other and (other.repository.lower(), other.number) != (issue.repository.lower(), issue.number):
        raise InputError(
            f"The newest run is about {other.url}, so it was not posted on {issue.url}.",
            f"Name the run after the URL: this one is {stored.run.id}, and `reprokit list runs` shows the rest.",
        )
    return render_markdown(stored)


def read_report(file: Path) -> str:
    return read_text(file, "Give --file a report that reprokit wrote.", MIB).lstrip()


def prepare(github: GitHub, body: str) -> PendingComment:
    """Check a report and find the comment that it replaces. Nothing is written."""
    if not body.startswith(MARKER):
        raise InputError(
            f"That text is not a reprokit report: it does not start with `{MARKER}`.",
            "Post what `reprokit report` or `reprokit triage` printed, with its first line kept.",
        )
    if len(body) > LONGEST_REPORT:
        raise InputError(
            f"The report has {len(body):,} characters, and a comment may have {LONGEST_REPORT:,}.",
            "Shorten it, and post it with --file.",
        )
    if not github.has_token:
        raise InputError(
            "Posting needs a GitHub token.", "Set GH_TOKEN or GITHUB_TOKEN; `gh auth token` prints yours."
        )
    if github.holds_token(body):
        raise InputError(
            "The report contains your GitHub token, so it was not posted.",
            "Take the token out of the case and its variables, and run it again.",
        )
    author = github.login()
    if author is None:
        progress.warn("GitHub did not say whose token this is, so no earlier comment can be updated.")
        return PendingComment(body, None)
    for comment in reversed(github.comments()):
        text, user, number = str(comment.get("body")), comment.get("user"), comment.get("id")
        own = isinstance(user, dict) and user.get("login") == author
        if own and text.startswith(MARKER) and isinstance(number, int):
            return PendingComment(body, author, number, text.strip() == body.strip(), comment.get("html_url"))
    return PendingComment(body, author)


def send(github: GitHub, draft: PendingComment) -> str:
    """Add or update the comment, and return its address."""
    if draft.unchanged:
        return draft.url or github.issue.url
    if draft.replaces is None:
        comment = github.add_comment(draft.body)
    else:
        comment = github.edit_comment(draft.replaces, draft.body)
    return str(comment.get("html_url") or github.issue.url)
