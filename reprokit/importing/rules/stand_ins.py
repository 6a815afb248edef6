"""Which stand-ins a reporter's script may need. Each is used only if the script really asks for the thing."""

import ast
import re
from collections.abc import Iterator

from reprokit import frameworks
from reprokit.cases.model import MODEL_NAME, StandIns
from reprokit.frameworks.in_reports import Allowed
from reprokit.importing.code import syntax
from reprokit.importing.code.columns import columns_of
from reprokit.importing.code.lines import without_comments
from reprokit.importing.report.script import Script

PICTURE = re.compile(r"\.(?:png|jpe?g|bmp|gif|tiff?|webp)(?:\?[^'\"\s]*)?(?:['\"]|$)", re.IGNORECASE)
READS_PICTURES = re.compile(
    r"\b(?:Image\.open|imread|load_img|read_image|ImageFolder|(?:image_dataset|flow)_from_directory)\("
)
_READS_A_TABLE = re.compile(r"(?:read|scan)_(?:csv|table|parquet|feather|json|excel)")
_FETCHES_DATA = r"\bfetch_(?:california_housing|olivetti_faces|20newsgroups|openml)"
_LOADS_MODEL = ("from_pretrained", "SentenceTransformer", "CrossEncoder")
_DRAWS = re.compile(r"(?m)^.*\b(?:\w*save\w*|\w*write\w*|plot_model)\(.*$")


def choose_stand_ins(script: Script) -> StandIns:
    if script.javascript:
        return StandIns()
    code = without_comments(script.with_modules, False)
    patterns: list[tuple[Allowed, str]] = [("data", _FETCHES_DATA)]
    patterns += [pair for spelling in frameworks.spellings() for pair in spelling.stand_ins.items()]
    allow = {kind for kind, pattern in patterns if re.search(pattern, code)}
    if READS_PICTURES.search(code) or PICTURE.search(_DRAWS.sub("", code)):
        allow.add("images")
    tree = syntax.parse(script.with_modules)
    texts = _texts(tree)
    calls = [(name, texts[first]) for name, first in _calls(tree) if first in texts]
    tables = [path for name, path in calls if _READS_A_TABLE.fullmatch(name)]
    columns = columns_of(tree) if tables else {}
    return StandIns(
        allow=sorted(allow),
        tables={path: columns for path in tables if columns and len(path) <= 300 and not {*path} & {*"\n{["}},
        models=list(dict.fromkeys(_models(tree, calls, code))),
    )


def picture_paths(script: Script) -> set[str]:
    """The paths, and parts of paths, that the script gives to a reader that takes only pictures."""
    tree = syntax.parse(script.with_modules)
    given = (first for name, first in _calls(tree) if READS_PICTURES.search(f"{name}("))
    texts = _texts(tree)
    return {texts[part].rstrip("/") for first in given for part in ast.walk(first) if part in texts}


def _calls(tree: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Each call's function by name, and its first argument."""
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and (given := [*call.args, *(each.value for each in call.keywords)]):
            name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
            is_pillows = name == "open" and ast.unparse(call.func).endswith("Image.open")
            yield "Image.open" if is_pillows else name, given[0]


def _models(tree: ast.AST, calls: list[tuple[str, str]], code: str) -> Iterator[str]:
    named = [text for name, text in calls if name in _LOADS_MODEL]
    if "transformers" in code:
        texts = _texts(tree)
        keywords = (node for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg == "model")
        named += [texts[each.value] for each in keywords if each.value in texts]
    saved = {text for name, text in calls if name.startswith("save")}
    return (name for name in named if re.fullmatch(MODEL_NAME, name, re.ASCII) and name not in saved)


def _texts(tree: ast.AST) -> dict[ast.AST, str]:
    """The nodes whose text is known: the literals, and the names that are set to one."""
    nodes = [*ast.walk(tree)]
    texts: dict[ast.AST, str] = {
        each: each.value
        for each in nodes
        if isinstance(each, ast.Constant) and isinstance(each.value, str) and each.value
    }
    assigned = (each for each in nodes if isinstance(each, ast.Assign) and each.value in texts)
    named = {ast.unparse(each.targets[0]): texts[each.value] for each in assigned}
    return texts | {each: named[each.id] for each in nodes if isinstance(each, ast.Name) and each.id in named}
