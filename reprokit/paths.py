"""Where reprokit's own files are."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent


def bundled(name: str) -> Path:
    """`cases`, `images` or `templates`: inside the package in a wheel, beside it in a checkout."""
    installed = PACKAGE / "data" / name
    return installed if installed.is_dir() else PACKAGE.parent / name


def cache(name: str) -> Path:
    """A folder of the cache, made on demand."""
    folder = Path(os.environ.get("REPROKIT_CACHE") or platformdirs.user_cache_path("reprokit")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def runs() -> Path:
    """The folder of stored runs."""
    return Path(os.environ.get("REPROKIT_RUNS") or ".reprokit/runs").absolute()


def write_atomically(path: Path, text: str | bytes) -> None:
    """Replace a file so that a kill or a full disk leaves the old text or the new, never a part."""
    draft = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        draft.write_bytes(text.encode() if isinstance(text, str) else text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
