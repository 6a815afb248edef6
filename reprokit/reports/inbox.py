"""The page of an inbox, in Markdown and HTML, and its replies."""

from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

from reprokit import frameworks
from reprokit.reports import escaping
from reprokit.reports.finding import headline, results_of
from reprokit.reports.manifest import FIRST_LINE
from reprokit.reports.markdown import render_markdown
from reprokit.reports.redaction import Redactor, redactor_for
from reprokit.reports.templating import Templates
from reprokit.runs.findings.inbox import Inbox, IssueAnswer, Pile
from reprokit.runs.store import StoredRun
from reprokit.text import counted, listed

# In the page's order.
_PILES: dict[Pile, tuple[str, str]] = {
    "broken": ("Still broken on the newest release", "Decide whether to fix these."),
    "fixed": ("Fixed since", "Ask the reporter to upgrade, and close these."),
    "duplicate": (
        "Duplicates",
        "Each shows the same bug as an earlier issue. Close it in favour of that one.",
    ),
    "reproduced": ("Reproduced", "The bug showed, and nothing says that a later release is free of it."),
    "needs-reporter": ("Needs the reporter", "Post the reply, which asks for what is missing."),
    "unclear": ("Could not tell", "The obstacle may be ours, so do not close these on this evidence."),
    "not-runnable": ("Not runnable", "Read these yourself."),
    "failed": ("reprokit failed", "The next inbox in this folder tries these again."),
    "waiting": ("Not tried yet", "If the inbox is no longer at work, run the same command again."),
}


@dataclass(frozen=True)
class ShownPile:
    """A pile, as the page shows it."""

    name: Pile
    title: str
    advice: str
    issues: list[IssueAnswer]


def piles(inbox: Inbox) -> list[ShownPile]:
    """Those that have issues. Duplicates of one bug stand together."""
    ordered = sorted(inbox.issues, key=lambda issue: (issue.repository or "", issue.duplicate_of or 0))
    found = (
        ShownPile(name, title, advice, [issue for issue in ordered if issue.pile == name])
        for name, (title, advice) in _PILES.items()
    )
    return [pile for pile in found if pile.issues]


def news(inbox: Inbox) -> str:
    """Which open issues a release has fixed since an earlier inbox, in plain text."""
    by_release: dict[str, list[str]] = {}
    is_mixed = _has_several_repositories(inbox)
    for issue in inbox.issues:
        if issue.fixed_by_new_release:
            release = (
                f"{frameworks.title(issue.library or '')} {issue.fixed_in or issue.fixed_by_new_release}"
            )
            by_release.setdefault(release, []).append(_name(issue, is_mixed))
    return " ".join(
        f"The new release {release} fixes {listed(names)}." for release, names in by_release.items()
    )


def render_page(inbox: Inbox) -> tuple[str, str]:
    """As Markdown and as HTML."""
    templates, is_mixed = Templates(Redactor()), _has_several_repositories(inbox)
    title = f"Inbox of {inbox.source.partition('://')[2].partition('/')[2] or inbox.source}"
    markdown = templates.markdown(
        "inbox/page",
        {
            "inbox": inbox,
            "title": title,
            "counted": counted,
            "news": news(inbox),
            "piles": piles(inbox),
            "link_to": lambda issue: _link(_name(issue, is_mixed), issue.url),
            "reply_to": lambda issue: (
                _link("reply", f"replies/{Path(issue.reply).name}") if issue.reply else None
            ),
        },
    )
    body = Markup(MarkdownIt("commonmark").enable("table").render(markdown))
    return markdown, templates.html("inbox/page", {"title": title, "body": body})


def title_and_finding(stored: StoredRun, title: str) -> tuple[str, str]:
    """The page does not know a run's secrets, and a title may quote one."""
    redact = redactor_for(stored, results_of(stored))
    return redact(title), redact(headline(stored))


def render_reply(stored: StoredRun, duplicate_of: int | None) -> str:
    """Triage's reply, which also names the issue that this one repeats."""
    run, found = stored.run, stored.run.triage
    if found and duplicate_of is not None:
        notes = [f"Issue #{duplicate_of} shows the same bug.", *found.notes]
        run = run.model_copy(update={"triage": found.model_copy(update={"notes": notes})})
    return render_markdown(StoredRun(stored.folder, run))


def render_failure(issue: IssueAnswer) -> str:
    why = escaping.text(Redactor()(issue.error or ""))
    return f"{FIRST_LINE}\n\n**Could not test:** {why} This says nothing of whether the bug is real.\n"


def _has_several_repositories(inbox: Inbox) -> bool:
    return len({issue.repository for issue in inbox.issues}) > 1


def _name(issue: IssueAnswer, with_repository: bool) -> str:
    number = "no number" if issue.number is None else f"#{issue.number}"
    return f"{issue.repository}{number}" if with_repository and issue.repository else number


def _link(words: str, target: str | None) -> Markup:
    """If the page is pasted into GitHub, this link leaves no back-reference on the issue."""
    if not target:
        return Markup(escaping.text(words))
    target = target.replace("https://github.com/", "https://redirect.github.com/", 1)
    return Markup(f"[{escaping.text(words)}]({target})")
