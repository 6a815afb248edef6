"""A run in few enough bytes for an agent to read whole, with the commands that are worth trying next."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reprokit import frameworks
from reprokit.bugs.versions import version_of
from reprokit.cases.model import Runtime
from reprokit.cases.overrides import is_list
from reprokit.cases.requirements import package_name
from reprokit.environments import target
from reprokit.errors import ReprokitError
from reprokit.options import BisectOptions, RunOptions, flag_name
from reprokit.reports.finding import results_of
from reprokit.reports.groups import Results
from reprokit.reports.redaction import redactor_for
from reprokit.results import Run
from reprokit.runs.findings.unknown import WhyUnknown
from reprokit.runs.store import LOG, StoredRun
from reprokit.text import printable
from reprokit.units import size_flag

MOST_BYTES = 1_500
_SHORTEST_TEXT = 120
_SHARED = RunOptions.__annotations__.keys() & BisectOptions.__annotations__.keys()
_OF_THE_CASE = {*map(flag_name, _SHARED - {"matrix"})}
_VERSIONS = {*map(flag_name, [*frameworks.options(), "python", "node"])}


def brief_of(run: Run) -> dict[str, Any]:
    stored = StoredRun(run.folder, run)
    results = results_of(stored)
    fields = {"id", "status", "reproduced", "headline", "why_unknown", "basis", "control", "edited"}
    commands = [shlex.join(["reprokit", *words]) for words in _next(run, results)]
    brief = run.model_dump(include=fields) | {"error": _error(stored, results), "next": commands}
    redact = redactor_for(stored, results)  # an agent passes it on to its model
    for table, key in _texts(brief):
        table[key] = table[key] and redact(table[key])
    return _fitted(brief)


def of_failure(error: ReprokitError) -> dict[str, Any]:
    """For a command that ended with an error in place of a run."""
    first = printable(error.message).partition("\n")[0]
    why = WhyUnknown(code="unfinished", message=printable(error.advice))
    found = {"id": None, "status": "failed", "reproduced": None, "headline": f"No result. {first}"}
    return _fitted(found | {"why_unknown": why.model_dump(), "error": printable(error.message), "next": []})


def _texts(brief: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    tables = {"error": brief, "headline": brief, "message": brief["why_unknown"] or {}, "control": brief}
    return [(table, key) for key, table in tables.items() if key in table]


def _fitted(brief: dict[str, Any]) -> dict[str, Any]:
    """Cut until it is small enough. An error keeps its end, and a command is whole or left out."""
    places = _texts(brief)
    while len(json.dumps(brief)) + 1 >= MOST_BYTES:
        table, key = max(places, key=lambda place: len(json.dumps(place[0].get(place[1]))))
        text = table[key]
        if len(json.dumps(text)) < _SHORTEST_TEXT:
            brief["next"].remove(max(brief["next"], key=len))
        else:
            kept = len(text) * 9 // 10 - 3
            table[key] = f"...{text[-kept:]}" if key == "error" else f"{text[:kept]}..."
    return brief


def _error(stored: StoredRun, results: Results) -> str | None:
    run = stored.run
    trial = run.numbered(run.verification.trial) if run.verification else results.subject
    if trial is None:
        has_broken = run.status == "interrupted" and (stored.folder / LOG).exists()
        text = (stored.folder / LOG).read_text(errors="replace") if has_broken else ""
    elif trial.outcome in ("failed", "crashed") or trial.error:
        text = stored.log(trial, "stderr").strip() or stored.log(trial, "stdout")
    else:
        text = trial.reason or "" if trial.outcome == "untested" else ""
    return printable(text).strip()[-MOST_BYTES:] or None


def _next(run: Run, results: Results) -> Iterator[list[str]]:
    if run.status == "running":
        yield ["wait", run.id, "--timeout", "100s", "--brief"]
        return
    if run.repeat_command and run.repeat_command[2] != "-" and run.command != "watch":
        yield from _going_on(run, results)
    yield ["report", run.id]


def _going_on(run: Run, results: Results) -> Iterator[list[str]]:
    _, name, subject, *words = run.repeat_command
    end = words.index("--") if "--" in words else len(words)
    starts = [place for place, word in enumerate(words[:end]) if re.fullmatch(r"--[a-z-]+", word)]
    given = [words[start:stop] for start, stop in zip(starts, [*starts[1:], end], strict=False)]

    def command(name: str, case: str, flags: list[list[str]], *more: str) -> list[str]:
        """`more` takes the place of the same flags."""
        kept = (word for flag in flags if flag[0] not in more for word in flag)
        return [name, case, *kept, *more, "--detach", "--brief", *words[end:]]

    code, trial = run.why_unknown.code if run.why_unknown else None, results.subject
    if run.status != "finished" or code == "out-of-time":
        if name != "minimize":  # its folder is no longer empty
            yield command(name, subject, given, *(["--budget", "1h"] if code == "out-of-time" else []))
        return
    if run.triage and not run.reproduced:
        if not run.triage.not_for_running:
            yield ["import", subject, "--out", _new_folder("case")]
        return
    own = [
        flag for flag in given if flag[0] in _OF_THE_CASE and not (flag[0] in _VERSIONS and is_list(flag[1]))
    ]
    case = subject
    if run.triage:  # the stored case has the repairs, and what the options said of its environment
        case, own = str(_nearby(run.folder / "case")), [flag for flag in own if flag[0] != "--with"]
    if code == "limit-too-small" and trial:
        yield command("run", case, own, "--memory", size_flag(2 * trial.limit_bytes))
    elif code == "flaky":
        yield command("run", case, own, "--repeat", "10")
    elif code == "inconclusive" and results.kind.builds_up and ["--lengthen"] not in given:
        yield command("run", case, own, "--lengthen")
    elif code:
        yield command("run", case, own)
    elif not run.verification:
        yield from (command(name, case, own, *more) for name, *more in _experiments(run, results))


def _experiments(run: Run, results: Results) -> Iterator[list[str]]:
    config, trial, found = results.config, results.subject, run.bisection
    if trial is None:
        return
    if run.reproduced and results.kind.explainer and not run.explanation:
        yield ["explain"]
    record = run.environments.get(trial.environment or "")
    if not record or not record.locked or config.project:
        return
    runtime: Runtime = "node" if trial.node else "python"
    asked = [
        *(each.name for each in record.spec.frameworks),
        *(package_name(each, runtime) for each in record.spec.requirements),
    ]
    named = [run.triage and run.triage.library, config.reporter.library, *asked]
    package = next((name for name in named if name and version_of(name, trial)), None)
    if not found and package:
        yield ["bisect", "--package", package]
    elif not found and trial.python and not run.control and len(results.cells) == 1:
        yield ["run", "--python", ",".join([*target.PYTHONS][-5::2])]
    elif found and found.axis == "releases" and not (found.older_commits or found.newer_commits):
        repository = re.match(r"https://github\.com/[\w.-]+/[\w.-]+(?=/issues/)", config.source)
        if repository and runtime == "python" and (found.first_bad or found.first_fixed):
            yield ["bisect", "--package", found.package, "--source", repository[0]]
        if found.first_fixed and run.reproduced:
            yield [
                "verify",
                "--fix",
                f"{found.package}{'==' if runtime == 'python' else '@'}{found.first_fixed}",
            ]


def _nearby(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _new_folder(name: str) -> str:
    return _new_folder(f"{name}_") if Path(name).exists() else name
