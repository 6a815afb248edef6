"""Whether the case has stopped making progress, and the facts that say in what way."""

import time
from typing import Any, Dict, List, Optional, Set, Tuple

from . import symbols, waits
from .stacks import Stacks

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_TO_BE_SURE = 2.0
_SECONDS_BEFORE_ASKING = 5.0
_MEMORY_NOISE = 1 << 20
_AGENTS_OWN_BYTES = 128 << 10  # it publishes its counters as a loop runs
_STATES = 24
_SECONDS_BETWEEN_STATES = 0.06
_SECONDS_FOR_ALL_STATES = 5.0
_GIL = ("_PyRuntime", "gil_cond")

Threads = Dict[Tuple[int, int], waits.Wait]


class StallWatch:
    """Output and memory are followed in every trial. Threads are looked at only if a hang is looked for."""

    def __init__(self, stacks: Stacks, is_watching: bool, timeout: float) -> None:
        self._stacks, self._is_watching, self._timeout = stacks, is_watching, timeout
        self._printed = self._held = 0
        self._printed_at = self._held_at = self._blocked_at = self._next_look = 0.0
        self._next_asking = _SECONDS_BEFORE_ASKING
        self._threads: Threads = {}
        self._is_gil: Dict[Tuple[int, int], bool] = {}
        self._housekeepers: Set[Tuple[int, int]] = set()
        self._has_asked = False
        self._facts: Optional[Dict[str, Any]] = None

    def is_stuck(self, now: float, pids: List[int], printed: int, held: int) -> bool:
        if printed != self._printed:
            self._printed, self._printed_at = printed, now
        if self._has_asked:  # answering takes memory, which is no progress of the case
            self._held, self._has_asked = held, False
        if abs(held - self._held) > _MEMORY_NOISE:
            self._held, self._held_at = held, now
        is_near_the_end = now > self._timeout - _SECONDS_TO_BE_SURE - 1 and self._quiet(now) > 0.5
        if now < self._next_look or not (self._is_watching or is_near_the_end):
            return False
        self._next_look = now + _SECONDS_BETWEEN_LOOKS
        before, self._threads = self._threads, _look(pids)
        if self._awake(before, self._threads) or not self._threads:
            self._blocked_at = now
        if not self._is_watching:
            return False
        if now - self._blocked_at >= _SECONDS_TO_BE_SURE:
            return not waits.outside_help(pids)
        if self._quiet(now) >= self._next_asking:
            self._next_asking *= 2
            self._find_housekeepers()
            facts = self._examine(now, pids)
            if facts.get("repeats") and not (facts["timed"] or facts["outside"] or facts["moves_data"]):
                self._facts = facts
        return self._facts is not None

    def facts(self, now: float, pids: List[int]) -> Dict[str, Any]:
        return self._facts or self._examine(now, pids)

    def _quiet(self, now: float) -> float:
        return now - max(self._printed_at, self._held_at)

    def _find_housekeepers(self) -> None:
        """In each process whose first thread waits with no time limit, while another has one."""
        for pid in {pid for (pid, _), wait in self._threads.items() if wait.has_time_limit}:
            first = self._threads.get((pid, pid))
            if first and first.call and not first.has_time_limit:
                self._housekeepers |= {(pid, tid) for tid in self._stacks.housekeepers(pid)}

    def _examine(self, now: float, pids: List[int]) -> Dict[str, Any]:
        is_looking = now - self._next_look < 1 and self._threads
        facts: Dict[str, Any] = {
            "silent_seconds": now - self._printed_at,
            "level_seconds": now - self._held_at,
            "blocked_seconds": now - self._blocked_at if is_looking else 0,
            "outside": waits.outside_help(pids),
        }
        if self._quiet(now) < _SECONDS_TO_BE_SURE or facts["blocked_seconds"] >= _SECONDS_TO_BE_SURE:
            return facts
        before, moved = _look(pids), sum(map(waits.bytes_moved, pids))
        time.sleep(0.4)
        after = _look(pids)
        busy = [key for key, wait in after.items() if key in before and wait.ticks - before[key].ticks >= 2]
        facts["busy"] = len(busy)
        facts["timed"] = any(key not in busy for key in self._awake(before, after))
        facts["moves_data"] = sum(map(waits.bytes_moved, pids)) - moved > _AGENTS_OWN_BYTES * len(pids)
        if busy and not facts["moves_data"]:
            facts.update(self._loop_states(busy))
        return facts

    def _loop_states(self, busy: List[Tuple[int, int]]) -> Dict[str, Any]:
        states = self._ask(sorted({pid for pid, _ in busy}))
        for pid, found in states.items():
            # Some native code, such as a regular expression's, lets Python answer and then goes on.
            is_still = (pid, pid) in busy and not any(each.get("has_moved") for each in found)
            if len(found) < _STATES / 2 or is_still:
                return {"in_native_code": is_still or not found}
        repeats, changes, loops, seen = True, False, [], set()
        for pid, found in states.items():
            prints = [str(each.get("fingerprint")) for each in found]
            half, own = len(prints) // 2, found[-1].get("loops")
            own = own if isinstance(own, list) else []
            # Each busy thread is in the same loop throughout, and its late states are ones that it had before.
            stays = all(each.get("loops") == own for each in found) and len(own) >= sum(
                p == pid for p, _ in busy
            )
            comes_back = sum(each in prints[:half] for each in prints[half:]) >= 0.75 * (len(prints) - half)
            # In one long pass, an inner `for` can go on with no variable changing.
            goes_round = all(
                sum(bool(each.get("went_round")) for each in found) >= half
                if tid == pid
                else not any(each.get("others_iterate") for each in found)
                for process, tid in busy
                if process == pid
            )
            has_left = any(each.get("has_left") for each in found)
            repeats = repeats and stays and goes_round and comes_back and not (has_left or "None" in prints)
            changes = changes or not comes_back
            loops += own
            seen.update(prints)
        return {"repeats": repeats, "changes": changes, "loops": loops[:16], "states": sorted(seen)[:_STATES]}

    def _ask(self, pids: List[int]) -> Dict[int, List[Dict[str, Any]]]:
        """A series of states of each process. The first is left out, since it has none before it."""
        self._has_asked = True
        states: Dict[int, List[Dict[str, Any]]] = {pid: [] for pid in pids}
        give_up = time.monotonic() + _SECONDS_FOR_ALL_STATES
        for _ in range(_STATES + 1):
            answers = self._stacks.ask(pids, "loop_signal")
            if len(answers) < len(pids) or time.monotonic() > give_up:
                break
            for pid in pids:
                states[pid].append(answers[pid])
            time.sleep(_SECONDS_BETWEEN_STATES)
        return {pid: found[1:] for pid, found in states.items()}

    def _awake(self, before: Threads, after: Threads) -> List[Tuple[int, int]]:
        """The threads that have run since, or that will wake by themselves."""
        return [
            key
            for key, wait in after.items()
            if (not wait.call or wait.has_time_limit or wait != before.get(key))
            and key not in self._housekeepers
            and not self._waits_for_gil(key[0], wait)
        ]

    def _waits_for_gil(self, pid: int, wait: waits.Wait) -> bool:
        """Such a thread wakes every 5 ms, and gets nowhere while the holder is blocked."""
        if wait.call != "futex" or not wait.has_time_limit:
            return False
        key = pid, wait.first_argument
        if key not in self._is_gil:
            self._is_gil[key] = symbols.look_up(pid, [key[1]]).get(key[1], (None,))[0] in _GIL
        return self._is_gil[key]


def _look(pids: List[int]) -> Threads:
    return {(pid, tid): wait for pid in pids for tid, wait in waits.threads_of(pid).items()}
