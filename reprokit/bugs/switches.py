"""The switches to try on an error, a crash, a hang, wrong output or a slowdown, and the words for what they did."""

from reprokit import frameworks
from reprokit.bugs.answer import Answer
from reprokit.bugs.base import Bug
from reprokit.bugs.explaining import own_fixes
from reprokit.bugs.tolerance import BISECT
from reprokit.bugs.wording import why_unseen
from reprokit.cases.case import Case
from reprokit.cases.signals import signal_name
from reprokit.frameworks.remedies import Remedy, setting
from reprokit.runs.findings.explanation import Workaround
from reprokit.runs.model import Trial
from reprokit.text import counted, from_clause, listed

NOT_SHOWN = "The bug did not show, so no switch was tried."
NOT_KNOWN = "It is not known whether the bug showed, so no switch was tried."


def usual_switches(case: Case, trial: Trial) -> list[Remedy]:
    """The case's own fixes, then the switches of its libraries that would change something."""
    installed = frameworks.installed(trial.packages)
    found = [switch for each in installed for switch in each.switches(case.source, trial.packages)]
    if "numba" in trial.packages:
        found.append(setting("no-numba", "Numba off", NUMBA_DISABLE_JIT="1"))
    threads = [name for each in installed for name in each.thread_variables]
    if threads or "numpy" in trial.packages:
        found.append(setting("one-thread", "one thread", **dict.fromkeys([*threads, "OMP_NUM_THREADS"], "1")))
    changing = [each for each in found if each.edit or each.env.items() - trial.env.items()]
    return own_fixes(case, trial) + changing


def judge(bug: Bug, trial: Trial) -> tuple[bool | None, str | None]:
    """Whether it shows the bug, and a note. A switch that trades it for another ending gives no answer."""
    same, difference = bug.compare(trial, BISECT)
    if trial.timing and trial.timing.ratio:
        return same, f"It takes {trial.timing.ratio:.2f} times as long."
    if same or trial.number == bug.reference.number:
        return True, None
    if trial.crash:
        return None, f"It crashes in another way, with {signal_name(trial.crash.signal)}."
    if trial.error:
        return None, f"It raises `{trial.error.type}` instead."
    if trial.outcome != "completed" and trial.reason:
        return None, trial.reason
    if same is False:
        return False, None
    return None, "It prints something else." if trial.printed else why_unseen(trial) or from_clause(
        difference or ""
    )


def result_of(switch: Remedy, bug: Bug, answer: Answer, last: Trial) -> Workaround:
    seen, note = judge(bug, last)
    result = Workaround(name=switch.name, how=switch.how, trial=last.number, note=note)
    if answer.shows_bug or (answer.is_sure and seen is False):
        result.works = not answer.shows_bug
    elif seen is not None:
        clean = f"{answer.seen.count(False)} of {counted(len(answer.seen), 'trial')}"
        result.note = f"The bug stayed away in {clean}, which does not rule out luck."
    return result


def reason(switches: list[Remedy], results: list[Workaround]) -> str:
    if not switches:
        return "reprokit knows no switch for its libraries."
    by_how = {each.how: each.works for each in results}
    gone, stays, unclear = (
        [each for each in switches if (each.how, answer) in by_how.items()] for answer in (True, False, None)
    )
    sentences = [f"It goes away with {switch.title}: {switch.how}." for switch in gone[:1]]
    for opening, group, word in (
        ("It also goes away", gone[1:], "or"),
        ("It stays", stays, "and"),
        ("The result was unclear", unclear, "and"),
    ):
        if group:
            sentences.append(f"{opening} {listed([f'with {each.title}' for each in group], word)}.")
    return " ".join(sentences) or "There was no time left to try a switch."
