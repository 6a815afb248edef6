"""A project's trial: it runs from its own files, so that their loops are counted and their lines named."""

import csv
import glob
import json
import os
import re
import shutil
import sys
from typing import Any, Dict, Iterator, List, Tuple

_PYTHON_PROGRAM = re.compile(rb"#![^\n]*python|#!/bin/sh\n'''exec'")


def add_built_files(project: Dict[str, Any], work: str, environment: str) -> None:
    """What only the installed project has, such as compiled modules, goes beside its sources."""
    roots = [os.path.join(work, path) for path in project["paths"]]
    for installed, name in _recorded(environment, project["package"]):
        top = name.partition("/")[0]
        homes = [root for root in roots if "/" in name and os.path.isdir(os.path.join(root, top))]
        # A library that a module finds by a relative path is in a folder of its own, beside the package.
        for home in (homes or (roots if top.endswith(".libs") else []))[:1]:
            target = os.path.join(home, name)
            if not os.path.lexists(target) and os.path.realpath(target).startswith(os.path.realpath(work)):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                os.symlink(os.path.join(installed, name), target)


def remove_packages(project: Dict[str, Any], work: str, environment: str) -> None:
    """Another copy of the project is installed, and the case's own must not hide it."""
    modules = (
        name for _, name in _recorded(environment, project["package"]) if name.endswith((".py", ".so"))
    )
    for top in {name.partition("/")[0] for name in modules} - {"tests"}:
        for path in (os.path.join(work, root, top) for root in project["paths"]):
            if os.path.islink(path) or os.path.isfile(path):
                os.remove(path)
            elif os.path.isdir(path):
                shutil.rmtree(path)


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
    if _PYTHON_PROGRAM.match(start_of(program)):
        return [sys.executable, *agent, program, *words[1:]]
    if agent:
        variables["REPROKIT_FOLLOW"] = _settings_of_a_child(variables)
    _keep_startup_on_path(input_folder, variables)
    return [program, *words[1:]]


def _keep_startup_on_path(input_folder: str, variables: Dict[str, str]) -> None:
    """Shell scripts often set PYTHONPATH anew, so the user's site folder leads to our start-up file too."""
    base = variables.setdefault("PYTHONUSERBASE", os.path.join(variables["TMPDIR"], ".reprokit"))
    folder = os.path.join(base, "lib", "python%d.%d" % sys.version_info[:2], "site-packages")
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, "reprokit.pth"), "w", encoding="utf-8") as file:
        file.write("import sys; sys.path.insert(0, %a)\n" % os.path.join(input_folder, "probe", "startup"))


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


def _recorded(environment: str, package: str) -> Iterator[Tuple[str, str]]:
    """Each file of an installed package, as the folder that it is installed in and its name there."""
    for record in glob.glob(
        os.path.join(glob.escape(environment), "lib/python3*/site-packages/*.dist-info/RECORD")
    ):
        installed, folder = os.path.split(os.path.dirname(record))
        if re.sub(r"[_.]+", "-", folder.partition("-")[0]).lower() == package:
            with open(record, encoding="utf-8", newline="") as file:
                names = [row[0] for row in csv.reader(file) if row and "__pycache__" not in row[0]]
            yield from ((installed, name) for name in names if not name.startswith(("/", ".")))


def start_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(300)
