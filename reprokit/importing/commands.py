"""The shell commands around a script: its arguments and variables, and the files that it expects."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from reprokit.importing.passages import Passage, sentences
from reprokit.importing.repairs import with_lines_first
from reprokit.importing.script import Script
from reprokit.importing.statements import OFFERS_A_CURE, WORKS

_MOST_STEPS, _LONGEST_FILE = 20, 4000
_ASSIGNMENT = re.compile(r"([A-Z_][A-Z0-9_]*)=(.*)")
_PROMPT = re.compile(r"^\s*(?:(?:\(\S{1,40}\) )?[\w@:~/.-]{0,80}[$%>] |! ?)?")
_RUNS_A_SCRIPT = re.compile(
    r"(?:[A-Z_][A-Z0-9_]*=\S+ )*(?:time |mprof run )?(?:python[\d.]*t?|node) .*\.(?:py|m?js)\b"
)
_READS_ARGUMENTS = re.compile(
    r"\bargv\b|\.parse_(?:known_)?args\(\)|\bapp\.run\(|\bFire\(|@click\.|\btyper\."
)
_NAMES_THE_BUG = re.compile(r"(?:--)?(?:leaky?|bad|broken|bug(?:gy)?|crash|fail)", re.IGNORECASE)
_OWN_PATH = re.compile(r"(?:\./|/tmp/)?\w[\w.-]*(?:/\w[\w.-]*)*/?")
# These would point at the reporter's own disk.
_OF_THEIR_MACHINE = re.compile(r"PATH$|^LD_|HOME$|^PYTHON(?:HOME|STARTUP)|PROXY$|DIR$")


@dataclass(frozen=True)
class _Command:
    text: str
    words: list[str]
    passage: Passage


def follow_commands(script: Script, passages: list[Passage]) -> None:
    """Give the script what the report's commands would have. `script.followed` lists those commands."""
    commands = list(_commands(passages))
    runs = [command for command in commands if _RUNS_A_SCRIPT.match(command.text)]
    if runs:
        _take_arguments(script, runs)
    first_code = next((place for place, each in enumerate(passages) if each.kind == "code"), 0)
    before = passages[: first_code + 1]
    for command in commands:
        is_set_up = command.passage in before or (runs and command.passage is runs[0].passage)
        if command.words[0] == "export" and is_set_up:
            _take_variables(script, command, command.words[1:])
    if not script.javascript:
        _make_files(script, commands, passages)


def _commands(passages: list[Passage]) -> Iterator[_Command]:
    """Without those that the report offers as a cure."""
    for passage in passages:
        if passage.kind == "prose":
            lines = [
                line
                for sentence in sentences(passage.text)
                if not _is_a_cure(sentence)
                for line in re.findall(r"`([^`]+)`", sentence) or [re.split(r":\** ", sentence)[-1]]
            ]
        else:
            lines = [] if _is_a_cure(passage.lead) else passage.text.replace("\\\n", " ").split("\n")[:200]
        for line in lines:
            text, _, remark = _PROMPT.sub("", line[:500]).partition(" #")
            for part in [] if _is_a_cure(remark) else text.split(" && "):
                if words := _plain_words(part):
                    yield _Command(part.strip(), words, passage)


def _is_a_cure(words: str) -> bool:
    last = re.split(r"(?i)[.!?] +(?=\w)|\bbut\b", words)[-1]
    return bool(WORKS.search(last) or OFFERS_A_CURE.search(re.sub(r"(?i)\btry\b", "", last)))


def _plain_words(command: str) -> list[str]:
    """Nothing where it takes a shell to know what the words are."""
    try:
        return [] if re.search(r"[$`|<;]", re.sub(r"'[^']*'", "", command)) else shlex.split(command)
    except ValueError:
        return []


