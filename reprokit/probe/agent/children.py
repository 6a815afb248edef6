"""Carries the agent into the Python processes that a case starts, forked or spawned."""

import json
import os
import re
import sys
from contextlib import suppress
from typing import Any, Dict, List, NoReturn, Optional, Sequence

from .board import Board
from .patching import patch_module

CHILD_FLAG = "--reprokit-child"
_LAUNCHER = os.path.join(os.path.dirname(__file__), "launch.py")
# The agent adds some 40 ms to a process's start, which a case that starts one at every step would feel.
_MOST_SPAWNED = 64
_PLAIN_FLAG = re.compile(r"-[bBdEIOPqsSuv]+|-[WX].+")


class Children:
    def __init__(self, board: Board, settings: Dict[str, Any]) -> None:
        """`settings` go to each spawned child, with where to find the board and the notes."""
        self._board, self._settings = board, settings
        self._spawned = 0
        self._exit = os._exit

    def follow(self) -> None:
        self._follow_forks()
        patch_module("_posixsubprocess", self._follow_fork_exec)
        if hasattr(os, "posix_spawn"):
            os.posix_spawn = self._with_agent(os.posix_spawn, words_at=1)

    def _follow_fork_exec(self, module: Any) -> None:
        module.fork_exec = self._with_agent(module.fork_exec, words_at=0)
        if hasattr(sys.modules.get("subprocess"), "_fork_exec"):
            vars(sys.modules["subprocess"])["_fork_exec"] = module.fork_exec

    def _with_agent(self, start: Any, words_at: int) -> Any:
        """The first two arguments of `start` are a command's words, and its program or the places to look for that."""

        def with_agent(*arguments: Any, **options: Any) -> Any:
            changed = list(arguments)
            with suppress(IndexError, TypeError):  # for `start` to refuse
                programs = arguments[:1] if words_at else arguments[1]
                changed[words_at] = self._command(arguments[words_at], programs)
            try:
                return start(*changed, **options)
            except Exception as error:
                error.__traceback__ = None  # which holds only this frame so far
                raise

        return with_agent

    def _follow_forks(self) -> None:
        self._board.after_fork.append(lambda: setattr(os, "_exit", self._end_and_exit))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._board.forked)
            return
        plain_fork = os.fork

        def fork() -> int:
            pid = plain_fork()
            if not pid:
                self._board.forked()
            return pid

        os.fork = fork

    def _end_and_exit(self, code: int) -> NoReturn:
        """A forked worker leaves this way, past `atexit`."""
        try:
            self._board.end()
        finally:
            self._exit(code)

    def _command(self, words: Sequence[Any], executables: Sequence[Any]) -> Sequence[Any]:
        """The command with our launcher in it, if it starts this same Python on a script, a module or code."""
        text = [os.fsdecode(word) for word in words or ()]
        if not text or not os.path.basename(text[0]).startswith("python") or self._spawned >= _MOST_SPAWNED:
            return words
        program = next((path for path in map(os.fsdecode, executables) if os.path.isfile(path)), "")
        place, descriptors = place_of_program(text), self._board.descriptors
        if place is None or not descriptors or os.path.realpath(program) != os.path.realpath(sys.executable):
            return words
        self._spawned += 1
        channels = ["/proc/%d/fd/%d" % (os.getpid(), descriptor) for descriptor in descriptors]
        settings = json.dumps(dict(self._settings, channels=channels))
        return [*words[:place], _LAUNCHER, CHILD_FLAG, settings, *words[place:]]


def place_of_program(words: List[str], any_file: bool = False) -> Optional[int]:
    """Where the interpreter's own flags end. None for a form that the launcher does not imitate."""
    place = 1
    while place < len(words):
        word = words[place]
        if word in ("-c", "-m"):
            # multiprocessing's own helper runs nothing of the case.
            return place if words[place + 1 :] and "_tracker" not in words[place + 1] else None
        if word in ("-W", "-X"):
            place += 2
        elif _PLAIN_FLAG.fullmatch(word):
            place += 1
        else:
            return (
                place
                if (word.endswith(".py") or (any_file and os.path.isfile(word))) and not word.startswith("-")
                else None
            )
    return None
