"""Choosing the blocks that make up the reporter's script."""

import ast
import re
import sys
from dataclasses import dataclass, field
from functools import cached_property

from reprokit.cases.notebooks import is_for_another_program
from reprokit.importing import syntax
from reprokit.importing.blocks import Block
from reprokit.importing.libraries import known_modules
from reprokit.importing.lines import LOG_START, is_code, is_javascript, is_prose, mask
from reprokit.importing.repairs import Repair, Repairs, repair, split_off_output
from reprokit.importing.statements import WORKS

LONGEST_BLOCK = 500_000

_OTHER_TAGS = re.compile(
    r"log|docker(?:file)?|ya?ml|toml|json|diff|patch|c|c\+\+|cpp|cc|java|go|rust|swift|r|sql"
)
_OTHER_LANGUAGES = re.compile(
    r"^(?:#include\b|FROM \S+:|RUN |using namespace |public (?:static|class) |import (?:org|com|java|android)\.\S+;"
    r"|[ \t]{0,40}(?:final )?(?:[A-Z]\w{0,60}(?:<[^>\n]{0,80}>)?|int|float)(?:\[\]){0,4} \w{1,60} = .{0,300}; *$)",
    re.MULTILINE,
)
_ANOTHER_WAY = re.compile(
    r"work.?around|\bfix(?:e[sd])?\b|instead|\bsolution|\bsolved?\b|alternativ|\bif (?:i|you|we) "
    r"|\breplac|\bchang"
    r"|\bremov|\btried\b|\bversus\b|\bcompar|\bthe same\b|\bexpected\b",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"\b([A-Za-z]\w{0,60})\.py\b", re.ASCII)
_SHOWS_IT = re.compile(r"leak|repro|crash", re.IGNORECASE)
_FLATTENED = re.compile(r"\bimport \w|(?<![(,]) [A-Za-z_]\w* = |\bdef \w+\(|\bfor \w+ in \S+: |\breturn ")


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
    pasted_output: str = ""
    """What it printed for the reporter, where that stood below the code in one block."""

    @property
    def with_modules(self) -> str:
        return "\n".join([self.code, *self.modules.values()])


@dataclass(eq=False)
class _Piece:
    block: Block
    code: str
    javascript: bool
    repairs: Repairs

    @cached_property
    def names(self) -> syntax.Names:
        return syntax.names(self.code, self.javascript)

    @cached_property
    def imports(self) -> set[str]:
        return set(syntax.imports(self.code, self.javascript))

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.code))

    @cached_property
    def functions(self) -> set[str]:
        return set(re.findall(r"(?m)^(?:def|class|function) (\w+)", self.code))

    @cached_property
    def loops(self) -> bool:
        return bool(re.search(r"(?m)^(?:for|while)\b|^\S{1,80}\.fit\(|^if __name__", self.code))

    @cached_property
    def file_stem(self) -> str | None:
        """`model`, where its first line or the prose before it calls it model.py."""
        first = self.code.partition("\n")[0]
        named = _FILE_NAME.findall(first if first.startswith("#") else "") or _FILE_NAME.findall(
            self.block.lead
        )
        return named[-1] if named and not self.javascript else None

    @property
    def said_to_work(self) -> bool:
        return bool(WORKS.search(re.split(r"(?i)[.!?] +(?=\w)|\bbut\b", self.block.lead)[-1]))


def is_flattened(code: str) -> bool:
    """Whether many statements stand on one line because the newlines were lost."""
    lines = code.strip().split("\n")
    if len(lines) > 2 or len(_FLATTENED.findall(max(lines, key=len))) < 2:
        return False
    return code.lstrip().startswith("#") or syntax.syntax_error(code) is not None


def choose_script(blocks: list[Block]) -> Script | None:
    """The block that shows the bug, with those that continue it. Other scripts are left out."""
    pieces = _pieces(blocks)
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
    script = _joined(chosen)
    _add_modules(script, modules)
    if Repair.DROPPED_OUTPUT in chosen[-1].repairs:
        script.pasted_output = split_off_output(chosen[-1].block.text)[1]
    if len(chosen) > 1:
        script.guesses.append(f"Joined {len(chosen)} code blocks into one script.")
    left = [piece for piece in pieces if piece not in chosen and piece.code.strip() not in script.code]
    if left:
        numbers = ", ".join(str(number) for number, piece in enumerate(pieces, 1) if piece in chosen)
        script.guesses.append(
            f"Of {len(pieces)} code blocks, took number {numbers}; the rest read as alternatives or excerpts."
        )
    return script


