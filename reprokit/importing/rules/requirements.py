"""The packages that an imported script needs. Only plain names and version specifiers come out."""

import ast
import re
import sys
from dataclasses import dataclass, field

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from reprokit import frameworks
from reprokit.cases.requirements import script_table
from reprokit.importing.code import syntax
from reprokit.importing.code.libraries import NODE_MODULES, known_modules, packages_behind
from reprokit.importing.code.repairs import DISABLED_BLOCK
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.script import Script
from reprokit.importing.report.statements import installed_packages
from reprokit.importing.rules.gaps import listing
from reprokit.names import modules_in

# pandas imports these itself, and does not install them.
_BEHIND_PANDAS = {"pyarrow": ("_parquet(", "_feather(", "_orc(", "pyarrow"), "openpyxl": ("_excel(",)}
_THERE_ALREADY = ("distutils", "google", "pkg_resources", "setuptools")
_NPM_STAGES = {"a": "alpha", "b": "beta", "rc": "rc"}


@dataclass
class NeededPackages:
    packages: list[str] = field(default_factory=list)
    """The libraries in use, by their canonical names, frameworks included."""
    requirements: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """Modules that are imported and that nothing will be installed for."""
    guesses: list[str] = field(default_factory=list)


def find_needs(
    script: Script, contents: Contents, repository: str | None, library: str | None = None
) -> NeededPackages:
    """The report's `library` may be used through another, or by names that the script never imports."""
    versions = contents.versions
    if script.javascript:
        return _node_needs(script, versions)
    needs, package_of = NeededPackages(), known_modules()
    known = set(package_of.values())
    declared = _declared(script.code)
    installed, refused = installed_packages("\n".join([*declared, contents.text]))
    # Only a notebook's own commands count: after `pip install` in a sentence, any word would be a package.
    commands = [line for line in script.code.split("\n") if line.lstrip().startswith(("# !", "# %"))]
    installed_by_script = installed_packages("\n".join(commands + declared))[0]
    vouched = {*installed, *versions, repository}
    optional = _optional_imports(script.with_modules)
    for module in (name for name in syntax.imports(script.with_modules, False) if name not in script.modules):
        if module in sys.stdlib_module_names or module in _THERE_ALREADY:
            continue
        named = (name for name in packages_behind(module) if name in vouched and name[0].isalpha())
        if name := package_of.get(module) or next(named, None):
            needs.packages.append(name)
        elif module not in optional:
            needs.unknown.append(module)
    needs.packages += installed_by_script
    is_its_own = library == repository and library in versions
    may_be_used = is_its_own or syntax.names(script.code, False).undefined
    if library in known and (may_be_used or library in script.code):
        needs.packages.append(library)
    code = "".join(f"{name}={value}\n" for name, value in script.env.items()) + script.code
    for spelling in frameworks.spellings():
        needs.guesses += spelling.add_needs(needs.packages, versions, code, script.with_modules)
    if "pandas" in needs.packages:
        needs.packages += [name for name, uses in _BEHIND_PANDAS.items() if any(use in code for use in uses)]
    needs.packages = list(dict.fromkeys(needs.packages))
    keyed = {framework.name for framework in frameworks.FRAMEWORKS if framework.key}
    unreleased = {name for name, each in contents.stated.items() if each.version.is_unreleased}
    needs.requirements = [
        f"{name}<{versions[name]}"
        if name in unreleased
        else pin(name, versions.get(name, ""), installed.get(name, ""))
        for name in needs.packages
        if name not in keyed
    ]
    if inferred := [name for name in needs.requirements if name in known and name not in installed]:
        needs.guesses.append(f"Inferred from the imports, with no version stated: {listing(inferred)}.")
    if obscure := [name for name in needs.packages if name not in known and name != "protobuf"]:
        needs.guesses.append(
            f"The report asks for {listing(obscure)}, which reprokit does not know. Check before you run it."
        )
    if refused:
        needs.guesses.append(
            f"Left out of `pip install`, as not a plain name and version: {listing(refused)}."
        )
    return needs


def _declared(code: str) -> list[str]:
    """The dependencies in a PEP 723 block, as `pip install` lines, so that the same filter applies."""
    try:
        table = script_table(code.replace(DISABLED_BLOCK, "# /// script"))
        return [f"pip install {''.join(entry.split())}" for entry in table.get("dependencies", [])]
    except (ValueError, TypeError, AttributeError, RecursionError):
        return []


def pin(name: str, version: str, asked: str = "") -> str:
    """The requirement for a stated version, or else with the specifier that a `pip install` asked for."""
    if version[:1].isdigit() and asked != f"=={version}":
        return f"{name}=={version}" + ".*" * version.replace(".", "", 1).isdigit()
    try:
        return name + asked if SpecifierSet(asked) else name
    except InvalidSpecifier:
        return name


def _optional_imports(code: str) -> set[str]:
    """Modules imported under `try`, which the script can do without."""
    guarded = (each for node in syntax.parse(code).body if isinstance(node, ast.Try) for each in node.body)
    return {module for each in guarded for module in modules_in(each)}


def _node_needs(script: Script, versions: dict[str, str]) -> NeededPackages:
    needs = NeededPackages()
    for module in syntax.imports(script.code, True):
        framework = frameworks.owner(module)
        if framework and re.fullmatch(framework.in_reports.official or "", module):
            version = versions.get(framework.name, "")
            if version[:1].isdigit() and (pre := Version(version).pre):
                version = f"{Version(version).base_version}-{_NPM_STAGES[pre[0]]}.{pre[1]}"
            needs.packages = [framework.name]
            needs.requirements.append(f"{module}@{version}" if version else module)
        elif module.removeprefix("node:") not in NODE_MODULES:
            needs.unknown.append(module)
    return needs
