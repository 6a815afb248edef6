"""`reprokit explain`"""

from typing import TYPE_CHECKING, Any

import reprokit
from reprokit.cli.options import BriefOption, CaseArgument, JsonOption, ScriptArguments, takes
from reprokit.cli.output import fail_checks, print_for_programs, print_run, print_table
from reprokit.options import ExplainOptions
from reprokit.text import printable
from reprokit.units import format_size

if TYPE_CHECKING:
    from reprokit.runs.findings.explanation import Explanation
    from reprokit.runs.model import Run


@takes(ExplainOptions)
def explain(
    case: CaseArgument,
    args: ScriptArguments = None,
    as_json: JsonOption = False,
    brief: BriefOption = False,
    **options: Any,
) -> None:
    """Say why a case's memory grows, and try what might stop it or another bug."""
    failures = []
    try:
        run = reprokit.explain(case, args=args, **options)
    except reprokit.CheckError as error:
        run, failures = error.runs[0], error.failures
    if not print_for_programs(run, as_json, brief):
        print_run(run)
        if run.explanation:
            _print_evidence(run, run.explanation)
    fail_checks(failures)


def _print_evidence(run: "Run", found: "Explanation") -> None:
    from reprokit.bugs.kinds import kind_named
    from reprokit.reports.sections.explanation import cure, part_rows, rate, result, time_ratio

    def size(value: float | None) -> str:
        return "-" if value is None else format_size(value)

    if shown := cure(found):
        print(f"\n{printable(shown.diff or '')}", end="")
    growth = f"growth/{found.unit}"
    sites = [
        [site.line or "-", site.function or site.inside or "-", size(site.growth_bytes)]
        for site in found.sites
    ]
    holders = [
        [", ".join(each.lines) + " (running)" * each.is_running, each.code or "-", size(each.bytes)]
        for each in (found.peak.holders if found.peak else [])
    ]
    remedies = [
        [
            each.name,
            result(each, found),
            (rate(run, each) if found.growth_bytes is not None else None) or "-",
            size(each.peak_bytes),
            time_ratio(each) or "-",
        ]
        for each in found.workarounds
    ]
    has_curves = kind_named(found.bug).has_curves
    switches = [[each.name, result(each, found), each.note or ""] for each in found.workarounds]
    for heading, rows in (
        (["kind of memory", growth, "share"], part_rows(found)),
        (["made or stored at", "inside", growth], sites),
        (["at the peak, from", "code", "held"], holders),
        (["type", f"objects/{found.unit}"], [[name, f"{count:,.3g}"] for name, count in found.types.items()]),
        (["remedy", "result", "growth", "peak", "time"], remedies if has_curves else []),
        (["switch", "result", "note"], switches if not has_curves else []),
        (["left out"], [[line] for line in found.skipped]),
    ):
        if rows:
            print()
            print_table(heading, rows)
