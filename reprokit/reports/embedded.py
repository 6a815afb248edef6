"""Reading a report back, so that it can be replayed.

The case comes from the code blocks that a reader sees, found by a real Markdown parser. The hidden
comment supplies only the recorded results and the hashes that tell whether those blocks were changed.
"""

import datetime
import re
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from reprokit.cases.case import Case
from reprokit.cases.config import parse_config
from reprokit.environments.lock import Lock, parse_lock
from reprokit.errors import InputError, NewerFormatError
from reprokit.reports import LOCK
from reprokit.reports.manifest import (
    MANIFEST_START,
    MARKER,
    REPORT_FORMAT,
    Manifest,
    Part,
    RecordedResult,
    digest,
)

__all__ = ["LOCK", "EmbeddedReport", "RecordedResult", "contains_report", "read_report"]

LONGEST_TEXT = 2_000_000

_FIRST_LINE = re.compile(rf"{MARKER} format=(\d{{1,6}}) -->")
_OWN_HTML = re.compile(r"(?:\s|</?(?:details|summary|sub|code|b|i|br)>|<details open>|<!--[^<>]*-->|[^<])*+")
_DRAWN_NOT_SHOWN = ("mermaid", "math", "geojson", "topojson", "stl")
_COPY_AGAIN = "Copy the report's Markdown source whole, from its first line to its last."


@dataclass(frozen=True)
class EmbeddedReport:
    case: Case
    lock: Lock | None
    """Of the environment that showed the bug. None where it was cut or removed, or there never was one."""
    as_of: datetime.date | None
    """The day to resolve by where there is no lock."""
    results: dict[str, RecordedResult]
    """By variant, in that environment."""
    reproduced: bool | None
    engine: str | None
    python: str | None
    node: str | None
    packages: dict[str, str]
    """The versions that the results were measured with."""
    edited: list[str]
    """Parts that were changed, added or removed after the report was written."""
    redacted: list[str]
    """Files that reprokit changed as it wrote the report, so that they differ from what ran."""
    cut: list[str]
    """Parts that the report never had in full."""


def contains_report(text: str) -> bool:
    """Whether a report starts anywhere in the text."""
    return bool(_FIRST_LINE.search(text))


def read_report(text: str) -> EmbeddedReport:
    """The last report in a text, which may be a longer issue that quotes it."""
    if len(text) > LONGEST_TEXT:
        raise InputError(f"The text is longer than {LONGEST_TEXT:,} characters.", "Give only the report.")
    tokens = _report_tokens(text.removeprefix("\ufeff"))
    if not tokens:
        raise InputError("The text holds no reprokit report.", _COPY_AGAIN)
    tokens, manifest = _split_at_manifest(tokens)
    if manifest.is_project:
        raise InputError(
            "The report is about a project, and does not hold its files.",
            'Check out the commit that it names, and run the command under "To repeat it" there.',
        )
    if manifest.results and not manifest.files:
        raise InputError(
            "The report holds no script, as one of `reprokit watch` does not.",
            "Save its packages to a file, and run a script of your own with --requirements.",
        )
    _refuse_hiding_places(tokens)
    files, lock_text = _visible(tokens)

    parts: dict[str, tuple[Part | None, str | None]] = {
        name: (manifest.files.get(name), files.get(name)) for name in [*manifest.files, *files]
    }
    if manifest.lock or lock_text:
        parts[LOCK] = (manifest.lock, lock_text)
    cut = [name for name, (part, _) in parts.items() if part and part.state == "cut"]
    edited = [name for name, (part, shown) in parts.items() if _is_edited(part, shown)]
    lock = parse_lock(lock_text) if lock_text else None
    if lock and lock.lacks(manifest.packages):
        raise InputError(
            "The report's lock has lost some of its lines.",
            "Copy the report again, or remove the lock's whole block to resolve the packages by date.",
        )
    return EmbeddedReport(
        case=_case(manifest.case, files, [name for name in cut if name not in edited]),
        lock=lock,
        as_of=lock.as_of if lock else manifest.as_of,
        results={result.variant: result for result in manifest.results},
        reproduced=manifest.reproduced,
        engine=manifest.engine,
        python=manifest.python,
        node=manifest.node,
        packages=manifest.packages,
        edited=edited,
        redacted=[name for name, (part, _) in parts.items() if part and part.state == "redacted"],
        cut=cut,
    )


