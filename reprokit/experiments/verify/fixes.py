"""What `--fix` names, and the case with that fix and as little else changed as can be."""

import contextlib
import datetime
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reprokit import frameworks
from reprokit.axes.fallbacks import Fallback, fallbacks
from reprokit.bugs.kinds import baseline_of
from reprokit.cases.case import Case
from reprokit.cases.model import EnvironmentSpec
from reprokit.cases.overrides import Overrides
from reprokit.cases.requirements import layered, package_name
from reprokit.engines.base import Environment
from reprokit.environments.target import is_free_threaded
from reprokit.errors import BuildError, InputError
from reprokit.experiments.replay.source import open_case
from reprokit.experiments.verify.checkouts import is_copy_of, open_copy, open_with_new_test
from reprokit.text import listed
from reprokit.trials.runner import Runner

_HAS_UPPER_BOUND = re.compile(r"==|~=|<|.@\d")


@dataclass(frozen=True)
class Fix:
    packages: EnvironmentSpec
    """Releases, wheels and source folders, to take the place of the packages of the same names."""
    checkout: Case | None = None
    """The case, with the files of another copy of its own folder."""
    has_new_test: bool = False

    def names(self, case: Case) -> list[str]:
        own = [package_name(text, case.runtime) for text in self.packages.requirements]
        return list(dict.fromkeys([*(each.name for each in self.packages.frameworks), *own]))

    def covers(self, package: str, case: Case) -> bool:
        """Whether it is one of the fix's own packages, under any of a framework's names."""
        framework = frameworks.called(package, case.runtime)
        is_the_project = self.checkout and case.config.project and case.config.project.package == package
        return bool(is_the_project) or any(
            name == package or (framework and framework is frameworks.called(name, case.runtime))
            for name in self.names(case)
        )


def open_with_fix(reference: str, fixes: Sequence[str], overrides: Overrides) -> tuple[Case, Fix]:
    """The case before the fix, and the fix."""
    if not fixes or not all(text.strip() for text in fixes):
        raise InputError("There is no fix to verify.", "Give --fix a requirement, a wheel or a folder.")
    folders = {text: Path(os.path.expanduser(text)) for text in fixes}
    borrowing = open_with_new_test(reference, [*folders.values()], overrides)
    case = borrowing or open_case(reference, overrides)
    copies = [text for text, folder in folders.items() if is_copy_of(case, folder)]
    if len(copies) > 1:
        raise InputError(f"{listed(copies)} are each a copy of the case's folder.", "Verify one at a time.")
    fix = packages_fix(case, [text for text in fixes if text not in copies])
    checkout = open_copy(case, reference, folders[copies[0]], overrides) if copies else None
    return case, replace(fix, checkout=checkout, has_new_test=bool(borrowing))


def packages_fix(case: Case, fixes: Sequence[str]) -> Fix:
    bare = case.with_config(environment=EnvironmentSpec())
    fix = Fix(Overrides(requirements=[*fixes]).apply(bare).config.environment)
    project = case.config.project
    if project and not project.archive and project.package in fix.names(case):
        raise InputError(
            f"The project runs from its own files, so another {project.package} would not be used.",
            "Give --fix a folder with the fixed checkout.",
        )
    return fix


def require_installable(runner: Runner, fix: Fix) -> None:
    if runner.choice.interpreter and (fix.names(runner.case) or "==" in (baseline_of(runner.case) or "")):
        raise InputError(
            "reprokit installs nothing in your own interpreter, so it cannot try another package there.",
            "Give --python a version.",
        )


def with_fix(runner: Runner, fix: Fix, before: Environment | None = None) -> Case:
    """The first way to install the fix that resolves. One that then fails to build is returned all the same."""
    case = fix.checkout or runner.case
    if runner.choice.interpreter:
        return case
    for candidate in _ways(runner.case, case, fix, before):
        try:
            with contextlib.suppress(BuildError):
                runner.prepare.environment(candidate)
            return candidate
        except InputError as error:
            last = error
    raise last


def _ways(old: Case, new: Case, fix: Fix, before: Environment | None) -> Iterator[Case]:
    """First with every other package as it was, so that nothing but the fix can be what helps."""
    spec, today = new.config.environment, datetime.datetime.now(datetime.UTC).date()
    if fix.names(new):
        asked = [*fix.packages.requirements, *fix.packages.frameworks.values()]
        is_open = any(text not in fix.packages.wheels and not _HAS_UPPER_BOUND.search(text) for text in asked)
        is_open &= not any(text[0].isdigit() for text in fix.packages.frameworks.values())
        spec = layered(spec, fix.packages, new.runtime)
        spec = spec.model_copy(update={"as_of": today if is_open and not spec.undated else None})
    elif spec == old.config.environment:
        yield new
        return
    case = new.with_config(environment=spec)

    def is_own(name: str) -> bool:
        return fix.covers(name, new)

    if new.runtime == "python" and before:
        case = case.with_environment(python=before.python)
        if not any(each.leads for name in fix.names(new) if (each := frameworks.called(name, "python"))):
            own_files = {package_name(text, "python") for text in spec.wheels}
            pins = [
                f"{package.name}=={package.version}"
                for package in (before.lock.of_kind("wheel", "source") if before.lock else ())
                if not is_own(package.name) and package.name not in own_files
            ]
            yield case.with_environment(
                requirements=[*spec.requirements, *pins], as_of=None if spec.undated else today
            )
    yield case
    yield from (each.case for each in fallbacks(Fallback(case), ["pins"], is_own))
    if not is_free_threaded(case.config.environment.python):
        yield from (each.case for each in fallbacks(Fallback(case), ["python", "pins"], is_own))
