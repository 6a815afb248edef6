"""What a script says about its own environment: its PEP 723 block and its imports."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from reprokit import frameworks
from reprokit.cases import layout
from reprokit.cases.case import Case
from reprokit.cases.config import validated
from reprokit.cases.model import EnvironmentSpec, Runtime, is_file
from reprokit.errors import InputError
from reprokit.frameworks import Framework

_BLOCK = re.compile(r"^# /// script\s*\n((?:^#(?: .*)?\n)+?)^# ///\s*$", re.MULTILINE)
_JAVASCRIPT_IMPORT = re.compile(r"""(?:require\s*\(|from|import\s*\(?)\s*['"]((?:@[\w-]+/)?[\w-]+)""")


def imported_modules(source: str) -> set[str]:
    """The top-level names that a Python script imports."""
    return {name.partition(".")[0] for name in layout.imports(source)}


def package_name(requirement: str, runtime: Runtime) -> str:
    """The package that a requirement, an npm spec or a file's path is about."""
    if runtime == "node":
        return re.split(r"(?<=.)@|==", requirement.strip())[0]
    if requirement.endswith(".whl"):
        return canonicalize_name(re.split(r"[/\\]", requirement)[-1].partition("-")[0])
    if is_file(requirement):
        stem = re.sub(r"(\.tar)?\.\w+$", "", re.split(r"[/\\]", requirement)[-1])
        return canonicalize_name(re.split(r"-(?=v?\d|folder$|g[0-9a-f]{7,}$)", stem)[0])
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip())[0])


def layered(lower: EnvironmentSpec, upper: EnvironmentSpec, runtime: Runtime) -> EnvironmentSpec:
    """`lower`, with all that `upper` sets on top. Requirements are replaced by name."""
    keyed = [framework for framework in frameworks.of_runtime(runtime) if framework.key]
    for framework in keyed if runtime == "python" else ():
        lower, upper = _moved_to_key(lower, framework), _moved_to_key(upper, framework)
    changes = {name: value for name, value in upper if value not in (None, False)}
    replaced = {package_name(text, runtime) for text in upper.requirements}
    kept = [text for text in lower.requirements if package_name(text, runtime) not in replaced]
    add_ons = {name for each in moved_frameworks(lower, upper) for name in each.add_ons}
    kept = [_without_pin(text) if package_name(text, runtime) in add_ons else text for text in kept]
    changes |= {"requirements": kept + upper.requirements, "env": lower.env | upper.env}
    changes["constraints"] = _still_binding(lower.constraints, upper, runtime) + upper.constraints
    changes["overrides"] = lower.overrides + upper.overrides
    if upper.as_of or upper.undated:
        changes |= {"as_of": upper.as_of, "undated": upper.undated}
    spec = lower.updated(**changes)
    for framework in keyed if runtime == "node" else ():
        spec = _moved_to_requirements(spec, framework)
    return spec


def overridden(needs: Iterable[Requirement], overrides: Sequence[Requirement]) -> Iterator[Requirement]:
    """As in uv, the overrides of a package take the place of every need of it. They install nothing themselves."""
    for need in needs:
        name = canonicalize_name(need.name)
        yield from [each for each in overrides if canonicalize_name(each.name) == name] or [need]


def moved_frameworks(lower: EnvironmentSpec, upper: EnvironmentSpec) -> list[Framework]:
    """The frameworks that a requirement of `lower` pins, and that `upper` asks for in another way."""
    before, after = (
        {package_name(text, "python"): text for text in each.requirements} for each in (lower, upper)
    )
    return [
        each
        for each in frameworks.of_runtime("python")
        if "==" in before.get(each.name, "") and after.get(each.name) not in (None, before[each.name])
    ]


def _without_pin(text: str) -> str:
    return text if text.endswith(".whl") else package_name(text, "python")


def _still_binding(constraints: list[str], spec: EnvironmentSpec, runtime: Runtime) -> list[str]:
    """Those of packages whose version the spec does not choose. Another release of a framework fits none."""
    chosen = [text for text in spec.requirements if is_file(text) or re.search(r"[<>=@]", text)]
    keyed = {name for framework in spec.frameworks for name in (framework.name, *framework.packages)}
    names = keyed | {package_name(text, runtime) for text in chosen}
    moved = names & {package_name(text, runtime) for text in constraints}
    if any(map(frameworks.owner, moved)):
        return []
    return [text for text in constraints if package_name(text, runtime) not in moved]


def has_script_block(source: str) -> bool:
    return bool(_BLOCK.search(source))


def script_table(source: str) -> dict[str, Any]:
    """What its `# /// script` block says."""
    block = _BLOCK.search(source)
    return tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])) if block else {}


