"""From a bug report to a case, with every repair, guess and gap listed. Nothing is run."""

from dataclasses import replace

from reprokit import frameworks
from reprokit.cases.case import Case
from reprokit.cases.doubts import Doubt
from reprokit.cases.lines import followed
from reprokit.cases.model import CaseConfig, Conditions, EnvironmentSpec, Reporter, Variant
from reprokit.cases.original import remembering
from reprokit.environments.target import is_free_threaded, minor
from reprokit.importing.code.libraries import of_repository
from reprokit.importing.code.repairs import Repair, complete, is_es_module
from reprokit.importing.code.uses import only_imports
from reprokit.importing.guesses import doubts_of_versions, find_guesses, shown_versions, version_questions
from reprokit.importing.imported import ImportedReport
from reprokit.importing.report import symptoms
from reprokit.importing.report.contents import Contents, contents_of
from reprokit.importing.report.releases import clauses, says_it_is_bad
from reprokit.importing.report.script import Script
from reprokit.importing.report.sources import check_size, read_thread
from reprokit.importing.report.statements import (
    installed_packages,
    unnamed_version,
)
from reprokit.importing.report.symptoms import Symptom
from reprokit.importing.report.thread import Discussion
from reprokit.importing.report.topics import other_topic
from reprokit.importing.report.versions import find_development
from reprokit.importing.rules import subject
from reprokit.importing.rules.authors import find_script
from reprokit.importing.rules.calls import add_calls
from reprokit.importing.rules.commands import follow_commands
from reprokit.importing.rules.complaint import Complaint, find_complaint
from reprokit.importing.rules.doubts import doubts_of_code, other_doubts
from reprokit.importing.rules.environment import choose_environment, with_their_python
from reprokit.importing.rules.gaps import Gap, find_gaps, needs_consent, no_code, unknown_modules
from reprokit.importing.rules.leaks import why_a_count_proves_nothing
from reprokit.importing.rules.requirements import NeededPackages, find_needs
from reprokit.importing.rules.stand_ins import choose_stand_ins
from reprokit.importing.rules.triggers import pull_triggers

_NOT_THE_REPORTERS = "This script is from someone else's comment, not from the reporter. (noted by reprokit)"


def import_report(source: str, api_url: str | None = None) -> ImportedReport:
    """Import an issue's URL, a file, or standard input where `source` is `-`."""
    return import_thread(read_thread(source, api_url))


def import_thread(
    thread: Discussion, given: tuple[Script, Complaint] | None = None, or_blank: bool = False
) -> ImportedReport:
    """Another reader's script and complaint may be `given`. They stay as they are, and get the report's environment.

    With `or_blank`, a report with no code gets a case too, whose script is yet to be written.
    """
    check_size([*(post.text for post in thread.posts), *thread.cells], "The report's text")
    script, source = (given[0], thread.report) if given else find_script(thread)
    contents = contents_of(thread, source)
    stated, text = contents.stated, contents.text
    repository = of_repository(thread.repository) if thread.repository else None
    symptom = symptoms.find_symptom(contents.title, text)

    draft = script and replace(script, code=complete(script.code, script.javascript)[0])
    library = subject.find_library(
        contents, find_needs(draft, contents, repository) if draft else NeededPackages(), repository
    )
    if library and library not in stated and (unnamed := unnamed_version(text, library)):
        stated[library] = unnamed
    complaint = given[1] if given else find_complaint(contents, symptom, script or Script("", False), library)
    script = complaint.script or script
    if script and not given:
        _finish(script, contents, complaint, library)
    if symptom.kind == "memory" and complaint.kind != "memory":
        symptom = replace(symptom, kind="other", on_gpu=False)

    if complaint.releases:
        contents.take(complaint.releases.name, complaint.releases.slow)
    good = subject.take_the_bad_release(contents, library) if library and not complaint.releases else None
    subject.take_free_threading(contents, complaint, script)
    needs = find_needs(script, contents, repository, library) if script else NeededPackages()
    report = _report(thread, contents, script, needs, library, symptom)
    report.bug, report.claims = complaint.kind, complaint.claims
    if not given and (topic := other_topic(contents.title, text)) and not _can_show_a_bug(script, report):
        gap = Gap(f"The report is about {topic}, which is not something to run.", None)
        return replace(report, other_topic=topic, other_questions=[], gaps=[gap])
    if script is None:
        return replace(report, case=_blank_case(thread, report, complaint, text) if or_blank else None)

    report.other_questions += filter(None, [complaint.question])
    if source and not thread.is_reporters(source):
        _mark_as_borrowed(script, report, complaint)
    spec, departures = choose_environment(contents.versions, needs, contents.date, script)
    if not script.javascript:
        spec = with_their_python(spec, contents, complaint, needs, repository)
    report.repairs = [each.value if isinstance(each, Repair) else each for each in script.repairs]
    report.choice, report.set_up = script.choice, script.set_up
    report.other_guesses = [*script.guesses, *find_guesses(report, script, contents), *departures]
    report.other_guesses += [*needs.guesses, *filter(None, [complaint.guess])]
    if library in stated and not (good or complaint.releases):
        report.other_guesses += subject.rival_versions(contents, library)
        report.other_releases = subject.other_releases(contents, library)
    case = _case(report, contents, script, complaint, spec).with_reporter(
        library=subject.must_be_called(contents, needs, repository, library),
        good_release=f"{library}=={good}" if good else None,
    )
    return replace(report, case=remembering(case, thread.report.text))


