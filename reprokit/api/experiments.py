"""The commands that run trials."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from reprokit.api.calls import use_case
from reprokit.api.cases import cases_in, import_
from reprokit.api.flags import Flags
from reprokit.cases import loading
from reprokit.errors import InputError
from reprokit.experiments.replay.source import open_case, open_source
from reprokit.experiments.run.cases import run_cases
from reprokit.experiments.run.matrix import cells_of
from reprokit.experiments.run.measure import CasePlans, failed_checks, measure, plans_for
from reprokit.options import (
    BisectOptions,
    ExplainOptions,
    InboxOptions,
    Location,
    MinimizeOptions,
    RunOptions,
    TriageOptions,
    TrialOptions,
    VerifyOptions,
    WatchOptions,
)
from reprokit.results import CheckError, Run
from reprokit.text import is_url
from reprokit.trials.budget import seconds_to_wind_up, stated_ceiling, until
from reprokit.trials.runner import open_runner

if TYPE_CHECKING:
    from reprokit.runs.findings.inbox import Inbox

_TRIAGE_SECONDS, _MINIMIZE_SECONDS = 20 * 60, 5 * 60


@use_case
def run(case: Location, **options: Unpack[RunOptions]) -> Run:
    """Run a case under a memory limit and say what happened. A report is replayed."""
    if not options.get("command") and cases_in([case]) != [str(case)]:
        raise InputError(f"{case} is a folder of cases.", "Name one of them, or call `run_all([folder])`.")
    return run_all([case], **options)[0]


@use_case
def run_all(
    cases: Sequence[Location], *, each: Callable[[Run], object] | None = None, **options: Unpack[RunOptions]
) -> list[Run]:
    """Run several cases, or folders of them, with the same options. `each` is given each run as it ends."""
    from reprokit.experiments.replay.comparison import compare

    flags = Flags(options)
    choice, overrides = flags.choice(), flags.overrides()
    names = map(str, cases) if "command" in flags else cases_in(cases)
    sources = {name: open_source(name, overrides) for name in names}
    wanted = flags.all("variant"), options.get("repeat") or 1, "stop_early" in flags
    planned = [
        CasePlans(
            plans_for(
                cells_of(source.case, overrides), *wanted, "lengthen" in flags or source.was_lengthened
            ),
            flags.command("run", name),
        )
        for name, source in sources.items()
    ]
    done = run_cases(choice, planned, flags.one("scheduler"))
    runs, failures = [], []
    for source, plans, stored in zip(sources.values(), planned, done, strict=True):
        compare(source, stored)
        runs.append(Run.ended(stored))
        if each:
            each(runs[-1])
        if "check" in flags:
            failures += [f"{stored.run.case}: {why}" for why in failed_checks(plans.case, stored.run)]
    if failures:
        raise CheckError(failures, runs)
    return runs


def _end_of_work(seconds: float) -> float:
    """A deadline that leaves the time to clear up within a budget."""
    return time.monotonic() + seconds - seconds_to_wind_up(seconds)


@use_case
def explain(case: Location, **options: Unpack[ExplainOptions]) -> Run:
    """Say why a case's memory grows, and try what might stop it."""
    flags = Flags(options)
    variant, stop_early = flags.one("variant"), "stop_early" in flags
    deadline = _end_of_work(flags.seconds("budget", math.inf))
    from reprokit.experiments import explain as experiment

    opened = open_case(str(case), flags.overrides())
    chosen = opened.variant(variant) if variant else None
    with open_runner(flags.choice(), opened, "explain", flags.command("explain", case)) as runner:
        if "check" in flags:
            measure(runner, opened.config.variants, stop_early=stop_early)
        with until(deadline):
            experiment.explain(runner, chosen, stop_early)
    if "check" in flags and (failures := failed_checks(opened, runner.run)):
        raise CheckError(failures, [Run.ended(runner.stored)])
    return Run.ended(runner.stored)


@use_case
def bisect(case: Location, **options: Unpack[BisectOptions]) -> Run:
    """Find the release or the commit that brought a bug, and the one that fixed it."""
    from reprokit.experiments.bisect.request import BisectRequest

    flags = Flags(options)
    own = {
        name: flags.one(name) for name in ("package", "range", "commits", "source", "nightlies", "variant")
    }
    request = BisectRequest(str(case), flags.overrides(), **own)
    choice, command = flags.choice(), flags.command("bisect", case)
    return Run.ended(request.run(lambda opened: open_runner(choice, opened, "bisect", command)))


@use_case
def minimize(case: Location, out: Location, **options: Unpack[MinimizeOptions]) -> Run:
    """Shrink a Python case to the few lines that show the same bug, into the new or empty folder `out`."""
    flags = Flags({"out": out, **options})
    deadline = _end_of_work(flags.seconds("budget", _MINIMIZE_SECONDS))
    from reprokit.experiments import minimize as experiment

    loading.require_empty(Path(out))
    opened = open_case(str(case), flags.overrides())
    experiment.require_minimizable(opened)
    with (
        open_runner(flags.choice(), opened, "minimize", flags.command("minimize", case)) as runner,
        until(deadline),
    ):
        experiment.minimize(runner, Path(out))
    return Run.ended(runner.stored)


