"""The modules through which a script can call a library."""

import os
import re
import sys
from contextlib import suppress
from typing import List, Set

_REQUIRED = re.compile(r"(?m)^(?:Name|Requires-Dist): ([\w.-]+)(?!.*\bextra *==)")


def modules_of(packages: List[str]) -> List[str]:
    """Those of these packages, and of the packages that need one."""
    found: Set[str] = set()
    for folder in filter(os.path.isdir, sys.path if packages else ()):
        for path in (
            os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".dist-info")
        ):
            with suppress(OSError):
                names = _REQUIRED.findall(_read(path + "/METADATA").partition("\n\n")[0])
                if any(re.sub(r"[-_.]+", "-", name).lower() in packages for name in names):
                    found.update(re.findall(r"(?m)^(\w+)(?:/|\.py,|\.[\w.-]*so,)", _read(path + "/RECORD")))
    return sorted(found - {"__pycache__"})


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
