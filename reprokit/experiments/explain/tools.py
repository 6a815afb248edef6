"""The allocators and the profiler that `explain` brings into a trial, beside the case's environment."""

import datetime

from reprokit.environments import downloads, tools
from reprokit.environments.lock_cache import conda_lock
from reprokit.environments.recipe import Files

# These builds need only glibc 2.17 and the libstdc++ of GCC 5, so they load beside the system's own.
_ALLOCATORS = {
    "tcmalloc": ("gperftools", "2.10", "libtcmalloc_minimal.so.4"),
    "jemalloc": ("libjemalloc", "5.3.0", "libjemalloc.so.2"),
}
_MEMRAY_AS_OF = datetime.date(2025, 11, 1)
# Its reporters need the rest, and they are not used.
_MEMRAY_NEEDS = ("memray", "rich", "pygments", "typing-extensions")
MEMRAY_FOLDER = "memray"


def allocator(name: str, platform: str) -> Files:
    """The one library to preload, under its own name."""
    package, version, library = _ALLOCATORS[name]
    lock = conda_lock([f"{package}={version}"], platform)
    folder = downloads.unpacked(next(each for each in lock.packages if each.name == package))
    return {library: (folder / "lib" / library).resolve()}


def memray(python: str, platform: str) -> Files:
    packages = tools.wheels("memray", python, platform, _MEMRAY_AS_OF)
    folders = [downloads.unpacked(package) for package in packages if package.name in _MEMRAY_NEEDS]
    return {
        f"{MEMRAY_FOLDER}/{path.relative_to(folder).as_posix()}": path
        for folder in folders
        for path in folder.rglob("*")
        if path.is_file()
    }
