"""A draft as a case. The environment is the report's, and the limits, variables and paths are the defaults."""

import contextlib
from dataclasses import replace

from reprokit.axes.projects import PackageReleases
from reprokit.cases.case import Case
from reprokit.cases.model import Conditions, Server
from reprokit.cases.requirements import package_name
from reprokit.importing.code.libraries import canonical, known_modules, of_repository
from reprokit.importing.imported import ImportedReport
from reprokit.importing.importer import import_thread
from reprokit.importing.model.checks import names_version
from reprokit.importing.model.draft import CRITERIA, Draft, UnfitError
from reprokit.importing.model.prompt import text_of
from reprokit.importing.report.script import Script
from reprokit.importing.rules.complaint import Complaint

_MOST_PACKAGES = 12
_LONGEST_WORDS = 400


def report_of(draft: Draft, by_rules: ImportedReport, reader: str) -> ImportedReport:
    claim, thread, rules = draft.claim, by_rules.thread, by_rules.case
    assert thread
    wanted = rules and rules.config.signature and rules.config.signature.expected_output
    if claim.kind == "output" and claim.text.split() in ((wanted or "").split(), claim.expected.split()):
        raise UnfitError("That output is the one that the reporter expects. Take `holds`.")
    complaint = Complaint(claim.bug, claim.signature(draft.line))
    try:
        Conditions.model_validate(complaint.signature)
    except ValueError:
        raise UnfitError("`holds` takes one Python expression, and `raises` the name of a type.") from None
    found = import_thread(thread, (Script(draft.script, False), complaint))
    assert found.case
    case, left_out = _with_packages(found.case, draft, by_rules)
    if claim.kind == "slower":
        case = case.with_config(
            signature=Conditions(slower_than=f"{found.library or 'python'}=={claim.text}")
        )
    if claim.kind == "server":
        case = case.with_config(server=_server(claim.text))
    case = case.with_reporter(
        reader=reader,
        library=case.config.reporter.library or found.library,
        words=" ".join(claim.words.split())[:_LONGEST_WORDS],
        criterion=claim.kind in CRITERIA,
        needs_memory=None,  # the script is not at the reporter's scale
        questions=[],
    )
    return replace(
        found,
        case=case,
        symptom=replace(found.symptom, kind="memory" if claim.bug == "memory" else "other"),
        gaps=[],
        unknown_modules=[],
        other_questions=[],
        other_guesses=found.other_guesses + ["Left out packages that only the model named."] * left_out,
    )


def _server(requests: str) -> Server:
    with contextlib.suppress(ValueError):
        server = Server(requests=[line.strip() for line in requests.split("\n") if line.strip()])
        if not any(each.file for each in server.parsed):
            return server
    raise UnfitError("`server` takes requests as METHOD /path BODY, with no host and no file.")


def _with_packages(case: Case, draft: Draft, by_rules: ImportedReport) -> tuple[Case, bool]:
    """Only those that the report or the rules vouch for, and whether any other was asked for.

    One that the library names is installed by triage, once the script fails without it.
    """
    assert by_rules.thread
    own = by_rules.case.config.environment.requirements if by_rules.case else []
    vouched = {*known_modules().values(), *by_rules.stated, by_rules.library} - {"python", "node"}
    vouched |= {of_repository(by_rules.thread.repository or "/")} - {"", "python"}
    vouched |= {package_name(text, "python") for text in own}
    implied = case.config.environment.requirements
    kept = [text for text in implied if package_name(text, "python") in vouched]
    case, left_out = case.with_environment(requirements=kept), kept != implied
    text = text_of(by_rules.thread)
    for package in draft.packages[:_MOST_PACKAGES]:
        name, _, version = package.partition("==")
        if (name := canonical(name)) not in vouched or not name.replace("-", "").isalnum():
            left_out = True
            continue
        project, stated = PackageReleases.named(name, case), by_rules.stated.get(name, "")
        is_news = not stated.startswith(version) and names_version(version, text)
        if is_news or not project.asked_for(case):
            version = version if is_news else stated if names_version(stated, text) else "latest"
            case = project.pinned(
                case, f"{version}.*" if version.count(".") == 1 and not project.leads else version
            )
    return case, left_out
