"""What keeps a script from running, and what to ask the reporter about it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reprokit import frameworks
from reprokit.importing.code import syntax
from reprokit.importing.code.lines import has_any, mask, without_comments, words_in
from reprokit.importing.code.uses import own_data
from reprokit.importing.report.passages import is_flattened
from reprokit.importing.report.script import Script
from reprokit.importing.rules.stand_ins import PICTURE, READS_PICTURES, choose_stand_ins, picture_paths
from reprokit.new_syntax import python_needed

_LINK = re.compile(
    r"https?://[\w.-]{0,60}?(colab|gist\.github|replit|repl\.it|glitch|codepen|codesandbox"
    r"|stackblitz|jsfiddle"
    r"|kaggle|pastebin|drive\.google)[\w./?=&#%@~:+-]{1,200}"
    r"|https?://github\.com/[\w./%-]{1,200}\.(?:zip|py|ipynb)\b",
    re.IGNORECASE,
)
_ARGUMENT = (
    r"\(\s{0,20}(?:\w{1,30} ?= ?)?(?:os\.path\.join\()?\[?\s{0,20}"
    r"(?:r?(['\"])([^'\"\n]{1,200})\1|([A-Za-z_]\w{0,60})\s{0,20}[,)\]])"
)
_READS = re.compile(
    r"\b(?:open|File|read_(?:csv|parquet|json|excel|pickle|hdf|feather|table|file)|load(?:txt"
    r"|_model|_weights|_img)?"
    r"|imread|genfromtxt|glob|listdir|list_files|(?:TFRecord|TextLine|Csv)Dataset"
    r"|\w{0,20}_from_directory|ImageFolder"
    rf"|truetype|readFileSync|readdirSync|load(?:Layers|Graph|Saved)Model){_ARGUMENT}[^\n]{{0,40}}"
)
_LISTS_FILES = re.compile(r"\b(glob|listdir|list_files|readdirSync|\w{1,20}_from_directory|ImageFolder)\(")
_SYSTEM_PATHS = ("/proc/", "/sys/", "/dev/")
_WRITES = re.compile(
    r"\b(?:\w{0,20}[sS]ave\w{0,20}|to_(?:csv|parquet|json|excel|pickle|hdf|feather)|\w{0,20}Writer"
    r"|\w{0,4}write\w{0,10}"
    r"|dump|export|makedirs|mkdir\w{0,4}|ModelCheckpoint)\(|, ?(?:mode ?= ?)?['\"][wax]b?\+?['\"]"
)
_PLACEHOLDER = re.compile(r"['\"](/?(?:path[/_]to|your[/_])[^'\"\n]{0,100}|(?:s3|gs|hdfs)://[^'\"\n]{0,100})")
_BROWSER = {"document", "window", "navigator", "requestAnimationFrame", "Image"}
_MOST_NAMED = 8
_WHICH_ARGUMENTS = "With what arguments do you run it?"


@dataclass(frozen=True)
class Gap:
    missing: str
    question: str | None
    """None where the obstacle is ours."""
    is_ours: bool = False
    """A limit of reprokit's may be why, so the question is asked but the issue is not left to wait for it."""
    names: frozenset[str] = frozenset()
    """Undefined names that a library may export. Triage looks them up."""


def no_code(text: str) -> Gap:
    ask = "Could you paste a short, complete script that shows the problem into the issue"
    if link := _LINK.search(text):
        return Gap(
            f"The code is only behind a link: {link[0].rstrip('.')}", f"{ask}, as well as the link?", True
        )
    return Gap("The report has no code.", f"{ask}?")


def unknown_modules(modules: list[str]) -> Gap:
    shown = listing(modules)
    return Gap(
        f"The code imports {shown}: the reporter's own files, or packages that reprokit does not know. "
        "Nothing is installed for an unknown name; add it with --with if you trust it.",
        f"Where does {shown} come from? Could you include its code, or name the package and its version?",
        is_ours=True,
    )


def find_gaps(script: Script, python: str | None) -> list[Gap]:
    gaps = [*_broken(script, python)]
    for name, code in script.modules.items():
        broken = _broken(Script(code, False), python)
        gaps += [Gap(f"In `{name}.py`: {gap.missing}", gap.question) for gap in broken]
    whole = replace(script, code=script.with_modules, modules={})
    return [*gaps, *_undefined(whole), *_data(whole), *_arguments(whole), *_idle(script)]


def needs_consent(script: Script) -> list[Gap]:
    """Apart from the other gaps, since the script is whole and the user can close this one."""
    flags = listing([f"--fetch-model {name}" for name in choose_stand_ins(script).models])
    return (
        [Gap(f"The code needs a Hugging Face model, which is fetched only with {flags}.", None)]
        if flags
        else []
    )


def listing(words: list[str]) -> str:
    """Words from a report as code spans, which keep them from being read as Markdown."""
    shown = ", ".join(f"`{word.replace('`', '')[:100]}`" for word in words[:_MOST_NAMED])
    return shown + (f" and {len(words) - _MOST_NAMED} more" if len(words) > _MOST_NAMED else "")