def with_script_environment(case: Case) -> Case:
    """The case, with what its script declares and imports beneath what `case.toml` says."""
    spec = case.config.environment
    if case.runtime == "python":
        spec = layered(_script_block(case.source, case.config.script), spec, "python")
        imports = imported_modules(case.source) - {name.partition("/")[0] for name in case.files}
    else:
        imports = set(_JAVASCRIPT_IMPORT.findall(case.source))
    if case.config.project and (spec.requirements or spec.frameworks):
        imports = set()  # it says itself what it needs
    implied = [name for each in frameworks.of_runtime(case.runtime) for name in _installed_for(each, imports)]
    return case.with_config(environment=layered(EnvironmentSpec(requirements=implied), spec, case.runtime))


def _installed_for(framework: Framework, imports: set[str]) -> list[str]:
    """The packages that a script gets by importing these modules, with no requirement written."""
    if framework.runtime == "node":
        return sorted(name for name in imports if name.startswith(framework.name.partition("/")[0] + "/"))
    return [framework.name] if framework.name.replace("-", "_") in imports else []


def _moved_to_requirements(spec: EnvironmentSpec, framework: Framework) -> EnvironmentSpec:
    """For a JavaScript case, a framework's key is the version of each of its packages."""
    wanted = spec.wanted(framework)
    if not wanted:
        return spec
    names = [package_name(text, "node") for text in spec.requirements]
    own = [*filter(framework.owns, names)] or [framework.name]
    pinned = EnvironmentSpec(requirements=[f"{name}@{wanted}" for name in own])
    return layered(spec.wanting(framework, None), pinned, "node")


def _moved_to_key(spec: EnvironmentSpec, framework: Framework) -> EnvironmentSpec:
    """A framework named as a requirement moves to its own key, where the release table applies to it."""
    for text in spec.requirements:
        name = package_name(text, "python")
        # The key has no way to ask for another build of the nightly.
        if not framework.owns(name) or name.startswith(f"{framework.nightly}-"):
            continue
        unversioned = "nightly" if name == framework.nightly else "latest"
        try:
            wanted = text if is_file(text) else str(Requirement(text).specifier)
        except InvalidRequirement:
            continue  # resolving says what is wrong with it
        if exact := re.fullmatch(r"==(\d+\.\d+)(\.[^,*]+)?", wanted):
            wanted = exact[1] + (exact[2] or ".0")
        others = [other for other in spec.requirements if other != text]
        spec = spec.wanting(framework, spec.wanted(framework) or wanted or unversioned)
        spec = spec.updated(requirements=others)
    return spec


def _script_block(source: str, script: str) -> EnvironmentSpec:
    origin = f"The `# /// script` block of {script}"
    try:
        table = script_table(source)
        pythons = SpecifierSet(table.get("requires-python", ""))
        cutoff = table.get("tool", {}).get("uv", {}).get("exclude-newer")
    except (tomllib.TOMLDecodeError, InvalidSpecifier, AttributeError, TypeError) as error:
        raise InputError(f"{origin} cannot be read: {error}.", "Mend it as PEP 723 describes.") from None
    settings = {"with": table.get("dependencies", []), "as_of": str(cutoff)[:10] if cutoff else None}
    spec = validated(EnvironmentSpec, settings, origin)
    if spec.wheels:
        raise InputError(f"{origin} names a wheel or an archive by its path.", "Pass it with --with.")
    return spec.updated(python=str(pythons) or None)
