"""What the reporter wrote, and with it the post that the script is from."""

import datetime
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from reprokit import frameworks
from reprokit.importing.report.fields import machine_fields, without_boilerplate
from reprokit.importing.report.passages import Passage, prose_of, unflatten
from reprokit.importing.report.scanner import passages_of
from reprokit.importing.report.statements import Place, StatedVersion, find_statements
from reprokit.importing.report.thread import Discussion, Post
from reprokit.importing.report.versions import Version
from reprokit.text import printable


@dataclass
class Contents:
    title: str
    passages: list[Passage]
    text: str
    """With the reporter's comments, and without a form's boilerplate."""
    date: datetime.date | None
    by_post: list[list[StatedVersion]]
    stated: dict[str, StatedVersion]
    """The version that is taken for each package."""

    @property
    def prose(self) -> str:
        return prose_of(self.passages)

    @property
    def said(self) -> str:
        return f"{self.title}\n{self.prose}"

    @cached_property
    def machine(self) -> dict[str, str]:
        return machine_fields(self.text.split("\n"))

    @property
    def versions(self) -> dict[str, str]:
        return {name: each.version.number for name, each in self.stated.items()}

    def take(self, name: str, number: str, doubt: str | None = None) -> None:
        if self.versions.get(name) != number:
            self.stated[name] = StatedVersion(name, Version(number, doubt), Place.PROSE, number)


def contents_of(thread: Discussion, source: Post | None) -> Contents:
    """Other people's versions are those of their own machines, unless the script is theirs too."""
    trusted = [post for post in thread.posts if thread.is_reporters(post) or post is source]
    own = [post for post in trusted if post in (thread.report, source)]
    title = " ".join(printable(thread.title).split())[:200]
    texts = [without_boilerplate(unflatten(printable(post.text))) for post in trusted]
    texts[0] = "\n".join([title, texts[0], *map(printable, thread.cells)])
    by_post = [*map(find_statements, texts)]
    stated: dict[str, StatedVersion] = {}
    for statement in sorted(chain(*by_post), key=lambda statement: statement.place):
        stated.setdefault(statement.name, statement)
    for name, mark in chain(*(each.unpublished.items() for each in frameworks.spellings())):
        if name in stated and mark in stated[name].words.lower():
            del stated[name]
    passages = [each for post in own for each in passages_of(thread, post)]
    date = max((post.date for post in own if post.date), default=None)
    return Contents(title, passages, "\n".join(texts), date, by_post, stated)