@use_case
def verify(case: Location, fix: Location | Sequence[Location], **options: Unpack[VerifyOptions]) -> Run:
    """Run a bug before and after a fix: a requirement, a wheel or a checkout, or several of them."""
    from reprokit.experiments import verify as experiment

    flags = Flags({"fix": fix, **options})
    opened, wanted = experiment.open_with_fix(str(case), flags.all("fix"), flags.overrides())
    with open_runner(flags.choice(), opened, "verify", flags.command("verify", case)) as runner:
        experiment.verify(runner, wanted, flags.one("variant"), "stop_early" in flags)
    done = Run.ended(runner.stored)
    if "check" in flags and not (done.verification and done.verification.fixed):
        raise CheckError([done.headline], [done])
    return done


@use_case
def recheck(
    case: Location,
    *,
    fix: Location | Sequence[Location] | None = None,
    project: Location | None = None,
    **options: Unpack[TrialOptions],
) -> Run:
    """Run a case with a fix, or else with a project's checkout. Raises `CheckError` unless the bug stays away."""
    from reprokit.experiments import verify as experiment

    flags, fixes = Flags(options), Flags({"fix": fix}).all("fix")
    opened, wanted = experiment.open_regression(
        str(case), fixes, Path(project) if project else None, flags.overrides()
    )
    with open_runner(flags.choice(), opened, "run", flags.command("run", case)) as runner:
        complaint = experiment.recheck(runner, wanted)
    if complaint:
        raise CheckError([complaint], [Run.ended(runner.stored)])
    return Run.ended(runner.stored)


@use_case
def triage(source: Location, **options: Unpack[TriageOptions]) -> Run:
    """Import a bug report from an issue's URL or a file, then run, explain, bisect and minimize it."""
    flags = Flags(options)
    seconds = flags.seconds("budget", _TRIAGE_SECONDS)
    deadline = time.monotonic() + seconds
    from reprokit.axes import libraries
    from reprokit.experiments import triage as experiment
    from reprokit.importing.importer import import_thread
    from reprokit.trackers.github import Issue

    choice, ceiling = flags.choice(), stated_ceiling(flags.one("max_memory"))
    stages = experiment.parse_stages(flags.one("stages"))
    model, issue = flags.model(), import_(source, model="", api_url=flags.one("api_url"))
    named = Issue.match(str(source)) if is_url(str(source)) else None
    with libraries.opened(given) if (given := flags.one("source_")) else contextlib.nullcontext() as library:
        if library and issue.thread and (name := library.named(flags.one("package"))):
            issue = import_thread(
                replace(issue.thread, repository=f"source/{name}")
            )  # the report is about it
        request = experiment.TriageRequest(
            issue,
            flags.overrides(),
            deadline,
            seconds,
            flags.one("package"),
            ceiling,
            stages,
            source=library,
            repository=named.url.rpartition("/issues/")[0] if named else None,
        )
        command = flags.command("triage", issue.url or source)
        return Run.ended(experiment.answer(request, model, choice, command))


@use_case
def inbox(source: Location, out: Location, **options: Unpack[InboxOptions]) -> "Inbox":
    """Triage a repository's open issues or an exported list, and write the replies and one page into `out`."""
    from reprokit.experiments import inbox as experiment
    from reprokit.experiments.triage import parse_stages
    from reprokit.trackers.listed import Selection

    flags, own = Flags(options), ("label", "since", "limit")
    of_triage = Flags({name: value for name, value in options.items() if name not in own})
    settings = experiment.Settings(
        choice=flags.choice(),
        overrides=flags.overrides(),
        budget=flags.seconds("budget", _TRIAGE_SECONDS),
        package=flags.one("package"),
        max_memory=stated_ceiling(flags.one("max_memory")),
        stages=parse_stages(flags.one("stages")),
        flags=of_triage.command("triage")[2:],
        model=flags.model(),
    )
    selection = Selection.parse(flags.all("label"), flags.one("since"), options.get("limit"))
    return experiment.inbox(
        str(source), Path(out), selection, settings, flags.one("api_url"), flags.one("scheduler")
    )


@use_case
def watch(pid: int | None = None, **options: Unpack[WatchOptions]) -> Run:
    """Measure a running process with its children, or a container, until `for_` is up, it ends, or Ctrl-C."""
    from reprokit.experiments import watch as experiment
    from reprokit.experiments.watch.target import find_target

    flags = Flags(options)
    seconds = flags.seconds("for_", 0)
    target = find_target(pid, flags.one("container"))
    command = flags.command("watch", *[pid] if pid else [])
    return Run.ended(experiment.watch(target, seconds, "explain" in flags, command))
