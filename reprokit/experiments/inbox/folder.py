"""The folder of an inbox, from which a later one resumes.

inbox.md, inbox.html      the page
replies/<name>.md
state/<name>/             issue.json, the issue as it was read; notes.json; and runs/<id>/, its one stored run
state/.written/           the marks by which an unedited page or reply is known
"""

import contextlib
import json
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reprokit import deadline, paths
from reprokit.errors import InputError, NewerFormatError
from reprokit.outputs import Outputs
from reprokit.runs.record import Record
from reprokit.trackers.listed import ListedIssue

NOTES_FORMAT = 1
PAGES = ("inbox.md", "inbox.html")


class IssueNotes(Record):
    """What an inbox must remember of an issue besides its run."""

    format: int = NOTES_FORMAT
    wheels: list[str] = []
    """The digests of the user's wheels that the run is for. One that could not be installed is in no lock."""
    replied_to: str = ""
    """A fingerprint of what the reply was written from. While that stays, no other is written."""
    reply: str | None = None
    """The file name of the newest reply, which may stand beside an edited one."""
    was_broken_in: str | None = None
    """The last newest release that had the bug."""
    fixed_by: str | None = None


@dataclass(frozen=True)
class IssueFolder:
    """One issue's files."""

    out: Path
    name: str

    def reply(self, notes: IssueNotes | None = None) -> Path:
        return self.out / "replies" / Path((notes and notes.reply) or f"{self.name}.md").name

    @property
    def issue(self) -> Path:
        return self._state / "issue.json"

    @property
    def runs(self) -> Path:
        return self._state / "runs"

    @property
    def _state(self) -> Path:
        return self.out / "state" / self.name

    def notes(self) -> IssueNotes:
        document = _read(self._state / "notes.json")
        if isinstance(found := document.get("format"), int) and found > NOTES_FORMAT:
            raise NewerFormatError(f"The inbox in {self.out}", found, NOTES_FORMAT)
        try:
            return IssueNotes.model_validate(document)
        except ValueError:
            return IssueNotes()

    def save_notes(self, notes: IssueNotes) -> None:
        write(self._state / "notes.json", notes.model_dump_json())

    def saved_issue(self) -> dict[str, Any]:
        return _read(self.issue)


def discard_run(runs: Path) -> None:
    """It is moved away first, so that a kill leaves no part of a run."""
    old = runs.with_name("discarded")
    shutil.rmtree(old, ignore_errors=True)
    if runs.exists():
        shutil.rmtree(runs.rename(old))


def places(out: Path, issues: Sequence[ListedIssue]) -> list[IssueFolder]:
    """A place for each, even where an export gives two issues one number and no address."""
    taken, found = Counter[str](), []
    for issue in issues:
        repository = issue.address.repository.lower().replace("/", "-").lstrip(".-") if issue.address else ""
        name = f"{repository}-{'unnumbered' if issue.number is None else issue.number}".removeprefix("-")
        taken[name] += 1
        found.append(IssueFolder(out, name if taken[name] == 1 else f"{name}.{taken[name]}"))
    return found


@contextlib.contextmanager
def held(out: Path, source: str = "") -> Iterator[None]:
    """Keep any other inbox out of the folder. `source` may be a file in it."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file.", "Give --out a folder.")
    others = [path.name for path in out.glob("[!.]*") if path.resolve() != Path(source).resolve()]
    if others and not _is_an_inbox(out):
        raise InputError(
            f"{out} is not an inbox, and holds other files, such as {min(others)}.",
            "Give --out a new or empty folder.",
        )
    (out / "state").mkdir(parents=True, exist_ok=True)

    def refuse() -> None:
        raise InputError(
            f"Another `reprokit inbox` is at work in {out}.", "Wait for it, or give --out another folder."
        )

    with deadline.file_lock(out / "state" / ".lock", on_wait=refuse):
        write(out / "state" / ".gitignore", "*\n")
        if not (marks := outputs(out).marks).exists():
            # Nothing tells whether these were edited, and the page must keep its name.
            for page in filter(Path.exists, (out / name for name in PAGES)):
                outputs(out).write(page.with_stem("inbox.old"), page.read_bytes())
                page.unlink()
            marks.mkdir(exist_ok=True)
        yield


def _is_an_inbox(out: Path) -> bool:
    """A clone of one has its page, but not its state."""
    page = out / PAGES[0]
    has_page = page.is_file() and re.match(rb"### Inbox of .*\s+[\d,]+ issues?, tried in", page.read_bytes())
    return bool(has_page) or outputs(out).marks.exists() or any(out.glob("state/*/issue.json"))


def outputs(out: Path) -> Outputs:
    return Outputs(out / "state" / ".written")


def publish(out: Path, path: Path, text: str) -> Path:
    """Write a page or a reply, beside one that was edited. Returns where."""
    path.parent.mkdir(exist_ok=True)
    return outputs(out).write(path, text.encode())


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    paths.write_atomically(path, text)


def _read(path: Path) -> dict[str, Any]:
    """A file that is missing or damaged only means more work."""
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}
