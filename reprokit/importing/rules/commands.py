"""The shell commands around a script: its arguments and variables, and the files that it expects."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from reprokit.importing.code.lines import has_any
from reprokit.importing.code.repairs import with_lines_first
from reprokit.importing.report.passages import Passage
from reprokit.importing.report.script import Script
from reprokit.importing.report.words import last_clause, offers_a_cure, sentences

_MOST_STEPS, _LONGEST_FILE = 20, 4000
_PROMPT = re.compile(r"^\s*(?:(?:\(\S{1,40}\) )?[\w@:~/.-]{0,80}[$%>] |! ?)?")
_RUNS_A_SCRIPT = re.compile(
    r"(?:[A-Z_][A-Z0-9_]*=\S+ )*(?:time |mprof run )?(?:python[\d.]*t?|node) .*\.(?:py|m?js)\b"
)
_VARIABLE = re.compile(r"_*[A-Z][A-Z0-9_]*=")
_READS_ARGUMENTS = ("argv", ".parse_args()", ".parse_known_args()", "app.run(", "fire(", "@click.", "typer.")
_NAME_THE_BUG = {"leak", "leaky", "bad", "broken", "bug", "buggy", "crash", "fail"}
_OWN_PATH = re.compile(r"(?:\./|/tmp/)?\w[\w.-]*(?:/\w[\w.-]*)*/?")
# These would point at the reporter's own disk.
_OF_THEIR_MACHINE = ("PATH", "HOME", "STARTUP", "PROXY", "DIR")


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
                for line in sentence.split("`")[1::2] or [sentence.replace(":** ", ": ").rpartition(": ")[2]]
            ]
        else:
            lines = [] if _is_a_cure(passage.lead) else passage.text.replace("\\\n", " ").split("\n")[:200]
        for line in lines:
            text, _, remark = _PROMPT.sub("", line[:500]).partition(" #")
            for part in [] if _is_a_cure(remark) else text.split(" && "):
                if words := _plain_words(part):
                    yield _Command(part.strip(), words, passage)


def _is_a_cure(words: str) -> bool:
    return offers_a_cure(last_clause(words))


def _plain_words(command: str) -> list[str]:
    """Nothing where it takes a shell to know what the words are."""
    try:
        return [] if has_any("".join(command.split("'")[::2]), *"$`|<;") else shlex.split(command)
    except ValueError:
        return []


def _take_arguments(script: Script, runs: list[_Command]) -> None:
    reads = has_any(script.code, *_READS_ARGUMENTS)
    given = [each for each in runs if reads and _arguments(each)]
    run = max(
        given,
        key=lambda each: any(word.lstrip("-").lower() in _NAME_THE_BUG for word in _arguments(each)),
        default=runs[0],
    )
    _take_variables(script, run, list(takewhile(lambda word: "=" in word, run.words))[:_MOST_STEPS])
    if reads and (arguments := _arguments(run)):
        script.args = arguments
        script.guesses.append(f"Took the arguments `{shlex.join(arguments)}` from the report's command line.")
    others = [each for each in runs if each.words != run.words]
    if any((reads and _arguments(each) != script.args) or "=" in each.words[0] for each in others):
        script.doubts.append("the report starts the script in several ways, and this tried one")


def _arguments(run: _Command) -> list[str]:
    rest = list(dropwhile(lambda word: not word.endswith((".py", ".js", ".mjs")), run.words))[1:]
    return list(takewhile(lambda word: word != "&" and word.lstrip("12&")[:1] != ">", rest))


def _take_variables(script: Script, command: _Command, words: list[str]) -> None:
    found = dict(word.split("=", 1) for word in words if _VARIABLE.match(word))
    if not any(name.endswith(_OF_THEIR_MACHINE) or name.startswith("LD_") for name in found):
        script.followed.add(command.text)
        script.env |= found
        script.guesses += [
            f"Set `{name}={value}`, as the report's command does." for name, value in found.items()
        ]


def _make_files(script: Script, commands: list[_Command], passages: list[Passage]) -> None:
    steps = {command.text: lines for command in commands if (lines := _as_python(command.words))}
    steps = dict(list(steps.items())[:_MOST_STEPS])
    script.followed |= steps.keys()
    script.set_up = [f"Did `{text}` in the script's first lines." for text in steps]
    lines = [line for step in steps.values() for line in step]
    for name, content in _shown_files(script, passages).items():
        lines.append(_writing(name, f"{content}\n"))
        script.set_up.append(f"Wrote `{name}`, as the report shows it, in the script's first lines.")
    script.repairs += script.set_up
    if lines:
        script.code = with_lines_first(script.code, ["import pathlib", *lines])


def _as_python(words: list[str]) -> list[str]:
    match words:
        case ["touch", *paths] if all(map(_OWN_PATH.fullmatch, paths)):
            return [_writing(path, "") for path in paths]
        case ["mkdir", "-p", *paths] | ["mkdir", *paths] if all(map(_OWN_PATH.fullmatch, paths)):
            return [f"pathlib.Path({path!r}).mkdir(parents=True, exist_ok=True)" for path in paths]
        case ["echo" | "printf" as program, *said, ">", path] if said and _OWN_PATH.fullmatch(path):
            options = said.pop(0) if said[0] in ("-e", "-n", "-en", "-ne") else ""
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
            uses = [line for line in script.code.split("\n") if f"{name}'" in line or f'{name}"' in line]
            if uses and not has_any(" ".join(uses), "write", "save", "to_", "dump", '"w', "'w"):
                found[name] = passage.text
    return found
