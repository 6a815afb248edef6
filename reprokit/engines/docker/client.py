"""Talking to the daemon: its errors, and containers that are always removed."""

import contextlib
import importlib.util
import io
import os
import tarfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import docker
import docker.errors
import requests
import urllib3
from docker.context import ContextAPI
from docker.context.config import get_current_context_name

from reprokit import deadline
from reprokit.engines import ownership
from reprokit.engines.base import NOBODY, Exit, last_output
from reprokit.environments.recipe import Files
from reprokit.errors import DiskError, EngineError, InputError
from reprokit.units import MIB

LABEL = "org.reprokit"
FAILURES = (docker.errors.DockerException, requests.RequestException, urllib3.exceptions.HTTPError)
_GREETING_SECONDS = 45  # a busy Podman has taken more than 10
_CALL_SECONDS = 900  # copying in the CUDA libraries takes minutes


def connect() -> docker.APIClient:
    address = os.environ.get("DOCKER_HOST") or _address_of_context()
    try:
        api = (
            _over_ssh(address)
            if address.startswith("ssh://")
            else docker.from_env(timeout=_GREETING_SECONDS).api
        )
    except docker.errors.DockerException as error:
        if "Permission" in str(error):
            raise EngineError(
                "Docker's socket refused this user.",
                "Run `sudo usermod -aG docker $USER` and log in again, or use `--engine local`.",
            ) from None
        raise EngineError(
            "No Docker engine answers.",
            "Start it (`sudo systemctl start docker`, or Docker Desktop), check DOCKER_HOST, or use `--engine local`.",
        ) from None
    api.timeout = _CALL_SECONDS
    return api


def _address_of_context() -> str:
    """The SDK would take the default socket in place of a context that does not exist."""
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    context = ContextAPI.get_context(name)
    if not context:
        raise InputError(
            f"Docker has no context named '{name}'.",
            "Choose one from `docker context ls`, with DOCKER_CONTEXT or `docker context use`.",
        )
    return context.Host or ""


def _over_ssh(address: str) -> docker.APIClient:
    if not importlib.util.find_spec("paramiko"):
        raise InputError(
            "A Docker engine over ssh needs an extra.", 'Install reprokit with it: `pip install ".[ssh]"`.'
        )
    from reprokit.engines.docker import ssh

    return ssh.open_client(address, timeout=_GREETING_SECONDS)


def found(inspect: Callable[[str], Any], name: str) -> dict[str, Any]:
    """What the engine says of an image or a volume. Empty if it has none of that name."""
    try:
        return dict(inspect(name))
    except docker.errors.NotFound:
        return {}


def removed(remove: Callable[..., object], name: str, **how: bool) -> bool:
    """False if a container has it, another process came first, or the engine is gone. A later sweep may get it."""
    with contextlib.suppress(*FAILURES):
        remove(name, **how)
        return True
    return False


@contextlib.contextmanager
def own_volume(api: docker.APIClient, options: dict[str, str] | None = None) -> Iterator[str]:
    name = ownership.new_name()
    try:
        with translated():
            api.create_volume(name, "local", options, {LABEL: "1"})
        yield name
    finally:
        removed(api.remove_volume, name, force=True)


def explanation(error: Exception) -> str:
    return str(getattr(error, "explanation", None) or error)[:400]


@contextlib.contextmanager
def translated() -> Iterator[None]:
    """Turn the SDK's errors into ours."""
    try:
        yield
    except docker.errors.APIError as error:
        if "no space left" in explanation(error).lower():
            raise DiskError("Docker's disk is full.", "Free some space: try `reprokit clean`.") from None
        raise EngineError(
            f"Docker refused a request: {explanation(error)}", "Run `reprokit doctor`."
        ) from None
    except FAILURES:
        raise EngineError(
            "The Docker engine stopped answering.", "Start it, then run the command again."
        ) from None


