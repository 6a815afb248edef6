"""From a bug report to a case, with every repair, guess and gap listed. Nothing is run."""

import re
from dataclasses import replace
from itertools import chain

from reprokit import frameworks
from reprokit.cases.case import Case
from reprokit.cases.doubts import Doubt
from reprokit.cases.lines import followed
from reprokit.cases.model import CaseConfig, Conditions, EnvironmentSpec, Reporter, Variant
from reprokit.cases.original import remembering
from reprokit.environments.target import is_free_threaded
from reprokit.importing.code.libraries import MEASURING_TOOLS, known_modules, of_repository
from reprokit.importing.code.names import only_imports
from reprokit.importing.code.repairs import Repair, complete, is_es_module
from reprokit.importing.guesses import (
    find_guesses,
    not_the_reporters,
    rival_versions,
    version_questions,
)
from reprokit.importing.imported import ImportedReport
from reprokit.importing.report import free_threading, symptoms
from reprokit.importing.report.fields import machine_fields, without_boilerplate
from reprokit.importing.report.passages import Passage, prose_of, unflatten
from reprokit.importing.report.releases import Mentions, among, clauses, good_and_bad, says_it_is_bad
from reprokit.importing.report.script import Script
from reprokit.importing.report.sources import check_size, read_thread
from reprokit.importing.report.statements import (
    Place,
    Statement,
    find_statements,
    installed_packages,
    unnamed_version,
)
from reprokit.importing.report.thread import Thread
from reprokit.importing.report.topics import other_topic
from reprokit.importing.report.versions import Version, find_development
from reprokit.importing.rules.authors import find_script, passages_of
from reprokit.importing.rules.calls import add_calls
from reprokit.importing.rules.commands import follow_commands
from reprokit.importing.rules.complaint import Complaint, find_complaint
from reprokit.importing.rules.doubts import doubts_of_code, other_doubts
from reprokit.importing.rules.environment import choose_environment, python_series
from reprokit.importing.rules.gaps import Gap, find_gaps, needs_consent, no_code, unknown_modules
from reprokit.importing.rules.requirements import Needs, find_needs
from reprokit.importing.rules.stand_ins import choose_stand_ins
from reprokit.importing.rules.triggers import pull_triggers
from reprokit.reports.manifest import MARKER
from reprokit.text import printable

_NOT_THE_REPORTERS = "This script is from someone else's comment, not from the reporter. (noted by reprokit)"


def import_report(source: str, api_url: str | None = None) -> ImportedReport:
    """Import an issue's URL, a file, or standard input where `source` is `-`."""
    return import_thread(read_thread(source, api_url))


