"""Fetching from package indexes. It all happens on the host, under its proxy and CA settings."""

import base64
import contextlib
import functools
import hashlib
import json
import os
import re
import socket
import tempfile
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from reprokit import __version__, deadline, paths, progress
from reprokit.environments import intact, python_indexes
from reprokit.errors import NetworkError

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

STALL_SECONDS = 30.0
ATTEMPTS = 3
_LISTING_SECONDS = 3600
_making_client = threading.Lock()  # loading the certificates is slow, and threads would each do it
_ADVICE = "Check the network, and your proxy, index and CA settings (docs/environments.md), then try again."


class ForbiddenError(NetworkError):
    """A server answered 403."""


def listing(url: str, accept: str, read: Callable[["httpx.Response"], Any]) -> Any:
    """What `read` makes of an index's page, remembered for an hour. None if there is no such page."""

    def receive(response: "httpx.Response") -> Any:
        response.read()
        try:
            return read(response)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise NetworkError(f"{shown(url)} is not a package listing.", _ADVICE) from None

    return remembered(f"page {shown(url)}", lambda: _get(url, {"Accept": accept}, receive))


def remembered(key: str, make: Callable[[], Any]) -> Any:
    """What `make` gave within the last hour, or gives now. None is not remembered."""
    path = _remembered_at(key)
    if (text := intact.recall(path)) and time.time() - path.stat().st_mtime < _LISTING_SECONDS:
        return json.loads(text)
    result = make()
    if result is not None:
        intact.keep(path, json.dumps(result))
    return result


def forget_listing(url: str) -> None:
    """Make the next `listing` of this page ask the index."""
    with contextlib.suppress(FileNotFoundError):
        # It is not removed, since another process may be reading it.
        os.utime(_remembered_at(f"page {shown(url)}"), (0, 0))


def _remembered_at(key: str) -> Path:
    key = f"{__version__} {key}"  # another release may keep another shape
    return paths.cache("listings") / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"


def optional_file(url: str, largest: int) -> bytes | None:
    """A small file that there is a way to do without, so it is asked for only once."""
    with contextlib.suppress(NetworkError):
        return _get(url, {}, lambda response: _at_most(response, largest), attempts=1)
    return None


def byte_range(url: str, start: int, end: int) -> tuple[bytes, int]:
    """A part of a file, and the size of the whole. A server that starts to send the whole is hung up on."""

    def receive(response: "httpx.Response") -> tuple[bytes, int] | None:
        part = re.fullmatch(rf"bytes {start}-{end - 1}/(\d+)", response.headers.get("Content-Range", ""))
        data = _at_most(response, end - start) if part else None
        return (data, int(part[1])) if part and data and len(data) == end - start else None

    headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    if not (found := _get(url, headers, receive)):
        raise NetworkError(f"{shown(url)} is not served in parts.", _ADVICE)
    return found


def _at_most(response: "httpx.Response", largest: int) -> bytes | None:
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > largest:
            return None
    return bytes(data)


def stored_path(digest: str) -> Path:
    """Where the download cache keeps the file with this hash."""
    name = digest if digest.isalnum() else hashlib.sha256(digest.encode()).hexdigest()
    return paths.cache("downloads") / name


def cached(digest: str) -> Path | None:
    """The downloaded file with this hash, if there is one and it still has that hash."""
    algorithm, expected = _hash_in(digest)
    for path in stored_path(digest).glob("[!.]*"):
        if path.is_file() and _hash_of(path, algorithm, path.stat().st_ctime_ns) == expected:
            path.parent.touch()  # `clean` prunes by last use
            return path
    return None


def _hash_in(digest: str) -> tuple[str, str]:
    """The algorithm, and the hash in hex."""
    algorithm, _, encoded = digest.rpartition("-")
    return (algorithm, base64.b64decode(encoded).hex()) if algorithm else ("sha256", digest)


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


@functools.cache
def _hash_of(path: Path, algorithm: str, _changed: int) -> str:
    return file_hash(path, algorithm)


def file_name(url: str) -> str:
    return Path(urllib.parse.unquote(urllib.parse.urlsplit(url).path)).name


