"""A request to a server, as `METHOD /path [BODY]` spells it."""

import mimetypes
import re
from collections.abc import Sequence
from typing import NamedTuple

_FORM = re.compile(r"\s*([A-Za-z]{1,20}) +(/[^\s`\x00-\x1f\x7f-\x9f]{0,2000})(?:\s+(.*?))?\s*", re.DOTALL)


class Request(NamedTuple):
    method: str
    path: str
    body: str
    file: str | None
    """The case's file that holds the body."""

    @classmethod
    def parse(cls, text: str) -> "Request":
        if not (found := _FORM.fullmatch(text)):
            raise ValueError(
                f"{text[:60]!r} is not a method, a path and perhaps a body. "
                """Write it with no host, as 'GET /health' or 'POST /items {"id": {n}}'."""
            )
        method, path, body = found[1].upper(), found[2], found[3] or ""
        return cls(method, path, "", body[1:]) if body.startswith("@") else cls(method, path, body, None)

    @property
    def content_type(self) -> str | None:
        if self.file:
            return mimetypes.guess_type(self.file)[0] or "application/octet-stream"
        if self.body.startswith(("{", "[")):
            return "application/json"
        is_form = re.fullmatch(r"[\w%.\[\]-]+=.*", self.body)
        return "application/x-www-form-urlencoded" if is_form else "text/plain" if self.body else None


def route_names(requests: Sequence[Request]) -> list[str]:
    """`POST /login`, and `POST /login (2)` for the same with another body."""
    names = [f"{each.method} {each.path}" for each in requests]
    counts = (names[: place + 1].count(name) for place, name in enumerate(names))
    return [name + f" ({count})" * (count > 1) for name, count in zip(names, counts, strict=True)]
