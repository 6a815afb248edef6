"""Values of a stranger's JSON. One of the wrong type is read as empty."""

from typing import Any

from reprokit.text import decode


def as_object(value: object) -> dict[str, Any]:
    return {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else {}


def as_objects(value: object) -> list[dict[str, Any]]:
    return [as_object(item) for item in value] if isinstance(value, list) else []


def as_text(value: object) -> str:
    """A JSON string, or a notebook's list of lines, with LF line ends and no lone surrogates."""
    parts = value if isinstance(value, list) else [value]
    text = "".join(part for part in parts if isinstance(part, str))
    return decode(text.replace("\0", "").encode("utf-8", "replace"))
