"""From the environment that is asked for to a lock."""

import datetime
import re

from reprokit import frameworks, progress
from reprokit.cases.case import Case
from reprokit.cases.model import EnvironmentSpec, Runtime
from reprokit.cases.overrides import check_date
from reprokit.environments import tools
from reprokit.environments.lock import Lock, parse_lock
from reprokit.environments.lock_cache import cached_lock, conda_lock
from reprokit.errors import InputError

DEFAULT_NODE = "20"
_PYTHON = r"3\.([6-9]|[1-9]\d)(\.\d+)?|3\.(1[3-9]|[2-9]\d)(\.\d+)?t|[<>=~!].*[^t]"


def resolve_case(case: Case, platform: str) -> Lock:
    """A case from a report gets the report's lock, for as long as it asks for the same environment."""
    if case.locked and _installs(case.locked[0]) == _installs(case.config.environment):
        lock = parse_lock(case.locked[1])
        if lock.platform == platform:
            return lock
        progress.warn(
            f"The report's lock is for {lock.platform}, so packages are resolved by date. See --platform."
        )
    return resolve(case.config.environment, case.runtime, platform, s3=bool(case.config.services.s3))


def resolve(spec: EnvironmentSpec, runtime: Runtime, platform: str, s3: bool = False) -> Lock:
    """The lock for a spec. With `s3`, it includes what its framework needs to read from S3."""
    assert not spec.sources, "an engine must build them first"
    _check(spec, runtime)
    spec = _normalised(spec)

    def make() -> Lock:
        progress.say("Resolving packages")
        if runtime == "node":
            return _resolve_node(spec, platform)
        from reprokit.environments.python_packages import resolve_python

        return resolve_python(spec, platform, s3)

    if spec.wheels:
        return make()
    words = [
        *(f"{framework.key} {wanted}" for framework, wanted in spec.frameworks.items()),
        *sorted(spec.requirements),
        *(f"within {text}" for text in sorted(spec.constraints)),
        *(f"overriding {text}" for text in sorted(spec.overrides)),
        f"{runtime} {spec.python or spec.node or 'default'}",
        spec.as_of and f"as-of {spec.as_of}",
        spec.undated and "undated",
        spec.gpu and f"gpu {spec.cuda or ''}",
        s3 and "s3",
    ]
    return cached_lock(
        [word for word in words if word], platform, make, _is_settled(spec), any_index=spec == tools.S3_SERVER
    )


def _installs(spec: EnvironmentSpec) -> dict[str, object]:
    return spec.model_dump(exclude={"env"})


def _check(spec: EnvironmentSpec, runtime: Runtime) -> None:
    check_date(spec.as_of)
    if spec.python and not re.fullmatch(_PYTHON, spec.python):
        raise InputError(
            f"'{spec.python}' is not a Python that reprokit can build.",
            "Give a version from 3.6 on, such as 3.9 or 3.6.9, a free-threaded one from 3.13t on, "
            "or the path of an interpreter.",
        )
    if spec.node and not re.fullmatch(r"(1[2-9]|[2-9]\d)(\.\d+){0,2}", spec.node):
        raise InputError(
            f"'{spec.node}' is not a Node that reprokit can build.", "Give a version from 12 on."
        )
    if spec.python if runtime == "node" else spec.node:
        other = "--python" if runtime == "node" else "--node"
        raise InputError(f"{other} does not apply to a {runtime.title()} script.", "Leave it out.")
    if spec.cuda and not spec.gpu:
        raise InputError("A CUDA version was given without a GPU.", "Add --gpu, or leave out --cuda.")
    if spec.gpu and runtime == "node":
        titles = " and ".join(framework.title for framework in frameworks.of_runtime("node"))
        raise InputError(f"reprokit runs {titles} on the CPU only.", "Leave out --gpu.")


def _normalised(spec: EnvironmentSpec) -> EnvironmentSpec:
    """One spelling for requests that mean the same, so that they find the same shipped lock."""
    for framework, wanted in spec.frameworks.items():
        series = framework.series.get(wanted)
        if series and series.last and not spec.as_of:
            spec = spec.wanting(framework, series.last)
    return spec


def _is_settled(spec: EnvironmentSpec) -> bool:
    """Whether the request has a date in the past, so that resolving again would give the same packages."""
    if spec.undated:
        return False
    if spec.as_of:
        return spec.as_of < datetime.date.today()
    if spec.frameworks:
        return all(re.fullmatch(r"\d+\.\d+\.\d+\S*", wanted) for wanted in spec.frameworks.values())
    return all(re.search(r"(==|@)\d+(\.\d+)+$", text) for text in spec.requirements)


def _resolve_node(spec: EnvironmentSpec, platform: str) -> Lock:
    from reprokit.environments import npm
    from reprokit.environments.python_packages import COMPILER, DEFAULT_PYTHON

    as_of = spec.as_of
    if not as_of and not spec.undated:
        days = (npm.newest(*npm.parse_spec(text), None).date for text in spec.requirements)
        as_of = max(filter(None, days), default=datetime.date.today())
    packages = npm.solve(spec.requirements, platform, as_of)
    # The probe is written in Python, so a Node environment has one too.
    parts = [conda_lock([f"nodejs={spec.node or DEFAULT_NODE}", f"python={DEFAULT_PYTHON}"], platform)]
    names = {package.name for package in packages}
    if native := [
        each.native[name] for each in frameworks.FRAMEWORKS for name in each.native if name in names
    ]:
        parts += [conda_lock(native, platform, "native"), conda_lock(COMPILER, platform, "compiler")]
    return Lock(platform, as_of, (*(package for part in parts for package in part.packages), *packages))
