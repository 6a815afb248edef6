"""Making cases, and their environments."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from reprokit import paths
from reprokit.api.calls import use_case
from reprokit.api.flags import Flags
from reprokit.cases import loading
from reprokit.options import BuildOptions, ExportOptions, ImportOptions, Location

if TYPE_CHECKING:
    from reprokit.importing.imported import ImportedReport


@use_case
def import_(
    source: Location, out: Location | None = None, **options: Unpack[ImportOptions]
) -> "ImportedReport":
    """Make a case from a bug report, and write it to `out`. Nothing is run or installed."""
    from reprokit.importing.importer import import_report, import_thread
    from reprokit.importing.model.reader import imported_with

    flags = Flags(options)
    model, imported = flags.model(), import_report(str(source), flags.one("api_url"))
    if model:
        if out:
            loading.require_empty(Path(out))
        imported = imported_with(model, imported)
    if out and not imported.case and imported.thread:
        imported.case = import_thread(imported.thread, or_blank=True).case
    if imported.case and out:
        loading.write_case(imported.case, Path(out))
    return imported


@use_case
def build(case: Location | None = None, **options: Unpack[BuildOptions]) -> dict[str, Any]:
    """Build an environment ahead of a run, and say what is in it."""
    from reprokit.experiments.build.environment import build_case, case_or_bare

    flags = Flags(options)
    return build_case(flags.choice(), case_or_bare(str(case) if case else None, flags.overrides()))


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
def skill(out: Location | None = None) -> str:
    """The text of SKILL.md, for coding agents. With `out`, it is also written to the folder `reprokit` there."""
    from reprokit.reports.saving import save

    text = (paths.bundled("templates") / "skill" / "SKILL.md").read_text("utf-8")
    if out:  # a skill's folder must have the skill's name
        folder = Path(out) if Path(out).name == "reprokit" else Path(out, "reprokit")
        folder.mkdir(parents=True, exist_ok=True)
        save(folder / "SKILL.md", text.encode(), "--out")
    return text


@use_case
def list_cases() -> dict[str, str]:
    """The titles of the bundled cases, by name."""
    return {name: loading.load_case(path).config.title for name, path in loading.bundled_cases().items()}


@use_case
def cases_in(cases: Sequence[Location]) -> list[str]:
    """The cases that `run_all` would run: each once, and a folder of case folders as each of those."""
    from reprokit.experiments.run.cases import references_in

    return list(dict.fromkeys(name for case in cases for name in references_in(str(case))))
