"""The packages that come with a framework which is asked for as a requirement, such as JAX's jaxlib."""

import datetime
import re
from collections.abc import Mapping, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from reprokit import frameworks
from reprokit.environments import pypi
from reprokit.errors import ResolveError
from reprokit.frameworks import Framework

_TIME_TO_UPLOAD = datetime.timedelta(days=7)


def core_for(framework: Framework, release: pypi.PypiRelease) -> pypi.PypiRelease | None:
    """The release of its core that has the same number, or else the last one before it."""
    own = Version(release.version.public)
    for core in reversed(pypi.releases(framework.core or "")):
        if Version(core.version.public) == own:
            return core
        if core.version < own and not core.yanked:
            # An old core that was uploaded again does not stand in for the deleted ones after it.
            is_later = core.date and release.date and core.date > release.date + _TIME_TO_UPLOAD
            return None if is_later else core
    return None


def companions(
    requirements: Sequence[Requirement], pins: Mapping[str, pypi.PypiRelease], gpu: bool
) -> tuple[list[Requirement], dict[str, pypi.PypiRelease]]:
    """What to require besides, and the releases among that which the choice of a Python has to suit."""
    asked = {str(canonicalize_name(each.name)): each for each in requirements if not each.marker}
    added, cores = [], {}
    for framework in frameworks.of_runtime("python"):
        if not framework.shorthand or framework.name not in asked:
            continue
        added += [name for name in framework.expects if pypi.releases(name)]
        if gpu and framework.cuda_extra:
            added += _for_cuda(framework, pins)
        name = framework.core
        if not name or name in pins or (name in asked and asked[name].specifier) or not pypi.releases(name):
            continue
        if framework.name in pins:
            cores[name] = _required_core(framework, pins[framework.name])
        added.append(f"{name}=={cores[name].version.public}" if name in cores else name)
    return [*map(Requirement, added)], cores


def _for_cuda(framework: Framework, pins: Mapping[str, pypi.PypiRelease]) -> list[str]:
    """A release that lacks the extra would install without a word, and without CUDA."""
    own, core, since = pins.get(framework.name), pins.get(framework.core or ""), framework.cuda_extra_since
    if cuda := re.match(r"cuda\d+", (core and core.version.local) or ""):
        return [f"{framework.name}[{cuda[0]}-pip]"]  # the libraries for a core that is itself built for CUDA
    if own and own.version < Version(since):
        raise ResolveError(
            f"The index has no CUDA build of {framework.title} {own.version}.",
            f"Use {framework.title} {since} or later, give a CUDA wheel of {framework.core} with --with, "
            "or leave out --gpu.",
        )
    return [f"{framework.name}[{framework.cuda_extra}]{'' if own else f'>={since}'}"]


def _required_core(framework: Framework, release: pypi.PypiRelease) -> pypi.PypiRelease:
    if core := core_for(framework, release):
        return core
    later = (each for each in pypi.releases(framework.name) if each.version > release.version)
    usable = next((each.version for each in later if core_for(framework, each)), None)
    advice = f"Give a wheel of {framework.core} with --with"
    raise ResolveError(
        f"The index has no {framework.core} for {framework.title} {release.version}.",
        f"{advice}, or use {framework.title} {usable}." if usable else f"{advice}.",
    )
