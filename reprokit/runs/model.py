"""A run and its trials, as they are stored and as `--json` prints them."""

import datetime
from typing import Literal, NamedTuple

from reprokit import __version__
from reprokit.cases.model import EnvironmentSpec, Outcome, Verdict
from reprokit.runs.evidence import Basis, BugKind, Caught, Crashed, Hung, Raised, Stack, StandIn, Thread
from reprokit.runs.findings.bisection import Bisection
from reprokit.runs.findings.explanation import Explanation
from reprokit.runs.findings.minimization import Minimization
from reprokit.runs.findings.output import Printed
from reprokit.runs.findings.release import Unreleased
from reprokit.runs.findings.replay import Replay
from reprokit.runs.findings.routes import Route
from reprokit.runs.findings.slowdown import TimeComparison, Timing
from reprokit.runs.findings.tests import MeasuredTest
from reprokit.runs.findings.triage import Triage
from reprokit.runs.findings.unknown import WhyUnknown
from reprokit.runs.findings.verification import Verification
from reprokit.runs.findings.watch import Watch
from reprokit.runs.record import Record
from reprokit.runs.transcript import Sighting

RUN_FORMAT = 2

Purpose = Literal["measure", "explain", "bisect", "minimize", "triage", "verify"]
StepKind = Literal[
    "loop", "comprehension", "mark", "fit", "evaluate", "predict", "optimizer", "test", "request"
]


class LoopIdentity(NamedTuple):
    """Steps compare only where this is equal."""

    kind: StepKind
    place: str | None
    """`FILE:LINE`, or a route's counter. None for a framework's batches and for the runs of a test."""


class Growth(Record):
    """The shape and rate of one quantity over a trial."""

    peak_bytes: int | None = None
    verdict: Verdict = "inconclusive"
    verdict_reason: str | None = None
    """The evidence in a sentence; for `inconclusive`, also what would settle it."""
    growth_bytes_per_step: float | None = None
    growth_interval: tuple[float, float] | None = None
    """The 95% interval of the growth per step."""
    growth_bytes_per_second: float | None = None
    rules_out_bytes_per_step: float | None = None
    """For `bounded`: a leak of more than this would have shown."""
    rules_out_bytes_per_second: float | None = None
    """The same, where there are no steps."""
    first_use_bytes: int | None = None
    """What held memory gained by the first use of memory that was allocated before. The rate leaves it out."""
    given_back_bytes: int | None = None
    """For `growing`: how much of the rise was given back before the script ended, if that is most of it."""


class GpuGrowth(Growth):
    source: Literal["framework", "nvml"] = "nvml"
    """The counter that the verdict rests on: the framework's bytes in use, or the whole card's."""
    framework_peak_bytes: int | None = None
    nvml_peak_bytes: int | None = None


class CountGrowth(Growth):
    """TensorFlow.js tensors, descriptors or threads. The verdict is about their count, and only tensors have bytes."""

    peak_count: int | None = None
    growth_count_per_step: float | None = None
    growth_count_per_second: float | None = None
    route: str | None = None
    """Of a server: the route whose requests are the steps."""


class Phase(Record):
    """A part of a trial that is spent in one loop, or outside any."""

    line: str | None = None
    """`FILE:LINE` of the loop. None outside any, and for a framework's batches."""
    step: str | None = None
    kind: StepKind | None = None
    process: str = "main"
    """`main`, or `child 1` and so on by the order of their starts. Of a rise, the one whose memory rose."""
    verdict: Verdict
    steps: int | None = None
    growth_bytes_per_step: float | None = None
    start_seconds: float
    seconds: float
    rise_bytes: int
    """From its start to its end."""
    is_set_up: bool = False
    """It prepared for a later phase, or cleared up after one, so its rise does not count as growth."""
    decides: bool = False
    """The trial's verdict and rate are this phase's."""


class Lengthening(Record):
    """How a trial was made longer than the case as it is written."""

    of: int | None = None
    """The number of the trial that it makes longer. None where it only follows another's example."""
    factor: int
    loop: str | None = None
    """The key of the counter whose loop has that many times the passes. None where it only got more time."""
    label: str | None = None
    """That loop, in words."""
    step: str | None = None
    """The key of the counter that makes the steps."""
    pause_seconds: float = 0
    """The least time that a step takes, where the loop was too quick to sample."""
    timeout: float
    set_aside: str | None = None
    """Why it says nothing of the case as written, as a clause."""


