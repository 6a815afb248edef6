"""Building an environment in an engine's store, from parts that are each made once.

A part is made in a sandbox that shows only the bare interpreter, read-only, and the part's own inputs. Its key is a
hash of just those. So no package can reach a part that an environment without that package would use.
Another wheel of the same project only lends the bytecode that the installer made of the very same source.
"""

import contextlib
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from reprokit import progress
from reprokit.engines import base, ownership
from reprokit.engines.base import JOB, PREFIX, Mount, Running
from reprokit.engines.cache import ceiling, holds
from reprokit.engines.cache.store import Store, Visit
from reprokit.environments import recipe
from reprokit.environments.lock import Lock
from reprokit.environments.recipe import Step
from reprokit.errors import EngineError

_APART = f"{JOB}/apart"
"""Where a step writes Python packages, since it cannot write to the interpreter's folder."""
_last_wheels: dict[tuple[str, str], str] = {}
"""The part that this process last had of each project, by the interpreter's key and the project's name."""

StartStep = Callable[[Step, list[Mount]], contextlib.AbstractContextManager[Running]]
"""Starts a step with these folders of the store."""


def build(
    store: Store,
    identity: str,
    lock: Lock,
    on: str,
    start: StartStep,
    shared: bool = True,
    disk: Path | None = None,
) -> None:
    """Build it `on` this base, unless another process just has. `disk` holds the store, if the cache's does not."""
    most, folder = ceiling.limit(), f"environments/{identity}"
    with store.visit() as visit:
        with (
            holds.on_downloads(recipe.needed(lock)) as hold,
            ownership.building(identity),
            ThreadPoolExecutor(1) as remover,
        ):
            if visit("missing", folder):
                progress.say(f"Building {base.describe(lock)}")
                work = _Build(visit, hold, start, remover)
                fill = work.from_parts if shared else work.in_place
                fill(folder, recipe.steps(lock, on), base.describe(lock))
            store.add(identity)
        ceiling.enforce(most, store.on_engine(), disk)


@dataclass(frozen=True)
class _Build:
    visit: Visit
    hold: holds.Hold
    start: StartStep
    remover: Executor

    def in_place(self, folder: str, steps: Iterable[Step], title: str) -> None:
        """With no sandbox nothing stops a write through a link, so no file is shared."""
        self.visit("begin_unshared", self.visit.drafts, folder)
        try:
            for step in steps:
                self._install(step, Mount(f"{folder}/prefix", PREFIX, True))
        except Exception:
            self.visit("discard", self.visit.drafts, folder)
            raise
        self.visit("seal", folder, _described(title))

    def from_parts(self, folder: str, steps: Iterable[Step], title: str) -> None:
        keys: list[str] = []
        checks = []
        for step in steps:
            if step.action == "check_libraries":  # it needs the whole environment, and installs nothing
                checks.append(step)
                continue
            pieces = {piece.key: piece for piece in (recipe.apart(step, keys[0]) if keys else [step])}
            keys += pieces
            self.hold.add(*pieces)
            with contextlib.ExitStack() as stack:
                missing = self._missing(pieces)
                for key in sorted(missing):  # every build locks in this order, so none waits in a circle
                    stack.enter_context(ownership.building(key))
                if wanted := [pieces[key] for key in missing and self._missing(missing)]:
                    self._make(wanted, keys[0])
            if step.action == "wheels":
                _last_wheels.update({(keys[0], piece.title): key for key, piece in pieces.items()})
        draft = f"{self.visit.drafts}/whole"
        self.visit("link_parts", draft, _described(title, keys), *(f"store/{key}" for key in keys))
        for step in checks:
            self._install(step, Mount(f"{draft}/prefix", PREFIX))
        self.visit("publish", self.visit.drafts, draft, folder)

    def _missing(self, keys: Iterable[str]) -> list[str]:
        return [
            line.removeprefix("store/") for line in self.visit("missing", *(f"store/{key}" for key in keys))
        ]

    def _make(self, pieces: list[Step], interpreter_key: str) -> None:
        step, interpreter = pieces[0], f"store/{interpreter_key}/prefix"
        draft = f"{self.visit.drafts}/{step.action}"
        places = [draft]
        if step.action == "wheels":
            step, places = recipe.together(pieces), [f"{draft}/{piece.arguments[1]}" for piece in pieces]
        self.visit("mkdir", draft)
        if step.action == "interpreter":
            self._install(step, Mount(draft, PREFIX, True))
        elif step.action == "modules":
            self.visit("mkdir", f"{draft}/env")  # Docker would make it root's
            self._install(step, Mount(draft, PREFIX, True), Mount(f"{interpreter}/env", f"{PREFIX}/env"))
        else:
            step = Step(step.title, ["apart", _APART, *step.arguments], step.files)
            lent = self._bytecode_for(pieces[0], interpreter_key)
            self._install(step, Mount(interpreter, PREFIX), Mount(draft, _APART, True), *lent)
        words = []
        for place, piece in zip(places, pieces, strict=True):
            words += [place, f"store/{piece.key}", _described(piece.title)]
        self.visit("add", self.visit.drafts, *words)

    def _bytecode_for(self, wheel: Step, interpreter_key: str) -> list[Mount]:
        """Two commits or releases share most of their modules, and compiling is most of an install."""
        if not (last := _last_wheels.get((interpreter_key, wheel.title))):
            return []
        self.hold.add(last)
        return [] if self._missing([last]) else [Mount(f"store/{last}/prefix", f"{_APART}.last")]

    def _install(self, step: Step, *mounts: Mount) -> None:
        progress.say(f"  installing {step.title}")
        with contextlib.ExitStack() as stack:
            running = stack.enter_context(self.start(step, list(mounts)))
            last, ended = base.last_output(running), running.exit()
            # Deleting its files can take seconds, and need not hold up the next step.
            self.remover.submit(stack.pop_all().close)
        if ended.code is None:
            raise EngineError("The engine stopped answering.", "Start it, then run the command again.")
        if ended.code:
            raise base.install_failure(step.title, last + ended.stderr.encode())


def _described(title: str, parts: Iterable[str] = ("-",)) -> str:
    return f"{int(time.time())} {','.join(parts)} {title}"
