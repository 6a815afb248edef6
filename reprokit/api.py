"""What reprokit can do, a function for each command. See docs/api.md.

Each imports its experiment when it is called, so that no command waits for another's modules.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from reprokit import progress
from reprokit.cases import loading
from reprokit.errors import InputError
from reprokit.errors import ReprokitError as ReprokitError
from reprokit.options import (
    BisectOptions,
    BuildOptions,
    ExplainOptions,
    ExportOptions,
    Flags,
    InboxOptions,
    Location,
    MinimizeOptions,
    RunOptions,
    Size,
    Time,
    TriageOptions,
    TrialOptions,
    VerifyOptions,
    as_text,
    use_case,
)
from reprokit.progress import listening as listening
from reprokit.results import CheckError, Run
from reprokit.runs.store import StoredRun, find_folder, run_folders
from reprokit.trials.recovery import with_verdicts
from reprokit.units import parse_duration, parse_size

if TYPE_CHECKING:
    from reprokit.engines.storage import Kept
    from reprokit.importing.report import ImportedReport
    from reprokit.runs.findings.inbox import Inbox
    from reprokit.trials.doctor import Finding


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
    from reprokit.experiments.replay.source import open_source
    from reprokit.experiments.run.cases import CasePlans, run_here, run_on_cluster
    from reprokit.experiments.run.matrix import cells_of
    from reprokit.experiments.run.measure import failed_checks, plans_for

    flags = Flags(options)
    choice, overrides, scheduler = flags.choice(), flags.overrides(), flags.one("scheduler")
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
    done = run_on_cluster(scheduler, choice, planned) if scheduler else run_here(choice, planned)
    runs, failures = [], []
    for source, plans, stored in zip(sources.values(), planned, done, strict=True):
        compare(source, stored)
        runs.append(Run.of(stored))
        if each:
            each(runs[-1])
        if "check" in flags:
            failures += [f"{stored.run.case}: {why}" for why in failed_checks(plans.case, stored.run)]
    if failures:
        raise CheckError(failures, runs)
    return runs


@use_case
def cases_in(cases: Sequence[Location]) -> list[str]:
    """The cases that `run_all` would run: each once, and a folder of case folders as each of those."""
    from reprokit.experiments.run.cases import references_in

    return list(dict.fromkeys(name for case in cases for name in references_in(str(case))))


def _end_of_work(budget: str) -> float:
    """A deadline that leaves the time to clear up within the budget."""
    began, seconds = time.monotonic(), parse_duration(budget)
    from reprokit.trials.budget import seconds_to_wind_up

    return began + seconds - seconds_to_wind_up(seconds)


@use_case
def explain(case: Location, **options: Unpack[ExplainOptions]) -> Run:
    """Say why a case's memory grows, and try what might stop it."""
    flags = Flags(options)
    budget, variant, stop_early = flags.one("budget"), flags.one("variant"), "stop_early" in flags
    deadline = _end_of_work(budget) if budget else None
    from reprokit.experiments import explain as experiment
    from reprokit.experiments.replay.source import open_case
    from reprokit.experiments.run.measure import failed_checks, measure
    from reprokit.trials.lab import open_lab

    opened = open_case(str(case), flags.overrides())
    chosen = opened.variant(variant) if variant else None
    with open_lab(flags.choice(), opened, "explain", flags.command("explain", case)) as lab:
        if "check" in flags:
            measure(lab, opened.config.variants, stop_early=stop_early)
        experiment.explain(lab, deadline, chosen, stop_early)
    if "check" in flags and (failures := failed_checks(opened, lab.run)):
        raise CheckError(failures, [Run.of(lab.stored)])
    return Run.of(lab.stored)


@use_case
def bisect(case: Location, **options: Unpack[BisectOptions]) -> Run:
    """Find the release or the commit that brought a bug, and the one that fixed it."""
    from reprokit.experiments.bisect.request import Request
    from reprokit.trials.lab import open_lab

    flags = Flags(options)
    own = {
        name: flags.one(name) for name in ("package", "range", "commits", "source", "nightlies", "variant")
    }
    request = Request(str(case), flags.overrides(), **own)
    choice, command = flags.choice(), flags.command("bisect", case)
    return Run.of(request.run(lambda opened: open_lab(choice, opened, "bisect", command)))


