"""The Docker engine behind a real OpenSSH server on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from reprokit import paths
from tests.support.cli import wait_until

pytestmark = pytest.mark.engine

SERVER = shutil.which("sshd", path="/usr/sbin")
JOBS_AT_ONCE = """
import contextlib
from reprokit.cases.model import EnvironmentSpec, Limits
from reprokit.engines.base import Job
from reprokit.engines.choose import EngineChoice
from reprokit.environments.resolve import resolve
from reprokit.threads import Pool

engine = EngineChoice("docker").open()
environment = engine.build(resolve(EnvironmentSpec(), "python", engine.facts.platform))
job = Job(environment, Limits(), {"a.py": b"print('hello', flush=True); import time; time.sleep(200)"}, script="a.py")
with Pool(4) as pool, contextlib.ExitStack() as stack:
    jobs = list(pool.map(lambda _: stack.enter_context(engine.start(job)), range(4)))
    print([next(each.output()).decode().strip() for each in jobs])
"""


@pytest.fixture
def remote(cli, docker):
    """The command is set to use the server, which allows three sessions for a login."""
    if not SERVER or os.geteuid():
        pytest.skip("needs openssh-server, and root")
    # The extra stays out of the checkout's environment, where it would slow every command.
    extra, keys = cli.folder / "extra", cli.folder / ".ssh"
    subprocess.run(
        [Path(sys.executable).with_name("uv"), "pip", "install", "-q", "--target", extra, "paramiko"],
        check=True,
    )
    keys.mkdir()
    for name in ("host", "id_ed25519"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (keys / "known_hosts").write_text(f"[127.0.0.1]:{port} {(keys / 'host.pub').read_text()}")
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": keys / "host",
        "AuthorizedKeysFile": keys / "id_ed25519.pub",
        "AuthenticationMethods": "publickey",
        "PidFile": keys / "pid",
        "StrictModes": "no",
        "UsePAM": "yes",
        "MaxSessions": 3,
        "SetEnv": f"HOME={cli.folder} DOCKER_HOST={os.environ.get('DOCKER_HOST', '')}",
    }
    Path("/run/sshd").mkdir(exist_ok=True)
    options = [f"-o{name}={value}" for name, value in settings.items()]
    with subprocess.Popen([SERVER, "-D", "-f", os.devnull, *options]) as server:
        try:
            wait_until((keys / "pid").exists, 30)
            cli.env |= {
                "DOCKER_HOST": f"ssh://{getpass.getuser()}@127.0.0.1:{port}",
                "HOME": str(cli.folder),
                "PYTHONPATH": str(extra),
                "REPROKIT_CACHE": str(paths.cache("")),
                "SSH_AUTH_SOCK": "",
            }
            yield cli
        finally:
            server.terminate()


def test_more_jobs_than_one_login_has_sessions_and_then_refusals(remote):
    with subprocess.Popen(
        [sys.executable, "-c", JOBS_AT_ONCE], env=os.environ | remote.env, stdout=subprocess.PIPE, text=True
    ) as jobs:
        remote.pids.append(jobs.pid)
        assert jobs.communicate(timeout=300)[0] == f"{['hello'] * 4}\n"
    assert remote.trial("docker", "")["outcome"] == "completed"

    for lost, reason in [("id_ed25519", "uthentication"), ("known_hosts", "not found in known_hosts")]:
        (remote.folder / ".ssh" / lost).unlink()
        said = remote("build", "--engine", "docker", code=3).stderr
        assert "ssh cannot log in" in said
        assert reason in said
