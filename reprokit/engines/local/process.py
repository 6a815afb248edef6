"""A command of the local engine, started in its cgroup and sandbox."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

from reprokit.engines.base import Exit
from reprokit.engines.local import cgroups, enter


class Process:
    def __init__(
        self,
        command: list[str],
        variables: dict[str, str],
        folder: Path,
        group: cgroups.Cgroup,
        tasks: int,
        peer: str | None,
    ) -> None:
        self._group = group
        plan = {
            "command": command,
            "env": variables,
            "cgroups": [str(path) for path in group.folders.values()],
            # With no cgroup, the rlimit stands in. It counts all the user's tasks.
            "tasks": None if group.folders or group.wrapper else tasks + _tasks_on_host(),
            "peer": peer and int(peer),
        }
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [*group.wrapper, sys.executable, "-I", "-S", enter.__file__, json.dumps(plan)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            cwd=folder,
            start_new_session=True,
        )

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        with self._process, self._stderr:
            pass

    @property
    def handle(self) -> str:
        """The pid of the first process inside the sandbox."""
        return str(psutil.Process(self._process.pid).children()[0].pid)

    def output(self) -> Iterator[bytes]:
        assert self._process.stdout
        while chunk := os.read(self._process.stdout.fileno(), 1 << 16):
            yield chunk

    def kill(self) -> None:
        if self._process.poll() is not None:
            return
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    child.kill()
        self._process.kill()

    def exit(self) -> Exit:
        code = self._process.wait()
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - 8192))
        stderr = self._stderr.read().decode("utf-8", "replace")
        return Exit(128 - code if code < 0 else code, cgroups.has_oom_kills(self._group), stderr)


def _tasks_on_host() -> int:
    return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
