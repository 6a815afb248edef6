"""What pytest keeps of a test that has run. It is dropped after each repeat, or it would pass for the test's leak."""

import copy
import os
import shutil
from typing import Any, Dict, List, Optional


class Leftovers:
    def __init__(self, session: Any) -> None:
        self._session = session
        self._as_collected = {id(item): _copied(vars(item)) for item in session.items}
        self._fixtures: List[Any] = []
        self._folder: Optional[str] = None
        self._cleared = 0
        self._lengths: Dict[str, int] = {}

    def watch(self, item: Any) -> None:
        """Called at the test's teardown, after which pytest no longer knows its fixtures."""
        self._fixtures = list(getattr(getattr(item, "_request", None), "_fixture_defs", {}).values())
        folder = (getattr(item, "funcargs", None) or {}).get("tmp_path")
        self._folder = folder and str(folder)

    def clear(self, item: Any) -> None:
        self._renew(item)
        state = self._session._setupstate
        of_nodes = getattr(state, "_finalizers", None) or {}  # before pytest 6.3
        lists = [entry[0] for entry in state.stack.values()] if isinstance(state.stack, dict) else []
        lists += [*of_nodes.values(), *(getattr(each, "_finalizers", []) for each in self._fixtures)]
        for finalizers in lists:
            _drop_repeated(finalizers)
        self._forget_reports(item)
        # The empty folder stays, so that the next run gets a new name, as another test would.
        if self._folder and os.path.isdir(self._folder) and os.listdir(self._folder):
            shutil.rmtree(self._folder, ignore_errors=True)
            os.makedirs(self._folder, exist_ok=True)

    def _renew(self, item: Any) -> None:
        """Without its output, properties and added marks, and with a new instance of its class."""
        names = vars(item)
        names.clear()
        names.update(_copied(self._as_collected[id(item)]))
        if getattr(item, "cls", None):
            names.pop("_instance", None)
            names.pop("_obj", None)
        if hasattr(item, "_initrequest"):
            item._initrequest()

    def _forget_reports(self, item: Any) -> None:
        """Subtests report themselves."""
        terminal = item.config.pluginmanager.get_plugin("terminalreporter")
        stats = getattr(terminal, "stats", {})
        self._cleared += 1
        if self._cleared <= len(self._as_collected):
            self._lengths = {name: len(each) for name, each in stats.items()}
        for name, reports in stats.items():
            del reports[self._lengths.get(name, 0) :]


def _copied(names: Dict[str, Any]) -> Dict[str, Any]:
    return {
        name: copy.copy(each) if type(each) in (list, set, dict) else each for name, each in names.items()
    }


def _drop_repeated(finalizers: List[Any]) -> None:
    """Each use of a fixture asks again that it be finished along with what it depends on. Once is enough."""
    seen = set()
    for place, finalizer in enumerate(finalizers):
        fixture = _finished_by(finalizer)
        if fixture is not None and id(fixture) in seen:
            finalizers[place] = None
        seen.add(id(fixture))
    finalizers[:] = [each for each in finalizers if each is not None]


def _finished_by(finalizer: Any) -> Any:
    method = getattr(finalizer, "func", None)
    held = [getattr(method, "__self__", None)] if getattr(method, "__name__", "") == "finish" else []
    if getattr(finalizer, "__module__", "") == "_pytest.fixtures" and hasattr(finalizer, "__code__"):
        cells = finalizer.__closure__ if "finish" in finalizer.__code__.co_names else None
        held += [cell.cell_contents for cell in cells or ()]
    return next((each for each in held if type(each).__name__ == "FixtureDef"), None)
