"""Unpack wheels and compile them: install_wheels.py PREFIX APART WHEEL...

It runs on the interpreter in PREFIX. If APART is empty, the wheels go into PREFIX, and a later one's file replaces
an earlier one's. Otherwise the folder APART/<the wheel's name> stands for PREFIX, for each wheel.
The folder APART.last may hold a wheel that was installed before, whose bytecode saves compiling.

pip and uv let a script's name lead out of the prefix, and so into another wheel's folder. Here no name can, and
none of a wheel's code runs.
"""

import base64
import configparser
import csv
import filecmp
import functools
import gc
import hashlib
import importlib.util
import io
import os
import py_compile
import re
import shlex
import shutil
import sys
import sysconfig
import zipfile
from concurrent.futures import ProcessPoolExecutor
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

_MOST_WORKERS = 16
_FILES_A_TASK = 32
_LARGE = 1 << 20
_SCRIPT = """\
import sys
from {module} import {name}
if __name__ == "__main__":
    sys.exit({function}())
"""


class WheelFile(NamedTuple):
    wheel: str
    member: str
    content: Optional[bytes]
    """What to write in place of the member."""
    size: int
    is_program: bool


class BadWheel(Exception):
    pass


def main(prefix: str, apart: str, *wheels: str) -> None:
    planned = {}  # type: Dict[str, Tuple[WheelFile, Optional[str]]]
    for wheel in wheels:
        root = os.path.join(apart, os.path.basename(wheel)) if apart else prefix
        try:
            files = _plan(wheel)
        except (BadWheel, zipfile.BadZipFile, configparser.Error, csv.Error, UnicodeError) as error:
            sys.exit(f"{os.path.basename(wheel)} is not a valid wheel: {error}")
        compiled = set(filter(_is_compiled, files))
        outdated = set(map(importlib.util.cache_from_source, compiled))
        for path in files.keys() - outdated:
            place = root + path[len(prefix) :]
            planned[place] = files[path], path if path in compiled else None
    for folder in sorted({os.path.dirname(place) for place in planned}):
        os.makedirs(folder, exist_ok=True)
    # The largest go first, so that no worker is left alone with one at the end.
    work = sorted((place, *planned[place]) for place in planned)
    tasks = sorted(([item] for item in work if item[1].size >= _LARGE), key=lambda task: -task[0][1].size)
    small = [item for item in work if item[1].size < _LARGE]
    tasks += [small[start : start + _FILES_A_TASK] for start in range(0, len(small), _FILES_A_TASK)]
    with ProcessPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_WORKERS, len(tasks))) as pool:
        list(pool.map(functools.partial(_write, prefix, apart and f"{apart}.last"), tasks))


def _plan(wheel: str) -> Dict[str, WheelFile]:
    """What the wheel installs, by path."""
    with zipfile.ZipFile(wheel) as archive:
        entries = {entry.filename: entry for entry in archive.infolist() if not entry.filename.endswith("/")}
        infos = [name.partition("/")[0] for name in entries if re.fullmatch(r"[^/]+\.dist-info/WHEEL", name)]
        if len(infos) != 1:
            raise BadWheel("it must have one .dist-info folder with a WHEEL file")
        info, paths = infos[0], sysconfig.get_paths()
        folders = {key: paths[key] for key in ("purelib", "platlib", "scripts", "data")}
        folders["headers"] = _inside(paths["include"], info.partition("-")[0].replace("_", "-"))

        def text(name: str) -> str:
            return archive.read(f"{info}/{name}").decode() if f"{info}/{name}" in entries else ""

        files = {}
        for name, entry in entries.items():
            data = re.fullmatch(r"[^/]+-[^/]+\.data/([^/]+)/(.+)", name, re.DOTALL)
            kind, rest = data.groups() if data else ("purelib", name)
            if kind not in folders:
                raise BadWheel(f"{name!r} is in no known kind of data folder")
            content = None
            if kind == "scripts" and archive.open(entry).read(8) == b"#!python":
                content = _first_line() + archive.read(entry).partition(b"\n")[2]
            is_program = kind == "scripts" or bool(entry.external_attr >> 16 & 0o111)
            files[_inside(folders[kind], rest)] = WheelFile(wheel, name, content, entry.file_size, is_program)
        for name, script in _scripts(text("entry_points.txt")):
            files[_inside(folders["scripts"], name)] = WheelFile(wheel, "", script, len(script), True)
        hashes = {row[0]: row[1] for row in csv.reader(text("RECORD").splitlines()) if len(row) > 1}
    files[_inside(paths["purelib"], f"{info}/INSTALLER")] = WheelFile(wheel, "", b"reprokit\n", 9, False)
    record = _inside(paths["purelib"], f"{info}/RECORD")
    files.pop(record, None)
    files[record] = WheelFile(wheel, "", _record(files, hashes, record, paths["purelib"]), 0, False)
    return files


