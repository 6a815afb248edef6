"""A project's trial: it runs from its own files, so that their loops are counted and their lines named."""

import csv
import glob
import json
import os
import re
import shutil
import sys
from typing import Any, Dict, Iterator, List

_PYTHON_PROGRAM = re.compile(rb"#![^\n]*python|#!/bin/sh\n'''exec'")


def mark_programs(work: str) -> None:
    """Files arrive without their modes."""
    for folder, _, names in os.walk(work):
        for path in (os.path.join(folder, name) for name in names):
            if not os.path.islink(path) and _start_of(path).startswith((b"#!", b"\x7fELF")):
                os.chmod(path, 0o755)


def add_built_files(project: Dict[str, Any], work: str, environment: str) -> None:
    """What only the installed project has, such as compiled modules, goes beside its sources."""
    for installed in glob.glob(os.path.join(glob.escape(environment), "lib/python3*/site-packages")):
        for name in _recorded(installed, project["package"]):
            top = name.partition("/")[0]
            homes = [os.path.join(work, path) for path in project["paths"]]
            homes = [home for home in homes if "/" in name and os.path.isdir(os.path.join(home, top))]
            # A library that a module finds by a relative path is in a folder of its own, beside the package.
            homes = homes or ([os.path.join(work, project["paths"][0])] if top.endswith(".libs") else [])
            target = os.path.join(homes[0], name) if homes else ""
            if target and not os.path.lexists(target) and not os.path.islink(os.path.join(homes[0], top)):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                os.symlink(os.path.join(installed, name), target)


def variables(job: Dict[str, Any], work: str, input_folder: str, others: Dict[str, str]) -> Dict[str, str]:
    startup = os.path.join(input_folder, "probe", "startup")
    paths = [os.path.normpath(os.path.join(work, path)) for path in job["project"]["paths"]]
    found = {
        "PYTHONPATH": os.pathsep.join(filter(None, [startup, others.get("PYTHONPATH")])),
        "REPROKIT_PATH": os.pathsep.join(paths),
    }
    if job["agent"] is not None:
        found.update(REPROKIT_ROOT=work, REPROKIT_ENTRY=job["script"])
    return found


def command(job: Dict[str, Any], input_folder: str, variables: Dict[str, str]) -> List[str]:
    flags, words = job["project"]["python"], job["project"]["words"] + job["args"]
    agent = [os.path.join(input_folder, "probe", "agent", "launch.py")] if job["agent"] is not None else []
    if flags is not None:
        return [sys.executable, *flags, *agent, *words]
    program = (
        words[0]
        if os.path.isfile(words[0]) and "/" in words[0]
        else shutil.which(words[0], path=variables["PATH"])
    )
    if not program:
        raise OSError("neither the project nor its packages have a program `%s`" % words[0])
    if _PYTHON_PROGRAM.match(_start_of(program)):
        return [sys.executable, *agent, program, *words[1:]]
    if agent:
        variables["REPROKIT_FOLLOW"] = _settings_of_a_child(variables)
    return [program, *words[1:]]


def _settings_of_a_child(variables: Dict[str, str]) -> str:
    """Each Python that another program starts is measured as a child of this process."""
    channels = [variables.pop(name) for name in ("REPROKIT_BOARD_FD", "REPROKIT_NOTES_FD")]
    settings = {
        "options": json.loads(variables.pop("REPROKIT_AGENT")),
        "channels": ["/proc/%d/fd/%s" % (os.getpid(), descriptor) for descriptor in channels],
        "stand_ins": variables.pop("REPROKIT_STAND_INS", None),
        "root": variables.pop("REPROKIT_ROOT"),
        "entry": variables.pop("REPROKIT_ENTRY"),
    }
    return json.dumps(settings)


def _recorded(installed: str, package: str) -> Iterator[str]:
    for folder in os.listdir(installed):
        name = re.sub(r"[_.]+", "-", folder.partition("-")[0]).lower()
        record = os.path.join(installed, folder, "RECORD")
        if name == package and os.path.isfile(record):
            with open(record, encoding="utf-8", newline="") as file:
                names = [row[0] for row in csv.reader(file) if row]
            yield from (
                name for name in names if not name.startswith(("/", "..")) and "__pycache__" not in name
            )


def _start_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(300)
