"""Which statements of a script need which others.

It is a guide for proposing cuts, and need not be exact: a trial has the last word on each of them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import libcst as cst
from libcst.metadata import Assignment, MetadataWrapper, ScopeProvider

from reprokit.experiments.minimize.layout import DEFINITIONS, IMPORTS, LOOPS, code_of, small

Node = cst.CSTNode

_FUNCTION_PARTS = (cst.Return, cst.Global, cst.Nonlocal)
_TRUE = ("True", "1")
_IMPLICIT_NAMES = {"__file__", "__class__", "__builtins__"}


class Flow:
    """A tidied script, as statements. A compound statement stands for its header alone."""

    def __init__(self, source: str, anchor: re.Pattern[str] | None = None) -> None:
        """`anchor` matches the comment or the attribute that makes the steps."""
        self.source = source
        wrapper = MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
        self.module = wrapper.module
        self.parent: dict[Node, Node] = {}
        self.owner: dict[Node, Node] = {}
        """The statement that each node is part of."""
        self.parts: dict[Node, list[Node]] = {}
        """Each statement's own nodes, without those of the statements inside it."""
        self._walk(self.module, None)
        self.statements = list(self.parts)
        self.undefined: set[str] = set()
        self.bindings: dict[Node, set[Node]] = defaultdict(set)
        """For each use of a name or an attribute, the nodes that may have bound it."""
        self.used: set[tuple[Node, str]] = set()
        """The binding statements, each with a name of its that is read somewhere."""
        self._link_names(wrapper)
        self._link_attributes()
        self.anchors = [s for s in self.statements if anchor and any(map(anchor.search, self._words(s)))]

    def around(self, statement: Node) -> Iterator[Node]:
        """The compound statements that hold this one, innermost first."""
        while outer := self.owner.get(self.parent[statement]):
            yield (statement := outer)

    def within(self, *holders: Node) -> list[Node]:
        """These statements and all that they hold, in the script's order."""
        return [s for s in self.statements if not {s, *self.around(s)}.isdisjoint(holders)]

    def is_member(self, statement: Node) -> bool:
        """Whether it stands right in a class."""
        return isinstance(next(self.around(statement), None), cst.ClassDef)

    def sources(self, statement: Node) -> set[Node]:
        """The statements that bind what this one reads."""
        return {self.owner[node] for part in self.parts[statement] for node in self.bindings.get(part, ())}

    def readers(self, definition: Node) -> list[Node]:
        """The statements that name a function or a class. Reading one of its parameters does not count."""
        names = {definition, getattr(definition, "name", None)}
        return list(dict.fromkeys(self.owner[use] for use, bound in self.bindings.items() if bound & names))

    @property
    def loops(self) -> list[cst.For | cst.While]:
        """The measured loop and those around it, innermost first."""
        nested = (node for anchor in self.anchors for node in (anchor, *self.around(anchor)))
        return [node for node in nested if isinstance(node, LOOPS)]

    @property
    def protected(self) -> set[Node]:
        """The loop, and what ends it."""
        loops = self.loops
        endless = [each for each in loops if isinstance(each, cst.While) and code_of(each.test) in _TRUE]
        exits = [
            s for s in self.statements if isinstance(small(s), cst.Break) and self._loop_of(s) in endless
        ]
        return {*self.anchors, *loops, *exits}

    @property
    def is_idle(self) -> bool:
        """Whether the measured loop only counts, so that nothing can grow in it."""
        loops = self.loops
        parts = [part for s in self.within(*loops) for part in self.parts[s]]
        works = (cst.Assign, cst.AugAssign, cst.AnnAssign, cst.Expr, cst.With, cst.While, *IMPORTS)
        counts = all(isinstance(loop, cst.For) and code_of(loop.iter).startswith("range(") for loop in loops)
        return bool(loops) and counts and not any(isinstance(part, works) for part in parts)

    @property
    def actions(self) -> list[Node]:
        """The statements that may be there for their effect, and not only for another's sake."""
        return [
            statement
            for statement in self.statements
            if isinstance(statement, cst.SimpleStatementLine)
            or (isinstance(statement, (*LOOPS, cst.With)) and not statement.body.body[1:])
            if not isinstance(small(statement), _FUNCTION_PARTS)
        ]

    def in_loop(self) -> set[Node]:
        """The statements that each step may run."""
        found: set[Node] = set()
        holders: list[Node] = [*self.loops, *self.anchors]
        while fresh := set(self.within(*holders)) - found:
            found |= fresh
            holders = [source for s in fresh for source in self.sources(s) if isinstance(source, DEFINITIONS)]
        return found

    def after_loop(self) -> set[Node]:
        """The statements that follow the loop in the blocks that hold it."""
        last = self.anchors[-1:]
        holders = [*last, *(outer for anchor in last for outer in self.around(anchor))]
        later: set[Node] = set()
        for holder in holders:
            block = list(self.parent[holder].body)  # type: ignore[attr-defined]
            later.update(s for s in block[block.index(holder) + 1 :] if not isinstance(s, DEFINITIONS))
        return set(self.within(*later)) - self.in_loop()

    def with_callers(self, statement: Node, among: set[Node] | None = None) -> set[Node]:
        """The statement, and those that call the functions that it stands in."""
        found, pending = {statement}, [statement]
        while pending:
            function = next((s for s in self.around(pending.pop()) if isinstance(s, cst.FunctionDef)), None)
            callers = set(self.readers(function)) if function else set()
            fresh = (callers if among is None else callers & among) - found
            found |= fresh
            pending += fresh
        return found

    def closure(self, wanted: Iterable[Node]) -> set[Node]:
        """Those of these statements that can be reached, with all that they need."""
        wanted = set(wanted)
        kept: set[Node] = set()
        while pending := [
            statement
            for statement in self.statements
            if statement not in kept
            and (statement in wanted or self._comes_with_its_definition(statement))
            and all(outer in kept for outer in self.around(statement) if isinstance(outer, DEFINITIONS))
        ]:
            while pending:
                if (statement := pending.pop()) not in kept:
                    kept.add(statement)
                    pending += [*self.around(statement), *self.sources(statement)]
        return kept

    def _comes_with_its_definition(self, statement: Node) -> bool:
        if self.is_member(statement):
            # A base class or the interpreter may use a member that the script never names.
            return isinstance(statement, cst.FunctionDef) and not self.readers(statement)
        names = {part.value for part in self.parts[statement] if isinstance(part, cst.Name)}
        yields = any(isinstance(part, cst.Yield) for part in self.parts[statement])
        is_future = isinstance(small(statement), IMPORTS) and "__future__" in names
        return is_future or yields or "super" in names or isinstance(small(statement), _FUNCTION_PARTS)

    def _loop_of(self, statement: Node) -> Node | None:
        return next((outer for outer in self.around(statement) if isinstance(outer, LOOPS)), None)

    def _words(self, statement: Node) -> Iterator[str]:
        for part in self.parts[statement]:
            if isinstance(part, cst.Comment):
                yield part.value
            elif isinstance(part, cst.Attribute):
                yield f".{part.attr.value}"

    def _walk(self, node: Node, statement: Node | None) -> None:
        for child in node.children:
            self.parent[child] = node
            in_block = isinstance(node, cst.Module | cst.IndentedBlock)
            is_statement = in_block and isinstance(child, cst.BaseStatement)
            if owner := child if is_statement else statement:
                self.owner[child] = owner
                self.parts.setdefault(owner, []).append(child)
            self._walk(child, owner)

    def _link_names(self, wrapper: MetadataWrapper) -> None:
        stars = {node for node in self.owner if isinstance(node, cst.ImportStar)}
        for scope in filter(None, set(wrapper.resolve(ScopeProvider).values())):
            for access in scope.accesses:
                if not isinstance(access.node, cst.Name | cst.Attribute):
                    continue
                name = code_of(access.node).strip("()").partition(".")[0].strip()
                # An access refers only to the bindings above it, but in a loop those below count too.
                for binding in {*access.referents, *scope[name]}:
                    if isinstance(binding, Assignment):
                        self.bindings[access.node].add(binding.node)
                        self.used.add((self.owner[binding.node], name))
                if not access.referents and name not in _IMPLICIT_NAMES:
                    self.undefined.add(name)
                    self.bindings[access.node] |= stars

    def _link_attributes(self) -> None:
        """By name alone: whose attribute it is cannot be known."""
        binders: dict[str, set[Node]] = defaultdict(set)
        reads: list[cst.Attribute] = []
        for node, statement in self.owner.items():
            above = self.parent[node]
            is_target = isinstance(above, cst.AssignTarget | cst.AnnAssign) and above.target is node
            if isinstance(node, cst.Attribute):
                (binders[node.attr.value].add if is_target else reads.append)(node)
            elif isinstance(node, cst.Name):
                is_bound = is_target or (isinstance(above, cst.FunctionDef) and above.name is node)
                if is_bound and self.is_member(statement):
                    binders[node.value].add(node)
        for read in reads:
            if not read.attr.value.startswith("__"):
                self.bindings[read] |= binders.get(read.attr.value, set())
