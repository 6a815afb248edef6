"""Looks at objects without running their code.

`isinstance`, `getattr`, `len` and `sys.getsizeof` can all call the case's methods, so none is used on its objects.
"""

import sys
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any, Mapping

from ._script import AGENT, case_file


def is_a(value: object, *kinds: type) -> bool:
    return issubclass(type(value), kinds)


def of_class(kind: type, name: str) -> Any:
    """One of the attributes that every class has, whatever its metaclass says."""
    return vars(type)[name].__get__(kind)


def bases(kind: type) -> Any:
    """The class and its bases. An extension's class that was never made ready has none."""
    return of_class(kind, "__mro__") or ()


def module_of(kind: type) -> str:
    try:
        name = of_class(kind, "__module__")
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def type_name(kind: type) -> str:
    module, name = module_of(kind), of_class(kind, "__name__")
    return str(name) if module in ("builtins", "__main__", "__mp_main__") else f"{module}.{name}"


def globals_of(kind: type) -> Mapping[str, Any]:
    return attributes(sys.modules.get(module_of(kind))) or {"__name__": module_of(kind)}


def native_member(kind: type, name: str, *shapes: type) -> Any:
    """The first member of this name in a class or its bases that is of one of these native types."""
    members = (of_class(base, "__dict__").get(name) for base in bases(kind))
    return next((member for member in members if is_a(member, *shapes)), None)


def attributes(value: object) -> Mapping[Any, Any]:
    """An object's `__dict__`, which is empty if it has none."""
    getter = native_member(type(value), "__dict__", GetSetDescriptorType, MemberDescriptorType)
    found: Mapping[Any, Any] = getter.__get__(value) if getter else {}
    return found if type(found) is dict or is_a(value, type) else {}


def is_the_cases(names: Mapping[str, Any]) -> bool:
    """Whether these are the globals of one of the case's modules."""
    file = names.get("__file__")
    return bool(type(file) is str and case_file(file))


def is_ours(names: Mapping[str, Any]) -> bool:
    file = names.get("__file__")
    return type(file) is str and file.startswith(AGENT)
