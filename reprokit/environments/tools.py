"""The pinned packages that reprokit itself needs inside an engine. None is visible to a case."""

import datetime

from reprokit.cases.model import EnvironmentSpec
from reprokit.environments.lock import Lock, Package
from reprokit.environments.lock_cache import cached_lock, conda_lock
from reprokit.environments.target import GLIBC_MINOR, Target, is_free_threaded, minor
from reprokit.errors import ResolveError

_MICROMAMBA = "micromamba=2.9.0"
_BUBBLEWRAP = "bubblewrap=0.11.1"
# psutil's wheel for 3.6 uses the stable ABI, so it serves every later Python that has the GIL.
_WHEELS = ["memory-profiler==0.61.0", "pip==21.3.1", "psutil==7.2.2", "uv==0.9.5"]
_PSUTIL_AS_OF = datetime.date(2026, 1, 28)
_NPM = ["acorn@8.15.0", "acorn-walk@8.3.4"]

S3_SERVER = EnvironmentSpec.model_validate(
    {"python": "3.9", "with": ["moto[s3]==5.0.28", "flask", "flask-cors"], "as_of": datetime.date(2025, 2, 3)}
)
"""The environment of the S3 service. It shares its Python with TensorFlow 2.5 to 2.11."""


def tools(platform: str, python: str = "") -> dict[str, Package]:
    """The installers and the probe's packages for an environment of this Python, by name."""

    def resolve() -> Lock:
        from packaging.requirements import Requirement

        from reprokit.environments import conda, npm, solver

        wheels = solver.solve(
            [*map(Requirement, _WHEELS)], {}, Target("3.8", platform, GLIBC_MINOR), None
        ).packages
        packages = [*conda.solve([_MICROMAMBA], platform), *wheels, *npm.solve(_NPM, platform, None)]
        return Lock(platform, None, tuple(packages))

    lock = cached_lock(["tools", _MICROMAMBA, *_WHEELS, *_NPM], platform, resolve, any_index=True)
    own = wheels("psutil", python, platform, _PSUTIL_AS_OF) if is_free_threaded(python) else ()
    return {package.name: package for package in (*lock.packages, *own)}


def wheels(name: str, python: str, platform: str, as_of: datetime.date) -> tuple[Package, ...]:
    """A package and what it needs, as of a day. A Python from after that day gets the first wheels made for it."""

    def resolve() -> Lock:
        from packaging.requirements import Requirement

        from reprokit.environments import solver

        try:
            found = solver.solve(
                [Requirement(name)], {}, Target(minor(python), platform), as_of, wheels_only=True
            )
        except ResolveError:
            raise ResolveError(
                f"reprokit needs {name} for this, and it has no wheel for Python {minor(python)}.",
                "Choose another --python.",
            ) from None
        return Lock(platform, as_of, tuple(found.packages))

    return cached_lock([name, f"python {minor(python)}", f"as-of {as_of}"], platform, resolve).packages


def bubblewrap(platform: str) -> Lock:
    """The local engine's sandbox, for a host that has none."""
    return conda_lock([_BUBBLEWRAP], platform)
