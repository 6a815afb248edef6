"""What the installed libraries export, and which packages they can use. The answer is the last line printed.

The argument is a JSON file with `roots`, the modules to look in, and `names`, each with how the script uses it.
"""

import contextlib
import glob
import importlib
import inspect
import json
import os
import pkgutil
import re
import sys
from types import ModuleType
from typing import Any, Dict, List, Optional, Tuple

Level = List[Tuple[str, ModuleType]]

DEEPEST = 2
INTERNAL = re.compile(
    r"_|(tests?|testing|conftest|setup|compat|raw_ops|experimental|legacy|src|python|core|contrib|externals?"
    r"|distutils|f2py|matlib|ma|ao|onnx|tools|examples|estimator|v[12])$"
)
STANDARD = (
    "functools", "itertools", "collections", "pathlib", "datetime", "decimal", "fractions", "dataclasses",
    "typing", "io", "copy", "time", "threading", "multiprocessing", "concurrent.futures", "contextlib", "enum",
)  # fmt: skip
MISSING = object()


def load(dotted: str) -> Optional[ModuleType]:
    """A library's module may be only an attribute of its parent, and importing one may raise anything."""
    with contextlib.suppress(BaseException):
        return importlib.import_module(dotted)
    parent, _, last = dotted.rpartition(".")
    found = member(load(parent), last) if parent else None
    return found if isinstance(found, ModuleType) else None


def member(owner: Any, name: str) -> Any:
    with contextlib.suppress(BaseException):
        return getattr(owner, name)
    return MISSING


def children(dotted: str, module: ModuleType) -> Level:
    """A module that it only imports for itself, as `np`, has another name or no parent."""
    names = {name for _, name, _ in pkgutil.iter_modules(getattr(module, "__path__", []))}
    for name in dir(module):
        each = None if name.startswith("_") else member(module, name)
        if isinstance(each, ModuleType) and each.__name__.endswith("." + name):
            names.add(name)
    paths = [dotted + "." + name for name in sorted(names) if not INTERNAL.match(name)]
    return [(path, child) for path, child in zip(paths, map(load, paths)) if child]


def allows(thing: Any, uses: Dict[str, Any]) -> bool:
    if thing is MISSING or any(member(thing, name) is MISSING for name in uses["attributes"]):
        return False
    if not uses["calls"] and not uses["is_extended"]:
        return bool(uses["attributes"]) or not (inspect.isroutine(thing) or inspect.ismodule(thing))
    if not callable(thing):
        return False
    try:
        signature = inspect.signature(thing)
    except (TypeError, ValueError):
        return True
    try:
        for count, keywords in uses["calls"]:
            signature.bind_partial(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


def exported(level: Level, name: str, uses: Dict[str, Any]) -> List[Tuple[str, Any]]:
    """The import lines that work, each with what it gives."""
    found = []
    for dotted, module in level:
        thing = member(module, name)
        if thing is MISSING and uses["attributes"]:
            thing = load(dotted + "." + name) or MISSING
        is_module = isinstance(thing, ModuleType)
        is_own = (
            thing.__name__.endswith("." + name) if is_module else name in getattr(module, "__all__", [name])
        )
        if is_own and allows(thing, uses):
            line = "from {} import {}".format(dotted, name)
            with contextlib.suppress(BaseException):
                exec(line, {})
                found.append((line, thing))
    return found


class Libraries:
    """Deeper modules are imported only when a name calls for it."""

    def __init__(self, roots: List[str]) -> None:
        self._levels = [[(root, module) for root, module in zip(roots, map(load, roots)) if module]]

    def level(self, depth: int) -> Level:
        while len(self._levels) <= depth:
            self._levels.append([child for parent in self._levels[-1] for child in children(*parent)])
        return self._levels[depth]

    def find(self, name: str, uses: Dict[str, Any]) -> Dict[str, Any]:
        """`line` imports that very name. `modules` have all of its attributes, so it may be short for one."""
        modules = []  # type: List[str]
        may_be_short = uses["attributes"] and not uses["calls"] and len(name) <= 4
        for depth in range(DEEPEST + 1):
            found = exported(self.level(depth), name, uses)
            if found:
                line, thing = found[0]
                has_rival = any(other is not thing for _, other in found)
                return {"line": line, "is_sure": not has_rival and not inspect.isroutine(thing)}
            if may_be_short:
                modules += [dotted for dotted, module in self.level(depth) if allows(module, uses)]
        if uses["attributes"] and not uses["calls"] and load(name):
            parts = [name + "." + each for each in uses["attributes"] if member(load(name), each) is MISSING]
            if all(map(load, parts)):
                return {"line": "import " + ", ".join(parts or [name]), "is_sure": True}
        standard = exported(Libraries(list(STANDARD)).level(0), name, uses)
        return {"line": standard[0][0] if standard else None, "is_sure": True, "modules": modules}


def optional_packages() -> List[str]:
    """Every package that an installed one names among its requirements or its extras."""
    found = set()
    for folder in sys.path:
        for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "METADATA")):
            with open(path, encoding="utf-8", errors="replace") as file:
                found.update(re.findall(r"(?m)^Requires-Dist: *([\w.-]+)", file.read()))
    return sorted(found)


def main() -> None:
    with open(sys.argv[1]) as file:
        asked = json.load(file)
    libraries = Libraries(asked["roots"])
    names = {name: libraries.find(name, uses) for name, uses in asked["names"].items()}
    print("\n" + json.dumps({"names": names, "optional": optional_packages()}), flush=True)
    os._exit(0)  # a library's exit handlers may print, or wait


if __name__ == "__main__":
    main()
