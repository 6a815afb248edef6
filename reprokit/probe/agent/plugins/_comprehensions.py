"""The list or set that a running comprehension is building. No variable holds it yet, so no walk would find it."""

import ast
import gc
import sys
from typing import Any, List, Optional

from ..patching import HOOK
from ._roots import Root, running_frames
from ._script import case_file

# The interpreter's stack, the list of all objects, the loop's variable and, before Python 3.14, the call.
_REFERENCES_OF_AN_UNNAMED_OBJECT = 4 if sys.version_info < (3, 14) else 3
_MOST_CANDIDATES = 200


def being_built(counter: Optional[str]) -> List[Root]:
    """A root for each collection that may be the result of the comprehension with this counter.

    The others among them are running functions' variables, which the walk reaches first, or do not grow.
    """
    counters = [each for each in list(getattr(..., HOOK).values()) if each.key == counter]
    if not counters or not counters[0].key.startswith("comprehension"):
        return []
    file, line = counters[0].facts.get("file"), int(counters[0].key.split("_")[1])
    frame = next((each for _, each in running_frames() if case_file(each.f_code.co_filename) == file), None)
    passes = counters[0].passes - counters[0].first
    objects, fitting = gc.get_objects(), []
    for each in objects:
        is_collection = type(each) is list or type(each) is set or type(each) is dict
        if is_collection and len(each) > 1 and sys.getrefcount(each) == _REFERENCES_OF_AN_UNNAMED_OBJECT:
            fitting.append(each)
    del objects
    fitting = sorted(fitting, key=lambda each: abs(len(each) - passes))[:_MOST_CANDIDATES]
    unheld = _unheld(fitting)
    if frame is None:
        return []
    name = _target(frame.f_code.co_filename, line) or f"<comprehension at {file}:{line}>"
    return [Root((counter, id(each)), {name: each}, frame.f_globals) for each in unheld]


def _unheld(items: List[Any]) -> List[Any]:
    """Those that no object refers to, apart from this list and the arguments of the call that asks."""
    ids = set(map(id, items))
    holders = [
        holder
        for holder in gc.get_referrers(*items)
        if holder is not items and not (type(holder) is tuple and set(map(id, holder)) == ids)
    ]
    held = {id(each) for holder in holders for each in gc.get_referents(holder) if id(each) in ids}
    return [each for each in items if id(each) not in held]


def _target(path: str, line: int) -> Optional[str]:
    """The variable that the comprehension on this line is assigned to."""
    with open(path, "rb") as file:
        tree = ast.parse(file.read())
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.value, (ast.ListComp, ast.SetComp, ast.DictComp)):
            target = node.targets[0]
            if node.value.lineno == line and isinstance(target, ast.Name):
                return target.id
    return None
