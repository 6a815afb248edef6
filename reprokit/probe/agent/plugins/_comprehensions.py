"""The list or set that a running comprehension is building. No variable holds it yet, so no walk would find it."""

import ast
import gc
from itertools import chain
from typing import Any, List, Optional

from ..patching import HOOK
from ._roots import Root, running_frames
from ._script import case_file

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
    if frame is None:
        return []
    name = _target(frame.f_code.co_filename, line) or f"<comprehension at {file}:{line}>"
    passes = counters[0].passes - counters[0].first
    nearest = sorted(_unheld(), key=lambda each: abs(len(each) - passes))[:_MOST_CANDIDATES]
    return [Root((counter, id(each)), {name: each}, frame.f_globals) for each in nearest]


def _unheld() -> List[Any]:
    """The lists, sets and dicts that no object refers to."""
    objects = gc.get_objects()
    ids = {id(each) for each in objects if type(each) is list or type(each) is set or type(each) is dict}
    ids.difference_update(map(id, chain.from_iterable(map(gc.get_referents, objects))))
    found = [each for each in objects if id(each) in ids and len(each) > 1]
    objects.clear()  # as in `of_kinds`
    return found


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
