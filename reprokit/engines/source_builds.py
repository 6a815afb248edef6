"""Building a case's source archives into wheels, in the engine, each once."""

import datetime
import hashlib
import json
import os
import re
import time
import weakref
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from reprokit import deadline, paths, progress
from reprokit.cases.case import Case
from reprokit.cases.model import EnvironmentSpec, Limits
from reprokit.cases.requirements import layered, package_name
from reprokit.cases.snapshots import Snapshot
from reprokit.cases.sources import is_packed
from reprokit.engines import base, ownership
from reprokit.engines.base import Engine, Job
from reprokit.engines.cache import holds
from reprokit.engines.patched_wheels import PureWheels
from reprokit.environments import crates, intact, network
from reprokit.environments.distributions import Distribution, read_distribution
from reprokit.environments.lock import Lock
from reprokit.environments.resolve import resolve_case
from reprokit.environments.target import minor, python_of
from reprokit.errors import BuildError, DiskError, InputError, ResolveError
from reprokit.text import last_lines
from reprokit.units import GIB, format_duration, format_size

_SCRIPT = "build_wheel.py"
_REVISION = "1"
"""Of the way that a wheel is built. Raising it makes every user build theirs again."""
_LARGEST_WHEEL = 4 * GIB
_LONGEST_ANSWER = 1 << 16
_MEMORY_A_COMPILER = 1 * GIB
_COMPILER_CALL = re.compile(r"^(?:error: Command '\[')?(?:gcc|g\+\+)(?: -|', ).*", re.MULTILINE)
"""These long lines would push the compiler's own message out of the end of a log."""
_ADVICE = (
    "It is built with gcc 12 and no network. List what the build needs under [build-system] requires, "
    "try another --python, or build a wheel yourself and give that."
)

_failed: weakref.WeakKeyDictionary[Engine, dict[str, BuildError | ResolveError]] = weakref.WeakKeyDictionary()
"""A build that failed is not tried again by the same command."""
_built: weakref.WeakKeyDictionary[Engine, dict[str, PureWheels]] = weakref.WeakKeyDictionary()
"""By the environment that they were built for."""


def lock_for(engine: Engine, case: Case) -> Lock:
    """The case's lock. Its sources are built first, since only a wheel tells all that it needs."""
    spec, platform = case.config.environment, engine.facts.platform
    if not spec.sources:
        return resolve_case(case, platform)
    if case.runtime != "python":
        raise InputError("Only a Python package can be built from source.", "Give --with an npm spec.")
    from reprokit.environments.builders import surroundings

    with holds.Hold(*(Path(path).parent.name for path in spec.sources)):
        sources = {path: _read(Path(path)) for path in spec.sources}
        around = surroundings(spec, sources, platform)
        wheels = [str(_wheel(engine, case, Path(path), each, around)) for path, each in sources.items()]
    python = spec.python if (spec.python or " ")[0].isdigit() else minor(python_of(around))
    rest = spec.with_wheels(lambda path: None if path in sources else path)
    extras = [text for text in rest.requirements if "[" in text and text not in rest.wheels]
    names = {
        package_name(path, "python"): package_name(wheel, "python")
        for path, wheel in zip(sources, wheels, strict=True)
    }
    built = EnvironmentSpec(
        requirements=[*wheels, *extras],
        python=python,
        as_of=around.as_of,
        project=names.get(spec.project or ""),
    )
    return resolve_case(case.with_config(environment=layered(rest, built, "python")), platform)


def _wheel(engine: Engine, case: Case, archive: Path, source: Distribution, around: Lock) -> Path:
    if not is_packed(archive):
        return _Build(engine, archive, source, around, case.config.limits).wheel()
    snapshot = case.snapshots.get(str(archive)) or Snapshot(archive)
    circumstances = f"{around.digest} {engine.name} {_REVISION}"
    pure = _built.setdefault(engine, {}).setdefault(circumstances, PureWheels(circumstances))
    if not (wheel := pure.wheel_of(snapshot)):
        whole = snapshot.whole()
        with holds.Hold(whole.parent.name):
            source = source if whole == archive else _read(whole)
            wheel = _Build(engine, whole, source, around, case.config.limits).wheel()
        pure.add(wheel, snapshot)
    return wheel


def _read(archive: Path) -> Distribution:
    if not archive.is_absolute() or not archive.is_file():
        raise InputError(
            f"The source archive {archive} does not exist.", "Give it, or its folder, with --with."
        )
    source = read_distribution(archive)
    if not source.is_buildable:
        raise BuildError(
            f"{archive.name} has no pyproject.toml or setup.py, so it cannot be built.",
            "Give the archive that you would give to `pip install`.",
        )
    return source