@use_case
def minimize(case: Location, out: Location, **options: Unpack[MinimizeOptions]) -> Run:
    """Shrink a Python case to the few lines that show the same bug, into the new or empty folder `out`."""
    flags = Flags({"out": out, **options})
    deadline = _end_of_work(flags.one("budget") or "5m")
    from reprokit.experiments import minimize as experiment
    from reprokit.experiments.replay.source import open_case
    from reprokit.trials.lab import open_lab

    loading.require_empty(Path(out))
    opened = open_case(str(case), flags.overrides())
    experiment.require_minimizable(opened)
    with open_lab(flags.choice(), opened, "minimize", flags.command("minimize", case)) as lab:
        experiment.minimize(lab, Path(out), deadline)
    return Run.of(lab.stored)


@use_case
def verify(case: Location, fix: Location | Sequence[Location], **options: Unpack[VerifyOptions]) -> Run:
    """Run a bug before and after a fix: a requirement, a wheel or a checkout, or several of them."""
    from reprokit.experiments import verify as experiment
    from reprokit.trials.lab import open_lab

    flags = Flags({"fix": fix, **options})
    opened, wanted = experiment.open_with_fix(str(case), flags.all("fix"), flags.overrides())
    with open_lab(flags.choice(), opened, "verify", flags.command("verify", case)) as lab:
        experiment.verify(lab, wanted, flags.one("variant"), "stop_early" in flags)
    done = Run.of(lab.stored)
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
    from reprokit.trials.lab import open_lab

    flags, fixes = Flags(options), Flags({"fix": fix}).all("fix")
    opened, wanted = experiment.open_regression(
        str(case), fixes, Path(project) if project else None, flags.overrides()
    )
    with open_lab(flags.choice(), opened, "run", flags.command("run", case)) as lab:
        complaint = experiment.recheck(lab, wanted)
    if complaint:
        raise CheckError([complaint], [Run.of(lab.stored)])
    return Run.of(lab.stored)


@use_case
def triage(source: Location, **options: Unpack[TriageOptions]) -> Run:
    """Import a bug report from an issue's URL or a file, then run, explain, bisect and minimize it."""
    flags = Flags(options)
    seconds = parse_duration(flags.one("budget") or "20m")
    deadline = time.monotonic() + seconds
    from reprokit.experiments import triage as experiment
    from reprokit.trials.budget import stated_ceiling

    choice, ceiling = flags.choice(), stated_ceiling(flags.one("max_memory"))
    stages = experiment.parse_stages(flags.one("stages"))
    issue = import_(source, api_url=flags.one("api_url"))
    request = experiment.Request(
        issue, flags.overrides(), deadline, seconds, flags.one("package"), ceiling, stages
    )
    return Run.of(experiment.triage(request, choice, flags.command("triage", issue.url or source)))


@use_case
def inbox(source: Location, out: Location, **options: Unpack[InboxOptions]) -> "Inbox":
    """Triage a repository's open issues or an exported list, and write the replies and one page into `out`."""
    from reprokit.experiments import inbox as experiment
    from reprokit.experiments.triage import parse_stages
    from reprokit.trackers.listed import Selection
    from reprokit.trials.budget import stated_ceiling

    def without(*names: str) -> Flags:
        return Flags({name: value for name, value in options.items() if name not in names})

    flags, own = Flags(options), ("label", "since", "limit", "scheduler")
    settings = experiment.Settings(
        choice=flags.choice(),
        overrides=flags.overrides(),
        budget=parse_duration(flags.one("budget") or "20m"),
        package=flags.one("package"),
        max_memory=stated_ceiling(flags.one("max_memory")),
        stages=parse_stages(flags.one("stages")),
        flags=without(*own).command("triage", "")[3:],
    )
    selection = Selection.parse(flags.all("label"), flags.one("since"), options.get("limit"))
    return experiment.inbox(
        str(source), Path(out), selection, settings, flags.one("api_url"), flags.one("scheduler")
    )


@use_case
def open_run(run: Location | None = None) -> Run:
    """The stored run with this folder, id, start of an id or case name. By default, the newest."""
    return Run.of(_open(run))


def _open(run: Run | Location | None) -> StoredRun:
    """The one place where the API opens a stored run."""
    return with_verdicts(StoredRun.open(find_folder(run.folder if isinstance(run, Run) else run)))


@use_case
def report(
    run: Run | Location | None = None,
    *,
    format: Literal["markdown", "html", "json"] = "markdown",
    template: Location | None = None,
    assets: Location | None = None,
    output: Location | None = None,
) -> str:
    """The report of a run, by default the newest. It is also written to `output`, and its charts to `assets`."""
    if template and format == "json":
        raise InputError("JSON has no template.", "Leave out --template, or choose another --format.")
    stored = _open(run)
    if format == "json":
        text = stored.run.model_dump_json(indent=2) + "\n"
    elif format == "html":
        from reprokit.reports.page import render_html

        text = render_html(stored, str(template or "report"))
    else:
        from reprokit.reports.markdown import render_markdown

        text = render_markdown(stored, str(template or "report"))
    if assets:
        from reprokit.reports.plots import write_plots

        write_plots(stored, Path(assets))
    if output:
        from reprokit.reports.saving import save

        save(Path(output), text.encode(), "--output")
    return text


