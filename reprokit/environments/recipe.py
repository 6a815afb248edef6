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
from reprokit.units import MIB

Files = Mapping[str, bytes | Path]
"""Files and folders to put in an engine, by relative POSIX path."""

_REVISION = "3"
"""Of the scripts that install. Raising it makes every user rebuild every environment."""
# An image shares the layers below its first difference from another. So the largest wheels come first, each in a
# layer of its own, and the small ones, which change most often, come last. A layer costs about a second.
_OWN_LAYER_BYTES = 12 * MIB
_MOST_OWN_LAYERS = 40  # Docker allows 125 layers, with the base's
_MIDDLE_LAYER_BYTES = 1 * MIB


@dataclass(frozen=True)
class Step:
    """`sh <files>/install.sh <prefix> <action> [<argument>...]`"""

    title: str
    arguments: list[str]
    files: Files
    key: str
    """A hash of this step and those before it."""

    @property
    def action(self) -> str:
        return self.arguments[0]

    @property
    def is_check(self) -> bool:
        """It needs the whole environment, and installs nothing."""
        return self.action == "check_libraries"


def environment_id(lock: Lock, base: str) -> str:
    """A hash of the lock, the base, and the way that reprokit installs one on the other."""
    own = [package.digest for package in tools(lock.platform).values()]
    return _hash(lock.digest, base, _REVISION, *own)[:16]


def needed(lock: Lock) -> list[Package]:
    """What a build downloads, in the order in which it needs them."""
    spare = {"pip", "uv"} - {_source_installer(lock)}
    own = [package for name, package in tools(lock.platform, python_of(lock)).items() if name not in spare]
    return list(dict.fromkeys([*own, *lock.of_kind("conda"), *lock.packages]))


def steps(lock: Lock, base: str, layered: bool = True) -> Iterator[Step]:
    """Download what the lock names, and say how to install it. The first step comes while the rest downloads.

    Unless `layered`, one step has all the wheels.
    """
    key = environment_id(Lock(lock.platform, None, ()), base)
    left = {network.stored_path(package.digest) for package in lock.packages}
    total = len(left)
    with downloads.fetching(needed(lock)) as file_of, progress.bar("Building", total, "packages") as advance:
        for title, arguments, *groups in _actions(lock, file_of, layered):
            step = _step(
                key, title, arguments, {name: file for group in groups for name, file in group.items()}
            )
            key = step.key
            yield step
            left -= {file.parent for file in step.files.values() if isinstance(file, Path)}
            advance(total - len(left))


def apart(step: Step, after: str) -> list[Step]:
    """The step as if it came straight after the one with this key. Each wheel becomes a step of its own."""
    if step.action != "wheels":
        return [_step(after, step.title, step.arguments, step.files)]
    return [
        _step(
            after, name.partition("-")[0], ["wheels", name], {f"wheels/{name}": step.files[f"wheels/{name}"]}
        )
        for name in step.arguments[1:]
    ]


def together(wheels: list[Step]) -> Step:
    """One step for several wheels from `apart`."""
    files = {name: file for step in wheels for name, file in step.files.items()}
    names = [step.arguments[1] for step in wheels]
    return _step("", _title([step.title for step in wheels]), ["wheels", *names], files)


def scripts() -> dict[str, Path]:
    """What every step has beside its own files."""
    return {
        "install.sh": paths.bundled("images") / "install.sh",
        "install_wheels.py": paths.PACKAGE / "probe/jobs/install_wheels.py",
    }


def _step(after: str, title: str, arguments: list[str], files: Files) -> Step:
    own = scripts()
    # A download's folder is named after its hash.
    inputs = [
        f"{name} {file.parent.name if isinstance(file, Path) else file!r}"
        for name, file in files.items()
        if name not in own
    ]
    return Step(title, arguments, {**own, **files}, _hash(after, *arguments, *inputs)[:16])


def _source_installer(lock: Lock) -> str | None:
    """The tool that builds the lock's source packages, if it has any. uv needs Python 3.8."""
    if not lock.of_kind("source"):
        return None
    return "pip" if python_of(lock).startswith(("3.6.", "3.7.")) else "uv"


def _layers(wheels: list[Package], size: Callable[[Package], int]) -> list[list[Package]]:
    own = [wheel for wheel in wheels if size(wheel) >= _OWN_LAYER_BYTES][:_MOST_OWN_LAYERS]
    middle = [wheel for wheel in wheels[len(own) :] if size(wheel) >= _MIDDLE_LAYER_BYTES]
    return [*([wheel] for wheel in own), middle, wheels[len(own) + len(middle) :]]


def _actions(
    lock: Lock, file_of: Callable[[Package], Path], layered: bool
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
    for layer in filter(None, _layers(wheels, sizes.__getitem__) if layered else [wheels]):
        yield _names(layer), ["wheels", *(file_of(wheel).name for wheel in layer)], folder("wheels", layer)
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
