"""Places where the agent can stand without showing in a program's names, modules, finders or tracebacks."""

import ctypes
import gc
import sys
from typing import Any, Callable, List

HOOK = "_reprokit"
"""Rewritten code finds the counters as attributes of `...` that start with this. It needs no name for that."""
_NUMBERS_IN_A_STATE, _MOST_DEPTH_OF_AN_EXEC = 20, 4

after_import: List[Callable[[str], None]] = []
"""Each is called with a module's name, once the module has run and before its importer gets it."""


def set_on_builtin_type(kind: type, name: str, value: object) -> None:
    gc.get_referents(vars(kind))[0][name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def watch_imports() -> None:
    """Every Python reports a finished import to the function that prints for `python -v`."""
    bootstrap: Any = sys.modules["_frozen_importlib"]
    report = bootstrap._verbose_message

    def _verbose_message(message: str, *args: Any, **options: Any) -> None:
        report(message, *args, **options)
        if message.startswith("import "):
            for action in after_import:
                action(args[0])

    bootstrap._verbose_message = _verbose_message


def patch_module(name: str, patch: Callable[[Any], None]) -> None:
    """Patches a module now if it is loaded, and whenever the program imports it."""

    def check(imported: str) -> None:
        if imported == name and name in sys.modules:
            patch(sys.modules[name])

    after_import.append(check)
    check(name)


def discount_launcher(uses_exec: bool) -> None:
    """Gives back the depth of the launcher's frame, so that a recursion meets its limit where it would have.

    Python has no call for that. The depth is the number in the thread's state that moves evenly with each `exec`.
    """
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    state = (ctypes.c_int * _NUMBERS_IN_A_STATE).from_address(ctypes.pythonapi.PyThreadState_Get())
    seen: List[List[int]] = []
    code = compile("seen.append(state[:]); len(seen) < 3 and exec(*(code,))", "", "exec")
    exec(code, {"seen": seen, "state": state, "code": code})
    for place, (first, second, third) in enumerate(zip(*seen)):
        step = second - first
        if 0 < abs(step) <= _MOST_DEPTH_OF_AN_EXEC and third - second == step:
            state[place] -= step if uses_exec else step // abs(step)
