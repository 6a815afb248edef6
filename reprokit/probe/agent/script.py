"""Sets the process up as `python SCRIPT ARGS...` would have, with the agent's instruments in place.

A child of the case may also be `python -c CODE` or `python -m MODULE`.
"""

import atexit
import builtins
import json
import os
import sys
from types import CodeType, ModuleType, TracebackType
from typing import Any, Dict, List, Optional, Set, Type

from . import patching, uncaught
from .board import Board, Channel
from .case_files import CaseFiles, SourceFileLoader
from .children import CHILD_FLAG, Children
from .counting import Counters
from .frameworks import ImportWatcher, read_gpu
from .lengthening import Lengthener
from .memory import MallocGauge, read_collector
from .stacks import StackAccess

_AGENT = os.path.dirname(__file__)


class MainScript:
    def __init__(self, modules_at_start: Set[str], finders_at_start: Set[str], path: List[str]) -> None:
        """Takes the keys of `sys.modules` and `sys.path_importer_cache`, and `sys.path`, as Python left them."""
        is_main = sys.argv[1] != CHILD_FLAG
        settings = _main_settings() if is_main else _child_settings()
        counts, notes = map(Channel, settings.pop("channels"))
        self._board = board = Board(counts, notes, is_main)
        options = settings["options"]
        counters = Counters(board, Lengthener(board, options.get("lengthen") or {}), settings["root"])
        atexit.register(board.end)

        ours = 1 if is_main else 3
        if hasattr(sys, "orig_argv"):
            start = len(sys.orig_argv) - len(sys.argv)
            del sys.orig_argv[start : start + ours]
        del sys.argv[:ours]
        self._flag = sys.argv[0] if sys.argv[0] in ("-c", "-m") else None
        self._target = sys.argv.pop(1) if self._flag else sys.argv[0]
        if not self._flag and sys.version_info >= (3, 9):  # which makes the script's path absolute
            self._target = os.path.join(os.getcwd(), self._target)
        self.globals = self._make_main()

        watcher = ImportWatcher(board, counters)
        board.readers += [MallocGauge().read, read_collector]
        if options.get("gpu"):
            board.readers.append(read_gpu)
        if options.get("stacks"):
            try:
                self._stacks = StackAccess(board, options["stacks"])
            except Exception as error:
                board.note_error(error)
        self._transcript = None
        if options.get("transcript"):
            entry = os.path.normpath(os.path.join(settings["root"], settings["entry"]))
            self._transcript = _load("transcript").Transcriber(board, options["transcript"], entry)
        # Plugins and stand-ins work on the program's own modules, so what they import stays in view.
        plugins = options.get("plugins") or {}
        own = {name for name in sys.modules if name.startswith(str(__package__))}
        _forget_modules(modules_at_start | own if plugins or settings["stand_ins"] else modules_at_start)
        self._modules_at_start = modules_at_start
        if settings["stand_ins"]:
            _load("stand_ins").start(board, settings["stand_ins"])
        self._start_plugins(plugins)
        sys.path[:] = path
        for folder in set(sys.path_importer_cache) - finders_at_start:
            del sys.path_importer_cache[folder]

        patching.after_import.append(watcher.on_import)
        patching.watch_imports()
        # Before Python 3.10, only the newest copy of this module is heeded.
        patching.patch_module("atexit", lambda module: module.register(board.end))
        self._files = CaseFiles(board, counters, settings["root"], settings["entry"], self._transcript)
        self._files.hook_imports()
        Children(board, settings).follow()

    def _make_main(self) -> Dict[str, Any]:
        self._launcher = sys.modules["__main__"]
        main = sys.modules["__main__"] = ModuleType("__main__")
        names = vars(main)
        if "__annotations__" in vars(self._launcher):
            names["__annotations__"] = {}
        names.update(__builtins__=builtins, __loader__=sys.modules["_frozen_importlib"].BuiltinImporter)
        if not self._flag:
            names.update(__file__=self._target, __loader__=SourceFileLoader("__main__", self._target))
            if "__cached__" in vars(self._launcher):
                names["__cached__"] = None
        return names

    def _start_plugins(self, plugins: Dict[str, Any]) -> None:
        for name, options in plugins.items():
            try:
                _load("plugins." + name).start(self._board, options)
            except Exception as error:
                self._board.note_error(error)

    def start(self) -> Any:
        """The function that runs the program, and its arguments."""
        patching.discount_launcher(uses_exec=self._flag != "-m")
        if self._flag == "-m":
            self._put_on_path(os.getcwd() if sys.version_info >= (3, 7) else "")
            return __import__("runpy")._run_module_as_main, (self._target,)
        code: CodeType
        if self._flag == "-c":
            self._put_on_path("")
            code = compile(self._target, "<string>", "exec", dont_inherit=True)
            if sys.version_info >= (3, 13):  # whose tracebacks quote such code
                lines = __import__("linecache")
                key = code if hasattr(lines, "_interactive_cache") else "<string>"
                lines._register_code(key, self._target + "\n", "<string>")
        else:
            self._put_on_path(os.path.dirname(os.path.realpath(self._target)))
            sys.path_importer_cache[self._target] = None
            with open(self._target, "rb") as file:
                code = self._files.compile(file.read(), self._target)
        self._board.publish()
        return exec, (code, self.globals)

    def _put_on_path(self, folder: str) -> None:
        if sys.flags.isolated or getattr(sys.flags, "safe_path", False):
            return
        sys.path.insert(0, folder)
        # A file beside the script shadows a standard module even though a plugin has imported that one.
        beside = {name[:-3] if name.endswith(".py") else name for name in os.listdir(folder or ".")}
        for name in set(sys.modules) - self._modules_at_start:
            if name.split(".")[0] in beside:
                del sys.modules[name]

    def note_uncaught(self, error: BaseException) -> None:
        try:
            if self._transcript:
                self._transcript.raised(error, "fatal")
            self._board.note("uncaught", chain=uncaught.describe(error), is_main=self._board.is_main)
        except Exception:  # no memory is left, or the exception's own `__str__` fails: stderr has it
            return

    def note_exit(self, error: SystemExit) -> None:
        """Notes the function that ends the program, unless that is the script's own."""
        trace, caller = error.__traceback__, None
        while trace:
            if trace.tb_frame.f_globals.get("__name__") != "_sitebuiltins":  # which has `exit` and `quit`
                caller = trace.tb_frame
            trace = trace.tb_next
        if caller and caller.f_globals is not self.globals and self._board.is_main:
            self._board.note("exit", function=caller.f_code.co_name)

    def hide_agent_from_traceback(self) -> None:
        """Lets Python deal with an uncaught exception in its own way, less our frames."""
        hook = sys.excepthook

        def show(kind: Type[BaseException], error: BaseException, trace: Optional[TracebackType]) -> None:
            sys.excepthook = hook
            while trace and trace.tb_frame.f_code.co_filename.startswith(_AGENT):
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


