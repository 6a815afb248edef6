"""The ways to make a script smaller. Each is a change to some nodes of its tree."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import libcst as cst

from reprokit.experiments.minimize.flow import Flow, Node
from reprokit.experiments.minimize.layout import DEFINITIONS, IMPORTS, LOOPS, Changes, code_of, remove, small

_LONGEST_LITERAL = 40


@dataclass(frozen=True)
class Cut:
    name: str
    """Its kind and the code that it takes out. That stays the same as the script around it shrinks."""
    changes: Changes


def unused(flow: Flow) -> dict[tuple[str, str], Node]:
    """The imports, definitions and call-free assignments that nothing reads, by kind and name."""
    found: dict[tuple[str, str], Node] = {}
    for statement in flow.statements:
        part = small(statement)
        if flow.is_member(statement):
            continue
        names: dict[str, Node] = {}
        if isinstance(part, IMPORTS) and not isinstance(part.names, cst.ImportStar):
            for alias in part.names if "__future__" not in code_of(part) else ():
                name = alias.evaluated_alias or alias.evaluated_name
                names[name] = alias if len(part.names) > 1 else statement
        elif isinstance(statement, DEFINITIONS):
            names[statement.name.value] = statement
        elif (target := _target(part)) and not any(isinstance(p, cst.Call) for p in flow.parts[statement]):
            names[target] = statement
        for name, node in names.items():
            if (statement, name.partition(".")[0]) not in flow.used:
                found[type(part or statement).__name__, name] = node
    return found


def constants(flow: Flow) -> Iterator[Cut]:
    """Write a setting where it is used: a constant, an option's default, or an entry of a table."""
    values: dict[str, list[cst.BaseExpression]] = defaultdict(list)
    reads: dict[str, list[Node]] = defaultdict(list)
    for node in flow.owner:
        if setting := _setting(flow, node):
            values[setting[0]].append(setting[1])
        if _is_written(flow, node):
            continue
        if isinstance(node, cst.Name) and len(bound := flow.bindings.get(node, set())) == 1:
            part = small(flow.owner[next(iter(bound))])
            if _target(part) == node.value:
                values[node.value] = [part.value]  # type: ignore[union-attr]
                reads[node.value].append(node)
        elif isinstance(node, cst.Attribute):
            reads[f".{node.attr.value}"].append(node)
        elif isinstance(node, cst.Subscript) and len(node.slice) == 1:
            reads[f"[{code_of(node.slice[0])[1:-1]}]"].append(node)
    for name, nodes in reads.items():
        is_one_variable = name[0] in ".[" or len({b for node in nodes for b in flow.bindings[node]}) == 1
        if is_one_variable and len(values[name]) == 1 and _is_literal(values[name][0]):
            yield Cut(f"constant {name}", {node: _always(flow, node, values[name][0]) for node in nodes})


def statements(flow: Flow) -> Iterator[Cut]:
    """Drop a statement, put a block in place of its header, or a function in place of its one call."""
    protected = flow.protected
    for statement in reversed(flow.statements):
        if statement in protected:
            continue
        text = code_of(statement).strip()
        head = text.partition("\n")[0]
        yield Cut(f"drop {text}", {statement: remove})
        if isinstance(statement, (*LOOPS, cst.If, cst.With, cst.Try)):
            yield Cut(f"unwrap {head}", {statement: lambda node: cst.FlattenSentinel(node.body.body)})
        if isinstance(statement, cst.If) and statement.orelse:
            yield Cut(f"else {head}", {statement: lambda node: cst.FlattenSentinel(_else_branch(node))})
            yield Cut(f"no else {head}", {statement: lambda node: node.with_changes(orelse=None)})
        if isinstance(statement, cst.FunctionDef) and (changes := _inlined(flow, statement)):
            yield Cut(f"inline {head}", changes)


