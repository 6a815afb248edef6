"""Compiles the case's own files with their loops counted, however they come to be run."""

import ast
import os
import runpy
import warnings
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Optional, Set

from . import compilers
from .board import Board
from .counting import Counters
from .rewriting import Rewriter

_MOST_FILES_TO_SURVEY = 2000


class CaseFiles:
    def __init__(self, board: Board, counters: Counters, root: str, entry: str) -> None:
        self._board, self._counters = board, counters
        self._root, self._entry = os.path.join(root, ""), os.path.normpath(os.path.join(root, entry))
        self._compiled_names: Optional[Set[str]] = None

    def compile(self, path: str) -> CodeType:
        with open(path, "rb") as file:
            return self._compile(file.read(), path)

    def hook_imports(self) -> None:
        SourceFileLoader.get_code = _GetCode(self, SourceFileLoader.get_code)  # type: ignore[method-assign, assignment]
        # A spawned process reads the main script through runpy, which finds this name before the built-in one.
        vars(runpy)["compile"] = self._compile

    def owns(self, path: str) -> bool:
        return os.path.abspath(path).startswith(self._root)

    def _compile(self, source: bytes, path: str, mode: str = "exec", **options: Any) -> CodeType:
        # The plain code comes first, so that errors and warnings are the ones that Python would give.
        code: CodeType = compile(source, path, mode, dont_inherit=True, **options)
        if not self.owns(path):
            return code
        self._counters.originals.remember(code)
        full = os.path.abspath(path)
        rewriter = Rewriter(full[len(self._root) :], full == self._entry, self._counters.lengthening)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = rewriter.rewrite(ast.parse(source, path), source, self._given_to_compilers())
                return compile(tree, path, "exec", dont_inherit=True)
        except Exception as error:
            self._board.note_error(error)
            return code

    def _given_to_compilers(self) -> Set[str]:
        """One file can give a compiler a function of another."""
        if self._compiled_names is None:
            self._compiled_names = set()
            found = [os.path.join(top, name) for top, _, names in os.walk(self._root) for name in names]
            for path in [path for path in found if path.endswith(".py")][:_MOST_FILES_TO_SURVEY]:
                try:
                    with open(path, "rb") as file:
                        source = file.read()
                    if compilers.MENTION.search(source):
                        self._compiled_names |= compilers.passed_names(ast.parse(source))
                except (OSError, SyntaxError, ValueError):
                    continue
        return self._compiled_names


class _GetCode:
    """Stands in for the loader's method. It compiles as it is looked up, and so adds no frame to a traceback."""

    def __init__(self, files: CaseFiles, original: Any) -> None:
        self._files, self._original = files, original

    def __get__(self, loader: Any, owner: Optional[type] = None) -> Any:
        # A subclass may compile in its own way, as pytest's and typeguard's do.
        if type(loader) is SourceFileLoader and self._files.owns(loader.path):
            try:
                code = self._files.compile(loader.path)
                return lambda name: code
            except (OSError, SyntaxError, ValueError):
                pass
        return self._original.__get__(loader, owner)
