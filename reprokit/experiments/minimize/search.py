"""The search for a smaller script.

Like delta debugging it halves, but it halves the statements that act and lets data flow bring what they
need. So nearly every candidate can run, and one leaking line among n costs about 1.5 log2(n) trials.
Small cuts to blocks and expressions follow, one at a time, the largest first.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import libcst as cst

from reprokit.experiments.minimize import cuts
from reprokit.experiments.minimize.flow import Flow, Node
from reprokit.experiments.minimize.layout import DEFINITIONS, Changes, changed, remove, tidy
from reprokit.new_syntax import syntax_error

T = TypeVar("T")


class CutSearch:
    """`shows_bug` is asked about each candidate that could run. It raises to end the search."""

    def __init__(
        self, source: str, anchor: re.Pattern[str] | None, shows_bug: Callable[[Flow], bool]
    ) -> None:
        self._anchor = anchor
        self._shows_bug = shows_bug
        self.best = Flow(tidy(cst.parse_module(source)), anchor)
        self._undefined = self.best.undefined
        self._is_anchored = bool(self.best.anchors)
        # A script for a newer Python than reprokit's may not compile here, however good it is.
        self._can_compile = not syntax_error(source)
        self._refuted: set[str] = set()
        self._failed_cuts: set[str] = set()
        self.rejected_unrun = 0
        """Candidates that a trial was spared."""

    def run(self) -> None:
        self._slice()
        self._write_constants()
        while self._cut(cuts.statements) or self._write_constants() or self._cut(cuts.expressions):
            pass
        # A statement that was once needed may have served one that has gone since.
        self._failed_cuts.clear()
        while self._cut(cuts.statements):
            pass

    def _slice(self) -> None:
        """Cut what follows the loop, then what is in it, since trials then get quicker, then the rest."""
        flow = self.best
        in_loop, after = flow.in_loop(), flow.after_loop()
        kept = {caller for statement in flow.protected for caller in flow.with_callers(statement)}
        actions = [statement for statement in reversed(flow.actions) if statement not in kept]
        brings = {s: flow.with_callers(s, in_loop) if s in in_loop else {s} for s in actions}

        def drop(some: Sequence[Node]) -> bool:
            rest = [needed for action, needs in brings.items() if action not in some for needed in needs]
            closure = flow.closure([*kept, *rest])
            changes = {statement: remove for statement in flow.statements if statement not in closure}
            if not self._try(flow, changes, may_equal=True):
                return False
            for action in some:
                del brings[action]
            return True

        _halve([s for s in actions if s in after], drop)
        _halve([s for s in actions if s in in_loop], drop)
        _halve([s for s in actions if s not in in_loop and s not in after], drop)

    def _write_constants(self) -> bool:
        flow = self.best
        made: dict[Node, Callable[[Node], Node]] = {}

        def write(some: Sequence[cuts.Cut]) -> bool:
            changes = {node: change for cut in some for node, change in cut.changes.items()}
            if not self._try(flow, made | changes):
                self._failed_cuts.update(cut.name for cut in some if len(some) == 1)
                return False
            made.update(changes)
            return True

        _halve([cut for cut in cuts.constants(flow) if cut.name not in self._failed_cuts], write, guess=False)
        if made:
            self._slice()
        return bool(made)

    def _cut(self, propose: Callable[[Flow], Iterable[cuts.Cut]]) -> bool:
        """Make the largest of these cuts that keeps the bug."""
        flow = self.best
        fresh = [cut for cut in propose(flow) if cut.name not in self._failed_cuts]
        for cut in sorted(fresh, key=lambda cut: -len(cut.name)):
            if self._try(flow, cut.changes):
                return True
            self._failed_cuts.add(cut.name)
        return False

    def _try(self, flow: Flow, changes: Changes, may_equal: bool = False) -> bool:
        candidate = self._swept(flow, changes)
        if candidate and candidate.source == self.best.source:
            return may_equal
        if not candidate or _size(candidate) >= _size(self.best) or candidate.source in self._refuted:
            self.rejected_unrun += 1
            return False
        if not self._shows_bug(candidate):
            self._refuted.add(candidate.source)
            return False
        self.best = candidate
        return True

    def _swept(self, flow: Flow, changes: Changes) -> Flow | None:
        """The script with the changes, less what only the cut parts read. None if it cannot work."""
        idle_before = cuts.unused(flow)
        while True:
            try:
                source = tidy(changed(flow.module, changes))
                if self._can_compile and syntax_error(source):
                    return None
                flow = Flow(source, self._anchor)
            except (cst.CSTValidationError, cst.ParserSyntaxError):
                return None
            has_lost_its_loop = flow.is_idle or (self._is_anchored and not flow.anchors)
            if has_lost_its_loop or not flow.undefined <= self._undefined:
                return None
            # What was never read may be there for its effect, as an import can be.
            idle = [node for key, node in cuts.unused(flow).items() if key not in idle_before]
            if not idle:
                return flow
            # One name of an import at a time, since it cannot be left with none.
            names = [node for node in idle if isinstance(node, cst.ImportAlias)]
            changes = {node: remove for node in idle if node not in names[1:]}


def _halve(
    items: Sequence[T], drop: Callable[[Sequence[T]], bool], guess: bool = True, failed: bool = False
) -> bool:
    """Drop all the items, or else as many as halving finds. True if all went.

    With `guess`, a half is not tried whole once the other half went: the whole had failed for its sake.
    """
    if not items or (not failed and drop(items)):
        return True
    if len(items) > 1:
        middle = len(items) // 2
        went = _halve(items[:middle], drop, guess)
        _halve(items[middle:], drop, guess, failed=went and guess)
    return False


def _size(flow: Flow) -> tuple[int, int, int, int]:
    """Every cut lowers this, so the search ends."""
    definitions = sum(isinstance(statement, DEFINITIONS) for statement in flow.statements)
    names = sum(isinstance(node, cst.Name) for node in flow.owner)
    return definitions, len(flow.statements), names, len(flow.source)
