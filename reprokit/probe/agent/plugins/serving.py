"""For a server, whose steps are its requests: counts no loops, and has each process publish from a thread."""

from typing import Any, Dict

from ..board import Board
from ..patching import HOOK
from ._script import keep_publishing


def start(board: Board, options: Dict[str, Any]) -> None:
    getattr(..., HOOK).count_loops(False)
    keep_publishing(board)
