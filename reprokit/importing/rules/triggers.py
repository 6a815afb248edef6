"""The flag or the small edit that a report says brings its bug out."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from reprokit.importing.code import syntax
from reprokit.importing.code.lines import (
    code_and_comments,
    has_any,
    is_code,
    mask,
    without_comments,
    words_in,
)
from reprokit.importing.report.passages import Passage, prose_of
from reprokit.importing.report.script import Script
from reprokit.importing.report.words import NUMBERED, UNREAL, WORKS, clauses

_SHOWS_THE_BUG = re.compile(
    r"\bto (?:see|trigger|reproduce|repro|observe|cause)\b|\b(?:leaks|grows|crashes|hangs|fails|segfaults)\b",
    re.IGNORECASE,
)
_REPLACES = re.compile(r"(?i)\b(?:swap|(?:replac|chang)(?:e|ing)|switch(?:ing)?)\b")
_CHANGES = ("set", "chang", "switch", "toggl", "flip", "increas", "decreas", "rais", "lower")
_MOST_SETTINGS = 50


def pull_triggers(script: Script, passages: list[Passage]) -> None:
    """Each change is declared. Where the words are not plain enough to follow, they become a doubt."""
    if script.javascript or syntax.syntax_error(script.code):
        return
    said = clauses(prose_of(passages))
    _give_flags(script, said)
    _change_settings(script, said)
    _replace(script, said)
    _uncomment(script)


def _brings_it_out(words: str) -> bool:
    return bool(_SHOWS_THE_BUG.search(words)) and not _hides_it(words)


def _hides_it(words: str) -> bool:
    return bool(UNREAL.search(words) or WORKS.search(words)) or has_any(words, "normal", "correct")


def _give_flags(script: Script, clauses: list[str]) -> None:
    for call in script.code.split("add_argument(")[1:_MOST_SETTINGS]:
        flag, rest = call.lstrip()[1:].replace('"', "'").partition("'")[0], call.partition("\n")[0]
        named = [each for each in clauses if flag in (word.strip("`.,=") for word in each.split())]
        if not (named and flag[:2] == "--") or any(
            argument.partition("=")[0] == flag for argument in script.args
        ):
            continue
        if "store_" in rest and any(map(_brings_it_out, named)):
            script.args.append(flag)
            script.guesses.append(f"Gave the script `{flag}`, with which the report says that the bug shows.")
        else:
            script.doubts.append(f"the report speaks of `{flag}`, which the script was not given")


def _settings(code: str) -> Iterator[tuple[str, ast.Constant]]:
    for node in syntax.parse(code).body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(bool() | int() | float()) as value):
                yield name, value


def _change_settings(script: Script, clauses: list[str]) -> None:
    """As in `CACHE = False  # set to True to see the leak`, or the same in a sentence."""
    lines = script.code.split("\n")
    for name, value in list(_settings(script.code))[:_MOST_SETTINGS]:
        line = lines[value.lineno - 1]
        remarks = line[len(mask(line).rstrip()) :], _remark_above(lines, value.lineno - 1)
        said = [each for each in remarks if has_any(each, *_CHANGES) and " to " in each]
        said += [each for each in clauses if _asks_to_change(each, name, repr(value.value))]
        wanted = (
            re.search(rf"(?:\bto |\b{name}`? ?= ?)`?(True|False|\d+(?:\.\d+)?)\b", each)
            for each in said
            if _brings_it_out(each)
        )
        new = next((found[1] for found in wanted if found), None)
        if new == repr(value.value):
            continue
        if new and line.isascii():
            lines[value.lineno - 1] = line[: value.col_offset] + new + line[value.end_col_offset :]
            script.repairs.append(f"Set `{name} = {new}`, with which the report says that the bug shows.")
        elif not all(map(_hides_it, said)):
            script.doubts.append(f"the report speaks of changing `{name}`, and the script ran as it stands")
    script.code = "\n".join(lines)


def _asks_to_change(clause: str, name: str, value: str) -> bool:
    used, tight = [each for each in words_in(clause) if each != "the"], clause.replace(" ", "")
    is_changed = any(one.lower().startswith(_CHANGES) and other == name for one, other in pairwise(used))
    return is_changed or (f"`{name}=" in tight and f"`{name}={value}`" not in tight)


def _replace(script: Script, clauses: list[str]) -> None:
    """As in "if I replace `sum` with `mean`, it leaks". The words may as well describe the script as it stands."""
    if not (
        clause := next((each for each in clauses if _REPLACES.search(each) and _brings_it_out(each)), "")
    ):
        return
    pair = re.search(r"(?i)\b(?:replac|swap|chang)\w* `([^`]+)` (?:with|by|for|to) `([^`]+)`", clause)
    parts = re.split(rf"(?<!def )(?<!\w){re.escape(pair[1])}(?!\w)", script.code) if pair else []
    if pair and len(parts) == 2 and not syntax.syntax_error(code := pair[2].join(parts)):
        script.code = code
        script.repairs.append(f"Replaced `{pair[1]}` with `{pair[2]}`, as the report says to.")
    if not (pair and len(parts) == 1 and pair[2] in script.code) and not NUMBERED.search(clause):
        script.doubts.append("the report says that a change to the script brings the bug out")


def _uncomment(script: Script) -> None:
    """The one statement that is commented out, and that a remark beside or above it blames."""
    lines, blamed = script.code.split("\n"), {}
    shows_it_already = False
    for number, (bare, comment) in enumerate(code_and_comments(script.code)):
        above = _remark_above(lines, number)
        if bare.strip():
            shows_it_already |= _brings_it_out(comment or above)
        elif is_code(new := re.sub("# ?", "", comment, count=1)) and new != comment:
            ((_, beside),) = code_and_comments(new)
            if _brings_it_out(beside or above * (not is_code(above.lstrip("# ")))):
                blamed[number] = new
    if not blamed:
        return
    script.doubts.append("the report blames a line that is commented out")
    number, lines[number] = blamed.popitem()
    if not (blamed or shows_it_already or syntax.syntax_error("\n".join(lines))):
        script.code = "\n".join(lines)
        script.repairs.append(
            f"Uncommented `{without_comments(lines[number]).strip()}`, which a comment blames."
        )


def _remark_above(lines: list[str], number: int) -> str:
    return lines[number - 1] if number and lines[number - 1].lstrip().startswith("#") else ""