@use_case
def post(
    url: str,
    run: Run | Location | None = None,
    *,
    file: Location | None = None,
    api_url: str | None = None,
    confirm: Callable[[str, str], bool] | None = None,
) -> str | None:
    """Put a report on an issue, or update your earlier one, and return the comment's address.

    `confirm` is given the report and a question first. If it says no, nothing is sent and the result is None.
    """
    from reprokit.trackers import posting
    from reprokit.trackers.github import GitHub, Issue

    if run and file:
        raise InputError("Both a run and --file were given.", "Give one of them.")
    issue = Issue.parse(url)
    body = (
        posting.read_report(Path(file)) if file else posting.report_of(_open(run), issue, is_named=bool(run))
    )
    with GitHub(issue, api_url) as github:
        draft = posting.prepare(github, body)
        verb = "Replace your earlier comment with this" if draft.replaces else "Post this"
        question = f"{verb} on {issue.url}{f' as {draft.author}' if draft.author else ''}?"
        if draft.unchanged:
            progress.say("Your comment there already says this.")
        elif confirm and not confirm(body, question):
            return None
        return posting.send(github, draft)


@use_case
def import_(source: Location, out: Location | None = None, *, api_url: str | None = None) -> "ImportedReport":
    """Make a case from a bug report, and write it to `out`. Nothing is run or installed."""
    from reprokit.importing.importer import import_report

    imported = import_report(str(source), api_url)
    if imported.case and out:
        loading.write_case(imported.case, Path(out))
    return imported


@use_case
def build(case: Location | None = None, **options: Unpack[BuildOptions]) -> dict[str, Any]:
    """Build an environment ahead of a run, and say what is in it."""
    from reprokit.engines.base import describe
    from reprokit.experiments.build.environment import build_case, case_or_bare

    flags = Flags(options)
    built = build_case(flags.choice(), case_or_bare(str(case) if case else None, flags.overrides()))
    return built.summary() | {"description": describe(built.lock)}


@use_case
def export(case: Location | None = None, *, out: Location, **options: Unpack[ExportOptions]) -> None:
    """Write a Dockerfile, lock and script that reproduce a case without reprokit."""
    from reprokit.engines.names import DEFAULT_BASE
    from reprokit.environments import target
    from reprokit.experiments.build import export as exporting
    from reprokit.experiments.build.environment import case_or_bare

    flags = Flags(options)
    if flags.choice().base == DEFAULT_BASE:  # no engine is opened, so another base cannot be asked
        target.use_glibc(lambda: target.DEFAULT_BASE_GLIBC)
    exporting.export(case_or_bare(str(case) if case else None, flags.overrides()), flags.choice(), Path(out))


@use_case
def new(folder: Location) -> None:
    """Start a case from a small working example."""
    from reprokit.cases.scaffold import new_case

    new_case(Path(folder))


@use_case
def list_cases() -> dict[str, str]:
    """The titles of the bundled cases, by name."""
    return {name: loading.load_case(path).config.title for name, path in loading.bundled_cases().items()}


@use_case
def list_runs() -> list[Run]:
    """The stored runs, newest first. One that cannot be opened gives a warning."""
    runs = []
    for folder in run_folders():
        try:
            runs.append(Run.of(_open(folder)))
        except InputError as error:
            progress.warn(error.message)
    return runs


@use_case
def list_environments(*, engine: str | None = None) -> "list[Kept]":
    """The built environments, most recently used first."""
    from reprokit.engines import storage

    return storage.environments(storage.reachable_engines(engine))


@use_case
def clean(
    *,
    older_than: Time | None = None,
    max_size: Size | None = None,
    dry_run: bool = False,
    engine: str | None = None,
) -> "list[Kept]":
    """Remove reprokit's environments and downloads, and return what went. Stored runs stay."""
    from reprokit.engines import storage

    age = None if older_than in (None, "") else parse_duration(as_text(older_than))
    size = None if max_size in (None, "") else parse_size(as_text(max_size))
    return storage.prune(storage.reachable_engines(engine), age, size, dry_run)


@use_case
def doctor(
    *, engine: str | None = None, base_image: str | None = None, platform: str | None = None
) -> "list[Finding]":
    """Check this machine with a real job, and say how to fix what is wrong."""
    from reprokit.trials.doctor import examine

    return list(examine(engine, base_image, platform))