def _forget_modules(kept: Set[str]) -> None:
    """The agent goes on using its copies of the others. A program that imports one gets a new copy."""
    for name in set(sys.modules) - kept:
        module, (parent, _, child) = sys.modules.pop(name), name.rpartition(".")
        if parent in kept and vars(sys.modules[parent]).get(child) is module:
            delattr(sys.modules[parent], child)


def _load(name: str) -> Any:
    return __import__(name, globals(), None, ["start"], 1)


def _main_settings() -> Dict[str, Any]:
    os.environ.pop("REPROKIT_NODE_TOOLS", None)
    return {
        "options": json.loads(os.environ.pop("REPROKIT_AGENT", "") or "{}"),
        "channels": [int(os.environ.pop(name, -1)) for name in ("REPROKIT_BOARD_FD", "REPROKIT_NOTES_FD")],
        "stand_ins": os.environ.pop("REPROKIT_STAND_INS", None),
        "root": os.environ.pop("REPROKIT_ROOT", os.getcwd()),
        "entry": os.environ.pop("REPROKIT_ENTRY", sys.argv[1]),
    }


def _child_settings() -> Dict[str, Any]:
    settings: Dict[str, Any] = json.loads(sys.argv[2])
    if sys.argv[3] not in ("-c", "-m") and not os.path.isfile(sys.argv[3]):
        os.execv(sys.executable, [sys.executable, *sys.argv[3:]])  # for Python's own message
    board, notes = settings["channels"]
    try:
        # Opening a pipe that nobody reads any more would wait for ever.
        channels = [os.open(board, os.O_RDWR), os.open(notes, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)]
        os.set_blocking(channels[1], True)
    except OSError:  # the parent has gone
        channels = [-1, -1]
    return dict(settings, channels=channels)
