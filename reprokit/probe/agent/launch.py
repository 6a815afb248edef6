"""`python launch.py SCRIPT ARGS...` runs a script as `python SCRIPT ARGS...` would, and counts its steps."""

import sys

if __name__ == "__main__":
    modules_at_start, finders_at_start = set(sys.modules), set(sys.path_importer_cache) - {__file__}

    import os

    folder = os.path.dirname(os.path.realpath(__file__))
    if sys.path[0] == folder:
        del sys.path[0]

    # The standard library comes first, so that a `json.py` on PYTHONPATH is not taken for the agent's.
    path, library = sys.path[:], os.path.dirname(os.__file__)
    sys.path.sort(key=lambda each: not each.startswith(library))
    if sys.version_info < (3, 7) and "typing" not in sys.modules:
        # Its generics subclass the abstract classes, and two copies under one class recurse without end.
        bases = ("_collections_abc", "collections", "collections.abc", "contextlib")
        shared = {name: sys.modules.pop(name) for name in bases if name in sys.modules}
        __import__("typing")
        sys.modules.update(shared)
    package = sys.modules["_reprokit_agent"] = type(sys)("_reprokit_agent")
    package.__path__ = [folder]
    script = __import__("_reprokit_agent.script").script.MainScript(modules_at_start, finders_at_start, path)
    try:
        run, arguments = script.start()
        run(*arguments)
    except SystemExit as error:
        script.note_exit(error)
        raise
    except BaseException as error:
        script.note_uncaught(error)
        script.hide_agent_from_traceback()
        raise
    finally:
        script.end()
