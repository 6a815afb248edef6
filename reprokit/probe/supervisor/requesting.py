"""Sends requests to the case's own sockets, and to no other."""

import contextlib
import http.client
import itertools
import socket
import struct
import time
import urllib.parse
from typing import Any, Dict, List, Optional, Tuple

import psutil

Address = Tuple[str, int]

NO_ANSWER, CUT_OFF = 0, 1
"""In place of a status."""
_SECONDS_OF_A_STREAM, _SECONDS_OF_AN_ENDLESS_STREAM = 10.0, 0.02
_SECONDS_TO_CLOSE = 0.05
_LOOPBACK = {"0.0.0.0": ["127.0.0.1"], "::": ["::1", "127.0.0.1"]}


def listening(pids: List[int]) -> List[Address]:
    """Where these processes can be reached. A socket on `::` takes IPv4 too, unless it says otherwise."""
    sockets: List[Any] = [each for each in psutil.net_connections("tcp") if each.status == "LISTEN"]
    taken = {each.laddr.port for each in sockets if each.family == socket.AF_INET}
    found = {
        (host, each.laddr.port)
        for each in sockets
        for host in _LOOPBACK.get(each.laddr.ip, [each.laddr.ip])
        if each.pid in pids and not (each.laddr.ip == "::" and host != "::1" and each.laddr.port in taken)
    }
    return sorted(found)


class RouteClient:
    def __init__(self, request: Dict[str, Any], headers: Dict[str, str]) -> None:
        self.key, self.name = request["key"], request["name"]
        self._method, self._path, self._body = request["method"], request["path"], request["body"].encode()
        if request["file"]:
            with open(request["file"], "rb") as file:
                self._body = file.read()
        self._is_text = b"\0" not in self._body
        self._headers = {"Accept": "*/*", "Content-Type": request["content_type"], "User-Agent": "reprokit"}
        self._headers.update({name.title(): value for name, value in headers.items()})
        self._numbers = itertools.count(1)
        self._patience = _SECONDS_OF_A_STREAM

    def send(self, address: Address, timeout: float) -> int:
        """The status. Each request has a connection of its own, since one that is kept stays with one worker."""
        number = str(next(self._numbers))
        path = urllib.parse.quote(self._path.replace("{n}", number), safe="%/:=&?~+!$,;'@()*[]")
        body = self._body.replace(b"{n}", number.encode()) if self._is_text else self._body
        headers = {name: value.replace("{n}", number) for name, value in self._headers.items() if value}
        headers.setdefault("Host", "localhost:%d" % address[1])
        connection = http.client.HTTPConnection(*address, timeout=max(timeout, 0.1))
        try:
            connection.connect()
            line = connection.sock
            with line.dup() as spare:  # the connection closes its own with the end of the answer
                connection.request(self._method, path, body or None, headers)
                with connection.getresponse() as response:
                    line.settimeout(self._patience)
                    return self._receive(response, spare)
        except (OSError, http.client.HTTPException):
            return NO_ANSWER
        finally:
            connection.close()

    def _receive(self, response: http.client.HTTPResponse, line: socket.socket) -> int:
        until = time.monotonic() + self._patience
        try:
            while response.read1(1 << 16):
                if time.monotonic() > until:
                    raise socket.timeout
        except socket.timeout:
            self._patience = _SECONDS_OF_AN_ENDLESS_STREAM
            return CUT_OFF
        _leave_nothing(line, response.will_close)
        return response.status


def _leave_nothing(line: socket.socket, server_closes: bool) -> None:
    """The kernel would keep the end that closed first for a minute, as the case's memory. A reset comes last."""
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_LINGER2, -1)
    line.settimeout(_SECONDS_TO_CLOSE if server_closes else 0)
    with contextlib.suppress(OSError):
        if not line.recv(1):
            line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def connections_accepted() -> Optional[str]:
    """A figure that changes with each connection to any socket of this network."""
    with open("/proc/net/snmp") as file:
        names, values = (line.split() for line in file if line.startswith("Tcp:"))
    return dict(zip(names, values)).get("PassiveOpens")
