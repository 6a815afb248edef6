"""Compilations and traces: at which line they happen, of which function, and how its arguments differ."""

from collections import Counter
from itertools import takewhile
from types import CodeType, FrameType
from typing import Any, Dict, Iterator, List, Optional, Tuple

from ._lines import case_frames, line_of, stack
from ._objects import is_a, module_of, of_class
from ._script import case_file

# The function in which a framework compiles or traces: its name, a part of its file's, and the framework.
_COMPILERS = {
    "backend_compile": ("/jax/", "jax"),
    "backend_compile_and_load": ("/jax/", "jax"),
    "func_graph_from_py_func": ("/tensorflow", "tensorflow"),
    "compile_inner": ("/torch/_dynamo/", "torch"),
}
_AUTOGRAPH_PREFIX = "tf__"
_ARRAYS = ("jax", "keras", "numpy", "tensorflow", "torch")
_FEWEST = 3
_MOST_CALLS, _MOST_ITEMS, _DEEPEST, _EXAMPLES = 50, 20, 3, 3

Leaves = Dict[str, Tuple[str, str]]
"""By path, the kind and the text of each part of an argument."""
Arguments = List[Tuple[Optional[str], Leaves]]


class Compilations:
    def __init__(self) -> None:
        self._counts: "Counter[Tuple[str, str]]" = Counter()
        self._traced: Dict[str, Dict[Tuple[str, Optional[str]], List[Arguments]]] = {}
        self._times_traced: "Counter[Tuple[str, str]]" = Counter()
        self._called_with: Dict[str, List[Arguments]] = {}

    def called(self, frame: FrameType) -> None:
        code = frame.f_code
        if code.co_name in _COMPILERS and _compiles(code):
            self._count(frame)
        elif code.co_name.startswith(_AUTOGRAPH_PREFIX) or case_file(code.co_filename):
            self._note_if_traced(frame)

    def _count(self, frame: FrameType) -> None:
        caller = next(case_frames(frame), None)
        if caller is None or any(_compiles(each.f_code) for each in stack(frame.f_back)):
            return
        self._counts[line_of(caller), _COMPILERS[frame.f_code.co_name][1]] += 1
        # For a library's function, all that is known is what the case's line called the library with.
        entry = next(each for each in stack(frame) if each.f_back is caller)
        calls = self._called_with.setdefault(line_of(caller), [])
        if len(calls) < _MOST_CALLS:
            calls.append([(None, _leaves(list(_values(entry).values()), only_arrays=True))])

    def _note_if_traced(self, frame: FrameType) -> None:
        caller, code = next(case_frames(frame.f_back), None), frame.f_code
        between = (each.f_code for each in takewhile(lambda each: each is not caller, stack(frame.f_back)))
        if caller and any(
            _compiles(each) or each.co_filename.endswith("partial_eval.py") for each in between
        ):
            file = case_file(code.co_filename)
            name = code.co_name if file else code.co_name[len(_AUTOGRAPH_PREFIX) :]
            key = name, file and f"{file}:{code.co_firstlineno}"
            self._times_traced[line_of(caller), name] += 1
            calls = self._traced.setdefault(line_of(caller), {}).setdefault(key, [])
            if len(calls) < _MOST_CALLS:
                calls.append([(name, _leaves(value)) for name, value in _values(frame).items()])

    def sighting(self, span: float) -> Optional[Dict[str, Any]]:
        if not self._counts or self._counts.most_common(1)[0][1] < _FEWEST:
            return None
        (line, package), count = self._counts.most_common(1)[0]
        seen = {"mechanism": "recompilation", "package": package, "line": line, "rate": count / span}
        for (name, defined_at), calls in self._traced.get(line, {}).items():
            if len(calls) >= _FEWEST - 1:
                # The line may compile other things too, such as the operations that make the arguments.
                seen["rate"] = min(count, self._times_traced[line, name]) / span
                return dict(seen, function=name, defined_at=defined_at, change=_change(calls))
        return dict(seen, change=_change(self._called_with[line]))


def _compiles(code: CodeType) -> bool:
    return code.co_name in _COMPILERS and _COMPILERS[code.co_name][0] in code.co_filename


def _values(frame: FrameType) -> Dict[str, Any]:
    """A function's arguments, in their order."""
    code, variables = frame.f_code, frame.f_locals
    stars = bin(code.co_flags & 0b1100).count("1")
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]
    return {name: variables[name] for name in names if name in variables}


def _leaves(value: object, only_arrays: bool = False) -> Leaves:
    return {
        path: (kind, text) for path, kind, text in _parts(value, "", 0) if kind == "shape" or not only_arrays
    }


def _parts(value: Any, path: str, depth: int) -> Iterator[Tuple[str, str, str]]:
    kind = type(value)
    if kind in (int, float):
        yield path, "number", f"{value:.6g}" if kind is float else str(value)
    elif kind in (str, bool, type(None)):
        yield path, "value", repr(value)[:30]
    elif is_a(value, list, tuple, dict) and depth < _DEEPEST:
        yield path, "value", f"{len(value)} items"
        for key, each in list(value.items() if is_a(value, dict) else enumerate(value))[:_MOST_ITEMS]:
            yield from _parts(each, f"{path}[{key!r}]", depth + 1)
    elif module_of(kind).startswith(_ARRAYS) and hasattr(value, "shape") and hasattr(value, "dtype"):
        shape = value.shape
        yield path, "shape", str(tuple(shape) if getattr(shape, "rank", 0) is not None else shape)
    else:
        yield path, "object", f"{of_class(kind, '__name__')} {id(value)}"


def _change(calls: List[Arguments]) -> Optional[Dict[str, Any]]:
    """The part of an argument that takes the most values. A shape or a number says more than a new object."""
    found: List[Dict[str, Any]] = []
    is_method = bool(calls[0]) and calls[0][0][0] == "self"
    for position, (name, leaves) in enumerate(calls[0]):
        for path, (kind, _) in leaves.items():
            texts = [call[position][1].get(path, ("", ""))[1] for call in calls if position < len(call)]
            examples = list(dict.fromkeys(filter(None, texts)))
            if len(examples) > 1:
                found.append({"kind": kind, "examples": examples, "argument": name and name + path})
                if name and not path and position >= is_method:
                    found[-1]["position"] = position - is_method
    best = max(found, key=lambda each: (each["kind"] != "object", len(each["examples"])), default=None)
    if best and best["kind"] == "object":
        return dict(best, examples=[best["examples"][0].partition(" ")[0]])
    return best and dict(best, examples=best["examples"][:_EXAMPLES])
