"""The commands that run trials, or wait for them."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import reprokit
from reprokit import options as declared
from reprokit import progress
from reprokit.cli.answers import print_explained, print_for_programs, print_run
from reprokit.cli.options import FOR_PROGRAMS, CaseArgument, JsonOption, RunArgument, SourceArgument, takes
from reprokit.cli.output import print_json, print_report, print_table
from reprokit.errors import InputError
from reprokit.text import printable

_Also = Annotated[list[str], declared.Flag("CASE", "Another case, with the same options.", repeats=True)]
_Show = Callable[["reprokit.Run"], None]


def _answer(
    call: Callable[..., "reprokit.Run"],
    show: _Show,
    *args: object,
    as_json: bool,
    brief: bool = False,
    **options: Any,
) -> "reprokit.Run":
    """Make the call and print its run, also where that fails a check. `show` prints it for people."""

    def print_it(run: reprokit.Run) -> reprokit.Run:
        if not print_for_programs(run, as_json, brief):
            show(run)
        return run

    try:
        return print_it(call(*args, **options))
    except reprokit.CheckError as error:
        print_it(error.runs[0])
        raise


def _reply(where_to: str) -> _Show:
    def show(run: reprokit.Run) -> None:
        print_report(reprokit.report(run))
        progress.say(f"\nStored as {run.id}. `reprokit post URL` puts {where_to}.")

    return show


@takes(declared.RunOptions, **FOR_PROGRAMS, also=_Also)
def run(case: CaseArgument, **options: Any) -> None:
    """Run a case under a memory limit and say what happened. A folder of cases runs each."""
    cases = [*dict.fromkeys([case, *options.pop("also", ())])]
    cases = cases if "command" in options else reprokit.cases_in(cases)
    if cases == [case] or options["brief"] or options["detach"]:
        if cases[1:]:
            raise InputError("--brief and --detach take one case.", "Run each by itself.")
        _answer(reprokit.run, print_run, cases[0], **options)
        return
    as_json, _, documents = options.pop("as_json"), options.pop("brief"), []

    def show(done: reprokit.Run) -> None:
        if as_json:
            documents.append(done.model_dump(mode="json"))
            if len(documents) == len(cases):
                print_json({"format": 1, "runs": documents})
        else:
            print(f"\n== {printable(done.case)}")
            print_run(done)

    reprokit.run_all(cases, each=show, **options)


@takes(**FOR_PROGRAMS, timeout=declared.WaitTimeout)
def wait(run: RunArgument = None, **options: Any) -> None:
    """Wait for a run that was started with --detach, and say what happened."""
    _answer(reprokit.wait, print_run, run, **options)


@takes(declared.ExplainOptions, **FOR_PROGRAMS)
def explain(case: CaseArgument, **options: Any) -> None:
    """Say why a case's memory grows, and try what might stop it or another bug."""
    _answer(reprokit.explain, print_explained, case, **options)


@takes(declared.BisectOptions, **FOR_PROGRAMS)
def bisect(case: CaseArgument, **options: Any) -> None:
    """Find the release or the commit that brought a bug, and the one that fixed it."""
    _answer(reprokit.bisect, print_run, case, **options)


@takes(declared.MinimizeOptions, **FOR_PROGRAMS)
def minimize(
    case: CaseArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the smaller case.")],
    **options: Any,
) -> None:
    """Shrink a Python case to the few lines and requirements that show the same bug."""
    run = _answer(reprokit.minimize, print_run, case, out, **options)
    if run.status != "running" and run.minimization and run.minimization.status != "no-bug":
        progress.say(f"Wrote {out}. `reprokit run {shlex.quote(str(out))}` runs it.")


@takes(declared.VerifyOptions, **FOR_PROGRAMS)
def verify(
    case: CaseArgument,
    fix: Annotated[
        list[str],
        typer.Option(metavar="REQUIREMENT|WHEEL|FOLDER", help="The release, wheel or checkout. Repeatable."),
    ],
    **options: Any,
) -> None:
    """Run a bug before and after a fix, and print a comment for the pull request."""
    _answer(reprokit.verify, _reply("the comment on the pull request"), case, fix, **options)


@takes(declared.WatchOptions, as_json=JsonOption)
def watch(
    pid: Annotated[int | None, typer.Argument(metavar="[PID]", min=1, show_default=False)] = None,
    **options: Any,
) -> None:
    """Measure a process that is running already, with its children."""
    _answer(reprokit.watch, print_run, pid, **options)


@takes(declared.TriageOptions, **FOR_PROGRAMS)
def triage(source: SourceArgument, **options: Any) -> None:
    """Import a bug report, run it, explain, bisect and minimize it, and print the reply."""
    _answer(reprokit.triage, _reply("the reply on the issue"), source, **options)


@takes(declared.InboxOptions)
def inbox(
    source: Annotated[
        str, typer.Argument(help="A repository's URL, or a JSON file from `gh issue list` or the REST API.")
    ],
    out: Annotated[
        Path,
        typer.Option("--out", metavar="DIR", help="For the page and the replies. Use it again to resume."),
    ],
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Triage many issues, and sort them on one page by what to do. Nothing is posted."""
    found = reprokit.inbox(source, out, **options)
    if as_json:
        print(found.model_dump_json(indent=1))
        return
    from reprokit.reports.inbox import news, piles

    print_table(["issues", "pile"], [[f"{len(pile.issues):,}", pile.title] for pile in piles(found)])
    if fixed := news(found):
        print(f"\n{fixed}")
    progress.say(f"\nThe page is {found.markdown}, and {found.html}.")
