"""What trials need before they start: environments, a GPU that works, and the case's data."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar, cast

from reprokit import deadline, frameworks, progress
from reprokit.cases.case import Case
from reprokit.cases.data import require_data
from reprokit.cases.model import Limits
from reprokit.engines.base import Card, Engine, Environment, Given, Job
from reprokit.engines.source_builds import lock_for
from reprokit.environments import cuda, tools
from reprokit.environments.lock import Lock
from reprokit.environments.resolve import resolve
from reprokit.errors import BuildError, EngineError, GpuError, InputError
from reprokit.frameworks import Framework
from reprokit.text import listed
from reprokit.trials import models
from reprokit.trials.jobs import Task, supervised, wait_for
from reprokit.units import GIB, format_size

T = TypeVar("T")

GPU_CHECK = "gpu_check.py"


class Preparation:
    """Prepares each thing once, whichever threads ask for it. Closing it removes the data."""

    def __init__(self, engine: Engine, interpreter: Path | None, warn: Callable[[str], None]) -> None:
        self.engine = engine
        self.interpreter = interpreter
        self._warn = warn
        self._turns: dict[str, threading.Lock] = {}
        self._stack = ExitStack()
        self._made: dict[str, Any] = {}
        self._card: Card | None = None

    def close(self) -> None:
        self._stack.close()

    def require_room(self, limits: Limits) -> None:
        available = self.engine.facts.memory_bytes
        if limits.memory > available:
            raise EngineError(
                f"A limit of {format_size(limits.memory)} cannot apply: the {self.engine.name} engine has "
                f"only {format_size(available)}.",
                "Lower --memory, or give the engine more (in Docker Desktop: Settings, Resources).",
            )

    def environment(self, case: Case, lock: Lock | None = None) -> Environment:
        """The case's environment, resolved and built. For a GPU case, one whose framework trains on the GPU."""
        spec = case.config.environment
        key = f"{lock.digest if lock else ''} {case.runtime} {case.config.services} {spec.model_dump(exclude={'env'})}"
        found = self._once(key, lambda: self._environment(case, lock))
        if isinstance(found, BuildError):
            raise found
        return found

    def _environment(self, case: Case, lock: Lock | None) -> Environment | BuildError:
        """A build that failed would fail again, so its error is kept in place of the environment."""
        spec = case.config.environment
        if spec.gpu and not self._card:  # before a build of several gigabytes
            self._card = self.engine.require_gpu()
        try:
            environment = self._own_environment(case) or self._build(lock or lock_for(self.engine, case))
        except BuildError as error:
            if spec.project:
                error.advice += " With --no-install, the project runs from its files and is not built."
            return error
        if spec.gpu:
            self._check_gpu(environment, case)
        return environment

    def packages(self, case: Case, lock: Lock | None) -> dict[str, str]:
        """What the case's environment would hold, told without a build where that can be done."""
        if self.interpreter or case.config.environment.gpu:
            return self.environment(case, lock).packages
        return (lock or lock_for(self.engine, case)).versions

    def fetched_models(self, case: Case) -> list[models.HubModel]:
        """Every trial of a run gets the same revision."""
        wanted = models.wanted(case)
        formats = models.formats_for(self.packages(case, None)) if wanted else ()

        def model(name: str) -> models.HubModel:
            def fetch(revision: str | None) -> models.HubModel:
                most = case.config.limits.disk
                return self._once(
                    f"model {name} {formats}", lambda: models.fetch(name, revision, most, formats)
                )

            return fetch(self._once(f"revision {name}", lambda: fetch(wanted[name]).revision))

        return [*map(model, wanted)]

    def _kernel_cache(self, case: Case, environment: Environment) -> str | None:
        """Where the GPU's driver keeps what it compiles. A case can write there, so it lasts for one run only."""
        if not case.config.environment.gpu:
            return None
        return self._once(f"kernels {environment.id}", self._new_folder)

    def s3_server(self) -> Environment:
        platform = self.engine.facts.platform
        return self._once("s3", lambda: self.engine.build(resolve(tools.S3_SERVER, "python", platform)))

    def _given(self, case: Case) -> Given | None:
        """The user's files that the case may read."""
        require_data(case)
        if not case.data:
            return None
        key = f"given {sorted(case.data.items())}"
        return self._once(key, lambda: self._stack.enter_context(self.engine.given_folder(case.data)))

    def data(self, case: Case, environment: Environment) -> str | None:
        """The folder that the case's set-up filled, if it has a set-up or a service."""
        config = case.config
        if not config.setup and not config.services.s3:
            return None
        inputs = sorted((name, content) for name, content in case.files.items() if name != config.script)
        key = hashlib.sha256(
            repr((environment.id, config.setup, config.environment.env, inputs)).encode()
        ).hexdigest()
        return self._once(key, lambda: self._set_up(case, environment))

    def job(self, case: Case, lock: Lock | None = None) -> Job:
        """What runs the case's files. Those under `data/` are in the data folder already, where there is one."""
        given, models = self._given(case), self.fetched_models(case)
        environment = self.environment(case, lock)
        data = self.data(case, environment)
        files = {f"extra/models/{name}": file for model in models for name, file in model.files.items()}
        files |= {
            f"case/{name}": file
            for name, file in case.files.items()
            if not (data and name.startswith("data/"))
        }
        gpu, kernels = case.config.environment.gpu, self._kernel_cache(case, environment)
        return Job(environment, case.config.limits, files, data, gpu=gpu, kernel_cache=kernels, given=given)

    def _new_folder(self) -> str:
        return self._stack.enter_context(self.engine.data_folder())

    def _once(self, key: str, make: Callable[[], T]) -> T:
        lock = self._turns.setdefault(key, threading.Lock())
        while not lock.acquire(timeout=deadline.left(1)):
            deadline.check()
        try:
            if key not in self._made:
                self._made[key] = make()
            return cast(T, self._made[key])
        finally:
            lock.release()

    def _own_environment(self, case: Case) -> Environment | None:
        if not self.interpreter:
            return None
        from reprokit.engines.local.engine import LocalEngine
        from reprokit.engines.local.interpreter import inspect_interpreter

        if case.runtime != "python":
            raise InputError("--python does not apply to a Node script.", "Leave it out.")
        assert isinstance(self.engine, LocalEngine)
        self._warn("This ran in an existing interpreter, with its packages as they were. There is no lock.")
        return inspect_interpreter(self.interpreter, self.engine.base)

    def _build(self, lock: Lock) -> Environment:
        card = self._card
        if card and (warning := cuda.card_warning(card.name, card.compute_capability or 0, lock)):
            self._warn(warning)
        for each in lock.rebuilt:
            self._warn(
                f"The index no longer has {each.name} {each.version}, so this ran with conda-forge's. "
                "That is another build of it, which may behave differently."
            )
        return self.engine.build(lock)

    def _check_gpu(self, environment: Environment, case: Case) -> None:
        checkable = [framework for framework in frameworks.FRAMEWORKS if framework.gpu]
        framework = next((each for each in checkable if each.package_in(environment.packages)), None)
        if not framework:
            titles = listed([each.title for each in checkable], "or")
            self._warn(f"The case was given a GPU, but with no {titles}, nothing checked that it used it.")
            return
        progress.say(f"Checking that {framework.title} trains on the GPU")
        limits, kernels = self.roomy(case.config.limits), self._kernel_cache(case, environment)
        job = Job(environment, limits, gpu_check(framework), gpu=True, kernel_cache=kernels)
        with supervised(self.engine, job, Task(GPU_CHECK, env=case.config.environment.env)) as running:
            if problem := wait_for(running, job):
                raise GpuError(
                    f"{framework.title} cannot train on the GPU, so the case was not run. {problem}",
                    "Check the build, the driver and the card against docs/gpu.md, or leave out --gpu.",
                )

    def _set_up(self, case: Case, environment: Environment) -> str:
        config, folder = case.config, self._new_folder()
        progress.say("Setting up the data")
        files = {f"case/{name}": content for name, content in case.files.items()}
        job = Job(
            environment, self.roomy(config.limits), files, folder, writes_data=True, given=self._given(case)
        )
        task = Task(
            config.setup or "nothing.py",
            own_script=not config.setup,
            given=[*case.data],
            env=config.environment.env,
        )
        with supervised(self.engine, job, task) as running:
            if problem := wait_for(running, job):
                raise InputError(
                    f"The set-up {config.setup} did not finish. {problem}",
                    "Mend it so that it runs in this environment and writes only under data/.",
                )
        return folder

    def roomy(self, limits: Limits) -> Limits:
        """For jobs that are not measured, and so should not fail on a tight limit."""
        memory = max(limits.memory, min(4 * GIB, self.engine.facts.memory_bytes))
        return Limits(memory=memory, disk=limits.disk, timeout=max(limits.timeout, 1800))


def gpu_check(framework: Framework) -> dict[str, bytes]:
    """The files of a job that fails unless the framework trains on a GPU. With none, it may quietly use the CPU."""
    assert framework.gpu
    failure = f"{framework.title} lists no GPU device."
    script = (
        f"{framework.gpu.check}\nif not sees_gpu:\n    raise SystemExit({failure!r})\n{framework.gpu.step}\n"
    )
    return {f"case/{GPU_CHECK}": script.encode()}