def import_thread(
    thread: Thread, given: tuple[Script, Complaint] | None = None, or_blank: bool = False
) -> ImportedReport:
    """Another reader's script and complaint may be `given`. They stay as they are, and get the report's environment.

    With `or_blank`, a report with no code gets a case too, whose script is yet to be written.
    """
    posts = [thread.report, *(post for post in thread.comments if not post.text.startswith(MARKER))]
    check_size([*(post.text for post in posts), *thread.cells], "The report's text")
    script, source = (given[0], thread.report) if given else find_script(thread, posts)
    # Other people's versions are those of their own machines, unless the script is theirs too.
    trusted = [post for post in posts if thread.is_reporters(post) or post is source]
    title = " ".join(printable(thread.title).split())[:200]
    texts = [without_boilerplate(unflatten(printable(post.text))) for post in trusted]
    passages = [
        each for post in trusted if post in (thread.report, source) for each in passages_of(thread, post)
    ]
    texts[0] = "\n".join([title, texts[0], *map(printable, thread.cells)])
    text = "\n".join(texts)
    by_post = [find_statements(part) for part in texts]
    stated: dict[str, Statement] = {}
    for statement in sorted(chain(*by_post), key=lambda statement: statement.place):
        stated.setdefault(statement.name, statement)
    for spelling in frameworks.spellings():
        for name, mark in spelling.unpublished.items():
            if name in stated and mark in stated[name].words.lower():
                del stated[name]
    versions = {name: statement.version.number for name, statement in stated.items()}
    machine = machine_fields(text.split("\n"))

    repository = of_repository(thread.repository) if thread.repository else None
    symptom = symptoms.find_symptom(title, text)
    draft = script and replace(script, code=complete(script.code, script.javascript)[0])
    needs = find_needs(draft, versions, text, repository) if draft else Needs()
    library = _library(repository, stated, needs, text)
    if library and library not in stated and (unnamed := unnamed_version(text, library)):
        stated[library], versions[library] = unnamed, unnamed.version.number
    complaint = (
        given[1]
        if given
        else find_complaint(title, passages, symptom, script or Script("", False), library, versions)
    )
    script = complaint.script or script
    line = complaint.signature.get("line")
    unfinished = script.code if script else ""
    if script and not given:
        _finish(script, title, passages, complaint, library)
    if symptom.kind == "memory" and complaint.kind != "memory":
        symptom = replace(symptom, kind="other", on_gpu=False)
    good = None
    if releases := complaint.releases:
        versions[releases.name] = releases.slow
    elif library:
        good = _take_the_bad_release(title, passages, library, stated)
        versions |= {name: statement.version.number for name, statement in stated.items()}
    date = max((post.date for post in (thread.report, source) if post and post.date), default=None)
    if without_gil := free_threading.python_for(text, versions.get("python"), date):
        guess = None if "python" in stated else "the report names a free-threaded build"
        stated["python"] = Statement("python", Version(without_gil, guess), Place.FORM, without_gil)
        versions["python"] = without_gil
        if releases and releases.name == "python":
            fast = free_threading.baseline(text, releases.fast, is_guessed=bool(complaint.guess))
            complaint.signature["slower_than"] = f"python=={fast}"
        if script and free_threading.forces_the_gil_off(text):
            script.env.setdefault("PYTHON_GIL", "0")
    python = python_series(versions.get("python"))
    gaps = [*needs_consent(script), *find_gaps(script, python)] if script else [no_code(text)]
    if script:
        needs = find_needs(script, versions, text, repository, library)
    unreleased = {f"{name}=={versions[name]}" for name in stated if stated[name].version.is_unreleased}
    needs.requirements = [
        text.removesuffix(".*").replace("==", "<") if text.removesuffix(".*") in unreleased else text
        for text in needs.requirements
    ]
    leading = [framework.name for framework in frameworks.FRAMEWORKS if framework.leads]
    relevant = dict.fromkeys([library, *needs.packages, *leading])
    report = ImportedReport(
        symptom=symptom,
        bug=complaint.kind,
        title=title,
        url=thread.url,
        date=date,
        python=python,
        packages={name: versions[name] for name in relevant if name in versions},
        gpu=machine.get("GPU"),
        library=library,
        gaps=gaps + ([unknown_modules(needs.unknown)] if needs.unknown else []),
        unknown_modules=needs.unknown,
        stated=versions,
        development=find_development(stated[library].version if library in stated else None, text),
        thread=thread,
        claims=complaint.claims,
    )
    report.other_questions = version_questions(report, script)
    if not given and (topic := other_topic(title, text)) and not _can_show_a_bug(script, report):
        report.other_topic, report.other_questions = topic, []
        report.gaps = [Gap(f"The report is about {topic}, which is not something to run.", None)]
        return report
    if script is None:
        report.case = _blank_case(thread, report, complaint, text) if or_blank else None
        return report
    report.other_questions += filter(None, [complaint.question])

    shown = {name: stated[name] for name in ("python", "node", *report.packages) if name in stated}
    environment, departures = choose_environment(versions, needs, report.date, script)
    is_stated = python and environment.python == python
    is_about_python = not needs.packages and complaint.kind not in (None, "memory") and is_stated
    if is_about_python and re.fullmatch(r"3\.\d+\.\d+t?", versions["python"]):
        # Python's own bugs are fixed in its patch releases.
        environment = environment.updated(python=versions["python"])
    elif is_about_python and repository == "python":
        complaint.doubts.append(
            "the report names no patch release of Python, and the newest may have the fix"
        )
    if python and not is_stated and not script.javascript:
        complaint.doubts.append(f"the reporter uses Python {python}, and this ran on another")
    if not is_free_threaded(environment.python):
        script.env.pop("PYTHON_GIL", None)  # no other build starts with it
        if not without_gil and free_threading.is_spoken_of(text):
            complaint.doubts.append("the report speaks of free-threaded Python, and this ran with the GIL")
    report.repairs = [each.value if isinstance(each, Repair) else each for each in script.repairs]
    if source and not thread.is_reporters(source):
        # The mark goes wherever the script does, into the report of any later run too.
        script.code = f"{'//' if script.javascript else '#'} {_NOT_THE_REPORTERS}\n{script.code}"
        report.borrowed = script.guesses[0]
        report.other_questions.append("The script is from someone else's comment. Does it show your problem?")
    report.choice, report.set_up = script.choice, script.set_up
    report.guesses = [
        *script.guesses,
        *script.choice,
        *find_guesses(report, script, shown, text),
        *departures,
        *needs.guesses,
    ]
    report.guesses += filter(None, [complaint.guess])
    if library in stated and not complaint.releases:
        report.guesses += [] if good else rival_versions(stated[library], by_post)
        if not good and stated[library].place > Place.FORM:
            named = Mentions(library, library).by_name(f"{title}\n{prose_of(passages)}")
            report.other_releases = [
                each for each in dict.fromkeys(named) if not among(each, [versions[library]])
            ]
    if library in stated and stated[library].version.doubt:
        complaint.doubts.append(Doubt(f"the reporter's {library} may not be this release", "release"))
    of_code = map(Doubt, doubts_of_code(title, passages, script))
    doubts = [*complaint.doubts, *not_the_reporters(report), *of_code, *other_doubts(title, passages, text)]
    reporter = Reporter(
        memory=symptoms.machine_memory(text),
        needs_memory=symptoms.needed_memory(text),
        imported=True,
        library=_subject(repository, library, stated, needs),
        environment={name: shown[name].version.build or versions[name] for name in shown} | machine,
        questions=report.questions,
        unclear=complaint.kind is None,
        good_release=f"{library}=={good}" if good else None,
        doubts=list(dict.fromkeys(doubts)) if complaint.kind else [],
    )
    if line and not given:
        complaint.signature["line"] = followed(line, unfinished, script.code)
    case = _case(thread, report, script, environment, reporter, complaint)
    report.case = remembering(case, thread.report.text)
    return report


