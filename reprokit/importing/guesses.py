"""What an import had to guess, and what it asks the reporter about versions."""

import re
from collections.abc import Iterator

from reprokit import frameworks
from reprokit.cases.doubts import Doubt
from reprokit.importing.code.lines import has_any
from reprokit.importing.code.repairs import Repair
from reprokit.importing.imported import ImportedReport
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.script import Script
from reprokit.importing.report.versions import Version


def version_questions(report: ImportedReport, script: Script | None) -> list[str]:
    unstated = [report.library] if report.library and report.library not in report.packages else []
    is_for_node = any(framework.name == report.library for framework in frameworks.of_runtime("node"))
    if not report.python and not (script and script.javascript) and not is_for_node:
        unstated.append("Python")
    return [f"Which version of {' and of '.join(unstated)} do you use?"] if unstated else []


def doubts_of_versions(report: ImportedReport, contents: Contents) -> Iterator[str]:
    name = report.library or "python"
    if name not in contents.stated:
        yield f"the report states no version of {report.library or 'Python'}"
    elif report.library and contents.stated[name].version.doubt:
        yield Doubt(f"the reporter's {name} may not be this release", "release")


def shown_versions(report: ImportedReport, contents: Contents) -> dict[str, Version]:
    names = (name for name in ("python", "node", *report.packages) if name in contents.stated)
    return {name: contents.stated[name].version for name in names}


def find_guesses(report: ImportedReport, script: Script, contents: Contents) -> list[str]:
    shown = shown_versions(report, contents).items()
    guesses = [f"Took {name} {each.number}: {each.doubt}." for name, each in shown if each.doubt]
    if report.library and report.library not in report.packages:
        when = f"on {report.date}" if report.date else "today"
        guesses.append(f"No version of {report.library} is stated, so the case takes the newest {when}.")
    uses_gpu = (pattern for spelling in frameworks.spellings() for pattern in spelling.uses_gpu)
    if report.symptom.on_gpu or any(re.search(use, script.code, re.IGNORECASE) for use in uses_gpu):
        guesses.append("The bug may need a GPU. The case runs on the CPU unless you give --gpu.")
    if Repair.LOST_TIMEIT in script.repairs:
        guesses.append("%timeit ran its code many times, and the script runs it only once.")
    if has_any(contents.text, "uncomment", "comment out", "commenting out"):
        guesses.append("The report speaks of commenting lines in or out. Check that this script fails.")
    return guesses
