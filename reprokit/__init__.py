"""Reproduce a bug in a pinned, memory-limited container and write the reply. See docs/commands.md."""

__version__ = "0.1.0"

# They load on first use, to keep `import reprokit` light. Type checkers find them in __init__.pyi.
_MODULES = {
    "api.cases": ["build", "cases_in", "export", "import_", "list_cases", "new", "skill"],
    "api.experiments": [
        "bisect",
        "explain",
        "inbox",
        "minimize",
        "recheck",
        "run",
        "run_all",
        "triage",
        "verify",
        "watch",
    ],
    "api.machine": ["clean", "doctor", "list_environments"],
    "api.runs": ["brief", "list_runs", "open_run", "post", "report", "wait"],
    "errors": ["ReprokitError"],
    "progress": ["listening"],
    "results": ["CheckError", "Run"],
}
__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'reprokit' has no attribute '{name}'")
    import importlib

    (module,) = (module for module, names in _MODULES.items() if name in names)
    return getattr(importlib.import_module(f"reprokit.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
