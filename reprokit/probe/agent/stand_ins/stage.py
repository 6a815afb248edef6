"""What every stand-in needs: a hook on a library's import, a place for its files, and a way to be declared."""

import inspect
import os
import shutil
import tempfile
from typing import Any, Callable, Dict, Optional, Set, Tuple

from ..board import Board
from ..patching import patch_module
from ..wrapping import wrap

_MOST_OF_A_KIND = 16  # or a script that asks for ever new names would leak them here


class StandInContext:
    def __init__(self, board: Board, options: Dict[str, Any]) -> None:
        self.options = options
        self.folder = os.path.join(tempfile.gettempdir(), "stand-ins")
        self._board = board
        self._declared: Dict[str, Set[str]] = {}

    def allows(self, kind: str) -> bool:
        return kind in self.options["allow"]

    def declare(self, kind: str, words: str) -> None:
        declared = self._declared.setdefault(kind, set())
        if words not in declared and len(declared) < _MOST_OF_A_KIND:
            declared.add(words)
            self._board.note("stand-in", of=kind, words=words)

    def made(self, name: str, write: Callable[[str], object]) -> str:
        """The folder of this name, which `write` fills the first time that any process of the trial asks."""
        folder = os.path.join(self.folder, name)
        if not os.path.isdir(folder):
            os.makedirs(self.folder, exist_ok=True)
            draft = tempfile.mkdtemp(dir=self.folder)
            write(draft)
            try:
                os.rename(draft, folder)
            except OSError:  # another process was quicker
                shutil.rmtree(draft)
        return folder

    def owns(self, path: object) -> bool:
        return isinstance(path, str) and path.startswith(self.folder)

    def after_import(self, module: str, hook: Callable[[Any], None]) -> None:
        """Calls the hook once the module has run, and before its importer can copy a name from it."""

        def guarded(imported: Any) -> None:
            try:
                hook(imported)
            except Exception as error:
                self._board.note_error(error)

        patch_module(module, guarded)

    def wrap(self, module: str, name: str, around: Callable[..., Any]) -> None:
        """`wrap`, once the module is imported. The name may be `Class.method`."""
        *parents, last = name.split(".")

        def hook(owner: Any) -> None:
            for parent in parents:
                owner = vars(owner).get(parent, object)
            if last in vars(owner):
                wrap(owner, last, around)

        self.after_import(module, hook)

    def redirect(self, module: str, name: str, other: Callable[[str], Optional[str]]) -> None:
        """Gives a reader another path as its first argument, where `other` has one for it."""
        place = int("." in name and not name.endswith(".list_files"))

        def around(read: Any, *args: Any, **kwargs: Any) -> Any:
            args, kwargs = with_other_path(read, place, args, kwargs, other)
            return read(*args, **kwargs)

        self.wrap(module, name, around)


def with_other_path(
    read: Any,
    place: int,
    args: Tuple[Any, ...],
    kwargs: Dict[str, Any],
    other: Callable[[str], Optional[str]],
) -> Tuple[Tuple[Any, ...], Dict[str, Any]]:
    """The arguments of a call, with the path at this place replaced if `other` has one for it."""
    if len(args) > place:
        path = as_path(args[place])
        return (*args[:place], (path and other(path)) or args[place], *args[place + 1 :]), kwargs
    try:
        key = list(inspect.signature(read).parameters)[place]
    except (ValueError, IndexError):  # a native function has no signature
        return args, kwargs
    path = as_path(kwargs.get(key))
    found = path and other(path)
    return args, dict(kwargs, **{key: found}) if found else kwargs


def as_path(value: object) -> Optional[str]:
    return os.fsdecode(value) if isinstance(value, (str, os.PathLike)) else None