def expressions(flow: Flow) -> Iterator[Cut]:
    """Drop a link of a call chain, a wrapping call, an operand, a keyword, an element or a decorator."""
    for node in flow.owner:
        above = flow.parent[node]
        if isinstance(node, cst.Call):
            if isinstance(node.func, cst.Attribute) and _is_value(flow, node.func.value):
                link = code_of(node).removeprefix(code_of(node.func.value))
                yield Cut(
                    f"link {link}", {node: lambda call: call.func.value.with_changes(**_brackets(call))}
                )
            first = node.args[0] if node.args and not (node.args[0].keyword or node.args[0].star) else None
            is_own = isinstance(node.func, cst.Name) and flow.bindings.get(node.func)
            wraps = first and (is_own or isinstance(first.value, cst.Call)) and not _is_literal(first.value)
            if wraps and not isinstance(above, cst.Attribute):
                yield Cut(f"wrapper {code_of(node.func)}", {node: lambda call: call.args[0].value})
        elif isinstance(node, cst.BinaryOperation | cst.BooleanOperation):
            if _has_call(node.right):
                yield Cut(f"left {code_of(node)}", {node: lambda both: both.left})
            if _has_call(node.left):
                yield Cut(f"right {code_of(node)}", {node: lambda both: both.right})
        elif isinstance(node, cst.Arg) and node.keyword:
            yield Cut(f"keyword {node.keyword.value}={code_of(node.value)}", {node: remove})
        elif isinstance(node, cst.Element | cst.DictElement) and isinstance(above, cst.List | cst.Dict):
            if len(above.elements) > 1 and (isinstance(above, cst.Dict) or not _is_literal(node.value)):
                yield Cut(f"element {code_of(node.value)}", {node: remove})
        elif isinstance(node, cst.Decorator):
            yield Cut(f"decorator {code_of(node).strip()}", {node: remove})


def _target(part: Node | None) -> str | None:
    """The name in `name = value`."""
    if isinstance(part, cst.Assign) and len(part.targets) == 1:
        target = part.targets[0].target
    elif isinstance(part, cst.AnnAssign) and part.value:
        target = part.target
    else:
        return None
    return target.value if isinstance(target, cst.Name) else None


def _is_written(flow: Flow, node: Node) -> bool:
    above = flow.parent[node]
    return (
        isinstance(above, cst.AssignTarget | cst.AugAssign | cst.AnnAssign | cst.Del) and above.target is node
    )


def _setting(flow: Flow, node: Node) -> tuple[str, cst.BaseExpression] | None:
    """How a node that gives a setting its value is read, such as `.batch_size`, and that value."""
    if isinstance(node, cst.DictElement) and isinstance(node.key, cst.SimpleString):
        return f"[{node.key.raw_value}]", node.value
    if isinstance(node, cst.Assign | cst.AnnAssign) and node.value and (name := _target(node)):
        return (f".{name}", node.value) if flow.is_member(flow.owner[node]) else None
    if isinstance(node, cst.Call) and code_of(node.func).endswith(".add_argument"):
        flags = [arg.value.raw_value for arg in node.args if isinstance(arg.value, cst.SimpleString)]
        flag = next((flag for flag in flags if flag.startswith("--")), None)
        keywords = {arg.keyword.value: arg.value for arg in node.args if arg.keyword}
        is_switch = "action" in keywords and "store_true" in code_of(keywords["action"])
        default = keywords.get("default") or (cst.Name("False") if is_switch else None)
        return (f".{flag[2:].replace('-', '_')}", default) if flag and default else None
    return None


def _is_literal(value: Node) -> bool:
    """Short, immutable and made of no names, so that a copy in each place means the same."""
    text = code_of(value).strip()
    try:
        nodes = list(ast.walk(ast.parse(f"({text})", mode="eval")))
    except SyntaxError:
        return False
    plain = (ast.Expression, ast.Constant, ast.Tuple, ast.UnaryOp, ast.unaryop, ast.Load)
    return len(text) <= _LONGEST_LITERAL and all(isinstance(node, plain) for node in nodes)