class Machine(Record):
    """Where a trial ran, as the probe saw it."""

    name: str | None = None
    """The host's name. Reports never show it."""
    os: str | None = None
    kernel: str | None = None
    architecture: str | None = None
    glibc: str | None = None
    cores: int | None = None
    memory_bytes: int | None = None
    cgroup_version: int | None = None
    engine_version: str | None = None
    sandboxed: bool = True
    emulated: bool = False
    """Whether the engine's processor has another architecture."""
    gpu_card: str | None = None
    gpu_memory_bytes: int | None = None
    gpu_driver: str | None = None


class TrialFacts(Growth):
    """One execution of one variant in one environment. Nothing here changes once it has ended.

    Its `Growth` fields are about held memory.
    """

    number: int
    variant: str
    purpose: Purpose = "measure"
    """Only `measure` trials run undisturbed and in full. The others serve an experiment."""
    label: str | None = None
    """What sets it apart from other trials of its variant: a matrix cell, a release, a remedy."""
    args: list[str] = []
    env: dict[str, str] = {}
    """The variables that the case, the variant and the user set."""
    case_files: str | None = None
    """The folder, under the run's `files`, with its case's files. Trials of format 1 have none."""

    engine: str
    environment: str | None = None
    python: str | None = None
    node: str | None = None
    packages: dict[str, str] = {}
    machine: Machine | None = None
    limit_bytes: int
    limit_by: Literal["cgroup", "watchdog"] | None = None

    outcome: Outcome = "interrupted"
    reason: str | None = None
    """How it ended, in a sentence."""
    exit_code: int | None = None
    signal: int | None = None
    seconds: float | None = None
    steps: int | None = None
    step: str | None = None
    """What one step is, such as "the loop on line 12"."""
    step_kind: StepKind | None = None
    step_line: str | None = None
    """`FILE:LINE` of the loop or the mark whose steps the rate is for."""
    step_counter: str | None = None
    """The column of the samples that counts those steps."""
    process: str | None = None
    """The process that the verdict is about."""
    phases: list[Phase] = []
    is_server: bool = False
    routes: list[Route] = []
    """Of a server that was driven by requests."""
    lengthened: Lengthening | None = None
    replaces: int | None = None
    """The number of a trial that this one stands for, since the script or the environment was mended after it."""
    first_step_peak_bytes: int | None = None
    disturbed: bool = False
    """Something interfered with measuring; `reason` says what."""
    gpu: GpuGrowth | None = None
    tensors: CountGrowth | None = None
    descriptors: CountGrowth | None = None
    thread_count: CountGrowth | None = None
    unreleased: Unreleased | None = None
    """For a signature with `not_released`."""

    error: Raised | None = None
    """The main thread's uncaught exception, or else the first of another thread or a child."""
    caught: list[Caught] | None = None
    """The most frequent first. Trials of format 1 did not count them."""
    crash: Crashed | None = None
    hang: Hung | None = None
    """Of a trial that was still running when its time was up, or that was ended for a deadlock."""
    stack: Stack | None = None
    """Of the crash, the error or the hang."""
    threads: list[Thread] = []
    """The same stacks, thread by thread."""
    printed: Printed | None = None
    sighting: Sighting | None = None
    """What its transcript shows of its signature. None where it kept no transcript."""
    timing: Timing | None = None
    stand_ins: list[StandIn] = []
    files_read: list[str] | None = None
    """Those of the case's files that it read. None where they were not watched."""

    messages: list[str] = []
    """Which of the messages that the case's conditions name were in its output."""


