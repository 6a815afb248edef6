"""The packages that a library can use and does not require, read from its file without running it."""

import re
import zipfile

from packaging.utils import canonicalize_name

from reprokit.environments import distributions, downloads
from reprokit.environments.lock import Package

_IMPORT = re.compile(rb"^[ \t]*(?:from|import) (\w+)", re.MULTILINE)
_FOR_ITS_AUTHORS = ("test", "doc", "dev", "lint", "bench", "example", "typ", "build", "maint")


def extras(library: Package) -> set[str]:
    """The packages of those of its extras that are for its users."""
    file = downloads.fetch(library)
    if library.kind == "source":
        needs = distributions.read_distribution(file).requires
    else:
        needs = distributions.requirements_in(distributions.wheel_metadata(file))
    named = ((need.name, str(need.marker).partition('extra == "')[2]) for need in needs)
    return {
        canonicalize_name(name) for name, extra in named if extra and not extra.startswith(_FOR_ITS_AUTHORS)
    }


def imported_modules(library: Package) -> set[str]:
    """What its wheel's code imports, apart from its tests. Many libraries declare no extras."""
    if library.kind == "source":
        return set()
    with zipfile.ZipFile(downloads.fetch(library)) as wheel:
        files = (name for name in wheel.namelist() if name.endswith(".py") and "test" not in name)
        texts = (wheel.open(name).read(distributions.LARGEST_FILE) for name in files)
        return {module.decode() for text in texts for module in _IMPORT.findall(text)}
