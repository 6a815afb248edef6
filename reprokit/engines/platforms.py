"""Choosing x86-64 on an arm64 engine, for a case whose releases have no arm64 build."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator

from reprokit import progress
from reprokit.cases.case import Case
from reprokit.engines.base import Engine
from reprokit.engines.choose import EngineChoice
from reprokit.environments.resolve import resolve
from reprokit.errors import ResolveError

_X86 = "linux-64"


def open_for(choice: EngineChoice, cases: Iterable[Case]) -> Engine:
    """The engine, set to one platform for all these cases, so that their trials can be compared."""
    engine = choice.open()
    if choice.platform or engine.name != "docker":
        return engine
    if platform_for(cases, engine.facts.platform) == engine.facts.platform:
        return engine
    return dataclasses.replace(choice, platform="linux/amd64").open()


def platform_for(cases: Iterable[Case], native: str) -> str:
    """The native platform, unless a case can be resolved only for x86-64."""
    for case in cases if native != _X86 else ():
        for title, attempt in _attempts(case):
            if not _resolves(attempt, native) and _resolves(attempt, _X86):
                progress.warn(
                    f"There is no arm64 build of {title}, so linux/amd64 is used. Its emulation is slow."
                )
                return _X86
    return native


def _attempts(case: Case) -> Iterator[tuple[str, Callable[[str], object]]]:
    """A framework comes alone first, since another pin may fail on every platform."""
    from reprokit.environments.framework_release import choose_release

    spec = case.config.environment
    if spec.gpu:  # an emulated program cannot use the host's driver
        return
    published = spec.with_wheels(lambda _: None)
    for framework, wanted in published.frameworks.items():
        alone = functools.partial(choose_release, framework, wanted, gpu=False, as_of=spec.as_of)
        yield f"{framework.title} {wanted}", alone
    built = spec.with_wheels(lambda path: None if path in spec.sources else path)
    yield (
        "some of the packages",
        functools.partial(resolve, built, case.runtime, s3=bool(case.config.services.s3)),
    )


def _resolves(attempt: Callable[[str], object], platform: str) -> bool:
    try:
        attempt(platform)
    except ResolveError:
        return False
    return True
