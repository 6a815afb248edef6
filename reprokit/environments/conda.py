"""Interpreters, CUDA and tools from conda-forge."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from reprokit import deadline, paths
from reprokit.environments import indexes
from reprokit.environments.lock import Kind, Package
from reprokit.environments.target import GLIBC_MINOR
from reprokit.errors import NetworkError, ResolveError

if TYPE_CHECKING:
    from rattler import Gateway, RepoDataRecord, Subdir

T = TypeVar("T")


def solve(specs: list[str], platform: str, kind: Kind = "conda") -> list[Package]:
    """The newest packages that satisfy these conda specs, each after those it depends on."""
    import rattler
    from rattler import exceptions

    system = {"__unix": "0", "__linux": "5.4", "__glibc": f"2.{GLIBC_MINOR}"}
    if any(spec.startswith("cud") for spec in specs):
        system["__cuda"] = "12.4"
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in system.items()
    ]
    try:
        records = _ask(
            lambda gateway, channels, subdirs: rattler.solve(
                channels, specs, gateway, subdirs, virtual_packages=virtual
            ),
            platform,
        )
    except (exceptions.SolverError, exceptions.InvalidMatchSpecError):
        raise ResolveError(
            f"conda-forge has nothing for {platform} that satisfies {', '.join(specs)}.",
            "Choose another version.",
        ) from None
    by_name = {record.name.normalized: _package(record, kind) for record in records}
    return [by_name[each.name.normalized] for each in rattler.PackageRecord.sort_topologically(list(records))]


def builds(name: str, platform: str) -> list[tuple[Package, list[str]]]:
    """Every build of a package, the latest first, with the specs of what it needs."""
    found = _ask(
        lambda gateway, channels, subdirs: gateway.query(channels, subdirs, [name], recursive=False), platform
    )
    records = sorted((record for part in found for record in part), key=lambda record: -record.build_number)
    return [(_package(record, "conda"), record.depends) for record in records]


def _ask(
    question: Callable[["Gateway", list[str], list["Subdir"]], Coroutine[Any, Any, T]], platform: str
) -> T:
    import rattler
    from rattler import exceptions

    gateway = rattler.Gateway(paths.cache("listings") / "conda", client=rattler.Client(timeout=180))
    subdirs = [rattler.Subdir(platform), rattler.Subdir("noarch")]
    try:
        # In a thread of its own, since a notebook's already has a running loop.
        return deadline.call(lambda: asyncio.run(question(gateway, [indexes.conda_channel()], subdirs)))
    except exceptions.GatewayError as error:
        raise NetworkError(
            f"conda-forge's index could not be read: {str(error).splitlines()[0][:200]}",
            "Check the network and your proxy settings, or set CONDA_CHANNEL_ALIAS to a mirror.",
        ) from None


def _package(record: "RepoDataRecord", kind: Kind) -> Package:
    name, version = record.name.normalized, str(record.version)
    detail = f"{record.subdir}/{record.file_name.removeprefix(f'{name}-{version}-')}"
    return Package(kind, name, version, (record.sha256 or b"").hex(), detail)


def url(package: Package) -> str:
    subdir, _, ending = package.detail.partition("/")
    return f"{indexes.conda_channel()}/{subdir}/{package.name}-{package.version}-{ending}"
