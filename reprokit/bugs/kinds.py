"""The kinds of bug."""

from reprokit.bugs.base import Bug
from reprokit.bugs.conditions import judged_growth
from reprokit.bugs.crash import Crash
from reprokit.bugs.error import Error
from reprokit.bugs.hang import Hang
from reprokit.bugs.memory import Memory
from reprokit.bugs.output import Output
from reprokit.bugs.slowdown import Slowdown
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig, Conditions
from reprokit.runs.evidence import BugKind
from reprokit.runs.model import Run, Trial

KINDS: list[type[Bug]] = [Slowdown, Output, Crash, Hang, Error, Memory]
"""The first that claims a bug has it. Memory claims whatever is left."""

_OF_MEMORY = {"verdict", "min_growth_per_step", "max_growth_per_step", "min_peak", "max_peak", "control"}
_OF_MEMORY |= {"leaks", "not_released"}


def signature_of(config: CaseConfig) -> Conditions | None:
    """The case's signature, unless it is empty."""
    signature = config.signature
    return signature if signature and signature.model_dump(exclude_defaults=True) else None


def kind_of(signature: Conditions | None, trial: Trial | None = None) -> type[Bug]:
    return next(kind for kind in KINDS if kind.claims(signature, trial))


def looked_for(config: CaseConfig, trial: Trial | None = None) -> BugKind | None:
    """The kind that a run of the case is about. With no signature, a trial that shows a bug can settle that."""
    signature = signature_of(config)
    if signature is None and config.reporter.imported:
        return None if config.reporter.unclear else "memory"
    if signature and signature.model_dump(exclude_defaults=True).keys() & _OF_MEMORY:
        return "memory"
    return kind_of(signature, trial).kind


def bug_in(trial: Trial, signature: Conditions | None) -> Bug:
    """The bug that this trial shows, for other trials to be compared with."""
    return kind_of(signature, trial)(signature, trial)


def kind_named(name: BugKind | None) -> type[Bug]:
    return next((kind for kind in KINDS if kind.kind == name), Bug)


def kind_in(run: Run, config: CaseConfig | None = None) -> type[Bug]:
    """A run that names no kind looks for nothing, or was stored by a release that knew only memory."""
    if run.bug:
        return kind_named(run.bug)
    has_criterion = run.triage.has_criterion if run.triage else not (config and config.reporter.unclear)
    return Memory if has_criterion else Bug


def baseline_of(case: Case) -> str | None:
    """The variant or release that each trial is timed against, if any."""
    return case.config.signature.slower_than if case.config.signature else None


def kind_to_explain(config: CaseConfig, trial: Trial | None) -> type[Bug]:
    """A script that dies as its memory grows has a memory bug, unless the signature names an error or a check."""
    signature, kind = signature_of(config), kind_named(looked_for(config, trial) or Memory.kind)
    if trial is None or kind not in (Memory, Error, Crash):
        return kind
    if signature and (signature.error or signature.check or signature.frames):
        return kind
    if trial.outcome == "oom" or judged_growth(trial).verdict == "growing":
        return Memory
    if signature:
        return kind
    has_raised = trial.outcome == "failed" and trial.error and not config.reporter.imported
    return kind if trial.crash else Error if has_raised else Memory