def _report_tokens(text: str, depth: int = 0) -> list[Token]:
    """The tokens after the last report's first line."""
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    for index in reversed(range(len(tokens))):
        found = _FIRST_LINE.search(tokens[index].content) if tokens[index].type == "html_block" else None
        if found and int(found[1]) > REPORT_FORMAT:
            raise NewerFormatError("The report", int(found[1]), REPORT_FORMAT)
        if found:
            return tokens[index:]
    # People also quote a report by putting all of it in a code block.
    quoted = [t.content for t in tokens if t.type in ("fence", "code_block") and contains_report(t.content)]
    return _report_tokens(quoted[-1], depth + 1) if quoted and depth < 2 else []


def _split_at_manifest(tokens: list[Token]) -> tuple[list[Token], Manifest]:
    for index, token in enumerate(tokens):
        comment = token.content.strip()
        if token.type == "html_block" and comment.startswith(MANIFEST_START):
            try:
                data = comment.removeprefix(MANIFEST_START).partition("-->")[0]
                return tokens[:index], Manifest.model_validate_json(data)
            except ValueError:
                raise InputError(
                    "The report's last line, with its results, is damaged.", _COPY_AGAIN
                ) from None
    raise InputError("The report has lost its last line, which holds its results.", _COPY_AGAIN)


def _refuse_hiding_places(tokens: list[Token]) -> None:
    """An open comment or a tag can keep from the reader a block that a parser still finds."""
    for token in tokens:
        for part in token.children or [token]:
            if part.type in ("html_block", "html_inline") and not _OWN_HTML.fullmatch(part.content):
                raise InputError(
                    f"The report has HTML that could hide code: {part.content.strip()[:60]!r}.",
                    "Read the report's source, remove that HTML, and try again.",
                )


def _visible(tokens: list[Token]) -> tuple[dict[str, str], str | None]:
    """The files, each under its name in bold code, and the lock."""
    files: dict[str, str] = {}
    locks = []
    for before, token in pairwise(token for token in tokens if token.type != "paragraph_close"):
        if token.type != "fence" or token.info.strip().lower().startswith(_DRAWN_NOT_SHOWN):
            continue
        name = _caption(before)
        if name in files:
            raise InputError(
                f"The report shows two files named {name!r}.", "Remove the one that should not run."
            )
        if name:
            files[_inside_the_case(name)] = token.content
        elif token.content.startswith("reprokit-lock ") and before.type == "html_block":
            locks.append(token.content)
    if len(locks) > 1:
        raise InputError("The report shows two locks.", "Remove the one that should not be used.")
    return files, locks[0] if locks else None


def _caption(token: Token) -> str | None:
    """The name in bold code, in either of the forms that `escaping.code` writes."""
    words = [child for child in token.children or [] if child.type != "text" or child.content]
    match [(word.type, word.content) for word in words]:
        case [("strong_open", _), ("code_inline", name), ("strong_close", _)]:
            return name
        case [
            ("strong_open", _),
            ("html_inline", "<code>"),
            ("text", name),
            ("html_inline", "</code>"),
            ("strong_close", _),
        ]:
            return name
    return None


def _inside_the_case(name: str) -> str:
    steps = name.split("/")
    odd = "\\" in name or not name.isprintable() or re.match(r"[A-Za-z]:", name)
    if odd or any(step in ("", ".", "..") or len(step.encode()) > 255 for step in steps):
        raise InputError(
            f"The report names a file outside its case: {name[:80]!r}.",
            "reprokit does not write such names. Do not trust this report.",
        )
    return name


def _is_edited(part: Part | None, shown: str | None) -> bool:
    return part is None or part.digest != (None if shown is None else digest(shown))


def _case(name: str, files: dict[str, str], cut: list[str]) -> Case:
    def require(path: str) -> None:
        if path in cut:
            raise InputError(
                f"The report was too long to hold all of {path}.", "Ask its author for the case's folder."
            )
        if path not in files:
            raise InputError(f"The report does not show {path[:80]!r}.", _COPY_AGAIN)

    require("case.toml")
    config = parse_config(files["case.toml"], "The report's case.toml")
    for path in filter(None, (config.script, config.setup)):
        require(_inside_the_case(path))
    for path in files:
        if any(other.startswith(f"{path}/") for other in files):
            raise InputError(f"The report has {path!r} as both a file and a folder.", "Rename one of them.")
    contents = {path: text.encode("utf-8", "replace") for path, text in files.items() if path != "case.toml"}
    return Case(re.sub(r"[^\w.-]+", "_", name).strip(".")[:60] or "report", config, contents)