def _always(flow: Flow, node: Node, value: cst.BaseExpression) -> Callable[[Node], Node]:
    is_number = not isinstance(value, cst.SimpleString)
    is_bare = isinstance(value, cst.Tuple) or (is_number and isinstance(flow.parent[node], cst.Attribute))
    bracketed = value.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]) if is_bare else value
    return lambda _: bracketed


def _brackets(node: cst.BaseExpression) -> dict[str, Any]:
    """A chain that spans lines needs its outer brackets, whichever link is last."""
    return {"lpar": node.lpar, "rpar": node.rpar} if node.lpar else {}


def _has_call(node: Node) -> bool:
    return isinstance(node, cst.Call) or any(map(_has_call, node.children))


def _is_value(flow: Flow, receiver: Node) -> bool:
    """Whether a method is called on a value that could stand for the result, which a module cannot."""
    while isinstance(receiver, cst.Attribute) and not flow.bindings.get(receiver):
        receiver = receiver.value
    if not isinstance(receiver, cst.Name):
        return True
    bound = flow.bindings.get(receiver, set())
    return bool(bound) and not any(isinstance(node, IMPORTS) for node in bound)


def _else_branch(choice: Any) -> list[Node]:
    return [choice.orelse] if isinstance(choice.orelse, cst.If) else list(choice.orelse.body.body)


def _inlined(flow: Flow, function: cst.FunctionDef) -> Changes | None:
    """The changes that put a plain function's body in place of the one statement that calls it."""
    callers = flow.readers(function)
    if len(callers) != 1 or function.decorators or function.asynchronous:
        return None
    caller, body = callers[0], list(function.body.body)
    part = small(caller)
    call = part.value if isinstance(part, cst.Expr | cst.Assign | cst.Return) else None
    if not part or not isinstance(call, cst.Call) or code_of(call.func) != function.name.value:
        return None
    inside = flow.within(*body)
    returns = [s for s in inside if isinstance(small(s), cst.Return) and s is not body[-1]]
    yields = any(isinstance(node, cst.Yield) for s in inside for node in flow.parts[s])
    arguments = _arguments(function.params, call)
    if caller in inside or returns or yields or arguments is None:
        return None

    try:
        lines: list[Node] = [
            cst.parse_statement(f"{name} = {value}") for name, value in arguments if name != value
        ]
    except cst.ParserSyntaxError:  # a generator or a `:=` that stood in the call's own brackets
        return None
    lines += [s for s in body if not isinstance(small(s), cst.Global | cst.Nonlocal | cst.Return)]
    ending = small(body[-1])
    result = ending.value if isinstance(ending, cst.Return) and ending.value else cst.Name("None")
    is_idle = isinstance(part, cst.Expr) and not _has_call(result)
    if not is_idle and _target(part) != code_of(result):
        lines.append(cst.SimpleStatementLine([part.with_changes(value=result)]))
    return {function: remove, caller: lambda _: cst.FlattenSentinel(lines)}


def _arguments(parameters: cst.Parameters, call: cst.Call) -> list[tuple[str, str]] | None:
    """The text of each parameter's value in a call. None where that takes more than matching names."""
    if isinstance(parameters.star_arg, cst.Param) or parameters.star_kwarg or any(a.star for a in call.args):
        return None
    named = [*parameters.posonly_params, *parameters.params, *parameters.kwonly_params]
    values = {parameter.name.value: parameter.default for parameter in named}
    values |= zip(values, (arg.value for arg in call.args if not arg.keyword), strict=False)
    values |= {arg.keyword.value: arg.value for arg in call.args if arg.keyword}
    texts = [(name, code_of(value)) for name, value in values.items() if value]
    return texts if len(texts) == len(named) and not any("\n" in text for _, text in texts) else None
