"""Spells a chain of references as a programmer would, and says whose code it ends in.

Each variable and attribute belongs to the code that defines it, and the last one in the chain decides.
"""

import dis
import re
from collections import deque
from types import CoroutineType, FrameType, FunctionType, GeneratorType, MemberDescriptorType, MethodType
from typing import Any, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Tuple

from ._census import is_tensor
from ._objects import attributes, bases, globals_of, is_a, is_the_cases, module_of, of_class
from ._roots import Root, local_variables

# The objects of these packages hold only what they were given, so they belong to whoever holds them.
_CONTAINERS = frozenset(
    [
        "_collections",
        "_io",
        "_queue",
        "_weakrefset",
        "array",
        "asyncio.queues",
        "collections",
        "io",
        "numpy",
        "pandas",
        "queue",
        "weakref",
    ]
)
_NAMESPACES = frozenset(["_thread", "argparse", "builtins", "functools", "types"])
_LONGEST_KEY = 40
# PyTorch keeps a module's attributes in this dict.
_SUBMODULE = re.compile(r"\._modules\['([^\W\d]\w*)'\]")

Globals = Mapping[str, Any]


class _Link(NamedTuple):
    holder: Any
    text: str
    """Such as `.history` or `[0]`. It is empty for a reference that has no name."""
    module: Optional[Globals] = None
    """The module that defines it, where that can be told."""


def describe(root: Root, chain: List[Any], roots: List[Root], is_same: bool) -> Dict[str, Optional[str]]:
    """`chain` begins with the value of one of the root's variables. `is_same` is false if its end was replaced."""
    if root.is_global:  # the script may only have imported it
        root = next((each for each in roots if _is_library_global(each, chain[0])), root)
    module: Globals = root.module
    path = _name_in(root.variables.items(), chain[0]) or "?"
    if root.is_global or not is_the_cases(module):
        path = _qualified(module, path)
    is_lasting = root.is_global and is_the_cases(module)

    links = _without_repeats(list(_links(chain)))
    for link in links:
        is_first = link is links[0] and not root.is_global
        start = _start_at(link.holder, is_lasting, is_first)
        if start:
            (path, module), is_lasting = start, True
        is_lasting &= not _is_librarys_own(link.holder)
        if link is links[-1] and not link.text and link.module is not None and not is_same:
            break
        path, module = path + link.text, link.module or module
    is_case = is_the_cases(module)
    return {
        "path": _SUBMODULE.sub(r".\1", path),
        "owner": "case" if is_case else "library",
        "library": None if is_case else _module_name(module).partition(".")[0],
    }


def _start_at(holder: Any, is_lasting: bool, is_first: bool) -> Optional[Tuple[str, Globals]]:
    """A better beginning for the path than the way by which the walk came to this object."""
    if is_a(holder, type):
        module = globals_of(holder)
        return _qualified(module, of_class(holder, "__name__")), module
    module = globals_of(type(holder))
    # `self`, or a library's way to one of the case's objects, says less than the object's class.
    if not is_lasting and (is_the_cases(module) or (is_first and _is_librarys_own(holder))):
        return _qualified(module, of_class(type(holder), "__name__")), module
    return None


def _links(chain: List[Any]) -> Iterator[_Link]:
    """The named references of a chain. The last has no text, and stands for the object at the end."""
    rest = deque(chain)
    holder = rest.popleft()
    while rest and not _is_container(holder):
        # The `__dict__`, the cell or the tuple of defaults that lies between two objects is not spelled.
        for skipped in range(min(len(rest), 3)):
            link = _named(holder, rest[skipped])
            if link and not (skipped + 1 < len(rest) and _named(holder, rest[skipped + 1])):
                break
        else:
            link, skipped = _item(holder, rest[0]), 0
        if link.text or link.module:
            yield link
        for _ in range(skipped + 1):
            holder = rest.popleft()
    if is_a(holder, type) or _is_librarys_own(holder):
        yield _Link(holder, "", globals_of(holder if is_a(holder, type) else type(holder)))


def _named(holder: Any, value: object) -> Optional[_Link]:
    """The link, if the value is an attribute or a variable of the holder."""
    if is_a(holder, FunctionType):
        name = _name_in(_function_variables(holder), value)
        if name:
            return _Link(holder, f".{name}", holder.__globals__)
    if is_a(holder, GeneratorType, CoroutineType, FrameType):
        frame = getattr(holder, "gi_frame", None) or getattr(holder, "cr_frame", holder)
        name = frame and _name_in(local_variables(frame).items(), value)
        return _Link(holder, f".{name}", frame.f_globals) if name else None
    if is_a(holder, MethodType):
        return _Link(holder, ".__self__") if holder.__self__ is value else None
    name = _name_in(attributes(holder).items(), value) or _name_in(_slots(holder), value)
    if name is None:
        return None
    return _Link(holder, f".{name}", None if is_a(holder, type) else _definer(type(holder), name))


