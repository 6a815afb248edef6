"""Options such as `--torch 2.1`, as the requirements that they stand for."""

import re
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from reprokit import frameworks
from reprokit.errors import InputError
from reprokit.frameworks import Framework


def spelled_out(table: dict[str, Any]) -> dict[str, Any]:
    """An environment's settings, with each shorthand moved among the requirements."""
    table = dict(table)
    key = "requirements" if "requirements" in table else "with"
    for framework in frameworks.FRAMEWORKS:
        others = table.get(key, [])
        if not framework.shorthand or not isinstance(others, list):
            continue
        if (wanted := table.pop(framework.shorthand, None)) is None:
            continue
        if any(_is_about(framework, str(text)) for text in others):
            raise InputError(
                f"{framework.title} is asked for twice, by `{framework.shorthand}` and by `with`.",
                "Keep one.",
            )
        table[key] = [_requirement(framework, str(wanted).strip()), *others]
    return table


def _is_about(framework: Framework, text: str) -> bool:
    if text.endswith(".whl"):
        return re.split(r"[/\\]", text)[-1].lower().startswith(f"{framework.name}-")
    return re.split(r"[^\w.-]", text.strip().lower())[0] == framework.name


def _requirement(framework: Framework, wanted: str) -> str:
    name, title = framework.name, framework.title
    if wanted.endswith(".whl"):
        if not _is_about(framework, wanted):
            raise InputError(f"{wanted[-120:]} is not a wheel of {title}.", "Pass it with --with instead.")
        return wanted
    if wanted.lower() == "latest":
        return name
    if "nightly" in wanted.lower():
        raise InputError(
            f"{title}'s nightlies are on an index of their own.",
            f"Give that index with --index, and the nightly's full version or `latest` with --{name}.",
        )
    try:
        if wanted.startswith(tuple("<>=~!")):
            return f"{name}{SpecifierSet(wanted)}"
        version = Version(wanted.removesuffix(".x").removesuffix(".*"))
    except (InvalidSpecifier, InvalidVersion):
        raise InputError(
            f"'{wanted[:80]}' is not a {title} release.", "Give its number, `latest` or a wheel."
        ) from None
    is_series = len(version.release) < 3 and str(version) == version.base_version
    return f"{name}=={version}" + ".*" * is_series
