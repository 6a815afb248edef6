"""`--data PATH[:NAME]`: the user's large files, which a case may read and not change."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from reprokit.cases.case import Case
from reprokit.errors import InputError
from reprokit.text import listed


def parse_data(texts: Sequence[str], folder: Path | None) -> dict[str, Path]:
    """Each path by its name in the working folder. One within the case's `folder` keeps its place there."""
    found: dict[str, Path] = {}
    for text in texts:
        place, colon, name = text.rpartition(":")
        if not colon or os.path.exists(os.path.expanduser(text)):
            place, name = text, ""
        path = Path(os.path.abspath(os.path.expanduser(place)))
        if not place or not (os.path.isfile(path) or os.path.isdir(path)):
            raise InputError(
                f"--data {text}: {place!r} is not a file or a folder.", "Write --data PATH[:NAME]."
            )
        spot = path.parent.resolve() / path.name
        own = spot.relative_to(folder).as_posix() if folder and spot.is_relative_to(folder) else path.name
        name = posixpath.normpath(name or own)
        if name.split("/")[0] in ("", ".", ".."):
            raise InputError(
                f"--data {text}: the name {name!r} is not inside the case's working folder.",
                "Give a relative one, as in --data /mnt/images:data/images.",
            )
        for other in found:
            if is_under(name, other) or is_under(other, name):
                raise InputError(f"--data gives both {other} and {name}.", "Give each a name of its own.")
        found[name] = path.resolve()
    return found


def with_data(case: Case, data: Mapping[str, Path]) -> Case:
    """The case with these paths in place of its own files of the same names."""
    config = case.config
    for name in data:
        taken = [config.script, config.setup, "data" if config.setup or config.services.s3 else None]
        taken += [file for file in case.files if name.startswith(f"{file}/")]
        if clash := next(
            (each for each in taken if each and (is_under(each, name) or is_under(name, each))), None
        ):
            raise InputError(
                f"--data cannot be named {name}: the case needs {clash}.", "Write --data PATH:NAME."
            )
    files = {file: content for file, content in case.files.items() if not is_given(file, data)}
    names = list(dict.fromkeys([*config.data, *map(_storable, data)]))
    return replace(case, files=files, data={**case.data, **data}).with_config(data=names)


def require_data(case: Case) -> None:
    given = [*map(_storable, case.data), *case.files]
    if missing := [name[:80] for name in case.config.data if not any(is_under(file, name) for file in given)]:
        raise InputError(
            f"The case reads {listed([*map(repr, missing[:10])])}, which it does not hold.",
            f"Get that from its author, and give it with {' '.join(f'--data PATH:{name}' for name in missing[:10])}.",
        )


def _storable(name: str) -> str:
    """A file's name need not be UTF-8, but `case.toml` must."""
    return name.encode("utf-8", "replace").decode()


def is_given(file: str, data: Mapping[str, Path]) -> bool:
    return any(is_under(file, name) for name in data)


def is_under(name: str, other: str) -> bool:
    return f"{name}/".startswith(f"{other}/")


def files_of(name: str, path: Path, above: frozenset[Path] = frozenset()) -> Iterator[tuple[str, Path]]:
    """The plain files of a path that the user gave. Links are followed, as a model's folder needs."""
    if os.path.isfile(path):
        yield name, path
    elif os.path.isdir(path) and path.resolve() not in above:
        for inner in sorted(path.iterdir()):
            yield from files_of(f"{name}/{inner.name}", inner, above | {path.resolve()})
