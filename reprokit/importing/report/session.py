"""A report's code as one session: every statement in order, with what stands beside and below it."""

import ast
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from reprokit.cases.lines import squeezed
from reprokit.importing.code import syntax
from reprokit.importing.code.habits import AS_TYPED
from reprokit.importing.code.lines import code_and_comments, without_comments, words_in
from reprokit.importing.code.repairs import ADDED
from reprokit.importing.report import words
from reprokit.importing.report.passages import Passage
from reprokit.importing.report.script import Script, took
from reprokit.importing.report.words import named_calls
from reprokit.names import Definition, Import, parameters_in, start_of, variables_in

_MOST_STATEMENTS = 300
_PRINTS = ("print", "show", "summary", "display", "info", "write")


@dataclass(frozen=True)
class SessionEntry:
    """A statement of the top level. JavaScript, and a block that does not parse, are one entry each."""

    text: str
    passage: int
    node: ast.stmt | None = None
    above: str = ""
    """The comments and blank lines before it."""
    remark: str = ""
    """The comments beside it and right below it."""
    shown: str = ""
    prints: bool = False
    is_in_a_block: bool = True

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, Import)

    @property
    def is_simple(self) -> bool:
        return isinstance(self.node, ast.Expr | ast.Assign | ast.AugAssign | ast.Assert)

    @property
    def asserts(self) -> bool:
        return isinstance(self.node, ast.Assert)

    @property
    def runs(self) -> bool:
        return bool(self.node) and not isinstance(self.node, Definition)

    @cached_property
    def defines(self) -> frozenset[str]:
        return syntax.names(self.text, False).defined if self.node else frozenset()

    @cached_property
    def uses(self) -> set[str]:
        """With those that it also sets, as in `rows = rows[1:]`."""
        read = self.node.value if isinstance(self.node, ast.Assign) else self.node
        names = {each.id for each in variables_in(read or ast.Pass())}
        own = self.defines | parameters_in(self.node or ast.Pass())
        return names | syntax.names(self.text, False).unbound if self.is_simple else names - own

    @property
    def has_a_value(self) -> bool:
        """Whether a prompt would show more of it than a script does."""
        return isinstance(self.node, ast.Expr) and not self.prints

    @property
    def stance(self) -> words.Stance:
        said = (words.stance(each.strip("#\n "), with_wishes=False) for each in (self.remark, self.above))
        return next(filter(None, said), None)

    def written(self, form: str) -> str:
        if form == AS_TYPED or not isinstance(node := self.node, ast.Expr):
            return self.text
        lines = self.text.encode().split(b"\n")
        last = sum(len(line) + 1 for line in lines[: (node.end_lineno or 0) - node.lineno])
        text, end = b"\n".join(lines), last + (node.end_col_offset or 0)
        value = text[node.col_offset : end].decode()
        value = f"({value})" if isinstance(node.value, ast.Tuple) else value
        return text[: node.col_offset].decode() + form.format(value) + text[end:].decode()


