"""The environment of a running process, from its files. None of its code is run, not even its interpreter."""

import contextlib
import importlib.metadata
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from packaging.utils import canonicalize_name

from reprokit.bugs.growth import ALLOCATOR_VARIABLES
from reprokit.probe.supervisor.processes import read_text

_PIN = re.compile(r"[\w@][\w./-]{0,99} \d[\w.+!-]{0,59}", re.ASCII)
_NAME = re.compile(r"[\w.+-]{1,60}")
_PYTHON = re.compile(r"(?m)/(?:lib)?python(3\.\d+t?)m?(?:\.so[\d.]*)?(?: \(deleted\))?$")


@dataclass
class FoundEnvironment:
    python: str | None = None
    node: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    """Only the allocator's settings. Any other variable may be a secret."""


def program_of(pid: int) -> str:
    """Such as `python3 train.py`. A word counts only if it is a module or a file, since any other may be a secret."""
    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        name, words = Path(process.exe()).name, process.cmdline()[1:]
        while words[:1] in (["-u"], ["-B"], ["-O"], ["-s"], ["-E"], ["-I"]):
            del words[0]
        if re.match(r"python|node$|(?:ba|da)?sh$", name) and words:
            if words[0] == "-m":
                return " ".join(filter(_NAME.fullmatch, [name, *words[:2]]))
            if _inside(pid, Path(process.cwd(), words[0])).is_file():
                return " ".join(filter(_NAME.fullmatch, [name, Path(words[0]).name]))
        return name if _NAME.fullmatch(name) else "a program"
    return "a program"


def environment_of(pids: list[int]) -> FoundEnvironment:
    """Of the first of these that is Python or Node."""
    for pid in pids:
        with contextlib.suppress(psutil.Error, OSError):
            process, maps = psutil.Process(pid), read_text(f"/proc/{pid}/maps")
            variables, exe = process.environ(), Path(process.exe())
            found = FoundEnvironment(
                env={k: v for k, v in variables.items() if k.startswith(ALLOCATOR_VARIABLES)}
            )
            if series := _PYTHON.search(maps):
                found.python, folders = _python(process, series[1], maps)
                pins = _distributions([_inside(pid, folder) for folder in folders])
            elif exe.name == "node":
                header = read_text(str(_inside(pid, exe.parent.parent / "include/node/node_version.h")))
                found.node = (
                    ".".join(re.findall(r"define NODE_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)", header)) or None
                )
                pins = _node_modules(Path(f"/proc/{pid}/cwd/node_modules"))
            else:
                continue
            found.packages = dict(
                sorted(dict(pin for pin in pins[::-1] if _PIN.fullmatch(" ".join(pin))).items())
            )
            return found
    return FoundEnvironment()


def _inside(pid: int, path: Path) -> Path:
    """The path as that process sees it, also in a container."""
    return Path(f"/proc/{pid}/root", *path.parts[1:])


def _python(process: psutil.Process, series: str, maps: str) -> tuple[str, list[Path]]:
    """Its version, and the folders of its packages in the order of `sys.path`."""
    pid, variables, cwd = process.pid, process.environ(), Path(process.cwd())
    base, called = Path(process.exe()).parent.parent, (process.cmdline() or [""])[0]
    on_path = [
        cwd / each / called for each in ([""] if "/" in called else variables.get("PATH", "").split(":"))
    ]
    started = next((each for each in on_path if os.path.lexists(_inside(pid, each))), base / "bin/python")
    # A process may rename itself, but the extensions that it has loaded still tell where its packages are.
    loaded = [*map(Path, dict.fromkeys(re.findall(r" (/.*?/(?:site|dist)-packages)/", maps)))]
    prefixes = [started.parent.parent, *(each.parents[2] for each in loaded if len(each.parents) > 2)]
    settings = {each: read_text(str(_inside(pid, each / "pyvenv.cfg"))) for each in prefixes}
    venv = next((each for each in prefixes if settings[each]), None)
    library = f"lib/python{series}"
    folders = [cwd / each for each in variables.get("PYTHONPATH", "").split(":") if each]
    folders += [venv / library / "site-packages"] if venv else []
    if not venv or re.search(r"system-site-packages *= *true", settings[venv]):
        folders += [Path(variables.get("HOME", "/"), ".local", library, "site-packages")]
        folders += [base / library / "site-packages", base / "local" / library / "dist-packages"]
        folders += [base / "lib/python3/dist-packages"]
    texts = [read_text(str(_inside(pid, base / f"include/python{series}/patchlevel.h"))), *settings.values()]
    version = re.search(
        rf'(?:PY_VERSION\s+"|version(?:_info)? = )({re.escape(series.rstrip("t"))}\.\d+)', "".join(texts)
    )
    return version[1] + "t" * series.endswith("t") if version else series, [*folders, *loaded]


def _distributions(folders: list[Path]) -> list[tuple[str, str]]:
    pins = []
    for each in importlib.metadata.distributions(path=[*map(str, dict.fromkeys(folders))]):
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            metadata = each.metadata
            pins.append((str(canonicalize_name(metadata["Name"] or "")), str(metadata["Version"])))
    return pins


def _node_modules(folder: Path) -> list[tuple[str, str]]:
    pins = []
    for path in (*folder.glob("*/package.json"), *folder.glob("@*/*/package.json")):
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            pins.append(
                (path.parent.relative_to(folder).as_posix(), str(json.loads(path.read_bytes())["version"]))
            )
    return pins
