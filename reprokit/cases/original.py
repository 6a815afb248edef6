"""What an imported case remembers of its report, and what has been changed since.

A case is compared when it is loaded, so the repairs and cuts that reprokit then makes are no edits.
"""

import re
from dataclasses import replace

from pydantic import ValidationError

from reprokit import progress
from reprokit.cases import edits, publishing
from reprokit.cases.case import Case, Original
from reprokit.cases.config import dump_config, parse_config
from reprokit.cases.doubts import Doubt, about
from reprokit.cases.lines import followed
from reprokit.cases.model import CaseConfig, Conditions, Variant
from reprokit.errors import InputError

FILE = "case.original.json"
SETTINGS = "case.toml"
UNTRIED = Doubt(
    "this case differs from the report's, and has not been seen to show the bug anywhere", "untried"
)
_QUOTING = {"error", "check", "message", "warning", "output", "signal", "outcome"}


def remembering(case: Case, report: str = "") -> Case:
    """The case as its own original."""
    reporter = case.config.reporter
    doubts = [each for each in reporter.doubts if about(each) == "script"]
    original = Original(files=texts_of(case), doubts=doubts, library=reporter.library, report=report)
    return replace(case, original=original)


def texts_of(case: Case) -> dict[str, str]:
    """Its files, and those of its settings that say what runs and what is looked for."""
    config = case.config
    settings = CaseConfig(
        **{key: getattr(config, key) for key in ("script", "setup", "command", "test", "signature")},
        variants=[Variant(name="reported", args=config.variants[0].args)],
    )
    texts = {name: content.decode("utf-8", "replace") for name, content in case.files.items()}
    return {name: text.replace("\r\n", "\n") for name, text in texts.items()} | {
        SETTINGS: dump_config(settings)
    }


def folder_of(case: Case) -> dict[str, bytes]:
    """All that a case's folder holds. One that only reprokit has changed is remembered as it is now."""
    files = {**case.files, SETTINGS: dump_config(case.config).encode()}
    if case.original and not case.config.reporter.edited:
        case = remembering(case, case.original.report)
    return files | ({FILE: case.original.model_dump_json(indent=1).encode()} if case.original else {})


def parsed(text: str | bytes) -> Original:
    try:
        return Original.model_validate_json(text)
    except ValidationError:
        raise InputError(
            f"{FILE}, in which the case remembers its report, is damaged.",
            "Import the report into a new folder, and copy that file from there.",
        ) from None


def compared(case: Case, original: Original) -> Case:
    """The case with its edits declared, and without the doubts about code that it no longer has."""
    then = parse_config(original.files.get(SETTINGS, ""), FILE)
    source = original.files.get(then.script, "")
    case = _with_its_line(case, then.signature, source)
    now, used = texts_of(case), publishing.used_files(case, None)
    if case.config.signature and then.signature and now.get(then.script) != source:
        unmoved = case.config.signature.updated(line=then.signature.line)
        if unmoved == then.signature:  # a line that moved with the script is no edit of its own
            now = texts_of(case.with_config(signature=unmoved))
    added = [name for name in now if name in used or name.endswith((".py", "js"))]
    edited = [name for name in {*original.files, *added} if now.get(name) != original.files.get(name)]
    reporter, is_rewritten = case.config.reporter, code_in(source) != code_in(case.source)
    case = case.without_doubts("script") if is_rewritten else case
    is_own = {*edited} <= {then.script} and (not is_rewritten or edits.is_intact(source, case.source))
    is_trusted = (is_own and not reporter.reader) or case.source == original.minimized
    is_quoted = _is_quoted(case.config.signature, then.signature, original.report)
    return replace(case, original=original).with_reporter(
        imported=True,
        library=reporter.library or original.library,
        edited=sorted(edited, key=lambda name: (name == SETTINGS, name)),
        criterion=reporter.criterion or not is_quoted,
        doubts=case.without_doubts("untried").config.reporter.doubts + [UNTRIED] * (not is_trusted),
    )


def _with_its_line(case: Case, then: Conditions | None, source: str) -> Case:
    """Whoever edits a script seldom counts its lines again."""
    now = case.config.signature
    if not (now and then and now.line and now.line == then.line):
        return case
    line = followed(now.line, source, case.source)
    if line is None:
        progress.warn(f"The statement that was on line {now.line} is gone. Set `line` in [signature] anew.")
        line = now.line if now.raises or now.holds else None
    return case.with_config(signature=now.updated(line=line))


def _is_quoted(now: Conditions | None, then: Conditions | None, report: str) -> bool:
    """Whether each of its quotations is the imported one, or else whole lines or a code span of the report."""
    new, old = ((each or Conditions()).model_dump(include=_QUOTING) for each in (now, then))
    changed = [value for key, value in new.items() if value and value != old[key]]
    if (not changed and new != old) or (then and then.expected_output in changed):
        return False
    # A traceback has the module's name before an error's, and a warning has its place.
    start = r"(?m)(?:^[ \t]*(?:\S{1,200}[.:] ?)?|`)"
    patterns = (
        start + r"\s+".join(map(re.escape, str(each).split())) + r"[ \t\r]*(?:$|`)" for each in changed
    )
    return all(re.search(each, report) for each in patterns)


def code_in(source: str) -> list[str]:
    return [line.rstrip() for line in source.splitlines() if line.strip() and line.strip()[0] not in "#/"]
