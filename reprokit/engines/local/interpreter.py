"""An environment that the user already has: `--python PATH`."""

import hashlib
import json
import subprocess
from pathlib import Path

from packaging.utils import canonicalize_name

from reprokit.engines.base import Environment
from reprokit.errors import InputError

_QUERY = """
import json, platform, sys
try:
    from importlib.metadata import distributions
    packages = [(found.metadata["Name"], found.version) for found in distributions()]
except ImportError:
    import pkg_resources
    packages = [(found.project_name, found.version) for found in pkg_resources.working_set]
assert sys.version_info >= (3, 6)
folders = [sys.prefix, sys.base_prefix] + sys.path
print(json.dumps([sys.executable, platform.python_version(), folders, packages[::-1]]))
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
    needed = {Path(folder) for folder in folders if Path(folder).is_dir() and folder != "/"}
    outermost = sorted(folder for folder in needed if not needed.intersection(folder.parents))
    identity = hashlib.sha256(json.dumps([version, packages, base]).encode()).hexdigest()[:16]
    return Environment(
        identity, base, executable, None, version, packages, Path(executable), tuple(outermost)
    )
