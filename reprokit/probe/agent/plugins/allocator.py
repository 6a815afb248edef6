"""Notes which malloc serves the script, as proof that a preloaded one took over."""

from typing import Any, Dict

from ..board import Board
from . import _glibc


def start(board: Board, options: Dict[str, Any]) -> None:
    with open("/proc/self/maps") as file:
        maps = file.read()
    loaded = [name for name in ("tcmalloc", "jemalloc") if "lib" + name in maps]
    board.note("allocator", name="glibc" if _glibc.serves_malloc() else (loaded or ["other"])[0])
