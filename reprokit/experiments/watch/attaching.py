"""`watch --explain`: memray is loaded into the process by gdb, traces for a while, and stops by itself."""

import contextlib
import ctypes
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from pydantic import ValidationError

from reprokit import paths
from reprokit.analysis.plugin_notes import Trace
from reprokit.environments.recipe import Files
from reprokit.errors import InputError
from reprokit.experiments.explain.tools import MEMRAY_FOLDER

_SECONDS_TO_ATTACH, _SECONDS_TO_ANSWER = 20, 30
_LONGEST_ANSWER = 1 << 20


class NotTraced(Exception):
    """Its argument says why, as a clause."""


def require_gdb() -> None:
    if not shutil.which("gdb"):
        raise InputError("--explain needs gdb, to attach memray.", "Install it: `sudo apt install gdb`.")


def trace(process: psutil.Process, memray: Files, seconds: float) -> Trace:
    """What the process allocates in this time and does not free."""
    try:
        with _copied_in(process, memray) as folder, _listening(process.pid) as server:
            _inject(process, memray, folder, server.getsockname()[1])
            server.settimeout(_SECONDS_TO_ATTACH)
            with server.accept()[0] as channel, channel.makefile("rb") as answer:
                code = (paths.PACKAGE / "probe/jobs/attached.py").read_text("utf-8")
                channel.sendall(f"{code}\ntrace({str(folder)!r}, {seconds})\n".encode())
                channel.shutdown(socket.SHUT_WR)
                channel.settimeout(seconds + _SECONDS_TO_ANSWER)
                text = answer.read(_LONGEST_ANSWER)
        return Trace.model_validate_json(text)
    except ValidationError:
        raise NotTraced("memray could not run in the process, or the process ended") from None
    except psutil.Error:
        raise NotTraced("the process has ended") from None
    except OSError as error:
        raise NotTraced(f"memray could not be reached in the process ({error.strerror or error})") from None


@contextlib.contextmanager
def _copied_in(process: psutil.Process, memray: Files) -> Iterator[Path]:
    """A folder as the process sees it. It may be another user's, or in a container."""
    with tempfile.TemporaryDirectory(prefix="reprokit-", dir=f"/proc/{process.pid}/root/tmp") as made:
        for name, source in memray.items():
            assert isinstance(source, Path)
            (path := Path(made, Path(name).relative_to(MEMRAY_FOLDER))).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copyfile(source, path)
        owner = process.uids().effective
        for path in (*Path(made).rglob("*"), Path(made)):
            os.chown(path, owner, -1)
        yield Path("/tmp", Path(made).name)


def _listening(pid: int) -> socket.socket:
    """On the loopback of the process's own network. Only the thread that makes the socket enters that."""

    def listen() -> socket.socket:
        if not os.path.samefile(theirs := f"/proc/{pid}/ns/net", "/proc/self/ns/net"):
            with open(theirs) as network:
                if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), 0):
                    raise NotTraced("only root can attach to a process in a container")
        return socket.create_server(("127.0.0.1", 0))

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(listen).result()


def _inject(process: psutil.Process, memray: Files, folder: Path, port: int) -> None:
    """gdb must live to detach, so it has its own session and timeout, which no Ctrl-C or kill reaches."""
    if not process.is_running():
        raise psutil.NoSuchProcess(process.pid)
    if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
        raise NotTraced("the process is stopped")
    script = memray[
        f"{MEMRAY_FOLDER}/memray/commands/_attach.gdb"
    ]  # not the copy, which the process could change
    settings = [f"$rtld_now={os.RTLD_NOW}", f'$libpath="{folder}/memray/_inject.abi3.so"', f"$port={port}"]
    # SIGINT makes it detach, though it misses one while it starts. SIGTERM would leave its breakpoints in.
    interrupt = ["timeout", "--foreground", "--signal=INT"]
    words = [*interrupt, str(3 * _SECONDS_TO_ATTACH), *interrupt, str(_SECONDS_TO_ATTACH)]
    words += ["gdb", "-batch", "-nx", "-p", str(process.pid)]
    words += ["-iex=set auto-solib-add off", "-iex=set auto-load off", "-iex=set debuginfod enabled off"]
    words += [*(f"-ex=set {each}" for each in settings), f"-x={script!s}"]
    with tempfile.TemporaryFile() as log:  # it may quote the process's data, so it is never shown
        gdb = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            gdb.wait()
        finally:
            gdb.wait()  # after Ctrl-C too
            if process.status() == psutil.STATUS_STOPPED:
                process.resume()
        log.seek(0)
        output = log.read()
    if b"ptrace: " in output:
        raise NotTraced(
            "gdb may not attach to the process. Run reprokit with sudo, and with no other debugger"
        )
    if b'"SUCCESS"' not in output:
        raise NotTraced("gdb could not load memray into the process")
