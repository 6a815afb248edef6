"""An engine at an `ssh://` address. Only here is paramiko imported."""

import contextlib
import logging
import threading
from typing import Any

import docker
import paramiko
from docker.transport.sshconn import SSHHTTPAdapter

from reprokit.errors import EngineError

_PREFIX = "http+docker://ssh"


def open_client(address: str, timeout: int) -> docker.APIClient:
    logging.getLogger("paramiko.transport").setLevel(logging.CRITICAL)  # it logs each refused session
    advice = f"Make `docker --host {address} info` work with a key and no question, then try again."
    try:
        api = docker.APIClient(address, timeout=timeout)
    except paramiko.SSHException as error:
        raise EngineError(f"ssh cannot log in to the Docker engine: {error}.", advice) from None
    except OSError as error:
        raise EngineError(f"ssh cannot reach the Docker engine: {error.strerror or error}.", advice) from None
    adapter: Any = api.get_adapter(_PREFIX)
    adapter.pools.clear()
    adapter.ssh_client = _Logins(address, adapter.ssh_client)
    # The SDK would keep an idle session for each URL.
    pool = adapter.get_connection(_PREFIX)
    adapter.get_connection = lambda *_, **__: pool
    return api


class _Logins:
    """Stands in for the SDK's one login, and adds another when the server allows it no more sessions.

    Each running job holds a session, and OpenSSH's default is ten for a login.
    """

    def __init__(self, address: str, first: paramiko.SSHClient) -> None:
        self._address = address
        self._clients = [first]
        self._turn = threading.Lock()  # paramiko keeps one error for all threads

    def get_transport(self) -> "_Logins":
        return self

    def open_session(self) -> paramiko.Channel:
        with self._turn:
            for client in self._clients:
                with contextlib.suppress(ConnectionError):
                    return _session(client)
            try:
                added = SSHHTTPAdapter(self._address).ssh_client
            except paramiko.SSHException as error:
                raise ConnectionError(error) from None
            assert added
            self._clients.append(added)
            return _session(added)

    def close(self) -> None:
        for client in self._clients:
            client.close()


def _session(client: paramiko.SSHClient) -> paramiko.Channel:
    """It fails as a socket would, which the SDK reports as a lost engine."""
    transport = client.get_transport()
    try:
        if transport:
            return transport.open_session()
    except (paramiko.SSHException, EOFError) as error:
        raise ConnectionError(error) from None
    raise ConnectionError("logged out")