def _blank_case(thread: Thread, report: ImportedReport, complaint: Complaint, text: str) -> Case | None:
    """It has the environment of a script that asks for the library, and for what the report installs by version."""
    framework = frameworks.owner(report.library)
    is_javascript = bool(framework and framework.runtime == "node")
    pinned = (name for name, wanted in installed_packages(text)[0].items() if wanted.startswith("=="))
    names = " ".join(filter(None, [report.library, *pinned]))
    asking = f"require('{report.library}');" if is_javascript else f"# %pip install {names}"
    doubts = ["the report has no code"]
    if not (case := import_thread(thread, (Script(asking, is_javascript, doubts=doubts), complaint)).case):
        return None
    case = case.with_source(f"{'//' if is_javascript else '#'} Write the code that shows the bug here.\n")
    case = case.with_reporter(questions=report.questions)
    return remembering(case, thread.report.text)


def _finish(
    script: Script, title: str, passages: list[Passage], complaint: Complaint, library: str | None
) -> None:
    """Add what the report gives outside its code."""
    follow_commands(script, passages)
    pull_triggers(script, passages)
    add_calls(script, [] if complaint.script else passages, complaint.kind == "memory")
    script.code, added = complete(script.code, script.javascript, library)
    script.repairs += added
    failing = [title, *(each for each in clauses(prose_of(passages)) if says_it_is_bad(each) is not False)]
    for spelling in frameworks.spellings():
        for name, value in spelling.variables(script.with_modules, failing).items():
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


def _take_the_bad_release(
    title: str, passages: list[Passage], library: str, stated: dict[str, Statement]
) -> str | None:
    """Put a bad release in place of a good one, or of none. Returns the good one."""
    own = stated[library].version.number if library in stated else None
    roles = good_and_bad(title, passages, library, own)
    if roles.bad and roles.good and (own is None or (among(own, roles.good) and not among(own, roles.bad))):
        own = roles.bad[0]
        stated[library] = Statement(library, Version(own), Place.PROSE, own)
    return next((each for each in roles.good if own and not among(each, [own])), None)


def _can_show_a_bug(script: Script | None, report: ImportedReport) -> bool:
    """A report is filed under the wrong heading often enough that a script which could show its bug is run."""
    if not script or not report.bug or any(gap.question or not gap.names for gap in report.gaps):
        return False
    return script.javascript or not only_imports(script.code)


def _library(repository: str | None, stated: dict[str, Statement], needs: Needs, text: str) -> str | None:
    """By the repository, then the imports whose version is stated (a form's field first), then the rest."""
    libraries = {*known_modules().values(), *(framework.name for framework in frameworks.FRAMEWORKS)}
    if repository in libraries or repository in needs.packages:
        return repository
    if re.search(r"(?i)installed versions", text) and "pandas" in stated:
        return "pandas"
    used = [name for name in needs.packages if name not in MEASURING_TOOLS]
    versioned = [name for name in stated if name in used]
    candidates = versioned or used or [name for name in stated if name in libraries]
    cores = {each.core: each.name for each in frameworks.FRAMEWORKS if each.name in candidates}
    candidates = [cores.get(name, name) for name in candidates]
    # Nearly every script imports NumPy, and few reports that name another library are about it.
    return min(candidates, key=lambda name: name == "numpy", default=None)


def _subject(
    repository: str | None, library: str | None, stated: dict[str, Statement], needs: Needs
) -> str | None:
    """The library that the script must call, where no other could be meant."""
    if repository in (library, "python"):
        return repository
    return library if {*needs.packages, *stated} - {"python", "node", *MEASURING_TOOLS} == {library} else None


def _case(
    thread: Thread,
    report: ImportedReport,
    script: Script,
    environment: EnvironmentSpec,
    reporter: Reporter,
    complaint: Complaint,
) -> Case:
    file = "repro.py" if not script.javascript else "repro.mjs" if is_es_module(script.code) else "repro.js"
    config = CaseConfig(
        title=report.title,
        source=report.url or "",
        script=file,
        environment=environment.updated(env=script.env),
        variants=[Variant(name="reported", args=script.args)],
        stand_ins=choose_stand_ins(script),
        reporter=reporter,
        signature=Conditions.model_validate(complaint.signature) if complaint.signature else None,
    )
    name = "-".join(thread.url.split("/")[-3::2]) if thread.url else "imported"
    modules = {f"{module}.py": code.encode() for module, code in script.modules.items()}
    return Case(name, config, {file: script.code.encode(), **modules})
