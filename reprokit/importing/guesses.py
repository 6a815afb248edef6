"""What an import had to guess, and what it asks the reporter about versions."""

import re
from itertools import chain

from reprokit import frameworks
from reprokit.importing.code.repairs import Repair
from reprokit.importing.imported import ImportedReport
from reprokit.importing.report.releases import among
from reprokit.importing.report.script import Script
from reprokit.importing.report.statements import Place, Statement
from reprokit.importing.rules.gaps import listing


def version_questions(report: ImportedReport, script: Script | None) -> list[str]:
    unstated = [report.library] if report.library and report.library not in report.packages else []
    is_for_node = any(framework.name == report.library for framework in frameworks.of_runtime("node"))
    if not report.python and not (script and script.javascript) and not is_for_node:
        unstated.append("Python")
    return [f"Which version of {' and of '.join(unstated)} do you use?"] if unstated else []


def not_the_reporters(report: ImportedReport) -> list[str]:
    is_unstated = report.library not in report.packages if report.library else not report.python
    unstated = [f"the report states no version of {report.library or 'Python'}"] if is_unstated else []
    return unstated + (["the script is not the reporter's"] if report.borrowed else [])


def find_guesses(report: ImportedReport, script: Script, shown: dict[str, Statement], text: str) -> list[str]:
    guesses = [
        f"Took {name} {statement.version.number}: {statement.version.doubt}."
        for name, statement in shown.items()
        if statement.version.doubt
    ]
    if report.library and report.library not in report.packages:
        when = f"on {report.date}" if report.date else "today"
        guesses.append(f"No version of {report.library} is stated, so the case takes the newest {when}.")
    uses_gpu = (pattern for spelling in frameworks.spellings() for pattern in spelling.uses_gpu)
    if report.symptom.on_gpu or any(re.search(use, script.code, re.IGNORECASE) for use in uses_gpu):
        guesses.append("The bug may need a GPU. The case runs on the CPU unless you give --gpu.")
    if Repair.LOST_TIMEIT in script.repairs:
        guesses.append("%timeit ran its code many times, and the script runs it only once.")
    if any(words in text.lower() for words in ("uncomment", "comment out", "commenting out")):
        guesses.append("The report speaks of commenting lines in or out. Check that this script fails.")
    return guesses


def rival_versions(taken: Statement, by_post: list[list[Statement]]) -> list[str]:
    """A form's field settles it within the report, but a later comment may be a correction."""
    posts, own = by_post if taken.place >= Place.PROSE else by_post[1:], taken.version.number
    rivals = (each for each in chain(*posts) if each.name == taken.name and each.place < Place.HINT)
    others = [*dict.fromkeys(each.version.number for each in rivals if not among(each.version.number, [own]))]
    return [f"Took {taken.name} {own}, though the report also names {listing(others)}."] if others else []
