"""Choosing the blocks that make up the reporter's script."""

import re
import sys
from dataclasses import dataclass, field
from functools import cached_property

from reprokit.importing.code import syntax
from reprokit.importing.code.libraries import known_modules
from reprokit.importing.code.lines import has_any, words_in
from reprokit.importing.code.repairs import Repairs
from reprokit.importing.report.passages import Passage, joined
from reprokit.importing.report.words import ANOTHER_WAY, WORKS, last_clause

_FILE_NAME = re.compile(r"\b([A-Za-z]\w{0,60})\.py\b", re.ASCII)
_DEFINES = re.compile(r"(?m)^(?:def|class|function) +([\w$]+)")
_LOOPS = re.compile(r"(?m)^(?:for[ (]|while|if __name__|\S*\.fit\()")
_VARIES = re.compile(r"(?i)if (?:i|you|we) |replac|chang|remov|versus|compar|the same|expected")


@dataclass
class Script:
    code: str
    javascript: bool
    repairs: Repairs = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    """The code of the reporter's other files that it imports, by module."""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    followed: set[str] = field(default_factory=set)
    """The report's shell commands whose work the case does."""
    doubts: list[str] = field(default_factory=list)
    set_up: list[str] = field(default_factory=list)
    """Those of the repairs that make its files."""
    choice: list[str] = field(default_factory=list)
    """Which blocks were taken, as guesses."""

    @property
    def with_modules(self) -> str:
        return "\n".join([self.code, *self.modules.values()])


class _Piece:
    def __init__(self, block: Passage) -> None:
        self.block, self.code, self.javascript = block, block.code, block.javascript
        self.names = syntax.names(block.code, block.javascript)
        self.imports = set(syntax.imports(block.code, block.javascript))
        self.words = set(words_in(block.code))
        self.functions = set(_DEFINES.findall(block.code))
        self.loops = bool(_LOOPS.search(block.code))

    @cached_property
    def file_stem(self) -> str | None:
        """`model`, where its first line or the prose before it calls it model.py."""
        first = self.code.partition("\n")[0]
        named = _FILE_NAME.findall(first * first.startswith("#")) or _FILE_NAME.findall(self.block.lead)
        return named[-1] if named and not self.javascript else None

    @property
    def said_to_work(self) -> bool:
        return bool(WORKS.search(last_clause(self.block.lead)))

    @property
    def is_another_way(self) -> bool:
        return bool(ANOTHER_WAY.search(self.block.lead) or _VARIES.search(self.block.lead))


def choose_script(passages: list[Passage]) -> Script | None:
    """The block that shows the bug, with those that continue it. Other scripts are left out."""
    pieces = [_Piece(each) for each in passages if each.kind == "code"]
    if not pieces:
        return None
    modules = _modules(pieces)
    pieces = [piece for piece in pieces if piece not in modules.values()] or pieces
    main = max(pieces, key=_promise)
    chosen = [main]
    others = [piece for piece in pieces if piece is not main and piece.javascript == main.javascript]
    for piece in pieces[pieces.index(main) + 1 :]:
        if piece in others and _continues(piece, chosen):
            chosen.append(piece)
    for piece in reversed(others):
        if piece not in chosen and _supplies(piece, chosen):
            chosen.insert(0, piece)
    code, repairs = joined([piece.block for piece in chosen])
    script = Script(code, main.javascript, repairs)
    _add_modules(script, modules)
    if any(piece.code.strip() not in script.code for piece in pieces) or len(chosen) > 1:
        script.choice = took([n for n, piece in enumerate(pieces, 1) if piece in chosen], len(pieces))
    return script


def took(numbers: list[int], blocks: int) -> list[str]:
    rest = "; the rest read as alternatives or excerpts" * (len(numbers) < blocks)
    return [f"Of {blocks} code blocks, took number {', '.join(map(str, numbers))}{rest}."] * (blocks > 1)


def _modules(pieces: list[_Piece]) -> dict[str, _Piece]:
    """The blocks that are named as files, and that another block imports. None may stand in for a library."""
    return {
        piece.file_stem: piece
        for piece in reversed(pieces)
        if piece.file_stem
        and piece.file_stem not in {*sys.stdlib_module_names, *known_modules(), "repro"}
        and piece.file_stem not in piece.imports
        and any(piece.file_stem in other.imports for other in pieces)
    }


def _add_modules(script: Script, modules: dict[str, _Piece]) -> None:
    wanted = list(syntax.imports(script.code, script.javascript))
    for name in wanted:  # it grows by what each module imports
        if name in modules and name not in script.modules:
            script.modules[name] = modules[name].code.strip("\n") + "\n"
            script.repairs += [each for each in modules[name].block.repairs if each not in script.repairs]
            script.guesses.append(f"Took a code block for the file `{name}.py`, which the script imports.")
            wanted += sorted(modules[name].imports)


def _promise(piece: _Piece) -> tuple[bool, ...]:
    """Ranks a block as the start of the script. Of equals, the first wins."""
    several_lines = piece.code.strip().count("\n") >= 2 or len(piece.code) > 200
    rest = [line for line in piece.code.split("\n") if line and not line.startswith(("import ", "from "))]
    asks_versions = bool(rest) and all(has_any(line, "version") for line in rest)
    said_to_fail = has_any(piece.block.lead, "leak", "repro", "crash") and not piece.is_another_way
    is_whole, in_section = bool(piece.imports), piece.block.in_code_section
    return (not asks_versions, is_whole, not piece.said_to_work, in_section, several_lines, said_to_fail)


def _defined(chosen: list[_Piece]) -> set[str]:
    return {name for piece in chosen for name in piece.names.defined}


def _is_rival(piece: _Piece, chosen: list[_Piece]) -> bool:
    return any(
        piece.code.strip() in other.code
        or (piece.imports & other.imports and not piece.names.undefined & other.names.defined)
        or piece.functions & other.functions
        or (len(piece.words & other.words) > 0.7 * len(piece.words | other.words))
        for other in chosen
    )


def _continues(piece: _Piece, chosen: list[_Piece]) -> bool:
    # Once the script has its loop, what follows is a variation or an excerpt.
    if any(other.loops for other in chosen) or _is_rival(piece, chosen) or piece.said_to_work:
        return False
    if piece.is_another_way and not piece.loops:
        return False
    defined = {name.lower() for name in _defined(chosen)}
    return piece.block.in_code_section or any(word.lower() in defined for word in piece.words)


def _supplies(piece: _Piece, chosen: list[_Piece]) -> bool:
    needed = {name for each in chosen for name in each.names.undefined} - _defined(chosen)
    return bool(piece.names.defined & needed) and not piece.loops and not _is_rival(piece, chosen)
