"""Made-up data, weights and a device, put in at the point where the script would fetch or use the real ones.

Each module has `install(stage)`. Nothing is made, and no library is imported, until the script asks for it.
"""

import importlib
import json
import os

from ..board import Board
from .stage import StandInContext

_MODULES = {
    "data": ("keras", "torchvision", "sklearn"),
    "weights": ("keras", "torchvision"),
    "images": ("keras", "images"),
    "tables": ("tables",),
    "cpu": ("cuda",),
    "models": ("hub",),
}


def start(board: Board, job: str) -> None:
    """`job` is the supervisor's file. Its `stand_ins` has `allow`, `tables`, and the revisions of `models`."""
    with open(job, encoding="utf-8") as file:
        options = dict(json.load(file)["stand_ins"], extra=os.path.join(os.path.dirname(job), "extra"))
    stage = StandInContext(board, options)
    kinds = [*options["allow"], *(kind for kind in ("tables", "models") if options[kind])]
    for name in sorted({name for kind in kinds for name in _MODULES[kind]}):
        importlib.import_module("." + name, __name__).install(stage)
