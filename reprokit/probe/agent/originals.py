"""Shows a function's own bytecode to whatever reads its `__code__`: a compiler, a pickler or `dis`.

The reader may go on to watch the function's frames, as `torch.compile` and line profilers do. So the function
and those that it calls get their code back and are counted no more, unless the reader only describes it.
"""

import dis
import gc
import os
import sys
from _weakref import ref
from functools import partial
from types import CodeType, FrameType, FunctionType
from typing import Any, Dict, Iterator, Optional, Set, Tuple

from .patching import set_on_builtin_type

_PLAIN = vars(FunctionType)["__code__"]
_AGENT, _STANDARD_LIBRARY = os.path.dirname(__file__), os.path.dirname(os.__file__)


class Originals:
    """Stands in for the `__code__` attribute of all functions."""

    def __init__(self) -> None:
        self._codes: Dict[int, Tuple[CodeType, Any]] = {}
        """By the id of the counted code, for as long as that lives."""
        self._restored_names: Set[str] = set()

    def remember(self, original: CodeType, counted: CodeType) -> None:
        """Takes the two compilations of one file."""
        originals = {(code.co_name, code.co_firstlineno): code for code in _definitions(original)}
        for code in _definitions(counted):
            plain = originals.get((code.co_name, code.co_firstlineno), code)
            if plain != code:
                self._codes[id(code)] = plain, ref(code, partial(self._codes.pop, id(code)))
        if self._codes and vars(FunctionType)["__code__"] is not self:
            set_on_builtin_type(FunctionType, "__code__", self)

    def __get__(self, function: Optional[FunctionType], owner: Optional[type] = None) -> Any:
        if function is None:
            return _PLAIN
        code = _PLAIN.__get__(function)
        if id(code) not in self._codes:
            return code
        original = self._codes[id(code)][0]
        if not _only_describes(sys._getframe().f_back):
            _PLAIN.__set__(function, original)
            self._restore_callees(original)
        return original

    def _restore_callees(self, code: CodeType) -> None:
        """Of the functions that the code names, and those that they name. Their frames are watched too."""
        names = set(code.co_names) - self._restored_names
        self._restored_names |= names
        callees = [
            (counted(), plain) for plain, counted in list(self._codes.values()) if plain.co_name in names
        ]
        for counted, plain in callees:
            for holder in gc.get_referrers(counted):
                if type(holder) is FunctionType and _PLAIN.__get__(holder) is counted:
                    _PLAIN.__set__(holder, plain)
            self._restore_callees(plain)

    __set__, __delete__ = _PLAIN.__set__, _PLAIN.__delete__


def _definitions(code: CodeType) -> Iterator[CodeType]:
    """No two of these start on one line, as lambdas and comprehensions can."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            if not inner.co_name.startswith("<"):
                yield inner
            yield from _definitions(inner)


def _only_describes(reader: Optional[FrameType]) -> bool:
    """As `inspect.signature` does, and pytest with each test, and `function.__code__.co_filename`."""
    if reader is None:
        return False
    path = reader.f_code.co_filename
    if path.startswith((_AGENT, "<frozen ")) or "/_pytest/" in path:
        return True
    if path.startswith(_STANDARD_LIBRARY) and "-packages/" not in path:
        return True
    later = (each for each in dis.get_instructions(reader.f_code) if each.offset > reader.f_lasti)
    return str(next((each.argval for each in later if each.opname != "EXTENDED_ARG"), "")).startswith("co_")
