"""Telling the question from the answers in the copied text of a forum, Q&A or issue page."""

import datetime
import re

from reprokit.importing.code.lines import FENCE, is_code
from reprokit.importing.report.fields import is_form_line
from reprokit.importing.report.thread import Discussion, Post

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DATES = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"\b(?P<year>20\d\d)-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"\b{_MONTH} (?P<day>\d\d?),? '?(?P<year>20\d\d|(?<=')\d\d)\b",
        rf"\b(?P<day>\d\d?) {_MONTH},? (?P<year>20\d\d)\b",
    )
]
_BYLINE = re.compile(
    r"[*@]{0,3}(?P<author>[\w.\[\]-]{1,40})\*{0,2} (?:·|commented|replied|wrote|opened (?:this issue|on))",
    re.I,
)
_SIGNED_COMMENT = re.compile(r" [\u2013\u2014] ?(?P<author>[\w. -]{1,40}?),? (?P<date>\w{3} \d.{4,20})$")
_ANSWER = re.compile(
    r"[#* ]{0,8}(?:\d+ answers? ?\d*|(?:accepted|best|top) answer|answers?(?: #?\d+)?"
    r"|comments(?: \(\d+\))?)[:* ]{0,4}",
    re.IGNORECASE,
)
_ASKED = re.compile(r"\b(?:created|asked|opened|posted|reported)(?: on| at)?\b:?|^date:", re.IGNORECASE)
_PAGE_FURNITURE = re.compile(r"views: *\d|^\W*(?:question|description)\W*$|^(?:date|asked)\b", re.IGNORECASE)


def _find_date(text: str) -> datetime.date | None:
    """The first date that cannot be read two ways."""
    for pattern in _DATES:
        if found := pattern.search(text):
            month = found["month"].lower()
            try:
                number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
                return datetime.date(2000 + int(found["year"]) % 100, number, int(found["day"]))
            except ValueError:
                continue
    return None


def split_page(text: str) -> Discussion:
    """The report, up to the first answer or reply, and each of those as a comment."""
    posts: list[tuple[str | None, datetime.date | None, list[str]]] = [(None, None, [])]
    fenced = False
    for line in text.split("\n"):
        plain = " ".join(line.split())
        fenced ^= len(FENCE.findall(line)) % 2 == 1
        byline = None if fenced or len(plain) > 120 else _BYLINE.match(plain)
        signed = None if fenced else _SIGNED_COMMENT.search(plain[-80:])
        so_far = posts[-1][2]
        if byline and (date := _find_date(plain)):
            # The first byline is the reporter's own, if only a title stands above it.
            own = len(posts) == 1 and posts[0][0] is None and _is_only_a_header(so_far)
            if own:
                posts.pop()
            posts.append((byline["author"].lower(), date, so_far if own else []))
        elif signed and (date := _find_date(signed["date"])):
            posts.append((signed["author"].lower(), date, [line]))
        elif not fenced and not line[:1].isspace() and _is_answer(plain) and not _is_only_a_header(so_far):
            posts.append((None, None, []))
        else:
            so_far.append(line)
    report, *comments = (Post("\n".join(lines), author, date) for author, date, lines in posts)
    head = [" ".join(line.split()) for line in report.text.split("\n") if line.strip()][:6]
    asked = (_find_date(line[at.end() :][:30]) for line in head if (at := _ASKED.search(line[:120])))
    date = report.date or next(filter(None, asked), None) or next((c.date for c in comments if c.date), None)
    return Discussion(Post(report.text, report.author, date), tuple(comments), _title(head))


def _is_answer(line: str) -> bool:
    # `answer` and `# comments` are as likely to be lines of a script.
    return bool(_ANSWER.fullmatch(line)) and line not in ("answer", "answers", "comments", "# comments")


def _is_only_a_header(lines: list[str]) -> bool:
    written = [line for line in lines[:40] if line.strip()]
    return len(written) <= 3 and not any(len(line) > 200 or FENCE.search(line) for line in written)


def _title(head: list[str]) -> str:
    line = next((line for line in head if not _PAGE_FURNITURE.search(line[:120])), "")
    if len(line) > 200 or is_form_line(line) or is_code(line) or line.startswith((*"`~<>|*!%-",)):
        return ""
    return (line[6:] if line.lower().startswith("title:") else line.lstrip("#")).lstrip()