def notebook_script(cells: tuple[str, ...]) -> Script | None:
    """Every cell in order. One that a cell magic hands to another program is commented out."""
    pieces = []
    for cell in cells:
        foreign = is_for_another_program(cell)
        code, repairs = (re.sub(r"(?m)^", "# ", cell), []) if foreign else repair(cell, False)
        notes = ["Commented out a cell that is not run as Python."] if foreign else []
        pieces.append(_Piece(Block(cell), code, False, notes + repairs))
    return _joined(pieces) if pieces else None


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
            script.repairs += [each for each in modules[name].repairs if each not in script.repairs]
            script.guesses.append(f"Took a code block for the file `{name}.py`, which the script imports.")
            wanted += sorted(modules[name].imports)


def _joined(pieces: list[_Piece]) -> Script:
    code = "\n\n".join(piece.code.strip("\n") for piece in pieces).rstrip() + "\n"
    return Script(
        code, pieces[0].javascript, list(dict.fromkeys(r for piece in pieces for r in piece.repairs))
    )


def _pieces(blocks: list[Block]) -> list[_Piece]:
    pieces = []
    likely = (block for block in blocks if not _OTHER_TAGS.fullmatch(block.tag) and _may_be_code(block.text))
    for block in likely:
        javascript = is_javascript(block.text)
        if not javascript and is_flattened(block.text):
            pieces.append(_Piece(block, block.text, False, [*block.repairs]))
            continue
        code, repairs = repair(block.text, javascript)
        if _is_program(code, javascript):
            pieces.append(_Piece(block, code, javascript, block.repairs + repairs))
    return pieces


def _may_be_code(text: str) -> bool:
    if len(text) > LONGEST_BLOCK or _OTHER_LANGUAGES.search(text):
        return False
    return any(map(is_code, text.split("\n"))) or bool(
        re.match(r"import \w|from \S+ import |# .* import ", text)
    )


def _is_program(code: str, javascript: bool) -> bool:
    if not javascript and syntax.syntax_error(code) is None:
        # `seed=1` alone is a setting, and `loss: 0.3` parses too.
        doing = (ast.Import, ast.ImportFrom, ast.Call, ast.FunctionDef, ast.ClassDef, ast.For, ast.While)
        return " = " in code or any(isinstance(node, doing) for node in ast.walk(syntax.parse(code)))
    lines = [line for line in mask(code, javascript).split("\n") if line.strip()]
    if not lines or LOG_START.match(lines[0]) or re.search(r'(?m)^ *File ".{1,300}", line \d', code):
        return False
    # A log says the same again and again, with other figures.
    if not javascript and len(lines) > 1 >= len({re.sub(r"[\d.]+", "", line) for line in lines[:2]}):
        return False
    return sum(map(is_code, lines)) > 2 * sum(map(is_prose, lines))


def _promise(piece: _Piece) -> tuple[bool, ...]:
    """Ranks a block as the start of the script. Of equals, the first wins."""
    whole = bool(piece.imports)
    several_lines = piece.code.strip().count("\n") >= 2 or len(piece.code) > 200
    asks_versions = all(re.match(r"import |from |$|.*version", line, re.I) for line in piece.code.split("\n"))
    asks_versions &= "version" in piece.code.lower()
    said_to_fail = bool(_SHOWS_IT.search(piece.block.lead)) and not _ANOTHER_WAY.search(piece.block.lead)
    in_section = piece.block.in_code_section
    return (not asks_versions, whole, not piece.said_to_work, in_section, several_lines, said_to_fail)


def _needed(chosen: list[_Piece]) -> set[str]:
    return {name for piece in chosen for name in piece.names.undefined} - _defined(chosen)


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
    if _ANOTHER_WAY.search(piece.block.lead) and not piece.loops:
        return False
    defined = {name.lower() for name in _defined(chosen)}
    return piece.block.in_code_section or any(word.lower() in defined for word in piece.words)


def _supplies(piece: _Piece, chosen: list[_Piece]) -> bool:
    return bool(piece.names.defined & _needed(chosen)) and not piece.loops and not _is_rival(piece, chosen)
