"""Getting the files that a lock names."""

import contextlib
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from reprokit.environments import intact, network
from reprokit.environments.lock import CONDA_KINDS, Package
from reprokit.errors import NetworkError, ResolveError
from reprokit.threads import Pool


@contextlib.contextmanager
def fetching(packages: Iterable[Package]) -> Iterator[Callable[[Package], Path]]:
    """Start on the packages in this order, and give a function that waits for one's file."""
    pool = Pool(8)
    try:
        started = {package: pool.submit(fetch, package) for package in packages}
        yield lambda package: started[package].result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def fetch_all(packages: Iterable[Package]) -> dict[Package, Path]:
    wanted = list(packages)
    with fetching(wanted) as file_of:
        return {package: file_of(package) for package in wanted}


def fetch(package: Package) -> Path:
    """The package's file in the download cache, whose hash has been checked."""
    path = network.cached(package.digest) or _download(package)
    if package.kind in ("wheel", "build"):
        from reprokit.environments import metadata

        metadata.check_claims(path)
    return path


def _download(package: Package) -> Path:
    *maybe, last = _urls(package)
    for address in maybe:
        with contextlib.suppress(NetworkError):
            return network.download(address, package.digest)
    return network.download(last, package.digest)


def url(package: Package) -> str:
    """Where the host's indexes have the package's file."""
    return _urls(package)[0]


def _urls(package: Package) -> list[str]:
    """More than one only where an index gives no hashes and the file's name is not known."""
    from reprokit.environments import conda, npm, pypi

    if package.kind in CONDA_KINDS:
        return [conda.url(package)]
    if package.kind == "npm":
        return [npm.url(package)]
    if package.kind == "file":
        raise ResolveError(
            f"The lock needs {package.detail}, a wheel that is on no index.",
            "Get that file and pass it with --with.",
        )
    here = network.cached(package.digest)
    name, unhashed = here.name if here else package.detail, []
    for file in pypi.files_anywhere(package.name, package.version):
        if file.digest == package.digest:
            return [file.url]
        if not file.digest and name in ("", file.filename) and bool(file.tags) == (package.kind != "source"):
            unhashed.append(file.url)
    if unhashed:
        return unhashed
    raise NetworkError(
        f"The index has no file of {package.name} {package.version} with the locked hash.",
        "Use a mirror that keeps it, or add the index that it came from with --index.",
    )


def unpacked(package: Package) -> Path:
    """A folder with the contents of a wheel or conda package. Only for packages that reprokit pins itself."""
    archive = fetch(package)

    def unpack(folder: Path) -> None:
        if package.kind in CONDA_KINDS:
            from rattler.package_streaming import extract

            extract(archive, folder)
        else:
            with zipfile.ZipFile(archive) as wheel:
                wheel.extractall(folder)
            for program in folder.glob("*.data/scripts/*"):
                program.chmod(0o755)

    return intact.folder(archive.parent / ".unpacked", unpack)
