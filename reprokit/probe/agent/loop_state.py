"""A fingerprint of the variables of the running `while` loops. If it repeats, they are getting nowhere."""

import collections
import os
import sys
import types
import zlib
from _thread import get_ident
from typing import Any, Dict, Iterable, Iterator, List, Mapping, Optional, Tuple

from .loop_syntax import WhileLoop, idle_names, is_iterating, outermost_while
from .movement import Movement

_AGENT = os.path.dirname(__file__)
_MOST_VALUES = 20000
_MOST_BYTES = 16 << 20
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range)
_NAMESPACES = (type, types.ModuleType)
_PURE_MODULES = ("builtins", "math", "cmath", "_operator", "_bisect", "_heapq", "_struct")
_STATELESS = (
    "lock",
    "RLock",
    "object",
    "Pattern",
    "SRE_Pattern",
    "ufunc",
    "method_descriptor",
    "getset_descriptor",
)
# A loop that asks the clock, the dice or a file may end although none of its variables changes.
_OUTSIDE = {"time", "datetime", "random", "open"}

Looping = Tuple[List[types.FrameType], WhileLoop]
"""A loop, with its frame and those that it has called."""


class _Hidden(Exception):
    """Some of the state cannot be seen."""


class LoopState:
    def __init__(self) -> None:
        self._movement: Optional[Movement] = None
        self._frames: List[types.FrameType] = []

    def describe(self, interrupted: Optional[types.FrameType]) -> Dict[str, Any]:
        """`loops` has the place of each thread's outermost loop. What moved is since the call before."""
        before = self._movement
        if before:
            before.stop()
        frames: Dict[int, Any] = dict(sys._current_frames())
        frames[get_ident()] = interrupted
        looping = [found for _, frame in sorted(frames.items()) for found in _looping(_stack(frame))]
        own = _stack(interrupted)
        state = {
            "fingerprint": _fingerprint(looping),
            "loops": [
                [stack[0].f_code.co_filename, loop.node.lineno, stack[0].f_code.co_name]
                for stack, loop in looping[:4]
            ],
            "has_moved": bool(before and before.has_moved),
            "went_round": bool(before and before.went_round),
            "has_left": bool(before and before.has_left) or not self._mark(looping),
            "others_iterate": any(
                is_iterating(frame.f_code.co_filename, frame.f_lineno)
                for stack, _ in looping
                for frame in stack
                if frame not in own
            ),
        }
        frame, loop = next(((stack[0], loop) for stack, loop in _looping(own)), (None, None))
        self._movement = Movement(own, frame, loop)
        return state

    def _mark(self, looping: List[Looping]) -> bool:
        """Whether the loops run in the very calls that they ran in before. A held frame's id is not reused."""
        before, self._frames = self._frames, [stack[0] for stack, _ in looping]
        return before == self._frames


def _looping(stack: List[types.FrameType]) -> List[Looping]:
    for depth, frame in enumerate(stack):
        loop = outermost_while(frame.f_code.co_filename, frame.f_code.co_firstlineno, frame.f_lineno)
        if loop:
            return [(stack[depth:], loop)]
    return []


def _fingerprint(looping: List[Looping]) -> Optional[int]:
    """None where some of the state is hidden."""
    variables = []
    try:
        for (frame, *called), loop in looping:
            if loop.repeats_on_purpose:
                return None
            value_of = collections.ChainMap(dict(frame.f_locals), frame.f_globals).get
            variables += _variables(frame.f_locals, frame.f_globals, loop.names - idle_names(loop, value_of))
            for each in called:
                names = {*each.f_code.co_names, *each.f_code.co_varnames}
                variables += _variables(each.f_locals, each.f_globals, names)
        return zlib.crc32(ascii(list(_values(variables))).encode())
    except _Hidden:
        return None


def _stack(frame: Optional[types.FrameType]) -> List[types.FrameType]:
    found = []
    while frame:
        if not frame.f_code.co_filename.startswith(_AGENT):
            found.append(frame)
        frame = frame.f_back
    return found[::-1]


def _variables(own: Mapping[str, Any], shared: Mapping[str, Any], names: Iterable[str]) -> List[Any]:
    """What these names stand for, also as attributes of their modules and classes."""
    wanted = sorted(set(names))
    if _OUTSIDE.intersection(wanted):
        raise _Hidden
    found = [own[name] if name in own else shared.get(name) for name in wanted]
    opened = set()
    for value in found:  # which grows meanwhile
        for space in [value] if issubclass(type(value), _NAMESPACES) else type(value).__mro__:
            if id(space) not in opened:
                opened.add(id(space))
                found += [vars(space)[name] for name in wanted if name in vars(space)]
    return found


def _values(pending: List[Any]) -> Iterator[Any]:
    """All that can be reached from these objects, as plain values."""
    seen: Dict[int, Any] = {}
    for _ in range(_MOST_VALUES):
        if not pending:
            return
        value = pending.pop()
        kind = type(value)
        if kind in _PLAIN:
            yield hex(value) if kind is int else value  # a long one may not be written in decimal
        elif id(value) not in seen:
            seen[id(value)] = value
            parts = _parts(value)
            yield kind.__name__, len(parts)
            pending += parts
    raise _Hidden


def _parts(value: Any) -> List[Any]:
    kind = type(value)
    if kind is types.FunctionType:
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return cells + _variables({}, value.__globals__, value.__code__.co_names)
    if kind is types.MethodType:
        return [value.__self__, value.__func__]
    if kind is types.BuiltinFunctionType:
        if isinstance(value.__self__, _NAMESPACES) and value.__module__ not in _PURE_MODULES:
            raise _Hidden
        return [value.__self__]
    if issubclass(kind, _NAMESPACES) or kind.__name__ in _STATELESS:
        return []
    if issubclass(kind, (dict, list, tuple, set, frozenset, collections.deque)):
        if len(value) > _MOST_VALUES:
            raise _Hidden
        return [*value, *value.values()] if issubclass(kind, dict) else list(value)
    if kind.__basicsize__ <= _Plain.__basicsize__ and kind.__dictoffset__:
        return list(vars(value).values())
    try:
        view = memoryview(value)
    except (TypeError, ValueError, BufferError):
        raise _Hidden from None
    if view.nbytes > _MOST_BYTES:
        raise _Hidden
    return [zlib.crc32(view.tobytes())]


class _Plain:
    """As large as an object that has no native state."""
