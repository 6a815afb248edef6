"""Runs first in each Python of a project's trial, however that was started."""

import os
import sys


def _add_project() -> None:
    """As an editable install does: after the standard library, which PYTHONPATH would let the project hide."""
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
    installed = [place for place, path in enumerate(sys.path) if path.endswith("-packages")]
    place = installed[0] if installed else len(sys.path)
    sys.path[place:place] = filter(None, os.environ.get("REPROKIT_PATH", "").split(os.pathsep))


def _start_again_with_the_agent(settings: str) -> None:
    """A shell started this Python, so nothing has put the agent in it."""
    agent = os.path.join(os.path.dirname(os.path.dirname(__file__)), "agent")
    package = sys.modules["_reprokit_agent"] = type(sys)("_reprokit_agent")
    package.__path__ = [agent]
    children = __import__("_reprokit_agent.children").children
    with open("/proc/self/cmdline", "rb") as file:
        words = [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]
    place = children.place_of_program(words, any_file=True)
    if place is not None:
        launcher = [os.path.join(agent, "launch.py"), children.CHILD_FLAG, settings]
        os.execv(sys.executable, [sys.executable, *words[1:place], *launcher, *words[place:]])


_modules_at_start = set(sys.modules) - {__name__}
if "REPROKIT_FOLLOW" in os.environ:
    _start_again_with_the_agent(os.environ.pop("REPROKIT_FOLLOW"))
_add_project()
for _name in set(sys.modules) - _modules_at_start:
    del sys.modules[_name]
__import__(
    __name__
)  # the one that this file hides, or else the error by which `site` knows that there is none
