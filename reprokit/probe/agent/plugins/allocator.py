"""Notes which malloc is loaded. One that is preloaded comes before glibc's, and so takes over."""

from typing import Any, Dict

from ..board import Board


def start(board: Board, options: Dict[str, Any]) -> None:
    with open("/proc/self/maps") as file:
        maps = file.read()
    board.note(
        "allocator", name=next((name for name in ("tcmalloc", "jemalloc") if "lib" + name in maps), "glibc")
    )