def _item(holder: Any, value: object) -> _Link:
    if is_a(holder, dict):
        if dict.get(holder, "__builtins__") is not None and _name_in(dict.items(holder), value):
            return _Link(holder, f".{_name_in(dict.items(holder), value)}", holder)
        key = next((key for key, each in dict.items(holder) if each is value), None)
        is_plain = (type(key) is int and key.bit_length() < 64) or (
            type(key) is str and len(key) <= _LONGEST_KEY
        )
        return _Link(holder, f"[{key!r}]" if is_plain else "[...]")
    kinds: Tuple[Any, ...] = (list, tuple, deque)
    for kind in kinds:
        if is_a(holder, kind):
            index = next((index for index, each in enumerate(kind.__iter__(holder)) if each is value), "...")
            return _Link(holder, f"[{index}]")
    if is_a(holder, set, frozenset):
        return _Link(holder, "[...]")
    if is_a(holder, type):
        return _Link(holder, "", globals_of(holder))
    return _Link(holder, "", globals_of(type(holder)) if _is_librarys_own(holder) else None)


def _without_repeats(links: List[_Link]) -> List[_Link]:
    """`head.next.next.next` is a linked chain, which is named by its beginning."""
    steps = [(id(type(link.holder)), link.text) for link in links]
    last = next((step for step in reversed(steps) if step[1]), None)
    if last is None or steps.count(last) < 2:
        return links
    return links[: next(index for index, step in enumerate(steps) if steps.count(step) > 1)]


def _name_in(variables: Iterable[Tuple[Any, Any]], value: object) -> Optional[str]:
    return next((name for name, each in list(variables) if each is value and type(name) is str), None)


def _function_variables(function: Any) -> Iterator[Tuple[str, Any]]:
    """What a function keeps between calls: its default arguments and its closure."""
    code = function.__code__
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()))
    yield from (function.__kwdefaults__ or {}).items()
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        try:
            yield name, cell.cell_contents
        except ValueError:  # not assigned yet
            continue


def _slots(holder: object) -> Iterator[Tuple[str, Any]]:
    for base in bases(type(holder)):
        for name, member in of_class(base, "__dict__").items():
            if type(member) is MemberDescriptorType and not name.startswith("__"):
                try:
                    yield name, member.__get__(holder)
                except (AttributeError, TypeError):  # not assigned, or borrowed from another class
                    continue


def _definer(kind: type, attribute: str) -> Optional[Globals]:
    """The module of the class that sets an attribute. With none, it was set by whoever holds the object."""
    for base in bases(kind):
        members = of_class(base, "__dict__")
        is_slot = type(members.get(attribute)) is MemberDescriptorType
        if is_slot or any(_sets(member, attribute) for member in members.values()):
            return None if module_of(base) in _NAMESPACES else globals_of(base)
    return globals_of(kind) if is_the_cases(globals_of(kind)) else None


def _sets(method: Any, attribute: str, wrappers: int = 4) -> bool:
    if not is_a(method, FunctionType):
        return False
    if attribute in method.__code__.co_names and any(
        (each.opname, each.argval) == ("STORE_ATTR", attribute) for each in dis.get_instructions(method)
    ):
        return True
    return wrappers > 0 and _sets(vars(method).get("__wrapped__"), attribute, wrappers - 1)


def _is_container(value: object) -> bool:
    """Whether it is a library's container whose insides are of no interest, such as a queue or a tensor."""
    module = module_of(type(value))
    is_listed = module in _CONTAINERS or module.partition(".")[0] in _CONTAINERS
    return (is_listed and not is_a(value, dict, deque)) or is_tensor(type(value))


def _is_librarys_own(value: object) -> bool:
    """Whether it is an instance of a library's class that does more than hold what it is given."""
    is_plain = is_a(value, dict, list, set, deque, tuple, type) or module_of(type(value)) in _NAMESPACES
    return not (is_plain or _is_container(value) or is_the_cases(globals_of(type(value))))


def _is_library_global(root: Root, value: object) -> bool:
    return root.is_global and not is_the_cases(root.module) and bool(_name_in(root.variables.items(), value))


def _module_name(module: Globals) -> str:
    name = module.get("__name__")
    return name if type(name) is str else "?"


def _qualified(module: Globals, name: str) -> str:
    """The case's own names stand alone."""
    return name if is_the_cases(module) else f"{_module_name(module)}.{name}"
