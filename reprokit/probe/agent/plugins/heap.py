"""Reads malloc's counters more often, also outside any loop, and publishes each process's anonymous memory."""

from typing import Any, Dict

from ..board import Board
from ..memory import MallocGauge, own_bytes
from ._script import keep_publishing


def start(board: Board, options: Dict[str, Any]) -> None:
    board.readers += [MallocGauge(time_share=1 / 20).read, lambda: {"own": own_bytes()}]
    keep_publishing(board)
