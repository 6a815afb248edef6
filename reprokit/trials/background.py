"""Fetching and building the next environment while a trial runs, where that cannot change what it shows."""

from collections.abc import Callable

from reprokit import deadline, progress
from reprokit.bugs.kinds import kind_of, signature_of
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from reprokit.deadline import Background, cancel_all
from reprokit.engines.base import BUILD_MEMORY
from reprokit.engines.cache import holds
from reprokit.engines.source_builds import lock_for
from reprokit.environments import downloads, recipe
from reprokit.runs.model import Trial
from reprokit.trials.plan import Plan
from reprokit.trials.preparation import Preparation

_MOST_SLOWING = 3
"""A trial must have this much room in its timeout, since a build can take most of the cores."""
SHARE_OF_MEMORY = 0.75
"""Page cache, the engine and everything else on the machine need the rest."""


def may_share_machine(like: Trial, config: CaseConfig) -> bool:
    """Whether a trial like this one shows the same on a busy machine.

    Growth a step does. A time, a peak, a hang and a crash that comes from a race may not.
    """
    signature = signature_of(config)
    return (
        kind_of(signature, like).stop_at_first_sight(signature) is not None
        and like.outcome in ("completed", "stopped", "oom")
        and like.growth_bytes_per_step is not None
        and _MOST_SLOWING * (like.seconds or 0) < config.limits.timeout
    )


class BackgroundBuilds:
    """Work for later trials. Its errors are left for the trial that needs the environment to meet."""

    def __init__(self, prepare: Preparation) -> None:
        self._prepare = prepare
        self._fetches: list[Background[object]] = []
        self._builds: list[Background[object]] = []

    def fetch(self, case: Case) -> None:
        """Resolve the case's environment and download its files."""
        engine = self._prepare.engine

        def work() -> None:
            lock = lock_for(engine, case)
            if not engine.find(lock):
                with holds.on_downloads(recipe.needed(lock)):
                    downloads.fetch_all(recipe.needed(lock))

        self._start(self._builds if case.config.environment.sources else self._fetches, work)

    def build(self, case: Case) -> None:
        """Build it too and set up its data, after any earlier build. A machine without room only fetches."""
        prepare, earlier = self._prepare, self._builds[-1:]
        if not self._has_room(case):
            self.fetch(case)
            return

        def work() -> None:
            for other in earlier:
                other.join()
            deadline.check()
            prepare.data(case, prepare.environment(case))

        self._start(self._builds, work)

    def build_services(self, case: Case) -> None:
        if case.config.services.s3 and self._has_room(case):
            self._start(self._builds, self._prepare.s3_server)

    def make_way_for(self, plan: Plan) -> None:
        """Wait for all that could disturb the plan's trial. One that is timed is disturbed by a download too."""
        if not (plan.probe and plan.shares_machine):
            for work in self._builds if plan.probe else (*self._fetches, *self._builds):
                work.join()
        deadline.check()

    def close(self) -> None:
        started, self._fetches, self._builds = [*self._fetches, *self._builds], [], []
        cancel_all(started)

    def _has_room(self, case: Case) -> bool:
        facts, config = self._prepare.engine.facts, case.config
        fits = config.limits.memory + BUILD_MEMORY <= SHARE_OF_MEMORY * facts.memory_bytes
        return fits and facts.cores > 1 and not config.environment.gpu

    def _start(self, started: list[Background[object]], work: Callable[[], object]) -> None:
        if not self._prepare.interpreter:
            with progress.prefixed("ahead: "):
                started.append(Background(work))