def download(url: str, digest: str) -> Path:
    """The file at `url`, checked against its SHA-256 or npm integrity string. It is fetched once."""
    folder, filename = stored_path(digest), file_name(url)
    folder.mkdir(exist_ok=True)
    algorithm, expected = _hash_in(digest)
    with deadline.file_lock(folder / ".lock"):
        if path := cached(digest):
            return path
        part = folder / ".part"
        try:
            if _save(url, part, algorithm) != expected:
                raise NetworkError(
                    f"{filename} does not have the hash that the lock or the index gives for it.",
                    "Try again. If it persists, the index serves another file under that name: do not use it.",
                )
            return part.replace(folder / filename)
        finally:
            part.unlink(missing_ok=True)


def download_unhashed(url: str) -> Path:
    """A file for which the index gives no hash. It is stored under the SHA-256 that it turns out to have."""
    with draft() as part:
        _save(url, part, "sha256")
        path = store(part, file_name(url), os.replace)
    remembered(f"digest {url}", lambda: path.parent.name)
    return path


@contextlib.contextmanager
def draft() -> Iterator[Path]:
    """Where to write a file that `store` is to move."""
    with tempfile.TemporaryDirectory(dir=paths.cache("downloads"), prefix=".") as scratch:
        yield Path(scratch) / "part"


def store(file: Path, name: str, bring: Callable[[Path, Path], object]) -> Path:
    """Keep a file among the downloads, under its SHA-256. `bring` copies or moves it."""
    folder = stored_path(file_hash(file))
    folder.mkdir(exist_ok=True)
    with deadline.file_lock(folder / ".lock"):
        if found := cached(folder.name):
            return found
        bring(file, folder / ".part")
        return (folder / ".part").replace(folder / name)


def learned_digest(url: str) -> str:
    """The SHA-256 that `download_unhashed` found within the last hour, or nothing."""
    return str(remembered(f"digest {url}", lambda: None) or "")


def _save(url: str, path: Path, algorithm: str) -> str:
    """Its hash."""

    def receive(response: "httpx.Response") -> str:
        found, size = hashlib.new(algorithm), int(response.headers.get("Content-Length", 0)) or None
        with path.open("wb") as file, progress.bar(f"Downloading {file_name(url)}", size, "bytes") as advance:
            for chunk in response.iter_bytes(1 << 20):
                found.update(chunk)
                file.write(chunk)
                advance(response.num_bytes_downloaded)
        return found.hexdigest()

    if not (digest := _get(url, {}, receive)):
        raise NetworkError(
            f"The index no longer has {file_name(url)}.", "Use an index or a mirror that keeps it."
        )
    return digest


def _client() -> "httpx.Client":
    with _making_client:
        return _made_client()


@functools.cache
def _made_client() -> "httpx.Client":
    import httpx

    return httpx.Client(follow_redirects=True, headers={"User-Agent": f"reprokit/{__version__}"})


def _get(
    url: str, headers: dict[str, str], receive: Callable[["httpx.Response"], T], attempts: int | None = None
) -> T | None:
    import httpx

    failure, advice = NetworkError, _ADVICE
    for attempt in range(attempts or ATTEMPTS):
        deadline.sleep(attempt / 2)
        try:
            with _client().stream(
                "GET",
                url,
                headers=headers,
                auth=python_indexes.login_for(url),
                timeout=deadline.left(STALL_SECONDS),
            ) as response:
                if response.status_code == httpx.codes.NOT_FOUND:
                    return None
                if response.is_success:
                    with deadline.stopping(functools.partial(_hang_up, response)):
                        return receive(response)
                problem = f"answered {response.status_code} {response.reason_phrase}"
                if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                    advice = f"If it needs a password, put that in its address or in ~/.netrc. {_ADVICE}"
                if response.status_code == httpx.codes.FORBIDDEN:
                    failure = ForbiddenError
                if response.is_client_error and response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                    break
        except httpx.TimeoutException:
            problem = f"sent nothing for {STALL_SECONDS:g} s"
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:  # the last: a bad proxy setting
            problem = f"could not be reached ({error})"
    deadline.check()
    raise failure(f"{shown(url)} {problem}.", advice)


def _hang_up(response: "httpx.Response") -> None:
    with contextlib.suppress(OSError):
        response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)


def shown(url: str) -> str:
    """The address without any password or signed query."""
    parts = urllib.parse.urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
