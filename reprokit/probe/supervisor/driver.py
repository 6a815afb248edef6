"""Drives a case that is a server, from a thread of the supervisor, whose memory is not counted.

It chooses how long to drive and judges nothing. Each sample gets `route_N`, the requests so far, with `route_N.errors`,
the `route_N.status` of the last error, the `route_N.recycled` workers, and `route_N.rest` while no requests are sent.
A client has `load` while it runs, `load.recycled`, and `load.errors` if it failed.
"""

import bisect
import contextlib
import os
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, Callable, Dict, Iterable, List, Optional, Set, Tuple

from .channels import BoardReader, queue
from .processes import of_case
from .requesting import NO_ANSWER, Address, RouteClient, connections_accepted, listening

_MIB = 1 << 20
# A route's turn ends at whichever comes first of so many requests, seconds and bytes gained.
_USUAL, _WHILE_RISING = (4000, 5, 256 * _MIB), (30000, 25, 512 * _MIB)
_FEWEST_REQUESTS, _WARM_UP_REQUESTS = 40, 3
_RISE = _MIB // 4
_REQUESTS_FOR_ONE_MORE = 25
"""Between two samples go at most so few requests, as a share of all so far, that any ending has a shape."""
_MOST_AT_ONCE, _MOST_IN_A_BATCH = 4, 200
_LEAST_ROOM, _FEWEST_POINTS = 16 * _MIB, 16
_SHARE_OF_A_LIMIT = 0.8
_SECONDS_OF_QUIET, _QUIET_SHARE, _SECONDS_TO_SETTLE = 0.6, 0.05, 10
_SECONDS_OF_PATIENCE = 30
"""For a server that neither answers nor works."""
_SECONDS_FOR_A_BATCH = 60
_SHORTEST_REST, _LONGEST_REST = 2.5, 8


class _Problem(Exception):
    """Why the server could not be driven, for the user."""


