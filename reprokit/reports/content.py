"""Everything that a report says, gathered from a stored run for the templates."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from reprokit.environments.lock import Lock
from reprokit.errors import InputError
from reprokit.reports import edits, escaping, mermaid, project, sections, table
from reprokit.reports.caveats import DAMAGED_LOCK, caveats
from reprokit.reports.curves import LIMIT_COLOUR, Chart, charts
from reprokit.reports.environment import environment_fields, nightly_answer
from reprokit.reports.finding import answer_and_rest, results_of
from reprokit.reports.listings import MOST_FILES, Listing, case_listings, left_out, log_listings
from reprokit.reports.manifest import FIRST_LINE, Manifest, RecordedResult
from reprokit.reports.redaction import public_command, redactor_for
from reprokit.reports.templating import Templates
from reprokit.runs.store import StoredRun

_MOST_RECORDED_ITEMS, _LONGEST_RECORDED_TEXT = 8, 600
_UNRECORDED: dict[str, Any] = {"error": {"causes", "bases"}}


@dataclass(frozen=True)
class Shown:
    """The parts that can be cut for size."""

    files: list[Listing]
    lock: Listing | None
    logs: list[Listing]
    rows: list[table.Row]
    charts: list[Chart]
    cuts: list[str] = field(default_factory=list)
    """What has been cut, each as a noun phrase."""


class Content:
    """Reads a run once, and renders it as often as it takes to fit."""

    def __init__(self, stored: StoredRun) -> None:
        self.results = results = results_of(stored)
        self.redact = redactor_for(stored, results)
        self.templates = Templates(self.redact)
        self._caveats = [*caveats(results), *sections.combined_lead(stored).caveats]
        try:
            lock = stored.lock(results.subject.environment) if results.subject else None
        except InputError:
            lock = None
            self._caveats.append(DAMAGED_LOCK)
        drawn = charts(stored, results) if results.details.has_curves else []
        self._left_out = left_out(results)
        self.whole = Shown(
            files=case_listings(results, self._left_out, self.redact),
            lock=Listing("lock", lock.text()) if lock else None,
            logs=log_listings(stored, results, self.redact),
            rows=table.rows(results),
            charts=drawn,
        )
        self._charts = {chart.quantity: _drawn(chart) for chart in drawn}
        self._lock = lock
        self.variables = self._fixed_variables(stored, lock)

    def render(self, template: str, shown: Shown, page: bool = False) -> str:
        """Markdown. `page` says that it will become an HTML page, which draws its own curves."""
        variables = self.variables | vars(shown) | {"page": page}
        variables["manifest"] = Markup(self._manifest(shown).comment())
        variables["notes"] = table.notes(shown.rows)
        variables["charts"] = [self._charts[chart.quantity] for chart in shown.charts]
        return self.templates.markdown(template, variables)

    def _fixed_variables(self, stored: StoredRun, lock: Lock | None) -> dict[str, Any]:
        run, results = stored.run, self.results
        fields = environment_fields(results, lock)
        not_reproduced = bool(results.cells) and all(cell.shows_bug is False for cell in results.cells)
        not_reproduced &= not (run.verification or run.watch)  # nobody there is to be asked for more
        answer, rest = answer_and_rest(stored)
        return {
            "marker": Markup(FIRST_LINE),
            "run": run,
            "config": results.config,
            "trial": results.subject,
            "title": results.config.title or run.case,
            "headline": f"{answer} {rest}".rstrip(),
            "answer": answer,
            "rest_of_headline": rest,
            "evidence": results.evidence(stored),
            "asks": sections.triage.questions(run),
            "caveats": list(dict.fromkeys(self._caveats)),
            "reading_note": table.reading_note(results),
            "sections": [*self._sections(stored)],
            "cure": sections.explanation.cure(run.explanation) if run.explanation else None,
            "compares": self._compares(),
            "not_reproduced": not_reproduced and not any(group.hits for group in results.groups),
            "environment": [item for item in fields if not item.is_for_forms],
            "fields": {item.name: item.value for item in fields},
            "left_out": self._left_out,
            "diff": self._diff(stored),
            "lines": project.lines(results),
            "nightly": nightly_answer(results),
            "command": public_command(run.repeat_command),
        }

    def _compares(self) -> bool:
        """Whether the table stays in view. A chart tells variants apart, and a headline releases."""
        results = self.results
        is_charted = self.whole.charts and not any(group.label for group in results.groups)
        return len(results.groups) > 1 and not (is_charted or results.run.triage or results.run.bisection)

    def _sections(self, stored: StoredRun) -> Iterator[Markup]:
        for name, (section, found) in sections.present(stored).items():
            variables = {"run": stored.run, name: found}
            variables |= section.context(stored, found) if hasattr(section, "context") else {}
            yield Markup(self.templates.markdown(f"sections/{name}", variables).strip())

    def _diff(self, stored: StoredRun) -> str:
        case, hidden = self.results.case, self._left_out
        if case is None or not case.config.reporter.edited or case.config.project:
            return ""
        before_cuts = stored.case() if stored.run.minimization else case
        unshown = before_cuts.files.keys() - case.files.keys()
        return edits.diff(before_cuts, {*hidden.secrets, *hidden.data, *hidden.unused, *unshown}, self.redact)

    def _publishable(self, value: Any) -> Any:
        """Errors and outputs are the case's own text, so they are redacted and kept short."""
        if isinstance(value, dict):
            return {key: item if key == "variant" else self._publishable(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._publishable(item) for item in value[:_MOST_RECORDED_ITEMS]]
        return self.redact(value)[:_LONGEST_RECORDED_TEXT] if isinstance(value, str) else value

    def _manifest(self, shown: Shown) -> Manifest:
        results, trial = self.results, self.results.subject
        manifest = Manifest(
            case=self.redact(results.run.case),
            files={self.redact(listing.name): listing.part for listing in shown.files[: 2 * MOST_FILES]},
            lock=shown.lock.part if shown.lock else None,
            reproduced=results.run.reproduced,
            is_project=bool(results.config.project),
        )
        if trial is None:
            return manifest
        record = results.run.environments.get(trial.environment or "")
        manifest.as_of = self._lock.as_of if self._lock else record.as_of if record else None
        manifest.engine, manifest.python, manifest.node = trial.engine, trial.python, trial.node
        manifest.packages = trial.packages
        groups = [group for group in results.groups if group.label == trial.label]
        for typical, repeats in [(group.typical, group.trials) for group in groups] or [(trial, [trial])]:
            figures = self._publishable(
                typical.model_dump(include={*RecordedResult.model_fields}, exclude=_UNRECORDED)
            )
            hits = sum(repeat.shows_bug is True for repeat in repeats)
            manifest.results.append(
                RecordedResult(
                    **figures, was_lengthened=bool(typical.lengthened), trials=len(repeats), hits=hits
                )
            )
        if len(results.cells) > 1 and results.main:
            manifest.reproduced = results.main.shows_bug
        return manifest


def _drawn(chart: Chart) -> dict[str, Any]:
    source, chart, is_cut = mermaid.draw(chart)
    block = Markup(escaping.fence(source, "mermaid"))
    return vars(chart) | {
        "title": chart.title,
        "block": block,
        "is_cut": is_cut,
        "limit_square": LIMIT_COLOUR[0],
    }
