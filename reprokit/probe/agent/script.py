"""Sets the process up as `python SCRIPT ARGS...` would have, with the agent's instruments in place."""

import ast
import atexit
import builtins
import importlib
import json
import os
import sys
import warnings
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType, TracebackType
from typing import Any, Dict, Optional, Set, Type

from .board import Board, Channel
from .counting import Counters
from .frameworks import ImportWatcher, read_gpu
from .rewriting import HOOK, rewrite


class Script:
    def __init__(self, modules_at_start: Set[str]) -> None:
        options = json.loads(os.environ.pop("REPROKIT_AGENT", "") or "{}")
        os.environ.pop("REPROKIT_NODE_TOOLS", None)
        self._board = Board(
            Channel(os.environ.pop("REPROKIT_BOARD_FD", None)),
            Channel(os.environ.pop("REPROKIT_NOTES_FD", None)),
        )
        self._counters = Counters(self._board)
        setattr(builtins, HOOK, self._counters)
        atexit.register(self._board.end)

        if hasattr(sys, "orig_argv"):
            del sys.orig_argv[-len(sys.argv)]
        del sys.argv[0]
        # Python makes the script's path absolute since 3.9.
        self._path = os.path.join(os.getcwd(), sys.argv[0]) if sys.version_info >= (3, 9) else sys.argv[0]
        self.globals = self._make_main()

        watcher = ImportWatcher(self._board, self._counters)
        if options.get("gpu"):
            self._board.readers.append(read_gpu)
        self._start_plugins(options.get("plugins") or {})
        sys.meta_path.insert(0, watcher)
        self._modules_at_start = modules_at_start

    def _make_main(self) -> Dict[str, Any]:
        self._launcher = sys.modules["__main__"]
        main = sys.modules["__main__"] = ModuleType("__main__")
        names = vars(main)
        if "__annotations__" in vars(self._launcher):
            names["__annotations__"] = {}
        names.update(__builtins__=builtins, __file__=self._path)
        if "__cached__" in vars(self._launcher):
            names["__cached__"] = None
        names["__loader__"] = SourceFileLoader("__main__", self._path)
        return names

    def _start_plugins(self, plugins: Dict[str, Any]) -> None:
        for name, options in plugins.items():
            try:
                importlib.import_module(".plugins." + name, __package__).start(self._board, options)
            except Exception as error:
                self._board.note_error(error)

    def compile(self) -> CodeType:
        with open(self._path, "rb") as file:
            source = file.read()
        # The plain code comes first, so that errors and warnings are the ones that Python would give.
        code = compile(source, self._path, "exec", dont_inherit=True)
        self._counters.originals.remember(code)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = rewrite(ast.parse(source, self._path), source, self._counters)
                code = compile(tree, self._path, "exec", dont_inherit=True)
        except Exception as error:
            self._board.note_error(error)
        self._open_its_folder()
        self._board.publish()
        return code

    def _open_its_folder(self) -> None:
        if sys.flags.isolated or getattr(sys.flags, "safe_path", False):
            return
        folder = os.path.dirname(os.path.realpath(self._path))
        sys.path.insert(0, folder)
        # A file beside the script shadows a standard module even though the agent has imported that one.
        beside = {name[:-3] if name.endswith(".py") else name for name in os.listdir(folder)}
        for name in set(sys.modules) - self._modules_at_start:
            if name.split(".")[0] in beside:
                del sys.modules[name]

    def hide_agent_from_traceback(self) -> None:
        """Lets Python deal with an uncaught exception in its own way, less our frames."""
        hook = sys.excepthook

        def show(kind: Type[BaseException], error: BaseException, trace: Optional[TracebackType]) -> None:
            sys.excepthook = hook
            while trace and trace.tb_frame.f_globals is not self.globals:
                trace = trace.tb_next
            hook(kind, error.with_traceback(trace), trace)

        sys.excepthook = show

    def end(self) -> None:
        """The last line has run. If Python will now wait for threads or children, the end comes at exit."""
        threading: Any = sys.modules.get("threading")
        workers = list(getattr(sys.modules.get("multiprocessing.process"), "_children", ()))
        if hasattr(threading, "main_thread"):
            workers += [thread for thread in threading.enumerate() if thread is not threading.main_thread()]
        if all(worker.daemon for worker in workers):
            self._board.end()
        else:
            self._board.publish()
