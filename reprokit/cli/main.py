"""The `reprokit` command, and the one place where errors are printed."""

import atexit
import contextlib
import gc
import io
import itertools
import json
import os
import signal
import sys
from typing import Annotated

import typer

from reprokit import __version__, deadline, progress
from reprokit.cli import cases, experiments, machine, runs
from reprokit.cli.output import print_json
from reprokit.cli.printing import Printer
from reprokit.errors import InputError, ReprokitError, from_system

_COMMANDS = (
    *(experiments.run, experiments.wait, runs.report, cases.build, experiments.explain, experiments.bisect),
    *(experiments.minimize, experiments.verify, experiments.watch, cases.import_, experiments.triage),
    *(experiments.inbox, runs.post, cases.export, cases.new, cases.skill),
    *(machine.list_, machine.clean, machine.doctor),
)

# Plain help, because rich's takes longer to import than all the rest.
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in _COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"reprokit {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Reproduce a bug in a pinned, memory-limited container and write the reply."""


def main() -> None:
    printer, codes = Printer(only_warnings="--brief" in _own_words()), list[int]()
    atexit.register(_leave, codes)  # it runs last, and spares Python the time of taking every module apart
    with progress.listening(printer), contextlib.closing(printer):
        codes.append(_run_command())
    if codes == [130] or deadline.is_work_left_behind():
        _leave(codes)  # a normal exit would wait for downloads, or for an engine that is slow to clear up
    sys.exit(*codes)


def _leave(codes: list[int]) -> None:
    """With the command's exit code, if it has come to one."""
    if codes:
        with contextlib.suppress(OSError):  # the code says so already
            sys.stdout.flush()
        os._exit(*codes)


def _run_command() -> int:
    # reprokit's own arithmetic is small, and idle BLAS threads would spin on the case's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(400_000)  # imports make many objects and little garbage
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package
    if isinstance(sys.stdout, io.TextIOWrapper):  # a report is UTF-8 whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # typer prepares the options of every command that it knows, which takes longer than a quick command does.
    if named := [each for each in app.registered_commands if each.name in sys.argv[1:2]]:
        app.registered_commands = named
    try:
        code = app(prog_name="reprokit", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:
        code = 1
    except (KeyboardInterrupt, typer.Abort):
        code = 130
    except ReprokitError as error:
        code = _fail(error)
    except typer.TyperException as error:
        code = _fail_usage(error)
    except OSError as error:
        code = _fail(from_system(error))
    if code == 130:
        progress.say("Interrupted.")
    return code or 0


def _own_words() -> list[str]:
    return sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv


def _fail(error: ReprokitError) -> int:
    if failures := getattr(error, "failures", None):  # its runs have been printed
        progress.say("\n".join(f"check failed: {failure}" for failure in failures))
        return error.exit_code
    progress.say(f"error: {error.message}\n{error.advice}")
    if "--brief" in (words := _own_words()):
        from reprokit.api.briefs import of_failure

        print(json.dumps(of_failure(error)))
    elif {"--json", "--format=json"} & set(words) or ("--format", "json") in itertools.pairwise(words):
        print_json({"format": 1, "error": {"message": error.message, "advice": error.advice}})
    return error.exit_code


def _fail_usage(error: typer.TyperException) -> int:
    if len(sys.argv) == 1:
        print(error.format_message())
        return 0
    command = f"reprokit {sys.argv[1]}" if len(app.registered_commands) == 1 else "reprokit"
    return _fail(InputError(error.format_message(), f"`{command} --help` lists what it takes."))
