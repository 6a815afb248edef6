"""Which trials keep a transcript, and what the agent is told to look for."""

import re
from collections.abc import Iterable

from reprokit import frameworks
from reprokit.bugs import sightings
from reprokit.bugs.base import Watched
from reprokit.bugs.kinds import kind_named, kind_of, looked_for, signature_of
from reprokit.cases.model import CaseConfig, Conditions
from reprokit.cases.requirements import package_name
from reprokit.runs.model import Trial
from reprokit.runs.transcript import Sighting, Transcript

_TELLING = re.compile(r"[^\W\d]{3,}|(?<!\d)\d{1,4}")
_MOST_SOUGHT, _MOST_WORDS = 40, 12


def watched_in(config: CaseConfig) -> Watched:
    """A case that names neither a report, a library nor a line is taken at its word, and needs no transcript."""
    signature, reporter, kind = signature_of(config) or Conditions(), config.reporter, looked_for(config)
    is_held = reporter.imported or reporter.library or signature.line or signature.holds
    if not is_held or config.test or not config.script:
        return Watched.NOTHING
    return kind_named(kind).watched if kind else Watched.VALUES


def agent_options(config: CaseConfig, packages: Iterable[str]) -> dict[str, object]:
    signature, reporter, watched = signature_of(config) or Conditions(), config.reporter, watched_in(config)
    if not watched:
        return {}
    quoted = (
        signature.error,
        signature.message,
        signature.warning,
        signature.output,
        signature.expected_output,
    )
    sought = (_TELLING.findall(line)[:_MOST_WORDS] for text in quoted for line in (text or "").split("\n"))
    library = reporter.library and package_name(reporter.library, "python")
    framework = frameworks.owner(library)
    family = [
        name
        for name in packages
        if framework and (framework.owns(name) or name in framework.in_reports.family)
    ]
    options = {
        "line": signature.line,
        "holds": signature.holds,
        "output": watched >= Watched.OUTPUT,
        "values": watched >= Watched.VALUES
        and not (signature.raises or signature.holds or signature.warning),
        "sought": [*filter(None, sought)][:_MOST_SOUGHT],
        "packages": [library, *family] if library and library != "python" else [],
    }
    return {"transcript": options}


def sight(trial: Trial, signature: Conditions, transcript: Transcript) -> Sighting:
    """The kind's own answer, within the rules that hold for all."""
    kind = kind_of(signature, trial)
    if signature.line and not transcript.at(signature.line):
        return sightings.unknown("not-reached", f"Line {signature.line} of the script is no statement.")
    found = kind.sight(trial, signature, transcript)
    if found.shows is not None and "patches" in transcript.habits:
        why = f"The script replaces a part of {transcript.library} with code of its own."
        found = sightings.unknown("own-doing", why)
    if trial.printed and found.shows is None:
        trial.printed.is_reported = trial.printed.is_expected = False
    return found
