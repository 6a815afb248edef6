"""Lets each Python of a project's trial import the project's own files, as an editable install does.

They come after the standard library, which PYTHONPATH would let them hide, and before the installed packages.
"""

import os
import sys


def _add_project() -> None:
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
    installed = [place for place, path in enumerate(sys.path) if path.endswith("-packages")]
    place = installed[0] if installed else len(sys.path)
    sys.path[place:place] = filter(None, os.environ.get("REPROKIT_PATH", "").split(os.pathsep))


_add_project()