def _inside(folder: str, name: str) -> str:
    path = os.path.normpath(os.path.join(folder, name))
    if not path.startswith(folder + "/"):
        raise BadWheel(f"the path {name!r} leads out of its folder")
    return path


def _first_line() -> bytes:
    """The kernel takes no space in an interpreter's path, and older ones no more than 127 bytes."""
    if len(sys.executable) < 120 and " " not in sys.executable:
        return os.fsencode(f"#!{sys.executable}\n")
    return os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(sys.executable)} \"$0\" \"$@\"\n' '''\n")


def _scripts(entry_points: str) -> Iterator[Tuple[str, bytes]]:
    groups = configparser.ConfigParser(delimiters="=", strict=False, interpolation=None, allow_no_value=True)
    groups.optionxform = str  # type: ignore[assignment,method-assign]
    groups.read_string("\n".join(line.strip() for line in entry_points.splitlines()))
    for group in filter(groups.has_section, ("console_scripts", "gui_scripts")):
        for name, target in groups.items(group):
            match = re.fullmatch(r"([\w.-]+)\s*:\s*([\w.-]+)\s*(\[.*\])?", target or "")
            if not match:
                raise BadWheel(f"the script {name!r} names no function")
            code = _SCRIPT.format(module=match[1], name=match[2].partition(".")[0], function=match[2])
            yield name, _first_line() + code.encode()


def _record(files: Dict[str, WheelFile], hashes: Dict[str, str], own_path: str, site: str) -> bytes:
    def relative(path: str) -> str:
        return path[len(site) + 1 :] if path.startswith(site + "/") else os.path.relpath(path, site)

    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for path, file in sorted(files.items()):
        if file.content is None:
            rows.writerow([relative(path), hashes.get(file.member, ""), file.size])
        else:
            digest = base64.urlsafe_b64encode(hashlib.sha256(file.content).digest()).decode().rstrip("=")
            rows.writerow([relative(path), f"sha256={digest}", len(file.content)])
    rows.writerow([relative(own_path), "", ""])
    return text.getvalue().encode()


def _is_compiled(path: str) -> bool:
    _, found, module = path.partition("/site-packages")
    return bool(found) and module.endswith(".py") and "/tests/" not in module


@functools.lru_cache(maxsize=64)
def _opened(wheel: str) -> zipfile.ZipFile:
    """Only workers call it: processes that shared an open file would move each other's place in it."""
    return zipfile.ZipFile(wheel)


def _write(prefix: str, last: str, task: List[Tuple[str, WheelFile, Optional[str]]]) -> None:
    gc.disable()
    for place, file, final_path in task:
        if os.path.lexists(place):
            os.unlink(place)  # it may be a link
        source = _opened(file.wheel).open(file.member) if file.content is None else io.BytesIO(file.content)
        mode = 0o755 if file.is_program else 0o644
        with source, open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as target:
            shutil.copyfileobj(source, target, 1 << 18)
        if final_path and not (last and _takes_bytecode(last + final_path[len(prefix) :], place)):
            try:
                py_compile.compile(place, dfile=final_path, doraise=True)
            except py_compile.PyCompileError:  # some packages ship files that are not valid Python
                continue


def _takes_bytecode(last: str, place: str) -> bool:
    """Whether `last` is the same module, and had bytecode to copy. That is valid for a source of the same time."""
    old, new = map(importlib.util.cache_from_source, (last, place))
    if not os.path.isfile(old) or not os.path.isfile(last) or not filecmp.cmp(last, place, shallow=False):
        return False
    os.makedirs(os.path.dirname(new), exist_ok=True)
    shutil.copyfile(old, new)
    written = os.stat(last).st_mtime_ns
    os.utime(place, ns=(written, written))
    return True


if __name__ == "__main__":
    main(*sys.argv[1:])
