"""A project's command: its words, its variables and the file that it starts in."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from reprokit.errors import InputError, suggestion

_PYTHON = re.compile(r"(?:.*/)?python[\d.]*")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_RUNNERS = ("uv", "poetry", "pdm", "hatch", "pipenv")
_IDLE_FLAGS = ("--", "--frozen", "--locked", "--no-sync", "--no-dev", "--offline", "-q", "--quiet")
_EXAMPLE = 'Write it as --command "python -m pkg.train --epochs 3".'


@dataclass(frozen=True)
class Command:
    words: list[str]
    """For Python, the first is `python`."""
    env: dict[str, str] = field(default_factory=dict)

    @property
    def target(self) -> list[str]:
        """For Python, what follows its own flags: a script, `-m MODULE` or `-c CODE`, and the arguments."""
        rest = self.words[1:]
        while rest and rest[0].startswith("-") and rest[0] not in ("-m", "-c"):
            rest = rest[2 if rest[0] in ("-W", "-X") else 1 :]
        return rest


def parse_command(text: str, example: str = _EXAMPLE) -> Command:
    """The words as a shell would split them. No shell runs them."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"The command cannot be read: {str(error).lower()}.", example) from None
    if operators := re.findall(r"[|&;<>]+", _QUOTED.sub("", text)):
        raise InputError(
            f"The command has `{operators[0]}`, but no shell runs it.",
            "Give the one command to measure. For more, write a script and give `bash SCRIPT`.",
        )
    env = {}
    while words and (setting := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.ASCII | re.DOTALL)):
        env[setting[1]], words = setting[2], words[1:]
    if words[1:2] == ["run"] and words[0] in _RUNNERS:
        runner, words = words[0], list(itertools.dropwhile(_IDLE_FLAGS.__contains__, words[2:]))
        if words and words[0].startswith("-"):
            raise InputError(
                f"`{runner}` does not run here, so {words[0][:40]} would have no effect.",
                f"Leave out `{runner} run` and its options. reprokit has --extra, --with and --python of its own.",
            )
    if not words or words[0].startswith("-"):
        raise InputError("The command does not start with a program.", example)
    if words[0] in ("npm", "npx", "yarn") or (words[0] == "node" and "".join(words[1:2])[:1] in ("", "-")):
        raise InputError("A command for Node must name its script first.", 'Write it as "node server.js".')
    if words[0].endswith(".py"):
        words = ["python", *words]
    if not _PYTHON.fullmatch(words[0]):
        return Command(words, env)
    if words[1:] and re.fullmatch(r"-m[\w.]+", words[1]):
        words = [words[0], "-m", words[1][2:], *words[2:]]
    command = Command(["python", *words[1:]], env)
    if command.target in ([], ["-m"], ["-c"]):
        raise InputError("The command gives Python nothing to run.", example)
    return command


def with_console_script(command: Command, scripts: Mapping[str, str]) -> Command:
    """A console script that the project declares is called directly, so it works where nothing is installed."""
    name, *arguments = command.words
    found = re.fullmatch(r"([\w.]+)\s*:\s*([\w.]+)\s*(?:\[.*\])?", scripts.get(name, "").strip())
    if not found:
        return command
    code = f"import sys; sys.argv[0] = {name!r}; from {found[1]} import {found[2].partition('.')[0]}"
    return Command(["python", "-c", f"{code}; sys.exit({found[2]}())", *arguments], command.env)


def entry_file(
    command: Command, scripts: Mapping[str, str], names: Collection[str], roots: Sequence[str], start: str
) -> str:
    """The project's Python file that the command starts in. Empty if it starts elsewhere, such as in pytest."""
    if command.words[0] != "python":
        if "/" in command.words[0] and not command.words[0].startswith("/"):
            _file(command.words[0], names)
        return module_file(scripts.get(command.words[0], "").partition(":")[0].strip(), names, roots)
    first, *rest = command.target
    if first == "-m":
        return module_file(f"{rest[0]}.__main__", names, roots) or module_file(rest[0], names, roots)
    return "" if first == "-c" else _file(posixpath.join(start, first), names)


def module_file(module: str, names: Collection[str], roots: Sequence[str]) -> str:
    stems = (posixpath.normpath(f"{root}/{module.replace('.', '/')}") for root in roots if module)
    return next(
        (name for stem in stems for name in (f"{stem}.py", f"{stem}/__init__.py") if name in names), ""
    )


def _file(word: str, names: Collection[str]) -> str:
    name = posixpath.normpath(word)
    if name not in names:
        near = suggestion(name, [each for each in names if each.endswith((".py", ".sh", ".ipynb"))][:200])
        raise InputError(
            f"The command runs {word}, which is not among the project's files.",
            f"Write its path from the project's folder, and check that git does not ignore it. {near}",
        )
    return name
