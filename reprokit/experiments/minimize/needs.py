"""What a failing line depends on.

Cut a statement that fills a table, and the same `KeyError` is no bug any more. No trial can tell that without a
control, so every statement that may touch what the line reads is kept as it is.
"""

import re
from collections import Counter
from collections.abc import Iterable

import libcst as cst

from reprokit.experiments.minimize import layout
from reprokit.experiments.minimize.flow import Flow, Node

_PATH = re.compile(r"[\w.-]*[./][\w./-]+")
_SHOWS = re.compile(r"(?:\w+\.)?(?:p?print|display)\(")


class Needs:
    def __init__(self, source: str, names: Iterable[str] = ()) -> None:
        """`source` is tidied, and its failing statements are pinned. `names` are read besides."""
        self._flow = flow = Flow(source)
        self._bound = {name for _, name in flow.used} | {*names}
        self._modules = {name for each, name in flow.used if isinstance(layout.small(each), layout.IMPORTS)}
        failing = [each for each in flow.statements if layout.PIN.search(self._head(each))]
        # A block around a failing statement is taken apart. Any other goes or stays as a whole.
        self._open = {outer for each in failing for outer in (each, *flow.around(each))}
        units = [each for each in flow.statements if self._open.issuperset(flow.around(each))]
        last = max((flow.statements.index(each) for each in failing), default=len(flow.statements))
        if not any(isinstance(each, (*layout.LOOPS, cst.FunctionDef)) for each in self._open):
            units = [each for each in units if flow.statements.index(each) <= last]
        needed = {*failing, *filter(self._decides, units)}
        wanted = {*names}.union(*map(self._names, needed))
        while fresh := [each for each in units if each not in needed and self._touches(each, wanted)]:
            needed.update(fresh)
            wanted.update(*map(self._names, fresh))
        # What is only imported or defined is sure to stay while it is used.
        kept = (each for each in needed if not isinstance(layout.small(each), layout.IMPORTS))
        self._lines = _lines("\n".join(self._head(s) if s in self._open else layout.code_of(s) for s in kept))

    def are_kept_in(self, source: str) -> bool:
        return self._lines <= _lines(source)

    def _head(self, statement: Node) -> str:
        body = getattr(statement, "body", None)
        if isinstance(body, cst.IndentedBlock):
            return layout.code_of(statement).partition(layout.code_of(body))[0] + layout.code_of(body.header)
        return layout.code_of(statement)

    def _parts(self, unit: Node) -> list[Node]:
        statements = [unit] if unit in self._open else self._flow.within(unit)
        return [part for each in statements for part in self._flow.parts[each]]

    def _names(self, unit: Node) -> set[str]:
        """Its variables, and the files that it names."""
        found = set()
        for part in self._parts(unit):
            above = self._flow.parent[part]
            is_label = part in (getattr(above, "attr", None), getattr(above, "keyword", None))
            if isinstance(part, cst.Name) and part.value in self._bound and not is_label:
                found.add(part.value)
            elif isinstance(part, cst.SimpleString) and _PATH.fullmatch(part.raw_value):
                found.add(part.raw_value)
        return found

    def _decides(self, unit: Node) -> bool:
        """Whether it has a say in which statements run."""
        if unit in self._open:
            return not isinstance(unit, layout.DEFINITIONS) and "__name__" not in self._head(unit)
        leaves = (cst.Return, cst.Break, cst.Continue, cst.Raise)
        return isinstance(unit, cst.If) and any(isinstance(part, leaves) for part in self._parts(unit))

    def _touches(self, unit: Node, wanted: set[str]) -> bool:
        shared, line = self._names(unit) & wanted, layout.small(unit)
        if isinstance(line, cst.Expr) and _SHOWS.match(layout.code_of(line)):
            return False
        if isinstance(line, cst.Assign) and all(isinstance(each.target, cst.Name) for each in line.targets):
            # It makes a new value. That changes nothing in a module, but may use up or alias a variable.
            shared -= self._modules
        return bool(shared)


def _lines(source: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, layout.without_pins(source).splitlines())))