def _finish(script: Script, contents: Contents, complaint: Complaint, library: str | None) -> None:
    """Add what the report gives outside its code."""
    before, passages = script.code, contents.passages
    follow_commands(script, passages)
    pull_triggers(script, passages)
    add_calls(script, [] if complaint.script else passages, complaint.kind == "memory")
    script.code, added = complete(script.code, script.javascript, library)
    script.repairs += added
    failing = [each for each in clauses(contents.prose) if says_it_is_bad(each) is not False]
    for spelling in frameworks.spellings():
        for name, value in spelling.variables(script.with_modules, [contents.title, *failing]).items():
            if name not in script.env:
                script.env[name] = value
                script.guesses.append(f"Set `{name}={value}`, as the report's words call for.")
        for old, new in spelling.for_the_cpu.items():
            if old in script.code:
                script.code = script.code.replace(old, new)
                script.repairs.append(f"Loaded `{new.split('/')[-1]}` in place of `{old.split('/')[-1]}`.")
                script.doubts.append(
                    "the reporter's script loads a package for the GPU, and this ran on the CPU"
                )
    if line := complaint.signature.get("line"):
        complaint.signature["line"] = followed(line, before, script.code)


def _report(
    thread: Discussion,
    contents: Contents,
    script: Script | None,
    needs: NeededPackages,
    library: str | None,
    symptom: Symptom,
) -> ImportedReport:
    versions, stated = contents.versions, contents.stated.get(library or "")
    python = minor(versions.get("python", "")) or None
    gaps = [*needs_consent(script), *find_gaps(script, python)] if script else [no_code(contents.text)]
    relevant = [library, *needs.packages, *(each.name for each in frameworks.FRAMEWORKS if each.leads)]
    report = ImportedReport(
        symptom=symptom,
        title=contents.title,
        url=thread.url,
        date=contents.date,
        python=python,
        packages={name: versions[name] for name in relevant if name in versions},
        gpu=contents.machine.get("GPU"),
        library=library,
        gaps=gaps + ([unknown_modules(needs.unknown)] if needs.unknown else []),
        unknown_modules=needs.unknown,
        stated=versions,
        development=find_development(stated.version if stated else None, contents.text),
        thread=thread,
    )
    return replace(report, other_questions=version_questions(report, script))


def _can_show_a_bug(script: Script | None, report: ImportedReport) -> bool:
    """A report is filed under the wrong heading often enough that a script which could show its bug is run."""
    if not script or not report.bug or any(gap.question or not gap.names for gap in report.gaps):
        return False
    return script.javascript or not only_imports(script.code)


def _mark_as_borrowed(script: Script, report: ImportedReport, complaint: Complaint) -> None:
    """The mark goes wherever the script does, into the report of any later run too."""
    script.code = f"{'//' if script.javascript else '#'} {_NOT_THE_REPORTERS}\n{script.code}"
    if complaint.signature.get("line"):
        complaint.signature["line"] += 1
    complaint.doubts.append("the script is not the reporter's")
    report.borrowed = script.guesses[0]
    report.other_questions.append("The script is from someone else's comment. Does it show your problem?")


def _case(
    report: ImportedReport, contents: Contents, script: Script, complaint: Complaint, spec: EnvironmentSpec
) -> Case:
    if not is_free_threaded(spec.python):
        script.env.pop("PYTHON_GIL", None)  # no other build starts with it
    of_code = map(Doubt, doubts_of_code(contents, script))
    doubts = [*complaint.doubts, *doubts_of_versions(report, contents), *of_code, *other_doubts(contents)]
    doubts += why_a_count_proves_nothing(complaint.signature, contents.title, script.code)
    theirs = {name: each.build or each.number for name, each in shown_versions(report, contents).items()}
    file = "repro.py" if not script.javascript else "repro.mjs" if is_es_module(script.code) else "repro.js"
    config = CaseConfig(
        title=report.title,
        source=report.url or "",
        script=file,
        environment=spec.updated(env=script.env),
        variants=[Variant(name="reported", args=script.args)],
        stand_ins=choose_stand_ins(script),
        reporter=Reporter(
            memory=symptoms.machine_memory(contents.text),
            needs_memory=symptoms.needed_memory(contents.text),
            imported=True,
            environment=theirs | contents.machine,
            questions=report.questions,
            unclear=complaint.kind is None,
            doubts=list(dict.fromkeys(doubts)) if complaint.kind else [],
        ),
        signature=Conditions.model_validate(complaint.signature) if complaint.signature else None,
    )
    name = "-".join(report.url.split("/")[-3::2]) if report.url else "imported"
    modules = {f"{module}.py": code.encode() for module, code in script.modules.items()}
    return Case(name, config, {file: script.code.encode(), **modules})


def _blank_case(thread: Discussion, report: ImportedReport, complaint: Complaint, text: str) -> Case:
    """It has the environment of a script that asks for the library, and for what the report installs by version."""
    framework = frameworks.owner(report.library)
    is_javascript = bool(framework and framework.runtime == "node")
    pinned = (name for name, wanted in installed_packages(text)[0].items() if wanted.startswith("=="))
    names = " ".join(filter(None, [report.library, *pinned]))
    asking = f"require('{report.library}');" if is_javascript else f"# %pip install {names}"
    script = Script(asking, is_javascript, doubts=["the report has no code"])
    case = import_thread(thread, (script, complaint)).case
    assert case
    case = case.with_source(f"{'//' if is_javascript else '#'} Write the code that shows the bug here.\n")
    return remembering(case.with_reporter(questions=report.questions), thread.report.text)