class Session:
    def __init__(self, passages: list[Passage], script: Script) -> None:
        self.passages, self.first = passages, script
        self.entries: list[SessionEntry] = []
        self.blocks: dict[int, list[int]] = {}
        """The places of each block's entries, by its passage. A block that is pasted twice is entered once."""
        self.repeated: dict[int, list[SessionEntry]] = {}
        """The entries as each passage has them, since it may show other values the second time."""
        self.words = {word for each in passages for word in words_in(each.code)}
        modules, known = [code.strip() for code in script.modules.values()], dict[str, list[int]]()
        for number, passage in enumerate(passages):
            if len(self.entries) > _MOST_STATEMENTS:
                break
            if passage.kind == "code" and passage.code.strip() not in modules:
                self.repeated[number] = entries = list(_entries(passage, number))
                key = f"{len(entries)} {squeezed(without_comments(passage.code, passage.javascript))}"
                self.blocks[number] = known[key] = known.get(key) or self._enter(entries)
            elif passage.kind == "prose" and self.blocks and not script.javascript:
                for call, clause in named_calls(passage.text):
                    self.name(call, number, clause)

    def _enter(self, entries: list[SessionEntry]) -> list[int]:
        self.entries += entries
        return list(range(len(self.entries) - len(entries), len(self.entries)))

    def name(self, statement: str, passage: int, remark: str = "") -> int:
        """Enter a statement that the report gives outside its blocks."""
        node, prints = syntax.parse(statement).body[0], "print(" in statement
        return self._enter(
            [SessionEntry(statement, passage, node, remark=remark, prints=prints, is_in_a_block=False)]
        )[0]

    def in_order(self, places: Collection[int]) -> list[int]:
        return sorted(places, key=lambda place: (self.entries[place].passage, place))

    def block_before(self, passage: int) -> list[int]:
        """Or else the first after it."""
        before = [number for number in self.blocks if number < passage] or list(self.blocks)[:1]
        return self.blocks[before[-1]] if before else []

    def stance(self, place: int) -> words.Stance:
        return self.entries[place].stance or self.passages[self.entries[place].passage].stance

    def script(
        self,
        targets: Collection[int],
        forms: Mapping[int, str] = {},
        failing: Collection[int] = (),
        is_whole: bool = False,
    ) -> tuple[Script, dict[int, int]]:
        """The plain script that makes these statements as the session does, and the line of each in it."""
        wanted = self._needed_for(targets, is_whole)
        failing = {*failing, *(place for place in wanted if "Traceback (" in self.entries[place].shown)}
        kept = [place for place in wanted if place in targets or place not in failing]
        code, lines = "", {}
        for before, place, following in zip([None, *kept], kept, [*kept[1:], None], strict=False):
            entry, form = self.entries[place], forms.get(place, AS_TYPED)
            if following is not None and "_" in self.entries[following].uses and entry.has_a_value:
                form = "_ = {}" + f"; {form.format('_')}" * (form != AS_TYPED)
            is_apart = before is not None and self.entries[before].passage != entry.passage
            code += "\n" * is_apart + entry.above
            lines[place] = code.count("\n") + 1
            code += entry.written(form) + f"  {ADDED}" * (not entry.is_in_a_block) + "\n"
        entries = [self.entries[place] for place in kept]
        used = {entry.passage for entry in entries if entry.is_in_a_block}
        repairs = [each for number in sorted(used) for each in self.passages[number].repairs]
        if any(form != AS_TYPED for form in forms.values()):
            repairs.append("Printed the values that an interactive session shows by itself.")
        repairs += [
            f"Added `{each.text}`, which the report names." for each in entries if not each.is_in_a_block
        ]
        left_out = (self.entries[place].text.partition("\n")[0] for place in wanted if place not in kept)
        repairs += [f"Left out `{text[:80]}`, which raises an error of its own." for text in left_out]
        choice = took([n for n, number in enumerate(self.blocks, 1) if number in used], len(self.blocks))
        return replace(self.first, code=code, repairs=list(dict.fromkeys(repairs)), choice=choice), lines

    def _needed_for(self, targets: Collection[int], is_whole: bool) -> list[int]:
        """Their own blocks, and the earlier ones that define or change what those use."""
        own = {self.entries[place].passage for place in targets if self.entries[place].is_in_a_block}
        end = max(self.entries[place].passage for place in targets)
        wanted = {*targets, *(place for number in own for place in self.blocks[number])}
        for number, places in reversed(self.blocks.items()):
            first = self.entries[places[0]]
            if number in own or number > end or first.passage != number or not first.node:
                continue
            lacking = self._lacking([place for place in wanted if self.entries[place].passage > number])
            imports = [place for place in places if self.entries[place].is_import]
            passage = self.passages[number]
            is_aside = passage.is_expected or words.ANOTHER_WAY.search(passage.lead)
            shared = lacking & self._lacking(places) & self._data()
            if is_whole or lacking & self._data(places) or (shared and not is_aside):
                wanted |= {*places}
            wanted |= {
                place
                for place in imports
                if lacking & self.entries[place].defines or (lacking and "*" in self.entries[place].text)
            }
        return self.in_order(wanted)

    def _lacking(self, places: Collection[int]) -> set[str]:
        lacking: set[str] = set()
        for place in reversed(self.in_order(places)):
            entry = self.entries[place]
            lacking = (lacking - entry.defines) | (entry.uses - syntax.PYTHON_GLOBALS)
        return lacking

    def imported(self) -> set[str]:
        return {name for entry in self.entries if entry.is_import for name in entry.defines}

    def _data(self, places: Collection[int] | None = None) -> set[str]:
        entries = self.entries if places is None else [self.entries[place] for place in places]
        return {name for entry in entries if not entry.is_import for name in entry.defines}


def _entries(block: Passage, number: int) -> Iterator[SessionEntry]:
    lines = block.code.split("\n")
    comments = [comment.strip(" #/") for _, comment in code_and_comments(block.code, block.javascript)]
    body = [] if block.javascript or syntax.syntax_error(block.code) else syntax.parse(block.code).body
    if not 0 < len(body) <= _MOST_STATEMENTS:
        pairs = zip(lines, comments, strict=True)
        remark = "\n".join(comment for line, comment in pairs if line.startswith(("print(", "console.log(")))
        yield SessionEntry(
            block.code.strip("\n"), number, remark=remark, shown="\n".join(block.shown.values())
        )
        return
    firsts = [*map(start_of, body)]
    start, first, printers = 0, None, set[str]()
    for (node, at), (_, following) in pairwise([*zip(body, firsts, strict=True), (body[-1], len(lines) + 1)]):
        first, last = first or at, node.end_lineno or at
        if following <= last:  # it shares its line with the next
            continue
        end = last
        while end < following - 1 and lines[end].startswith("#"):
            end += 1
        while (
            end == following - 1 > last
            and following <= len(lines)
            and comments[end - 1].replace(" ", "").isalpha()
        ):
            end -= 1  # words right above the next statement are about that one
        is_compound = hasattr(node, "body")
        own = (n for n in range(first - 1, end) if not is_compound or n >= last or "print(" in lines[n])
        remark = "\n".join(filter(None, (comments[n] for n in own)))
        shown = "\n".join(text for line, text in block.shown.items() if first <= line < following)
        above = "".join(f"{line}\n" for line in lines[start : first - 1]).lstrip("\n" * (not start))
        start = len(lines) if following > len(lines) else last
        text = "\n".join(lines[first - 1 : start]).rstrip()
        called = {
            ast.unparse(each.func).rpartition(".")[2] for each in ast.walk(node) if isinstance(each, ast.Call)
        }
        prints = any(
            name.endswith(_PRINTS) or name.startswith("print") or name in printers for name in called
        )
        if isinstance(node, Definition):
            printers |= {node.name} if prints else set()
        yield SessionEntry(
            text, number, node, above, remark, shown, prints and not isinstance(node, Definition)
        )
        first = None
