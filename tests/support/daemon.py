"""A Docker engine of a test's own, which it may stop and start."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import docker

from tests.support.cli import wait_until

PROGRAM = shutil.which("dockerd") or shutil.which("dockerd", path="/usr/sbin")


class Daemon:
    def __init__(self):
        self.folder = Path(
            tempfile.mkdtemp(prefix="engine-", dir="/var/tmp")
        )  # a socket's path must be short
        self.host = f"unix://{self.folder}/socket"
        self.process = None

    def __enter__(self):
        (self.folder / "config.json").write_text("{}")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        """In network and mount namespaces of its own, so that the machine's engine keeps its bridge."""
        places = {"config-file": "config.json", "data-root": "data", "exec-root": "exec", "pidfile": "pid"}
        flags = [f"--{flag}={self.folder / name}" for flag, name in places.items()]
        flags += [
            f"--containerd{kind}-namespace={self.folder.name.replace('_', '0')}{kind}"
            for kind in ("", "-plugins")
        ]
        flags += [f"--{flag}=false" for flag in ("iptables", "ip6tables", "ip-forward", "ip-masq")]
        with (self.folder / "log").open("a") as log:
            command = ["unshare", "--net", "--mount", PROGRAM, "--host", self.host, "--bridge=none", *flags]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until((self.folder / "socket").exists)
        return docker.APIClient(self.host)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(120)
