"""Where pip and uv keep their settings. `system` is a value of `sys.platform`."""

import os
import sys
from pathlib import Path


def of_pip(system: str) -> list[Path]:
    """A later file overrides an earlier one."""
    home = Path.home()
    if system == "win32":
        machine, user = _windows_folders()
        return [*(folder / "pip/pip.ini" for folder in (machine, home, user)), Path(sys.prefix) / "pip.ini"]
    if system == "darwin":
        usual = Path("Library/Application Support/pip")
        folders = ["/" / usual, home / ".pip", home / (usual if (home / usual).is_dir() else ".config/pip")]
    else:
        shared, user = _xdg_folders()
        folders = [*(folder / "pip" for folder in shared), Path("/etc"), home / ".pip", user / "pip"]
    return [folder / "pip.conf" for folder in (*folders, Path(sys.prefix))]


def of_uv(system: str) -> list[Path]:
    """The user's file, then the machine's. On macOS, uv uses the same folders as on Linux."""
    if system == "win32":
        return [folder / "uv/uv.toml" for folder in reversed(_windows_folders())]
    shared, user = _xdg_folders()
    return [folder / "uv/uv.toml" for folder in (user, *shared, Path("/etc"))]


def netrc() -> Path:
    named = os.environ.get("NETRC")
    places = [Path(os.path.expanduser(each)) for each in ([named] if named else ["~/.netrc", "~/_netrc"])]
    return next(filter(os.path.exists, places), places[0])


def _xdg_folders() -> tuple[list[Path], Path]:
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    return [*map(Path, shared)], Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _windows_folders() -> tuple[Path, Path]:
    """The machine's and the user's."""
    machine = Path(os.environ.get("PROGRAMDATA") or "C:/ProgramData")
    return machine, Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
