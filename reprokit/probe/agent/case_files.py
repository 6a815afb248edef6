"""Compiles the case's own files with their loops counted, however they come to be run."""

import _warnings
import ast
import os
import sys
from types import CodeType
from typing import Any, Optional

from .board import Board
from .counting import Counters
from .handlers import Handlers
from .originals import Originals
from .patching import patch_module
from .rewriting import Rewriter

SourceFileLoader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader
_NO_WARNINGS = ("ignore", None, Warning, None, 0)


class CaseFiles:
    def __init__(self, board: Board, counters: Counters, root: str, entry: str, transcript: Any) -> None:
        self._transcript, self._handlers = transcript, Handlers(board)
        self._board, self._counters, self._originals = board, counters, Originals()
        self._root, self._entry = os.path.join(root, ""), os.path.normpath(os.path.join(root, entry))

    def hook_imports(self) -> None:
        SourceFileLoader.get_code = _GetCode(self, SourceFileLoader.get_code)
        # A spawned process reads the main script through runpy, which finds this name before the built-in one.
        patch_module("runpy", lambda runpy: setattr(runpy, "compile", self.compile))

    def owns(self, path: str) -> bool:
        return os.path.abspath(path).startswith(self._root)

    def compile(self, source: bytes, path: str, mode: str = "exec", **options: Any) -> CodeType:
        code: CodeType = compile(source, path, mode, dont_inherit=True, **options)
        return self.counted(code, source, path) if self.owns(path) else code

    def counted(self, code: CodeType, source: bytes, path: str) -> CodeType:
        """`code` is what Python made of the source, with any error or warning."""
        full = os.path.abspath(path)
        file = full[len(self._root) :]
        rewriter = Rewriter(file, full == self._entry, self._counters)
        # `catch_warnings` would make Python forget which warnings it has shown.
        filters = getattr(sys.modules.get("warnings"), "filters", _warnings.filters)
        filters.insert(0, _NO_WARNINGS)
        try:
            tree = ast.parse(source, path)
            is_watched = self._transcript and full == self._entry
            if is_watched:
                self._transcript.paths.add(path)
                self._transcript.watcher.rewrite(tree, source)
            rewriter.rewrite(tree, source)
            if not is_watched:
                self._handlers.rewrite(tree, file)
            counted = compile(tree, path, "exec", dont_inherit=True)
            self._originals.remember(code, counted)
            return counted
        except Exception as error:  # such as too deep a nest
            self._board.note_error(error)
            return code
        finally:
            filters[:] = [each for each in filters if each is not _NO_WARNINGS]


class _GetCode:
    """Stands in for the loader's method. It compiles as it is looked up, and so adds no frame to a traceback."""

    def __init__(self, files: CaseFiles, original: Any) -> None:
        self._files, self._original = files, original

    def __get__(self, loader: Any, owner: Optional[type] = None) -> Any:
        get_code = self._original.__get__(loader, owner)
        # Any other caller may want to read or store the code. A subclass may compile in its own way, as pytest's does.
        will_run = sys._getframe(1).f_code.co_name in ("exec_module", "_get_module_details")
        if will_run and type(loader) is SourceFileLoader and self._files.owns(loader.path):
            try:
                plain = get_code(loader.name)
                code = self._files.counted(plain, loader.get_data(loader.path), plain.co_filename)
                return lambda name: code
            except (OSError, SyntaxError, ValueError):
                pass
        return get_code
