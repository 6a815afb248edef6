"""The one way that experiments run trials: into a stored run, on one engine."""

import contextlib
import dataclasses
import math
import shlex
import threading
from collections.abc import Iterator, Mapping, Sequence

from reprokit import frameworks, progress
from reprokit.bugs.kinds import kind_named, kind_of, looked_for, signature_of
from reprokit.bugs.signature import judge
from reprokit.bugs.watching import agent_options
from reprokit.cases.case import Case
from reprokit.cases.model import Conditions, Outcome
from reprokit.deadline import Background
from reprokit.engines.base import Engine, Environment, Job
from reprokit.engines.choose import EngineChoice
from reprokit.engines.platforms import open_for
from reprokit.environments import cuda
from reprokit.errors import BuildError, InputError, NetworkError
from reprokit.runs.model import EnvironmentRecord, Purpose, Trial
from reprokit.runs.store import StoredRun
from reprokit.trials import services
from reprokit.trials.background import BackgroundBuilds
from reprokit.trials.following import Follower
from reprokit.trials.jobs import Task, project_of, supervised
from reprokit.trials.plan import Plan
from reprokit.trials.preparation import Preparation
from reprokit.trials.recording import Recording
from reprokit.trials.serving import driver_options
from reprokit.units import format_duration, format_size

UNTESTABLE = (InputError, BuildError, NetworkError)
"""Failures of one environment, after which the other trials of a run can go on."""

_SECONDS_BETWEEN_TIMED_SAMPLES = 0.5
_SECONDS_BETWEEN_SERVED_SAMPLES = 0.025
"""Requests wait for samples."""

Filing = Mapping[Outcome, tuple[Purpose, str]] | None


class Runner:
    """Trials may be run from several threads at once."""

    def __init__(self, choice: EngineChoice, engine: Engine, case: Case, stored: StoredRun) -> None:
        self.choice = choice
        self.engine = engine
        self.case = case
        """The case that the run is about. Each trial is judged by the signature of its own plan's case."""
        self.stored = stored
        self.run = stored.run
        self.prepare = Preparation(engine, choice.interpreter, self.warn)
        self.background = BackgroundBuilds(self.prepare)
        self._is_closed = False
        self._writing = threading.RLock()

    def trial(self, plan: Plan, filed_as: Filing = None) -> Trial:
        """Run and store one trial. Raises one of `UNTESTABLE` if it cannot be prepared.

        `filed_as` gives the outcomes for which it is stored with another purpose and label than the plan's.
        """
        case, config = plan.case, plan.case.config
        self.prepare.require_room(config.limits)
        s3 = config.services.s3 if plan.variant.services else None
        if s3:
            services.require_s3_support(self.prepare.packages(case, plan.lock))
        job = self.prepare.job(case, plan.lock)
        extra = {f"extra/{name}": file for name, file in plan.extra_files.items()}
        job = dataclasses.replace(job, files={**job.files, **extra})
        self.background.make_way_for(plan)
        if not s3:
            return self._measure(plan, job, None, filed_as)
        with services.s3_service(self.engine, self.prepare.s3_server(), job, s3) as service:
            return self._measure(plan, dataclasses.replace(job, peer=service.running), service, filed_as)

    def trial_or_untested(self, plan: Plan) -> Trial:
        """As `trial`, but one that cannot be prepared is stored as `untested`, with the reason."""
        try:
            return self.trial(plan)
        except UNTESTABLE as error:
            return self.untested(plan, error.message)

    def untested(self, plan: Plan, reason: str) -> Trial:
        trial = self._new_trial(plan, None)
        trial.outcome, trial.reason = "untested", reason
        self._end(trial)
        return trial

    def use(self, case: Case) -> None:
        """Make the run about another form of its case, which a report then quotes. Each trial keeps its own."""
        with self._writing:
            self.case = case
            self.stored.save_case(case.having_used(self.run.stand_ins) if self.run.stand_ins else case)

    def look_for(self, signature: Conditions) -> None:
        """Give a run that had no signature this one, and judge its trials by it."""
        self.use(self.case.with_config(signature=signature))
        self._judge()

    def _judge(self) -> None:
        with self._writing:
            judge(self.run, self.case.config, self.stored.settings())
            if self.run.stand_ins:
                self.use(self.case)
            self.stored.save()

    def _end(self, trial: Trial) -> None:
        self.stored.end_trial(trial)
        self._judge()
        text = f"{trial.title}: {_result(trial, kind_named(self.run.bug).builds_up)}"
        rate = trial.growth_bytes_per_step
        progress.send(
            progress.TrialEnded(text, *trial.names, trial.outcome, trial.verdict, trial.seconds, rate)
        )

    def warn(self, message: str) -> None:
        """Tell the user now, and the report's reader later."""
        with self._writing:
            if message not in self.run.warnings:
                self.run.warnings.append(message)
                progress.warn(message)

    def close(self, until: float = math.inf) -> None:
        """End the work of other threads, and remove the data. After `until` that goes on unwatched."""
        if self._is_closed:
            return
        self._is_closed = True

        def clear_up() -> None:
            self.background.close()
            self.prepare.close()

        Background(clear_up).join(until)

    def _measure(self, plan: Plan, job: Job, service: services.Service | None, filed_as: Filing) -> Trial:
        config = plan.case.config
        trial = self._new_trial(plan, job.environment)
        signature = signature_of(config)
        conditions = (config.signature, *(variant.expect for variant in config.variants))
        watched = agent_options(config, trial.packages)
        task = Task(
            config.script,
            project=project_of(plan.case, job.environment.lock),
            server=driver_options(plan),
            given=[*plan.case.data],
            args=trial.args,
            env=(service.variables if service else {}) | trial.env,
            agent={"gpu": job.gpu, **watched, **plan.agent, **_plugins(plan)} if plan.probe else None,
            stand_ins=self._stand_ins(plan.case),
            sample_seconds=_seconds_between_samples(plan),
            watch_for_hang=plan.probe and kind_of(signature).watches_for_hang,
            preload=plan.preload,
            messages=[condition.message for condition in conditions if condition and condition.message],
        )
        progress.send(progress.TrialStarted(f"{trial.title}: running", *trial.names))
        recording = Recording(
            self.stored.trial_folder(trial), shlex.join([config.script or "project", *trial.args])
        )
        follower = Follower(plan, trial, recording, self.engine.facts, self.warn)
        try:
            with recording, supervised(self.engine, job, task) as running:
                follower.follow(running, lambda: self._save(trial))
                if service and service.ended.is_set():
                    trial.disturbed = True
                    trial.reason = f"{trial.reason or ''} The S3 service ended during the trial.".strip()
        finally:
            from reprokit.trials.summarising import summarise

            summarise(trial, plan.case, recording)
            if trial.lengthened and (before := self.run.numbered(trial.lengthened.of)):
                from reprokit.analysis.lengthening import why_set_aside

                trial.lengthened.set_aside = why_set_aside(
                    before, self.stored.notes(before), trial, recording.samples, recording.notes
                )
            trial.purpose, trial.label = (filed_as or {}).get(trial.outcome, (plan.purpose, plan.label))
            self._end(trial)
        return trial

    def _revisions(self, case: Case) -> dict[str, str]:
        return {model.name: model.revision for model in self.prepare.fetched_models(case)}

    def _stand_ins(self, case: Case) -> dict[str, object] | None:
        asked = case.config.stand_ins
        options: dict[str, object] = {
            "allow": asked.allow,
            "tables": asked.tables,
            "models": self._revisions(case),
        }
        return options if any(options.values()) else None

    def _save(self, trial: Trial) -> None:
        with self._writing:
            self.stored.save_running(trial)

    def _new_trial(self, plan: Plan, environment: Environment | None) -> Trial:
        config = plan.case.config
        trial = Trial(
            number=0,
            variant=plan.variant.name,
            purpose=plan.purpose,
            label=plan.label,
            lengthened=plan.lengthening and plan.lengthening.model_copy(),
            replaces=plan.replaces,
            args=plan.variant.args,
            env=config.environment.env | plan.variant.env | dict(plan.env),
            engine=self.engine.name,
            limit_bytes=config.limits.memory,
            reason="reprokit was stopped before the trial ended.",
        )
        if environment:
            trial.environment, trial.packages = environment.id, environment.packages
            trial.python = environment.python
            trial.env = frameworks.variables(environment.packages) | trial.env
            if environment.lock and (node := environment.lock.conda_version("nodejs")):
                trial.python, trial.node = None, node
            self._keep(environment, plan.case)
        with self._writing:
            self.stored.add_trial(trial, plan.case)
            self._save(trial)
        return trial

    def _keep(self, environment: Environment, case: Case) -> None:
        lock = environment.lock
        with self._writing:
            if environment.id in self.run.environments:
                return
            if lock:
                self.stored.save_lock(
                    environment.id, dataclasses.replace(lock, models=(*self._revisions(case).items(),))
                )
            self.run.environments[environment.id] = EnvironmentRecord(
                id=environment.id,
                spec=case.config.environment,
                as_of=lock.as_of if lock else None,
                base=environment.base,
                image=environment.image,
                cuda=cuda.cuda_version(lock) if lock else None,
                cudnn=cuda.cudnn_version(lock) if lock else None,
                locked=lock is not None,
            )


