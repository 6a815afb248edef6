"""A notebook as a script. Each line that only IPython understands stays in it as a comment."""

import json
import re
import shlex
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from reprokit import text
from reprokit.cases.loose_json import as_object, as_objects, as_text
from reprokit.errors import InputError
from reprokit.new_syntax import syntax_error

_MAGIC = re.compile(r"(\s*)(?:([\w, ]+?)\s*=\s*)?([%!?].*|[\w.]+\?\??|pip3? install .*)")
_INSTALL = re.compile(r"[%!]?\s*(?:(?:python3?|\{sys\.executable\}) -m |uv )?pip3? install (.*)")
_RUN_THE_REST = ("time", "timeit", "memit", "prun", "capture")
_HARMLESS = re.compile(
    r"%(matplotlib|load_ext|reload_ext|autoreload|config|pwd|ls|who|whos|\w+_version|xmode|precision)\b"
    r"|!\s*(ls|pwd|cat|head|echo|free|nvidia-smi|df|pip3? (list|freeze|show))\b[^>]*$|.*\?$|\?"
)
_OPTIONS_WITH_A_VALUE = ("-r", "-c", "-e", "-i", "-f", "--index-url", "--extra-index-url", "--find-links")


@dataclass(frozen=True)
class Cells:
    """What a notebook's file holds."""

    code: list[str]
    prose: list[str]
    printed: list[str]
    language: str
    version: str
    """The language's."""

    @classmethod
    def of(cls, document: object) -> "Cells | None":
        """None if this JSON is no notebook."""
        fields = as_object(document)
        if not isinstance(fields.get("cells"), list):
            return None
        cells, metadata = as_objects(fields["cells"]), as_object(fields.get("metadata"))
        code = [cell for cell in cells if cell.get("cell_type") == "code"]
        return cls(
            code=[as_text(cell.get("source")) for cell in code],
            prose=[as_text(cell.get("source")) for cell in cells if cell.get("cell_type") != "code"],
            printed=[as_text(each.get("text")) for cell in code for each in as_objects(cell.get("outputs"))],
            language=as_text(as_object(metadata.get("kernelspec")).get("language")).lower() or "python",
            version=as_text(as_object(metadata.get("language_info")).get("version")),
        )


def is_for_another_program(cell: str) -> bool:
    """Whether a cell magic keeps it from running as Python."""
    magic = re.match(r"\s*%%(\w*)", cell)
    return bool(magic and magic[1] not in _RUN_THE_REST)


@dataclass
class Notebook:
    script: str = ""
    requirements: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """What `%%writefile` cells write."""
    skipped: list[str] = field(default_factory=list)
    """The commands that did not run, and that may have mattered."""


def read_notebook(content: bytes, name: str) -> Notebook:
    try:
        cells = Cells.of(json.loads(text.decode(content)))
    except (ValueError, RecursionError):
        cells = None
    if not cells:
        raise InputError(f"{name} is not a Jupyter notebook.", "Save it again from Jupyter.")
    if not cells.language.startswith("python") or not any(map(str.strip, cells.code)):
        raise InputError(
            f"{name} has no Python code.", "Give a notebook with a Python kernel and code cells."
        )
    notebook = Notebook()
    parts = [
        f"# %% cell {number}\n{_cell(cell, notebook)}\n"
        for number, cell in enumerate(cells.code, 1)
        if cell.strip()
    ]
    notebook.script = "\n".join(parts)
    if re.search(r"(?<![\w.])display\(", notebook.script):
        notebook.script = f"__import__('builtins').display = print  # added by reprokit\n\n{notebook.script}"
    futures = re.findall(r"(?m)^from __future__ import .*\n", notebook.script)
    notebook.script = "".join(dict.fromkeys(futures)) + re.sub(
        r"(?m)^(?=from __future__ )", "# ", notebook.script
    )
    if error := syntax_error(notebook.script):
        cell = re.findall(r"(?m)^# %% (cell \d+)$", "\n".join(notebook.script.split("\n")[: error.lineno]))
        raise InputError(
            f"{name}, code {cell[-1] if cell else 'cell 1'}, cannot run as a script: {error.msg}.",
            "Mend that cell. In place of an `await` outside any function, call asyncio.run().",
        )
    return notebook


def _cell(source: str, notebook: Notebook) -> str:
    lines = source.strip("\n").split("\n")
    if magic := re.match(r"%%(\w+)\s*(.*)", lines[0]):
        if not is_for_another_program(lines[0]):
            return f"# {lines[0]}\n" + _cell("\n".join(lines[1:]), notebook)
        if magic[1] == "writefile" and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", magic[2].strip()):
            notebook.files[magic[2].strip()] = "\n".join([*lines[1:], ""]).encode()
            return f"# {lines[0]}"
        notebook.skipped += [] if magic[1] in ("html", "markdown", "latex") else [f"%%{magic[1]}"]
        return "\n".join(f"# {line}" for line in lines)
    # Only a line on which Python stops is a magic, since `%` may also start the second line of a formula.
    while (error := syntax_error("\n".join(lines))) and 0 < (number := error.lineno or 0) <= len(lines):
        while lines[number - 1].endswith("\\") and lines[number:] and _MAGIC.fullmatch(lines[number - 1]):
            lines[number - 1 : number + 1] = [lines[number - 1][:-1] + lines[number].strip()]
        if not (magic := _MAGIC.fullmatch(lines[number - 1].rstrip())):
            break
        code = _line(magic[3], notebook)
        lines[number - 1] = magic[1] + (f"{magic[2]} = {code.replace('pass', '[]', 1)}" if magic[2] else code)
    return "\n".join(lines)


def _line(magic: str, notebook: Notebook) -> str:
    name, _, rest = magic[1:].partition(" ")
    if magic[0] == "%" and name in _RUN_THE_REST and rest.strip():
        return re.sub(r"^(?:-[nrp] ?\d+ +|-[a-z] +)*", "", rest.strip()) + f"  # %{name}"
    if magic[0] == "%" and name == "env" and (setting := re.fullmatch(r"(\w+)[= ]\s*(.*)", rest.strip())):
        return f"__import__('os').environ[{setting[1]!r}] = {setting[2]!r}  # %env"
    if install := _INSTALL.match(magic):
        _install(install[1], notebook)
    elif not _HARMLESS.match(magic):
        notebook.skipped.append(magic.split()[0][:40])
    return f"pass  # {magic}"


def _install(arguments: str, notebook: Notebook) -> None:
    try:
        words = shlex.split(re.split(r"\s[&|>2]", arguments)[0], comments=True)
        for before, word in zip(["", *words], words, strict=False):
            if not word.startswith("-") and before not in _OPTIONS_WITH_A_VALUE:
                notebook.requirements.append(str(Requirement(word)))
    except (ValueError, InvalidRequirement):
        notebook.skipped.append("pip install")