def _take_arguments(script: Script, runs: list[_Command]) -> None:
    reads = bool(_READS_ARGUMENTS.search(script.code))
    given = [each for each in runs if reads and _arguments(each)]
    run = max(given, key=lambda each: any(map(_NAMES_THE_BUG.fullmatch, _arguments(each))), default=runs[0])
    _take_variables(script, run, [word for word in run.words if _ASSIGNMENT.fullmatch(word)][:_MOST_STEPS])
    if reads and (arguments := _arguments(run)):
        script.args = arguments
        script.guesses.append(f"Took the arguments `{shlex.join(arguments)}` from the report's command line.")
    others = [each for each in runs if each.words != run.words]
    if any((reads and _arguments(each) != script.args) or "=" in each.words[0] for each in others):
        script.doubts.append("the report starts the script in several ways, and this tried one")


def _arguments(run: _Command) -> list[str]:
    place = next(
        (n for n, word in enumerate(run.words) if re.search(r"\.(?:py|m?js)$", word)), len(run.words)
    )
    rest = run.words[place + 1 :]
    return rest[: next((n for n, word in enumerate(rest) if re.match(r"[12&]?>|&$", word)), None)]


def _take_variables(script: Script, command: _Command, words: list[str]) -> None:
    found = [
        match for word in words if (match := _ASSIGNMENT.fullmatch(word)) and f"{match[1]}=" in command.text
    ]
    if command.words[0] != "export":
        found = [match for match in found if match[0] not in _arguments(command)]
    if any(_OF_THEIR_MACHINE.search(match[1]) for match in found):
        return
    script.followed.add(command.text)
    for match in found:
        script.env[match[1]] = match[2]
        script.guesses.append(f"Set `{match[0]}`, as the report's command does.")


def _make_files(script: Script, commands: list[_Command], passages: list[Passage]) -> None:
    steps = {command.text: lines for command in commands if (lines := _as_python(command.words))}
    steps = dict(list(steps.items())[:_MOST_STEPS])
    script.followed |= steps.keys()
    script.repairs += [f"Did `{text}` in the script's first lines." for text in steps]
    lines = [line for step in steps.values() for line in step]
    for name, content in _shown_files(script, passages).items():
        lines.append(_writing(name, f"{content}\n"))
        script.repairs.append(f"Wrote `{name}`, as the report shows it, in the script's first lines.")
    if lines:
        script.code = with_lines_first(script.code, ["import pathlib", *lines])


def _as_python(words: list[str]) -> list[str]:
    match words:
        case ["touch", *paths] if all(map(_OWN_PATH.fullmatch, paths)):
            return [_writing(path, "") for path in paths]
        case ["mkdir", "-p", *paths] | ["mkdir", *paths] if all(map(_OWN_PATH.fullmatch, paths)):
            return [f"pathlib.Path({path!r}).mkdir(parents=True, exist_ok=True)" for path in paths]
        case ["echo" | "printf" as program, *said, ">", path] if said and _OWN_PATH.fullmatch(path):
            options = said.pop(0) if re.fullmatch(r"-[en]+", said[0]) else ""
            text = " ".join(said)
            if program == "printf" or "e" in options:
                text = text.replace("\\n", "\n").replace("\\t", "\t")
            is_plain = "\\" not in text and (program == "echo" or "%" not in text)
            ending = "\n" if program == "echo" and "n" not in options else ""
            return [_writing(path, text + ending)] if is_plain else []
    return []


def _writing(path: str, text: str) -> str:
    return f"pathlib.Path({path!r}).write_text({text!r})"


def _shown_files(script: Script, passages: list[Passage]) -> dict[str, str]:
    """Blocks that are introduced by the name of a file which the script names too."""
    found = {}
    for passage in passages:
        if (name := passage.file_name) and len(passage.text) <= _LONGEST_FILE:
            uses = re.findall(rf"(?m)^.*['\"](?:\./)?{re.escape(name)}['\"].*", script.code)
            if uses and not any(re.search(r"write|save|\bto_|dump|['\"]wb?['\"]", use) for use in uses):
                found[name] = passage.text
    return found