class Driver:
    def __init__(self, job: Dict[str, Any], board: BoardReader, variables: Dict[str, str]) -> None:
        """`variables` are for the client."""
        self.problem: Optional[str] = None
        self.is_done = False
        self._lock = threading.Condition()
        self._job, self._options, self._board, self._variables = job, job["server"], board, variables
        self._routes = [RouteClient(each, self._options["headers"]) for each in self._options["requests"]]
        self._driven = [each for each in self._routes if self._options["only"] in (None, each.key)]
        for route in self._driven:
            queue(
                "note",
                note={
                    "kind": "loop",
                    "key": route.key,
                    "route": route.name,
                    "marked": True,
                    "over_range": True,
                },
            )
        queue("note", note={"kind": "server", "focus": self._options["focus"]})
        if self._options["load"]:
            board.tell({"waiting": 1})
        self._counters: Dict[str, float] = {}
        self._now = self._cpu = self._held = 0.0
        self._pids: List[int] = []
        self._workers: Set[int] = set()
        self._client: Optional["subprocess.Popen[bytes]"] = None
        threading.Thread(target=self._run, daemon=True).start()

    def processes(self) -> Tuple[List[int], List[int]]:
        """Those of the server, and those of its client, which has a session of its own."""
        servers: List[int] = []
        clients: List[int] = []
        with self._lock:
            for pid in of_case():
                with contextlib.suppress(OSError):
                    (clients if self._client and os.getsid(pid) == self._client.pid else servers).append(pid)
        return servers, clients

    def reaped(self, pid: int, status: int) -> None:
        with self._lock:
            if self._client and pid == self._client.pid:
                self._client.returncode = status

    def sampled(self, now: float, held: int, cpu: float, pids: List[int]) -> Dict[str, float]:
        with self._lock:
            self._now, self._held, self._cpu, self._pids = now, held, cpu, pids
            self._lock.notify_all()
            return dict(self._counters)

    def _run(self) -> None:
        try:
            address, ports = self._find_server(), self._ports()
            if self._options["load"]:
                self._run_client(address)
            else:
                self._drive_routes(address)
            if self._routes and not self._options["port"] and self._ports() - ports:
                self._find_server()  # which refuses a port that was chosen too early
        except _Problem as problem:
            self.problem = str(problem)
        except Exception as error:
            self.problem = "reprokit could not drive the server: %r." % error
        if self.problem and "load" in self._counters:
            self._counters["load.errors"] = 1
            self._next_sample()
        self.is_done = True

    def _next_sample(self, after: Optional[float] = None) -> None:
        with self._lock:
            since = self._now if after is None else after
            self._lock.wait_for(lambda: self._now > since)

    def _sleep(self, seconds: float) -> bool:
        """Whether the server was quiet meanwhile."""
        cpu = self._cpu
        self._next_sample(self._now + seconds)
        return self._cpu - cpu < _QUIET_SHARE * seconds

    def _settle(self) -> None:
        """Waits for workers to start and for work to drain. The processes that are left are the server's workers."""
        until = self._now + min(_SECONDS_TO_SETTLE, self._seconds_left() / 10)
        while not self._sleep(_SECONDS_OF_QUIET) and self._now < until:
            pass
        self._workers = set(self._pids)

    def _seconds_left(self) -> float:
        return float(_SHARE_OF_A_LIMIT * self._job["timeout"] - self._now)

    def _ports(self) -> Set[int]:
        return {port for _, port in listening(self._pids)}

    def _addresses(self) -> List[Address]:
        return [each for each in listening(self._pids) if self._options["port"] in (None, each[1])]

    def _find_server(self) -> Address:
        worked_at = self._now
        while True:
            if not self._sleep(0.2):
                worked_at = self._now
            is_last = self._now - worked_at > _SECONDS_OF_PATIENCE or self._seconds_left() <= 0
            if self._addresses():
                self._settle()
                address = self._choose(self._addresses(), is_last)
                if address:
                    return address
            if is_last:
                raise _Problem(self._why_unreachable())

    def _choose(self, addresses: List[Address], is_last: bool) -> Optional[Address]:
        """The one port that knows the routes. A server that says 503 may still be loading."""
        if not self._routes:
            known = {port: (host, port) for host, port in reversed(addresses)}
            if "{port}" not in " ".join(self._options["load"]):
                return next(iter(known.values()), None)
        else:
            is_alone = len({port for _, port in addresses}) == 1
            timeout = min(_SECONDS_OF_PATIENCE if is_alone else 5, self._seconds_left())
            answers = {each: self._routes[0].send(each, timeout) for each in addresses}
            if 503 in answers.values() and not is_last:
                return None
            answering = [each for each in addresses if answers[each] != NO_ANSWER]
            known = {each[1]: each for each in [a for a in answering if answers[a] != 404] or answering}
        if len(known) > 1:
            raise _Problem("The server answers on the ports %s. Choose one with --port." % _listed(known))
        return next(iter(known.values()), None)

    def _why_unreachable(self) -> str:
        ports, wanted = self._ports(), self._options["port"]
        if not ports:
            return "The server did not listen on any TCP port within %d seconds." % self._now
        if wanted and wanted not in ports:
            return "The server listens on port %s, and not on %d." % (_listed(ports), wanted)
        return "The server listens on port %s, but did not answer the first request in plain HTTP." % _listed(
            ports
        )

    def _drive_routes(self, address: Address) -> None:
        """As many at once as there may be workers, or the quickest of them would take all."""
        at_once = min(max(len(self._workers) - 1, 1), _MOST_AT_ONCE)
        with ThreadPoolExecutor(at_once) as pool:

            def send(route: RouteClient, count: int, seconds: float) -> List[int]:
                until = time.monotonic() + min(seconds, _SECONDS_FOR_A_BATCH)
                sent = pool.map(
                    lambda _: route.send(address, until - time.monotonic()), range(count * at_once)
                )
                return list(sent)

            for route in self._routes:
                send(route, _WARM_UP_REQUESTS, self._seconds_left() / (4 * len(self._routes)))
            for place, route in enumerate(self._driven):
                self._settle()
                least = _SHARE_OF_A_LIMIT if route.key == self._options["focus"] else 0
                self._drive(route, send, max(1 / (len(self._driven) - place), least))

    def _drive(
        self, route: RouteClient, send: Callable[[RouteClient, int, float], List[int]], share: float
    ) -> None:
        """`share` is what it may take of the time and the memory that are left."""
        key, counters = route.key, self._counters
        began, until, level = self._now, self._now + share * self._seconds_left(), self._held
        full = level + share * (_SHARE_OF_A_LIMIT * self._job["memory"] - level)
        counts, levels, since = [0], [level], 0
        counters.update({key: 0, key + ".errors": 0, key + ".recycled": 0})
        while self._now < until and not self._is_enough(key, counts, levels, self._now - began):
            at, asked = self._now, (counts[-1] - since) // (_REQUESTS_FOR_ONE_MORE * len(self._workers) or 1)
            statuses = send(route, 1 + min(asked, _MOST_IN_A_BATCH), until - self._now + 1)
            errors = [each for each in statuses if each // 100 != 2 and each not in self._options["statuses"]]
            with self._lock:
                counters[key] += len(statuses)
                counters[key + ".errors"] += len(errors)
                if errors:
                    counters[key + ".status"] = errors[-1]
                self._board.tell({key: counters[key]})
            self._next_sample(at)
            counts.append(int(counters[key]))
            levels.append(self._held)
            if self._has_lost_workers(key):
                before, since = self._now, counts[-1]
                self._settle()
                began += self._now - before
            if self._held > max(full, level + _LEAST_ROOM) and len(counts) > _FEWEST_POINTS:
                break
        if self._held - level > _RISE * 2 and not self._options["only"]:
            # Does it go on rising with no requests?
            seconds = min(max((self._now - began) / 3, _SHORTEST_REST), _LONGEST_REST)
            self._sleep(_SECONDS_OF_QUIET)
            counters[key + ".rest"] = 1
            self._sleep(min(seconds, self._seconds_left() * share + self._job["timeout"] / 20))
            del counters[key + ".rest"]

    def _is_enough(self, key: str, counts: List[int], levels: List[float], seconds: float) -> bool:
        """`levels` has the memory that was held after each of the `counts` of requests."""
        options, count, recycled = self._options, counts[-1], self._counters[key + ".recycled"]
        if seconds > _SECONDS_OF_PATIENCE and self._counters[key + ".errors"] == count:
            return True
        if recycled:
            return recycled >= 2 * len(self._workers) or seconds >= _WHILE_RISING[1]
        least = max(options["count"] or _FEWEST_REQUESTS, options["least"] if key == options["focus"] else 0)
        if count < least or options["count"]:
            return bool(count >= least)
        earlier = bisect.bisect_left(counts, 2 * count // 5)
        is_rising = min(levels[-3:]) - min(levels[earlier : earlier + 3]) > _RISE
        bounds = [options["factor"] * each for each in _WHILE_RISING] if is_rising else _USUAL
        return any(used >= most for used, most in zip((count, seconds, levels[-1] - levels[0]), bounds))

    def _has_lost_workers(self, key: str) -> bool:
        lost = self._workers.difference(self._pids)
        self._workers -= lost
        self._counters[key + ".recycled"] += len(lost)
        return bool(lost)

    def _run_client(self, address: Address) -> None:
        words = [word.replace("{port}", str(address[1])) for word in self._options["load"]]
        accepted = connections_accepted()
        self._board.tell({})
        self._counters.update({"load": 1, "load.recycled": 0})
        with tempfile.TemporaryFile() as output:
            status = self._wait_for_client(words, address[1], output)
            output.seek(max(output.seek(0, os.SEEK_END) - 2000, 0))
            last = (output.read().decode("utf-8", "replace").strip().splitlines() or ["no output"])[-1]
        if os.WIFSIGNALED(status):
            raise _Problem("The client was ended by signal %d." % os.WTERMSIG(status))
        if status:
            raise _Problem("The client exited with code %d: %s" % (os.WEXITSTATUS(status), last[:200]))
        if connections_accepted() == accepted:
            raise _Problem("The client never connected to the server, which is on port %d." % address[1])

    def _wait_for_client(self, words: List[str], port: int, output: IO[bytes]) -> int:
        """Its wait status. One that never ends is done when the time is nearly up."""
        with self._lock:
            self._client = client = subprocess.Popen(
                words,
                env=dict({"PORT": str(port)}, **self._variables),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        with contextlib.suppress(OSError), open("/proc/%d/oom_score_adj" % client.pid, "w") as file:
            file.write("1000")  # as the server's, so that the kernel kills whichever is larger
        while client.returncode is None and self._seconds_left() > 0:
            self._next_sample()
            self._has_lost_workers("load")
        return client.returncode or 0


def _listed(ports: Iterable[int]) -> str:
    return " and ".join(map(str, sorted(ports)))
