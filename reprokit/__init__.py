"""Reproduce a bug in a pinned, memory-limited container and write the reply. See docs/api.md."""

__version__ = "0.1.0"

# They load on first use, to keep `import reprokit` light. Type checkers find them in __init__.pyi.
__all__ = [
    "CheckError", "ReprokitError", "Run", "bisect", "build", "cases_in", "clean", "doctor", "explain", "export",
    "import_", "inbox", "list_cases", "list_environments", "list_runs", "listening", "minimize", "new", "open_run",
    "post", "recheck", "report", "run", "run_all", "triage", "verify",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'reprokit' has no attribute '{name}'")
    import importlib

    return getattr(importlib.import_module("reprokit.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