class _Build:
    def __init__(self, engine: Engine, archive: Path, source: Distribution, around: Lock, limits: Limits):
        self._engine, self._archive, self._source, self._around = engine, archive, source, around
        memory = min(max(base.BUILD_MEMORY, limits.memory), engine.facts.memory_bytes)
        self._limits = Limits(memory=memory, timeout=max(base.BUILD_SECONDS, limits.timeout))
        name = package_name(archive.name, "python")
        label = archive.name.removesuffix(".tar.gz").removesuffix(".zip")[len(name) + 1 :]
        self._title = name if label in ("", "folder") else f"{name} {label}"

    def wheel(self) -> Path:
        from reprokit.environments.builders import builder, builder_dates

        digest = network.file_hash(self._archive)
        newest = builder(self._source, [], self._around, None)
        # The local engine's build can link to the host's libraries, so the engines share no wheel.
        key = hashlib.sha256(f"{digest} {newest.digest} {self._engine.name} {_REVISION}".encode()).hexdigest()
        note = paths.cache("locks") / f"{key[:24]}.built"
        with ownership.building(key[:24]):
            if (kept := intact.recall(note)) and (found := network.cached(kept)):
                return found
            if key in (failed := _failed.setdefault(self._engine, {})):
                raise failed[key]
            failures: list[BuildError | ResolveError] = []
            for as_of in builder_dates(self._source, self._around):
                tools = f", with the build tools of {as_of}" if as_of else ""
                try:
                    if not as_of or builder(self._source, [], self._around, as_of).digest != newest.digest:
                        progress.say(f"Building {self._title} from source{tools}")
                        wheel = self._with_tools_of(as_of)
                        intact.keep(note, wheel.parent.name)
                        return wheel
                except (BuildError, ResolveError) as error:
                    failures.append(error)
            failed[key] = failures[0]
            raise failures[0]

    def _with_tools_of(self, as_of: datetime.date | None) -> Path:
        from reprokit.environments.builders import builder

        built = self._run(builder(self._source, [], self._around, as_of), has_all=False)
        if isinstance(built, list):
            built = self._run(builder(self._source, built, self._around, as_of), has_all=True)
        if isinstance(built, list):
            raise self._failure("gave no wheel")
        return built

    def _run(self, lock: Lock, has_all: bool) -> Path | list[Requirement]:
        """The wheel, or the further packages that the build asks for."""
        facts = self._engine.facts
        plan = {
            "backend": self._source.backend,
            "backend_path": self._source.backend_path,
            "given": [*map(str, self._source.build_requires)],
            "has_all": has_all,
            "jobs": max(1, min(facts.cores, self._limits.memory // _MEMORY_A_COMPILER)),
        }
        files: dict[str, bytes | Path] = {
            _SCRIPT: paths.PACKAGE / "probe/jobs" / _SCRIPT,
            "plan.json": json.dumps(plan).encode(),
            f"source/{self._archive.name}": self._archive,
            **{f"crates/{name}": file for name, file in crates.fetch(self._source.crates).items()},
        }
        job = Job(self._engine.build(lock), self._limits, files, script=_SCRIPT)
        with network.draft() as draft:
            answer = self._receive(job, draft)
            try:
                said = json.loads(answer)
                if "needs" in said:
                    return [Requirement(text) for text in said["needs"]]
                name = Path(said["wheel"]).name
                parse_wheel_filename(name)
            except (ValueError, KeyError, TypeError):
                raise self._failure("gave no wheel") from None
            return network.store(draft, name, os.replace)

    def _receive(self, job: Job, draft: Path) -> bytes:
        """The first line of the job's output. The rest is written to `draft`."""
        with self._engine.start(job) as running, draft.open("wb") as file:
            head, give_up = b"", time.monotonic() + self._limits.timeout
            with deadline.stopping(running.kill, after=self._limits.timeout):
                for chunk in running.output():
                    if not head.endswith(b"\n"):
                        line, end, chunk = chunk.partition(b"\n")
                        head += line + end
                    file.write(chunk)
                    if len(head) > _LONGEST_ANSWER or file.tell() > _LARGEST_WHEEL:
                        raise self._failure(f"gave no wheel of less than {format_size(_LARGEST_WHEEL)}")
                ended = running.exit()
        if ended.code != 0 and time.monotonic() >= give_up:
            limit = format_duration(self._limits.timeout)
            raise self._failure(f"took more than {limit}", "Give it longer with --timeout.")
        if ended.code != 0 and ended.oom_killed:
            limit = format_size(self._limits.memory)
            raise self._failure(f"needs more than {limit} of memory", "Give it more with --memory.")
        if ended.code != 0 and "No space left on device" in ended.stderr:
            raise DiskError(
                f"The disk filled up while building {self._title}.", "Free some space: try `reprokit clean`."
            )
        if ended.code != 0:
            log = last_lines(_COMPILER_CALL.sub("", ended.stderr), 12)
            raise BuildError(f"{self._title} does not build:\n{log}", _ADVICE)
        return head

    def _failure(self, what: str, advice: str = _ADVICE) -> BuildError:
        return BuildError(f"The build of {self._title} {what}.", advice)
