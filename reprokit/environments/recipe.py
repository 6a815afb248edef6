"""From a lock to the steps that install it. Every engine runs the same steps, with no network."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from reprokit import paths, progress
from reprokit.environments import cuda, downloads, network
from reprokit.environments.lock import Lock, Package
from reprokit.environments.target import python_of
from reprokit.environments.tools import tools

Files = Mapping[str, bytes | Path]
"""Files and folders to put in an engine, by relative POSIX path."""

_REVISION = "4"
"""Of the scripts that install. Raising it makes every user rebuild every environment."""


@dataclass(frozen=True)
class Step:
    """`sh <files>/install.sh <prefix> <action> [<argument>...]`"""

    title: str
    arguments: list[str]
    files: Files
    after: str = ""
    """The key of what it is installed on."""

    @property
    def key(self) -> str:
        """A hash of all that goes into it. A download's folder is named after its hash."""
        files, own = self.files.items(), scripts()
        inputs = [
            f"{name} {file.parent.name if isinstance(file, Path) else file!r}"
            for name, file in files
            if name not in own
        ]
        return _hash(self.after, *self.arguments, *inputs)[:16]

    @property
    def action(self) -> str:
        return self.arguments[0]


def environment_id(lock: Lock, base: str) -> str:
    """A hash of the lock, the base, and the way that reprokit installs one on the other."""
    own = [package.digest for package in tools(lock.platform).values()]
    return _hash(lock.digest, base, _REVISION, *own)[:16]


def needed(lock: Lock) -> list[Package]:
    """What a build downloads, in the order in which it needs them."""
    spare = {"pip", "uv"} - {_source_installer(lock)}
    own = [package for name, package in tools(lock.platform, python_of(lock)).items() if name not in spare]
    return list(dict.fromkeys([*own, *lock.of_kind("conda"), *lock.packages]))


def steps(lock: Lock, base: str) -> Iterator[Step]:
    """Download what the lock names, and say how to install it. The first step comes while the rest downloads."""
    bare = environment_id(Lock(lock.platform, None, ()), base)
    left = {network.stored_path(package.digest) for package in lock.packages}
    total = len(left)
    with downloads.fetching(needed(lock)) as file_of, progress.bar("Building", total, "packages") as advance:
        for title, arguments, *groups in _actions(lock, file_of):
            files = {name: file for group in (scripts(), *groups) for name, file in group.items()}
            yield Step(title, arguments, files, bare)
            left -= {file.parent for file in files.values() if isinstance(file, Path)}
            advance(total - len(left))


def apart(step: Step, after: str) -> list[Step]:
    """The step as if it came straight after the one with this key. Each wheel becomes a step of its own."""
    if step.action != "wheels":
        return [Step(step.title, step.arguments, step.files, after)]
    return [
        Step(
            name.partition("-")[0], ["wheels", name], {f"wheels/{name}": step.files[f"wheels/{name}"]}, after
        )
        for name in step.arguments[1:]
    ]


def together(wheels: list[Step]) -> Step:
    """One step for several wheels from `apart`."""
    files = {name: file for step in wheels for name, file in step.files.items()}
    names = [step.arguments[1] for step in wheels]
    return Step(_title([step.title for step in wheels]), ["wheels", *names], {**scripts(), **files})


def scripts() -> dict[str, Path]:
    """What every step has beside its own files."""
    return {
        "install.sh": paths.bundled("images") / "install.sh",
        "install_wheels.py": paths.PACKAGE / "probe/jobs/install_wheels.py",
    }


def _source_installer(lock: Lock) -> str | None:
    """The tool that builds the lock's source packages, if it has any. uv needs Python 3.8."""
    if not lock.of_kind("source"):
        return None
    return "pip" if python_of(lock).startswith(("3.6.", "3.7.")) else "uv"


def _actions(
    lock: Lock, file_of: Callable[[Package], Path]
) -> Iterator[tuple[str, list[str], *tuple[Files, ...]]]:
    """Each step's title, arguments and groups of files."""
    own = tools(lock.platform, python_of(lock))

    def program(name: str, pattern: str) -> Path:
        file_of(own[name])
        return next(downloads.unpacked(own[name]).glob(pattern))

    def folder(name: str, packages: list[Package]) -> Files:
        return {f"{name}/{file.name}": file for file in map(file_of, packages)}

    def conda(name: str, packages: list[Package]) -> Files:
        order = "".join(f"{file_of(package).name}\n" for package in packages).encode()
        return {"micromamba": micromamba, f"{name}.txt": order, **folder(name, packages)} if packages else {}

    def npm(name: str, packages: list[Package]) -> Files:
        places = "".join(f"{n} {package.detail or package.name}\n" for n, package in enumerate(packages))
        tarballs = {f"{name}/{n}.tgz": file_of(package) for n, package in enumerate(packages)}
        return {f"{name}.txt": places.encode(), **tarballs}

    micromamba = program("micromamba", "bin/micromamba")
    yield (
        "the interpreter",
        ["interpreter"],
        conda("conda", lock.of_kind("conda")),
        folder("probe", [own["psutil"], own["memory-profiler"]]),
        npm("probe-npm", [own["acorn"], own["acorn-walk"]]),
    )
    sizes = {wheel: file_of(wheel).stat().st_size for wheel in lock.of_kind("wheel", "file")}
    wheels = sorted(sizes, key=lambda wheel: (-sizes[wheel], wheel))  # of two with one file, the smaller wins
    if wheels:
        yield _names(wheels), ["wheels", *(file_of(wheel).name for wheel in wheels)], folder("wheels", wheels)
    compiler = conda("compiler", lock.of_kind("compiler"))
    if sources := lock.of_kind("source"):
        if _source_installer(lock) == "pip":
            installer = {"pip.whl": file_of(own["pip"])}
        else:
            installer = {"uv": program("uv", "*.data/scripts/uv")}
        inputs = folder("sources", sources), folder("build", lock.of_kind("build"))
        yield f"{_names(sources)} from source", ["sources"], installer, compiler, *inputs
    if modules := lock.of_kind("npm"):
        native = lock.of_kind("native")
        title = f"{_names(modules)} and the Node addon" if native else _names(modules)
        yield title, ["modules"], npm("npm", modules), compiler if native else {}, conda("native", native)
    if libraries := cuda.needed_libraries(lock):
        yield f"a check that {len(libraries)} CUDA libraries load", ["check_libraries", *libraries]


def _names(packages: list[Package]) -> str:
    return _title([package.name for package in packages])


def _title(names: list[str]) -> str:
    return ", ".join(names) if len(names) < 4 else f"{len(names)} packages"


def _hash(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
