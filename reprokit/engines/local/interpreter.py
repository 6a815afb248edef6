"""An environment that the user already has: `--python PATH`."""

import hashlib
import json
import subprocess
from pathlib import Path

from packaging.utils import canonicalize_name

from reprokit.engines.base import Environment
from reprokit.errors import InputError

_QUERY = """
import glob, json, os, platform, sys
from urllib.parse import unquote, urlparse

def editable():
    # One that is found by an import hook is not on the path. setuptools lists its packages; others need their folder.
    finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
    for finder in finders:
        for path in getattr(finder, "MAPPING", {}).values():
            yield from [path] + glob.glob(glob.escape(path) + ".*")
    for folder in sys.path:
        for path in glob.glob(glob.escape(folder) + "/*.dist-info/direct_url.json"):
            if not os.path.exists(os.path.dirname(path) + "/RECORD"):
                continue
            with open(path, "rb") as origin, open(os.path.dirname(path) + "/RECORD", "rb") as record:
                origin, record = json.load(origin), record.read()
            if origin.get("dir_info", {}).get("editable") and b".py," in record and b"__editable__" not in record:
                yield unquote(urlparse(origin["url"]).path)

try:
    from importlib.metadata import distributions
    packages = [(found.metadata["Name"], found.version) for found in distributions()]
except ImportError:
    import pkg_resources
    packages = [(found.project_name, found.version) for found in pkg_resources.working_set]
assert sys.version_info >= (3, 6)
folders = [sys.prefix, sys.base_prefix] + sys.path + list(editable())
version = platform.python_version() + "t" * ("t" in sys.abiflags)
print(json.dumps([sys.executable, version, folders, packages[::-1]]))
"""


def inspect_interpreter(path: Path, base: str) -> Environment:
    try:
        answer = subprocess.run([path, "-I", "-c", _QUERY], capture_output=True, timeout=60, check=True)
        executable, version, folders, found = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        raise InputError(
            f"{path} is not a Python interpreter of 3.6 or later.",
            "Give one such as .venv/bin/python, or a version.",
        ) from None
    packages: dict[str, str] = dict(sorted({canonicalize_name(name): v for name, v in found if name}.items()))
    link = Path(executable)
    while link.is_symlink():  # a venv may reach its Python through folders that are in no prefix
        link = link.parent / link.readlink()
        folders.append(str(link.parent))
    needed = {Path(folder) for folder in folders if Path(folder).exists() and folder != "/"}
    outermost = sorted(folder for folder in needed if not needed.intersection(folder.parents))
    identity = hashlib.sha256(json.dumps([version, packages, base]).encode()).hexdigest()[:16]
    return Environment(
        identity, base, executable, None, version, packages, Path(executable), tuple(outermost)
    )