def _broken(script: Script, python: str | None) -> Iterator[Gap]:
    again = "Could you paste the script again, exactly as it runs, between two lines of three backticks?"
    if script.javascript:
        bare = mask(script.code, True)
        if bare.count("{") != bare.count("}"):
            yield Gap("The code's braces do not balance, so part of it is missing.", again)
    elif is_flattened(script.code):
        yield Gap("The code was flattened onto one line: its newlines and indentation are lost.", again)
    elif error := syntax.syntax_error(script.code):
        lines = script.code.split("\n")
        line = lines[error.lineno - 1] if error.lineno and error.lineno <= len(lines) else ""
        where = f" on line {error.lineno}, {listing([line.strip()])}" if line.strip() else ""
        yield Gap(f"There is a syntax error{where}: {error.msg.rstrip('.?')}.", again)
    elif (
        python and python[:2] == "3." and int(python[2:].rstrip("t")) < (needed := python_needed(script.code))
    ):
        yield Gap(f"The code has syntax of Python 3.{needed}, which is a syntax error on {python}.", again)


def _undefined(script: Script) -> Iterator[Gap]:
    undefined = syntax.names(script.code, script.javascript).undefined
    if script.javascript and undefined & _BROWSER:
        yield Gap("The code needs a browser.", "Does it also happen in Node, and with what script?", True)
        undefined -= _BROWSER
    if undefined:
        gap = undefined_names(undefined)
        if not script.javascript:
            own = own_data(script.code, undefined)  # the rest is for triage to look up
            gap = replace(gap, names=undefined, question=undefined_names(own).question if own else None)
        yield gap


def undefined_names(names: frozenset[str]) -> Gap:
    shown = listing(sorted(names))
    return Gap(f"Used but never defined: {shown}.", f"Could you add the code that defines {shown}?")


def _bare(script: Script) -> str:
    return script.code if is_flattened(script.code) else without_comments(script.code, script.javascript)


def _data(script: Script) -> Iterator[Gap]:
    downloads = re.compile("|".join(pattern for each in frameworks.spellings() for pattern in each.downloads))
    code, stand_ins = downloads.sub("(", _bare(script)), choose_stand_ins(script)
    files = list(dict.fromkeys([*_PLACEHOLDER.findall(code), *_files_read(code)]))
    listers = code
    if "images" in stand_ins.allow:
        pictures = picture_paths(script)
        files = [path for path in files if path.rstrip("/") not in pictures and not PICTURE.search(path)]
        lines = (
            line for line in code.split("\n") if not (READS_PICTURES.search(line) or PICTURE.search(line))
        )
        listers = "\n".join(line for line in lines if not (pictures and "listdir(" in line))
    if files := [path for path in files if path not in stand_ins.tables]:
        shown = listing(files)
        yield Gap(
            f"The code reads data files that the report does not include: {shown}.",
            f"Could you replace {shown} with generated data of the same shape, type and size?",
        )
    elif (
        (reader := _LISTS_FILES.search(listers))
        and not _WRITES.search(code)
        and not has_any(code, *_SYSTEM_PATHS)
    ):
        yield Gap(
            f"The code reads a folder of data files (`{reader[1]}`) that the report does not include.",
            "Could you replace the files with generated data of the same shape, type and size?",
        )
    if "from google.colab" in code:
        yield Gap(
            "The code needs Colab (`google.colab`).",
            "Does it also happen without Colab, and with what script?",
        )
    if download := downloads.search(_bare(script)):
        shown = listing([download[0].rstrip("(")])
        yield Gap(
            f"The code downloads data ({shown}). A case has no network, and reprokit has no stand-in for it.",
            None,
        )


def _arguments(script: Script) -> Iterator[Gap]:
    code = _bare(script)
    if script.args:
        return
    if re.search(r"sys\.argv\[[1-9]\]", code) and not has_any(code, "len(sys.argv", "indexerror"):
        yield Gap("The script needs command-line arguments (`sys.argv`).", _WHICH_ARGUMENTS)
    elif ".parse_args()" in code and (required := list(_required_arguments(script))):
        yield Gap(f"The script needs command-line arguments ({listing(required)}).", _WHICH_ARGUMENTS)


def _required_arguments(script: Script) -> Iterator[str]:
    for call in ast.walk(syntax.parse(script.code)):
        match call:
            case ast.Call(func=ast.Attribute(attr="add_argument"), args=[ast.Constant(value=str(name)), *_]):
                options = {each.arg: getattr(each.value, "value", None) for each in call.keywords}
                is_positional = not name.startswith("-") and options.get("nargs", "+") == "+"
                if is_positional or options.get("required") is True:
                    yield name


def _files_read(code: str) -> Iterator[str]:
    constants = dict(
        re.findall(r"(?m)^[ \t]{0,40}(?:const |let )?(\w+) ?= ?\[?r?['\"]([^'\"\n]{1,200})", code)
    )
    written = "\n".join(line for line in code.split("\n") if _WRITES.search(line))
    written_names = set(words_in(written))
    written += "\n".join(value for name, value in constants.items() if name in written_names)
    for found in _READS.finditer(code):
        path = found[2] or constants.get(found[3], "")
        is_a_path = words_in(path) and path[0] not in "{[" and "," not in path
        if not is_a_path or path.startswith(_SYSTEM_PATHS) or _WRITES.search(found[0]):
            continue
        # A script often reads back what it wrote, under a pattern or a folder's name.
        parts = [each for each in words_in(path.rpartition(".")[0] or path) if each[1:]] or [path]
        if not any(part in written for part in parts):
            yield path


def _idle(script: Script) -> Iterator[Gap]:
    is_readable = not (script.javascript or syntax.syntax_error(script.code) or is_flattened(script.code))
    if is_readable and syntax.only_defines(script.code):
        yield Gap(
            "The code defines things but never runs them.", "Could you add the lines that call this code?"
        )