class Trial(TrialFacts):
    """A trial's facts beside its judgement, which `bugs.signature.judge` computes from the facts of the whole run."""

    shows_bug: bool | None = None
    doubt: str | None = None
    """Where a stand-in or a failed download is why `shows_bug` is None, a sentence that says so."""
    why_unknown: WhyUnknown | None = None
    """Where `shows_bug` is None for a reason that the judge can name."""
    expectation_met: bool | None = None
    """None where the variant expects nothing, or where it could not be told."""
    unmet: list[str] = []
    """Each part of the expectation that failed or could not be told."""

    def facts(self) -> str:
        """As JSON. A ratio of times is a judgement too, since it takes later trials."""
        return self.model_dump_json(
            include={*TrialFacts.model_fields}, exclude={"timing": {"ratio", "interval"}}
        )

    @property
    def raised(self) -> Raised | None:
        """The exception that it is judged by, which the script may have caught."""
        return (self.sighting and self.sighting.error) or self.error

    @property
    def title(self) -> str:
        return f"{self.variant} ({self.label})" if self.label else self.variant

    @property
    def names(self) -> tuple[int, str, str | None]:
        """As its events of progress give them."""
        return self.number, self.variant, self.label

    @property
    def loop(self) -> LoopIdentity | None:
        """What makes its steps."""
        place = self.step_line if self.step_kind in ("loop", "comprehension", "mark") else None
        place = self.step_counter if self.step_kind == "request" else place
        return LoopIdentity(self.step_kind, place) if self.step_kind else None

    @property
    def rise_bytes(self) -> int:
        """How much memory rose in the phase that the verdict is about."""
        return max((phase.rise_bytes or 0 for phase in self.phases if phase.decides), default=0)

    @property
    def is_set_aside(self) -> bool:
        """Whether it was lengthened and then broke, or has not ended."""
        longer = self.lengthened
        return bool(
            longer and longer.of and (longer.set_aside or self.outcome in ("interrupted", "untested"))
        )


class EnvironmentRecord(Record):
    """An environment that a run used. Its lock is stored beside the run."""

    id: str
    spec: EnvironmentSpec
    """What was asked for."""
    as_of: datetime.date | None = None
    base: str
    """The base image and its digest, or the host's glibc."""
    image: str | None = None
    """The id of the image that it was mounted into."""
    cuda: str | None = None
    cudnn: str | None = None
    locked: bool = True
    """False for a user's own interpreter, which has a list of packages but no lock."""


class Run(Record):
    """The trials of one command, and what was concluded from them."""

    format: int = RUN_FORMAT
    id: str
    case: str
    bug: BugKind | None = None
    """The kind that is looked for."""
    library: str | None = None
    """The package that the case's report is about."""
    reproduced: bool | None = None
    headline: str = ""
    """The answer, as the reply's first sentences. It and the next five are filled in by `reports.finding.conclude`."""
    basis: Basis | None = None
    """What a yes rests on."""
    why_unknown: WhyUnknown | None = None
    control: str | None = None
    """The release, commit or variant on which the same case did not show the bug."""
    edited: bool = False
    """The case is not what the importer's rules made of the report."""
    edit_doubt: str | None = None
    """Why what looks like the bug may come from the edit. With it, the run gives no yes."""
    reader: str | None = None
    """`rules`, or the name of the model that wrote the case. None for one that was not imported."""
    command: str = "run"
    repeat_command: list[str] = []
    """The words of the command that repeats it."""
    created: datetime.datetime
    reprokit: str = __version__
    status: Literal["running", "finished", "interrupted", "failed"] = "running"
    warnings: list[str] = []
    """What a reader must know to weigh the result."""
    stand_ins: list[str] = []
    """Each that a trial really used, in words."""
    trials: list[Trial] = []
    environments: dict[str, EnvironmentRecord] = {}
    explanation: Explanation | None = None
    bisection: Bisection | None = None
    minimization: Minimization | None = None
    triage: Triage | None = None
    verification: Verification | None = None
    tests: list[MeasuredTest] | None = None
    replay: Replay | None = None
    watch: Watch | None = None
    slowdown: TimeComparison | None = None

    @property
    def measured(self) -> list[Trial]:
        """The trials that count. A longer one stands for the one that it lengthens, unless it was set aside."""
        trials = [trial for trial in self.trials if trial.purpose == "measure" and not trial.is_set_aside]
        outdone = {trial.lengthened.of for trial in trials if trial.lengthened}
        outdone |= {trial.replaces for trial in self.trials}
        return [trial for trial in trials if trial.number not in outdone]

    @property
    def baseline(self) -> str | None:
        """The variant or release that each trial was paired with."""
        return self.slowdown.baseline if self.slowdown else None

    def numbered(self, number: int | None) -> Trial | None:
        return next((trial for trial in self.trials if trial.number == number), None)