class Container:
    """A container with no network, no privileges and no log file, unless its settings say otherwise."""

    def __init__(
        self, api: docker.APIClient, image: str, command: list[str], host: Mapping[str, Any], **config: Any
    ):
        self._api = api
        self._stream: Any = None
        self._stderr = b""
        self.handle = ownership.new_name()
        guarded: dict[str, Any] = {
            "network_mode": "none",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "log_config": {"Type": "none"},
            "init": False,
        }
        self._settings: dict[str, Any] = config | {
            "image": image,
            "name": self.handle,
            "entrypoint": command,
            "command": [],
            "user": f"{NOBODY}:{NOBODY}",
            "labels": {LABEL: "1", **config.get("labels", {})},
            "healthcheck": {"Test": ["NONE"]},
            "host_config": api.create_host_config(**(guarded | dict(host))),
            "use_config_proxy": False,  # or the SDK copies the host's proxy, password and all, into it
        }

    def __enter__(self) -> "Container":
        try:
            self._api.create_container(**self._settings)
        except BaseException:
            self.remove()  # Ctrl-C may have come after the daemon made it
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def put(self, destination: str, files: Files, own_folders: list[str], owner: int = 0) -> None:
        """Copy files in, with no bind mount. `own_folders` are made for the container's user to write in."""
        self._api.put_archive(self.handle, destination, _archive(files, own_folders, owner))

    def start(self) -> None:
        self._stream = self._api.attach(self.handle, stream=True, demux=True)
        self._api.start(self.handle)

    def output(self) -> Iterator[bytes]:
        with contextlib.suppress(OSError, *FAILURES):  # a lost engine ends the stream, and `exit` tells
            for stdout, stderr in self._stream:
                self._stderr = (self._stderr + (stderr or b""))[-8192:]
                if stdout:
                    yield stdout

    def run(self) -> tuple[int, bytes]:
        """Run it to its end; the exit code and the last of its output."""
        self.start()
        last = last_output(self)
        return self._api.wait(self.handle)["StatusCode"], last + self._stderr

    def execute(self, command: list[str]) -> tuple[int, bytes, bytes]:
        """Run one more command in it, to its end; the exit code, stdout and stderr."""
        process = self._api.exec_create(self.handle, command)["Id"]
        stdout, stderr = self._api.exec_start(process, demux=True)
        return self._api.exec_inspect(process)["ExitCode"], stdout or b"", stderr or b""

    def kill(self) -> None:
        with contextlib.suppress(*FAILURES):
            self._api.kill(self.handle)

    def exit(self) -> Exit:
        stderr = self._stderr.decode("utf-8", "replace")
        try:
            code = self._api.wait(self.handle, timeout=15)["StatusCode"]
            return Exit(code, self._api.inspect_container(self.handle)["State"]["OOMKilled"], stderr)
        except FAILURES:
            return Exit(None, False, stderr)

    def remove(self) -> None:
        removed(self._api.remove_container, self.handle, v=True, force=True)
        if self._stream is not None:
            with contextlib.suppress(OSError, AttributeError, *FAILURES):
                self._stream.close()


def _archive(files: Files, own_folders: list[str], owner: int) -> Iterator[bytes]:
    """A tar archive in pieces of about a megabyte, so that the daemon unpacks it while it is being read."""
    piece = bytearray()
    parents = {str(parent) for name in files for parent in PurePosixPath(name).parents[:-1]}
    for folder in sorted({*parents, *own_folders}):
        piece += _header(folder, NOBODY if folder in own_folders else owner, tarfile.DIRTYPE, 0)
    for name, content in files.items():
        size = content.stat().st_size if isinstance(content, Path) else len(content)
        piece += _header(name, owner, tarfile.REGTYPE, size)
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            while data := file.read(MIB):
                piece += data
                if len(piece) >= MIB:
                    deadline.check()
                    yield bytes(piece)
                    piece.clear()
        piece += bytes(-size % tarfile.BLOCKSIZE)
    yield bytes(piece) + bytes(2 * tarfile.BLOCKSIZE)


def _header(name: str, owner: int, kind: bytes, size: int) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.uid = entry.gid = owner
    entry.mode, entry.type, entry.size = 0o755, kind, size
    return entry.tobuf()
