"""Notes what stays once the script has let go of something, as by `del`, and what keeps it.

Statements that let go and follow one another count as one. Memory is looked at before them, after them, and at the
script's end. What the imports took and what the script's other variables hold is left out.
"""

import ast
import gc
import os
import pickle
import re
import signal
import sys
import tempfile
from types import FrameType
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

from ..board import Board
from ..letting_go import releases_in
from ..memory import mallinfo, own_bytes
from ..syntax import name_of, walk
from ._keeper import find_keepers, walk_now, weigh_everything
from ._lines import line_of
from ._objects import is_the_cases
from ._roots import find_roots, watch_atexit
from ._script import case_file
from ._walk import Tree

_MOST_RELEASES, _SECONDS_TO_WALK = 6, 60
_LEAST_BYTES = 4 << 20
_USUAL_OBJECT = 64
_CLEARS_UP = re.compile(r"collect|malloc_trim|empty_cache|clear_session|clear_caches|release_unused")

Weights = Dict[Tuple[object, int], float]


class _Lines:
    """The lines of one file that matter."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            tree = ast.parse(file.read())
        nodes = walk(tree)
        self.imports = _lines_of(node for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom)))
        self.releases = _lines_of(releases_in(tree))
        calls = (node for node in nodes if isinstance(node, ast.Call))
        self.clearing = self.releases | _lines_of(
            each for each in calls if _CLEARS_UP.fullmatch(name_of(each))
        )


def _lines_of(nodes: Any) -> Set[int]:
    return {
        line for node in nodes for line in range(node.lineno, getattr(node, "end_lineno", node.lineno) + 1)
    }


class _Release:
    def __init__(self, frame: FrameType, line: str, base: int, file: int) -> None:
        self.frame_id, self.is_open = id(frame), True
        self.facts: Dict[str, Any] = {"line": line}
        self._base, self._file = base, file
        self._taken, self._allocated = own_bytes() - base, _allocated()
        _in_a_copy(file, lambda: weigh_everything(None))

    def look(self) -> None:
        """Right after the statements."""
        self._own, freed, self.is_open = own_bytes(), self._allocated - _allocated(), False
        if not _in_a_copy(self._file, self._compare):
            return
        others, kept = _read(self._file)
        taken, stays = max(self._taken - others, 0), max(self._own - self._base - others, 0)
        self.facts.update(taken_bytes=taken, stays_bytes=stays, kept_by=kept)
        if not kept and stays >= _LEAST_BYTES and freed > taken - stays / 2:
            self.facts["holder"] = "allocator"

    def _compare(self) -> Tuple[int, object]:
        """What the case's other variables hold, and what has come to keep the rest."""
        before, after = _read(self._file), walk_now(None)
        assert before and after
        then = _variables(before)
        others = int(sum(min(size, then.get(key, 0)) for key, size in _variables(after.tree).items()))
        keepers = find_keepers(before, after, max(self._own - self._base - others, _LEAST_BYTES))
        return others, next((each.description for each in keepers if each.is_main), None)

    def look_again(self) -> None:
        """As its function or the script ends."""
        if "lasts" not in self.facts:
            self.facts["lasts"] = self._own - own_bytes() < self.facts["stays_bytes"] / 2


def _in_a_copy(file: int, work: Callable[[], object]) -> bool:
    """Writes the result to the file. A walk in this process would pin the top of its heap, and its frames' values."""
    try:
        pid = os.fork()
        if pid:
            return not os.waitpid(pid, 0)[1]
    except OSError:  # no process is left, or the script ignores its children
        return False
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_SECONDS_TO_WALK)  # another thread may have held a lock
        os.pwrite(file, pickle.dumps(work()), 0)
        os._exit(0)
    finally:
        os._exit(1)


def _read(file: int) -> Any:
    with open(file, "rb", buffering=0, closefd=False) as start:
        start.seek(0)
        return pickle.load(start)


def _allocated() -> int:
    """Small objects lie outside malloc, and only their number is known."""
    info = mallinfo()
    return int(info.uordblks + info.hblkhd) + _USUAL_OBJECT * sys.getallocatedblocks()


def _variables(tree: Tree) -> Weights:
    """What each of the case's variables keeps."""
    own = {root.key for root in find_roots()[0] if is_the_cases(root.module)}
    roots = {node: key for node, key in enumerate(tree.root_keys) if key in own}
    nodes = ((node, parent) for node, parent in enumerate(tree.parents) if parent in roots)
    return {(roots[parent], tree.places[node]): tree.sizes[node] for node, parent in nodes}


class _Follower:
    def __init__(self, board: Board) -> None:
        self._board, self._base = board, own_bytes()
        self._files: Dict[str, Optional[_Lines]] = {}
        self._releases: List[_Release] = []
        self._before_import: Optional[int] = None
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def on_call(self, frame: FrameType, event: str, _: object) -> Any:
        name = frame.f_code.co_filename
        if name not in self._files:
            self._files[name] = _Lines(name) if case_file(name) else None
        return self._on_event if self._files[name] else None

    def _on_event(self, frame: FrameType, event: str, _: object) -> Any:
        lines: Any = self._files[frame.f_code.co_filename]
        if self._before_import is not None:
            self._base, self._before_import = self._base + own_bytes() - self._before_import, None
        last = self._releases[-1] if self._releases else None
        if last and last.frame_id == id(frame) and (last.is_open or event == "return"):
            if last.is_open and (event != "line" or frame.f_lineno not in lines.clearing):
                last.look()
                self._board.note("release", **last.facts)
            elif event == "return" and last.facts.get("kept_by"):
                last.look_again()  # its variables are about to go
        if event == "line" and frame.f_lineno in lines.imports:
            self._before_import = own_bytes()
        elif event == "line" and frame.f_lineno in lines.releases and not (last and last.is_open):
            self._begin(frame)
        return self._on_event

    def _begin(self, frame: FrameType) -> None:
        line = line_of(frame)
        is_new = all(each.facts["line"] != line for each in self._releases)
        if is_new and len(self._releases) < _MOST_RELEASES and own_bytes() - self._base >= _LEAST_BYTES:
            self._releases.append(_Release(frame, line, self._base, self._file.fileno()))

    def stop(self) -> None:
        sys.settrace(None)
        self._releases = []

    def end(self) -> None:
        releases = [each for each in self._releases if "stays_bytes" in each.facts]
        self.stop()
        for each in releases:
            each.look_again()
        in_use = _allocated()
        gc.collect()
        garbage = in_use - _allocated()
        for each in releases:
            if not each.facts["kept_by"] and garbage > each.facts["stays_bytes"] / 4 > _LEAST_BYTES:
                each.facts["holder"] = "garbage"
            self._board.note("release", **each.facts)


def start(board: Board, options: Dict[str, Any]) -> None:
    if board.is_main:
        watch_atexit()
        follower = _Follower(board)
        board.at_end.append(follower.end)
        board.after_fork.append(follower.stop)
        sys.settrace(follower.on_call)
