"""Where a project's modules are, and which of them a script imports."""

import ast
import os
import posixpath
import re
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from reprokit.cases.files import text_in
from reprokit.cases.pyproject import Pyproject
from reprokit.new_syntax import parse

_MARKS_OF_A_WHOLE = ("pyproject.toml", "setup.py", ".git")
_MARKS_OF_A_PROJECT = (*_MARKS_OF_A_WHOLE, "requirements.txt", "uv.lock", "pylock.toml")
_PACKAGE_DIR = re.compile(r"""package_dir\s*=\s*(?:\{\s*(?:""|'')\s*:\s*["']|=\s*)([\w./-]+)""")
_KEY_IN_CODE = re.compile(r"""["']([\w.-]+)["']\s*(?::|\]\s*=)|\b(\w+)\s*=\s*\[""")
_EXTRAS_SECTION = re.compile(r"(?ms)^\[options\.extras_require\](.*?)(?=^\[|\Z)")
_MOST_MODULES = 2000


def project_around(path: Path) -> Path | None:
    """The nearest folder at or above a path that has the files of a project. A home folder is none."""
    for folder in (path, *path.parents):
        if is_crowded(folder):
            return None
        if any(os.path.exists(folder / name) for name in _MARKS_OF_A_PROJECT):
            return folder
    return None


def outer_project(top: Path) -> Path | None:
    """The project around one that is only a folder with requirements."""
    is_whole = any(os.path.exists(top / name) for name in _MARKS_OF_A_WHOLE)
    return None if is_whole else project_around(top.parent)


def imported_case_around(path: Path) -> Path | None:
    """The folder that `import` wrote, if the file is in one. Even a `case.toml` that is broken tells."""
    for folder in (path.parent.resolve(), *path.resolve().parents):
        if re.search(r"(?m)^[^#\n]*\bimported\s*=\s*true", text_in(folder / "case.toml")):
            return folder
    return None


def is_crowded(folder: Path) -> bool:
    """Whether it holds things that have nothing to do with each other."""
    return folder in (Path.home().resolve(), Path(tempfile.gettempdir()).resolve(), folder.parent)


def source_folders(folder: Path) -> list[str]:
    """The folders that its packages are imported from, the project's own last."""
    setup = f"{text_in(folder / 'setup.py')}\n{text_in(folder / 'setup.cfg')}"
    named = [*Pyproject.of(folder).source_folders, *_PACKAGE_DIR.findall(setup), "src"]
    plain = (
        each
        for each in map(posixpath.normpath, named)
        if each.split("/")[0] not in ("", ".", "..") and ":" not in each
        if (folder / each).is_dir() and not (folder / each / "__init__.py").exists()
    )
    return [*dict.fromkeys(plain), "."]


def extras_of_the_build(folder: Path) -> set[str]:
    """The extras that only the built wheel lists. `setup.py` is not run here, so any key in it may be one."""
    code, settings = text_in(folder / "setup.py"), text_in(folder / "setup.cfg")
    names = [*Pyproject.of(folder).get("tool.setuptools.dynamic.optional-dependencies", dict)]
    names += map("".join, _KEY_IN_CODE.findall(code) if "extras_require" in code else ())
    names += re.findall(r"(?m)^([\w.-]+)\s*=", "".join(_EXTRAS_SECTION.findall(settings)))
    return set(map(canonicalize_name, names))


def is_installable(folder: Path) -> bool:
    """As for uv, a `pyproject.toml` with no build system is an application's, unless it is laid out as a package."""
    pyproject = Pyproject.of(folder)
    poetry, uv = pyproject.get("tool.poetry", dict), pyproject.get("tool.uv", dict)
    if poetry.get("package-mode") is False or uv.get("package") is False:
        return False
    if "poetry" in pyproject.get("build-system.build-backend", str) and "packages" not in poetry:
        return any(_find(folder / each, pyproject.name.replace("-", "_")) for each in (".", "src"))
    calls_setup = re.search(r"setuptools|distutils|skbuild", text_in(folder / "setup.py"))
    is_laid_out = pyproject.name and (
        pyproject.get("tool.setuptools", dict) or any(folder.glob("src/*/__init__.py"))
    )
    return bool(calls_setup or uv.get("package") or "build-system" in pyproject.table or is_laid_out)


def imported_files(
    scripts: list[str], folders: Sequence[Path], provided: Collection[str] = ()
) -> dict[str, Path]:
    """The modules and packages in `folders` that scripts import, directly or through them, by top-level name."""
    found: dict[str, Path] = {}
    pending, read = [*scripts], 0
    while pending and read < _MOST_MODULES:
        for module in imports(pending.pop()):
            top = module.partition(".")[0]
            if top in found or top in sys.stdlib_module_names or top.lower() in provided:
                continue
            if path := next(filter(None, (_find(folder, module) for folder in folders)), None):
                found[top] = path
                files = [path] if path.is_file() else [*path.rglob("*.py")][:_MOST_MODULES]
                pending += map(text_in, files)
                read += len(files)
    return found


def _find(folder: Path, module: str) -> Path | None:
    """A folder with no `__init__.py` counts only if it holds the module that is named."""
    top, _, rest = module.partition(".")
    package, inner = folder / top, rest.partition(".")[0]
    if os.path.isfile(package / "__init__.py"):
        return package
    if os.path.isfile(folder / f"{top}.py"):
        return folder / f"{top}.py"
    is_namespace = inner and (os.path.isfile(package / f"{inner}.py") or any((package / inner).glob("*.py")))
    return package if is_namespace else None


def imports(source: str) -> Iterator[str]:
    """The dotted names that a Python script imports, even where it does not parse."""
    if not (tree := parse(source)):
        yield from re.findall(r"(?m)^\s*(?:from|import)\s+(\w[\w.]*)", source)
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (f"{node.module}.{alias.name}".removesuffix(".*") for alias in node.names)