@contextlib.contextmanager
def open_runner(
    choice: EngineChoice,
    case: Case,
    command: str,
    repeat_command: list[str],
    resume: StoredRun | None = None,
    cells: Sequence[Case] = (),
) -> Iterator[Runner]:
    """A runner with a new run, or one to resume.

    `cells` are the cases of a matrix, which the platform has to suit too.
    """
    engine = open_for(choice, [case, *cells])
    stored = resume or StoredRun.create(case, command, repeat_command)
    with stored.under_way(), contextlib.closing(Runner(choice, engine, case, stored)) as runner:
        yield runner


def _seconds_between_samples(plan: Plan) -> float | None:
    if not plan.probe:
        return _SECONDS_BETWEEN_TIMED_SAMPLES
    return _SECONDS_BETWEEN_SERVED_SAMPLES if plan.case.config.server else None


def _plugins(plan: Plan) -> dict[str, object]:
    config = plan.case.config
    options = {"repeats": plan.repeats_test, "seconds": config.limits.timeout, "memory": config.limits.memory}
    own = {"pytest_steps": options} if config.test else {"serving": {}} if config.server else {}
    asked = plan.agent.get("plugins", {})
    found = {**asked, **own, **kind_named(looked_for(config)).plugins(config.signature, asked)}
    return {"plugins": found} if found else {}


def _result(trial: Trial, has_verdict: bool) -> str:
    if trial.seconds is None:
        return f"{trial.outcome}. {trial.reason}"
    rate = trial.growth_bytes_per_step
    unit = "request" if trial.step_kind == "request" else "step"
    growth = f" at {format_size(rate)} a {unit}" if rate is not None and trial.verdict == "growing" else ""
    shape = f", {trial.verdict}{growth}" if has_verdict else ""
    return f"{trial.outcome} after {format_duration(trial.seconds)}{shape}"
