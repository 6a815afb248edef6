"""Asking a case's environment what its libraries export, and which other packages they can use."""

import json
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass

from pydantic import BaseModel, ValidationError

from reprokit import frameworks, progress
from reprokit.cases.case import Case
from reprokit.cases.model import Limits
from reprokit.engines.base import Job
from reprokit.importing.code import syntax
from reprokit.importing.code.libraries import known_modules
from reprokit.importing.code.uses import uses_of
from reprokit.trials.jobs import Task, printed_by, supervised
from reprokit.trials.runner import Runner

_SECONDS = 180
_QUESTION = "look-up.json"
_IMPORT = re.compile(r"(?:from [\w.]+ )?import [\w.]+(?:, [\w.]+)*", re.ASCII)


class _Name(BaseModel):
    line: str | None = None
    is_sure: bool = False
    modules: list[str] = []


class _Answer(BaseModel):
    names: dict[str, _Name] = {}
    optional: list[str] = []


@dataclass(frozen=True)
class Import:
    line: str
    is_sure: bool
    """Nothing else that the libraries export fits as well, and the reporter is unlikely to have written their own."""


def imports_for(runner: Runner, case: Case, library: str | None, names: Collection[str]) -> dict[str, Import]:
    """The line that defines each of these names, as far as the installed libraries have them."""
    progress.say(f"Looking up {', '.join(sorted(names)[:8])} in the installed libraries")
    uses = {name: asdict(each) for name, each in uses_of(case.source, frozenset(names)).items()}
    answer, found = _ask(runner, case, _roots(runner, case, library), uses), {}
    for name in uses:
        each = answer.names.get(name, _Name())
        module = next((dotted for dotted in each.modules if is_short_for(name, dotted)), None)
        if each.line and _IMPORT.fullmatch(each.line):
            found[name] = Import(each.line, each.is_sure)
        elif module and _IMPORT.fullmatch(line := "from {} import {}".format(*module.rpartition(".")[::2])):
            found[name] = Import(f"{line} as {name}", True)
        elif module and module.isidentifier():
            found[name] = Import(f"import {module} as {name}", True)
    return found


def optional_packages(runner: Runner, case: Case) -> list[str]:
    """Those that an installed package names among its requirements or its extras."""
    return _ask(runner, case, [], {}).optional


def is_short_for(name: str, module: str) -> bool:
    """As `jnp` is for `jax.numpy`, and `F` for `torch.nn.functional`."""
    letters = ".*".join(map(re.escape, name.lower()))
    return bool(re.search(rf"(?:^|\.){letters}", module.lower()))


def _roots(runner: Runner, case: Case, library: str | None) -> list[str]:
    """The report's library first. NumPy exports so many common words that it comes last."""
    installed = runner.prepare.environment(case).packages
    imported = syntax.imports(case.source, False)
    asked = " ".join(case.config.environment.requirements)
    choices = filter(None, (each.in_reports.namespaces for each in frameworks.installed(installed)))
    own = [next((name for name in names if name in imported), names[-1]) for names in choices]
    by_package = {package: module for module, package in reversed(known_modules().items())}
    packages = [library, *(name for name in by_package if re.search(rf"(?<!\S){name}\b", asked))]
    modules = [by_package.get(name, name.replace("-", "_")) for name in packages if name]
    found = dict.fromkeys([*own, *modules, *(name for name in imported if name in known_modules()), "numpy"])
    return sorted(found, key=lambda module: module == "numpy" and library != "numpy")


def _ask(runner: Runner, case: Case, roots: list[str], names: dict[str, dict[str, object]]) -> _Answer:
    """What comes back ran beside a stranger's packages, so the caller checks it."""
    limits = Limits(memory=runner.prepare.roomy(case.config.limits).memory, timeout=_SECONDS)
    question = json.dumps({"roots": roots, "names": names}, default=sorted).encode()
    job = Job(runner.prepare.environment(case), limits, {f"case/{_QUESTION}": question})
    task = Task("look_up.py", own_script=True, args=[_QUESTION], env=case.config.environment.env)
    with supervised(runner.engine, job, task) as running:
        last_line = printed_by(running).rstrip().rpartition("\n")[2]
    try:
        return _Answer.model_validate_json(last_line)
    except ValidationError:
        return _Answer()
