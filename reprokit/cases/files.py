"""Reading the files that a user names, and those of a stranger's folder."""

import contextlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from reprokit.errors import InputError
from reprokit.text import counted, decode
from reprokit.units import MIB, format_size

_MOST_BYTES, _MOST_FILES = 32 * MIB, 2000


def read_text(
    path: Path | None, advice: str = "Check the path.", most: int | None = None, errors: str = "strict"
) -> str:
    """Of a file, or of standard input for None. `advice` is for one that is not there, or has over `most` bytes."""
    name, size = path or "Standard input", most + 1 if most else -1
    try:
        with path.open("rb") if path else contextlib.nullcontext(sys.stdin.buffer) as file:
            data = file.read(size)
        if most and len(data) > most:
            raise InputError(f"{name} is too large: the limit is {format_size(most)}.", advice)
        return decode(data, errors)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.", advice) from None
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text (byte {error.start}).", "Save it as UTF-8.") from None


def text_in(path: Path) -> str:
    """For a search in a file that may not be there, or may not be text."""
    return decode(path.read_bytes(), "replace") if os.path.isfile(path) else ""


def read_all(paths: Mapping[str, Path], what: str, advice: str) -> dict[str, bytes]:
    """The files of a case that is no project."""
    size = sum(path.stat().st_size for path in paths.values())
    if size > _MOST_BYTES or len(paths) > _MOST_FILES:
        raise InputError(
            f"{what} has {counted(len(paths), 'file')} of {format_size(size)}; "
            f"a case may have {_MOST_FILES} of {format_size(_MOST_BYTES)}.",
            advice,
        )
    return {name: path.read_bytes() for name, path in paths.items()}


def is_within(path: Path | str, folder: Path | None) -> bool:
    """With links followed. None stands for anywhere."""
    return folder is None or ("\0" not in str(path) and Path(os.path.realpath(path)).is_relative_to(folder))
