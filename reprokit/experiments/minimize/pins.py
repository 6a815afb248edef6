"""Keeps a bug at its own statements, since two crashes or hangs can look alike from outside.

Each statement on the original's stack gets a comment, which moves with it as the script is cut.
So does the one that the signature names.
"""

from collections.abc import Collection
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from reprokit.cases.case import Case
from reprokit.experiments.minimize import compacting, layout
from reprokit.runs.model import Trial

_WITH_A_HEADER = (cst.If, cst.For, cst.While, cst.With, cst.FunctionDef, cst.ClassDef)


class Pins:
    def __init__(self, case: Case, original: Trial | None, failing: Collection[int] = ()) -> None:
        """`original` is a trial whose stacks must stay the same. The `failing` lines are only pinned."""
        self._script = case.config.script
        self._is_busy = bool(original and original.hang and original.hang.kind == "busy-loop")
        stacks = self._stacks(original) if original else []
        line = case.config.signature.line if case.config.signature else None
        self.source = _pinned(case.source, {*failing, *filter(None, [line])}.union(*stacks))
        """The script to start from."""
        starts = _statement_starts(case.source)
        self._line = starts.get(line or 0)
        self._innermost = {starts.get(stack[0]) for stack in stacks} - {None}
        self._loops = _pinned_loops(layout.tidy(cst.parse_module(self.source)))

    def are_kept_in(self, source: str) -> bool:
        """A busy loop is kept whole: cutting its body would make any loop endless."""
        has_all = {*self._innermost, self._line} - {None} <= set(map(int, layout.PIN.findall(source)))
        return has_all and (not self._is_busy or _pinned_loops(source) == self._loops)

    def placed(self, case: Case, source: str) -> Case:
        """The case with this script, and with its signature's line where the pin now is."""
        lines = [line for line, pin in _pins(source).items() if pin == self._line]
        case, signature = case.with_source(source), case.config.signature
        if not lines or not signature:
            return case
        return case.with_config(signature=signature.model_copy(update={"line": lines[-1]}))

    def finished(self, case: Case, source: str, lines: int) -> Case:
        """As `placed`, with no pins, in at most that many lines. The signature's line is not shared."""
        source = compacting.within(source if self._line else layout.without_pins(source), lines)
        return case.with_source(layout.without_pins(source)).with_config(
            signature=self.placed(case, source).config.signature
        )

    def are_met_by(self, trial: Trial, source: str) -> bool:
        """Whether it stopped at the same statements, and came there by no other call."""
        if not self._innermost:
            return True
        pins, starts = _pins(source), _statement_starts(source)
        stacks = [
            [pins.get(starts[line]) for line in stack if line in starts] for stack in self._stacks(trial)
        ]
        return all(map(all, stacks)) and {stack[0] for stack in stacks if stack} == self._innermost

    def _stacks(self, trial: Trial) -> list[list[int]]:
        """Each thread's lines in the script."""
        stacks = [thread.python for thread in trial.threads]
        if self._is_busy:
            stacks = [[loop] for loop in trial.hang.places] if trial.hang else []
        lines = (
            [f.line for f in frames if f.in_case and f.file == self._script and f.line] for frames in stacks
        )
        return [stack for stack in lines if stack]


def _statements(wrapper: MetadataWrapper) -> dict[cst.CSTNode, range]:
    """The lines of each simple statement, and of each block's header."""
    places = wrapper.resolve(PositionProvider)
    found: dict[cst.CSTNode, range] = {}
    for node, place in places.items():
        if isinstance(node, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            found[node] = range(place.start.line, place.end.line + 1)
        elif isinstance(node, _WITH_A_HEADER):
            end = node.body.header if isinstance(node.body, cst.IndentedBlock) else node.body
            found[node] = range(place.start.line, places[end].start.line + 1)
    return found


def _parsed(source: str) -> MetadataWrapper:
    return MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)


def _statement_starts(source: str) -> dict[int, int]:
    return {line: lines.start for lines in _statements(_parsed(source)).values() for line in lines}


def _pins(source: str) -> dict[int, int]:
    """For the first line of each pinned statement, its line in the original."""
    starts = _statement_starts(source)
    found = ((number, layout.PIN.search(text)) for number, text in enumerate(source.split("\n"), 1))
    return {starts[number]: int(pin[1]) for number, pin in found if pin and number in starts}


def _pinned_loops(source: str) -> set[tuple[str, ...]]:
    loops = (node for node in _statements(_parsed(source)) if isinstance(node, cst.While))
    texts = (layout.code_of(loop).strip() for loop in loops)
    return {tuple(text.split()) for text in texts if layout.PIN.search(text.partition("\n")[0])}


def _pinned(source: str, lines: Collection[int]) -> str:
    wrapper = _parsed(source)
    wanted = {node: own.start for node, own in _statements(wrapper).items() if any(n in own for n in lines)}
    return wrapper.module.visit(_Pinner(wanted)).code if wanted else source


class _Pinner(cst.CSTTransformer):
    def __init__(self, wanted: dict[cst.CSTNode, int]) -> None:
        self._wanted = wanted

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = updated_node
        if original_node not in self._wanted:
            return node
        comment = cst.Comment(f"# reprokit: line {self._wanted[original_node]} of the original")
        pin = cst.TrailingWhitespace(cst.SimpleWhitespace("  "), comment)
        if isinstance(node, cst.SimpleStatementLine):
            return node.with_changes(trailing_whitespace=pin)
        if isinstance(node, cst.SimpleStatementSuite):
            block = layout.block(node)
            return block.with_changes(
                body=[line.with_changes(trailing_whitespace=pin) for line in block.body]
            )
        return node.with_changes(body=layout.block(node.body).with_changes(header=pin))
