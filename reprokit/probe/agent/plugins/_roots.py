"""Where chains of references begin: modules' globals, running functions' locals, and what `atexit` holds."""

import atexit
import sys
from inspect import CO_OPTIMIZED
from itertools import chain
from types import FrameType, FunctionType, ModuleType
from typing import Any, Dict, Iterator, List, NamedTuple, Tuple

from ._lines import stack
from ._objects import attributes, is_a, is_ours, is_the_cases


class Root(NamedTuple):
    key: object
    """What tells it from the others, from one walk to the next."""
    variables: Dict[str, Any]
    module: Dict[str, Any]
    """The globals of the code that these variables belong to."""

    @property
    def is_global(self) -> bool:
        return self.variables is self.module


_exit_calls: List[Tuple[Any, ...]] = []
_ATEXIT = Root("atexit", {"callbacks": _exit_calls}, {"__name__": "atexit"})


def watch_atexit() -> None:
    """Keeps a copy of the list of `atexit`, which lies in C where no walk can reach it."""
    real_register, real_unregister = atexit.register, atexit.unregister

    def register(*call: Any, **keywords: Any) -> Any:
        result = real_register(*call, **keywords)
        _exit_calls.append((*call, keywords) if keywords else call)
        return result

    def unregister(function: Any) -> None:
        real_unregister(function)
        _exit_calls[:] = [call for call in _exit_calls if call[0] != function]

    vars(atexit).update(register=register, unregister=unregister)


def find_roots() -> Tuple[List[Root], List[object]]:
    """The roots, the case's first, and the objects that no chain may pass through."""
    modules = [module for module in list(sys.modules.values()) if is_a(module, ModuleType)]
    frames = list(running_frames())
    # A spawned process runs the script's functions with globals that are no module's.
    script = list(attributes(sys.modules.get("__main__")).values())
    found: List[Any] = [each.__globals__ for each in script if type(each) is FunctionType]
    found += [*(frame.f_globals for _, frame in frames), *map(attributes, modules)]
    namespaces = list({id(names): names for names in found}.values())
    roots = [Root(id(names), names, names) for names in namespaces]
    roots += [
        Root((thread, id(frame.f_code)), local_variables(frame), frame.f_globals)
        for thread, frame in frames
        if frame.f_code.co_flags & CO_OPTIMIZED and not is_ours(frame.f_globals)
    ]
    roots = [root for root in roots if not is_ours(root.module)]
    roots.sort(key=lambda root: not is_the_cases(root.module))
    return [*roots, _ATEXIT], [*modules, *namespaces, *(frame for _, frame in frames)]


def current_variables(key: object) -> Dict[str, Any]:
    """The variables that the running function of this root has now."""
    frames = (frame for thread, frame in running_frames() if (thread, id(frame.f_code)) == key)
    return next(map(local_variables, frames), {})


def running_frames() -> Iterator[Tuple[int, FrameType]]:
    """The running frames that are not ours, the outermost of each thread first."""
    # No variable may hold this very frame: that cycle would keep all that its callers have looked at.
    return chain.from_iterable([*map(_outer_frames, sys._current_frames().items())])


def _outer_frames(current: Tuple[int, FrameType]) -> List[Tuple[int, FrameType]]:
    return [(current[0], frame) for frame in stack(current[1]) if not is_ours(frame.f_globals)][::-1]


def named_variables(frame: FrameType) -> Dict[str, Any]:
    """Its own variables, and the globals that its code names."""
    used = {name: frame.f_globals[name] for name in frame.f_code.co_names if name in frame.f_globals}
    return {**used, **local_variables(frame)}


def local_variables(frame: FrameType) -> Dict[str, Any]:
    live = frame.f_locals
    variables = dict(live)
    # Before Python 3.13 the frame keeps this copy, and with it objects that the function goes on to drop.
    # A further reference means that the function has asked for `locals()` itself.
    # A tracer writes the copy back, so under one it must stay whole.
    if type(live) is dict and sys.getrefcount(live) == 3 and frame.f_trace is None:
        code = frame.f_code
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            live.pop(name, None)
    return variables
