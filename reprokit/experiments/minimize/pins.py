"""Keeps a bug at its own statements, since two crashes or hangs can look alike from outside.

Each statement on the original's stack gets a comment, which moves with it as the script is cut.
So does the one that the signature names.
"""

from collections.abc import Collection

import libcst as cst

from reprokit.cases.case import Case
from reprokit.experiments.minimize import compacting, layout
from reprokit.runs.model import Trial


class Pins:
    def __init__(self, case: Case, original: Trial | None, failing: Collection[int] = ()) -> None:
        """`original` is a trial whose stacks must stay the same. The `failing` lines are only pinned."""
        self._script = case.config.script
        self._is_busy = bool(original and original.hang and original.hang.kind == "busy-loop")
        stacks = self._stacks(original) if original else []
        line = case.config.signature.line if case.config.signature else None
        self.source = layout.with_pins(case.source, {*failing, *filter(None, [line])}.union(*stacks))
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


def _statement_starts(source: str) -> dict[int, int]:
    return {
        line: lines.start for lines in layout.lines_in(cst.parse_module(source)).values() for line in lines
    }


def _pins(source: str) -> dict[int, int]:
    """For the first line of each pinned statement, its line in the original."""
    starts = _statement_starts(source)
    found = ((number, layout.PIN.search(text)) for number, text in enumerate(source.split("\n"), 1))
    return {starts[number]: int(pin[1]) for number, pin in found if pin and number in starts}


def _pinned_loops(source: str) -> set[tuple[str, ...]]:
    loops = (node for node in layout.lines_in(cst.parse_module(source)) if isinstance(node, cst.While))
    texts = (layout.code_of(loop).strip() for loop in loops)
    return {tuple(text.split()) for text in texts if layout.PIN.search(text.partition("\n")[0])}
