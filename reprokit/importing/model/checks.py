"""What refuses a draft before it runs. The judge decides all that a trial can show."""

import ast
import re
import sys
from collections.abc import Iterator

from reprokit.analysis.tracebacks import split_error
from reprokit.bugs.messages import fixed_words
from reprokit.cases.requirements import has_script_block
from reprokit.importing.code import syntax
from reprokit.importing.model.draft import CRITERIA, QUOTATIONS, Claim, Draft, UnfitError
from reprokit.names import ADDING, changed_in, imports_in

_FEWEST_WORDS = 2
_LONGEST_CRITERION = 400
_READS_A_VERSION = re.compile(
    r"__version|version_info|sys\.version|\.VERSION\b|importlib\W+(?:import )?metadata|pkg_resources"
)
_CONTAINERS = re.compile(r"[\[{]|(?:collections\.)?(?:list|dict|set|deque|bytearray|defaultdict)\(")


def check(draft: Draft, report: str, library: str | None) -> None:
    """Raises `UnfitError` with all that is wrong, since there are few revisions."""
    if error := syntax.syntax_error(draft.script):
        raise UnfitError(f"The program is not Python: {error.msg}, at `{(error.text or '').strip()[:200]}`.")
    if faults := [*_of_the_claim(draft.claim, report), *_of_the_script(draft, library)]:
        raise UnfitError(" ".join(faults))


def may_be_misuse(draft: Draft) -> bool:
    """Whether many an error would pass for the bug, or the script changes a value inside a library."""
    tree = syntax.parse(draft.script)
    changed, modules = {*changed_in(tree, ast.Attribute)}, dict(imports_in(tree)).keys()
    catches = draft.claim.kind == "holds" and any(
        isinstance(each, ast.ExceptHandler) for each in ast.walk(tree)
    )
    is_vague = (
        draft.claim.kind == "error" and len(fixed_words(split_error(draft.claim.text)[1])) < _FEWEST_WORDS
    )
    return draft.claim.kind == "fails" or is_vague or catches or bool(changed & modules)


def _is_in(text: str, report: str, but_for: str = r"[\s`]") -> bool:
    wanted = re.sub(but_for, "", text)
    return bool(wanted) and wanted in re.sub(but_for, "", report)


def _is_said(words: str, report: str) -> bool:
    """Whether these are the report's words, but for case, Markdown's marks and the shape of quotes."""
    marks = r"[\s`*_>'\"\u2018\u2019\u201c\u201d]"
    return len(words.split()) >= _FEWEST_WORDS and _is_in(words.rstrip(".").lower(), report.lower(), marks)


def names_version(version: str, report: str) -> bool:
    return bool(
        re.fullmatch(r"\d+(?:\.\d+)+", version)
        and re.search(rf"(?<![\d.]){re.escape(version)}(?!\.?\d)", report)
    )


def _of_the_claim(claim: Claim, report: str) -> Iterator[str]:
    if not _is_said(claim.words, report):
        yield "<words> must be one sentence, copied exactly from the report."
    # A type that the model adds to a quoted message can only make it match less.
    quoted = claim.text if claim.kind == "output" else split_error(claim.text)[1] or claim.text
    if claim.kind in QUOTATIONS and not _is_in(quoted, report):
        yield f"The {claim.kind} is not in the report as you give it. Copy it exactly, or take another KIND."
    if claim.kind == "output" and not _is_in(claim.expected, report):
        yield "`output` needs <expected>, copied from the report. Or take `holds`."
    if claim.kind == "holds" and not claim.text:
        yield "`holds` takes one Python expression."
    if claim.kind in CRITERIA and len(claim.text) > _LONGEST_CRITERION:
        yield "The TEXT of <bug> is too long."
    if claim.kind == "slower" and not names_version(claim.text, report):
        yield "`slower` takes only a version that is in the report."


def _of_the_script(draft: Draft, library: str | None) -> Iterator[str]:
    tree, modules = syntax.parse(draft.script), {*syntax.imports(draft.script, False)}
    if library not in (None, "python") and modules <= sys.stdlib_module_names:
        yield f"The program must use {library}."
    if has_script_block(draft.script):
        yield "Name packages only in <packages>."
    logic = [code for each in tree.body if not (code := ast.unparse(each)).startswith("print(")]
    if _READS_A_VERSION.search("\n".join([*logic, draft.claim.text * (draft.claim.kind == "holds")])):
        yield "Nothing may depend on a version number."
    if draft.claim.bug == "memory" and (kept := sorted(_filled_containers(tree))):
        yield f"The program itself keeps things in `{kept[0]}`. Build data by a comprehension, and keep no results."


def _filled_containers(tree: ast.Module) -> set[str]:
    """The script's own containers that are made once, and added to in a loop or a function."""
    own = {
        target.id
        for each in tree.body
        if isinstance(each, ast.Assign) and _CONTAINERS.match(ast.unparse(each.value))
        for target in each.targets
        if isinstance(target, ast.Name)
    }
    filled = set()
    for node in (node for each in tree.body if hasattr(each, "body") for node in ast.walk(each)):
        match node:
            case ast.Attribute(value=ast.Name(id=name), attr=method) if method in ADDING:
                filled.add(name)
            case (
                ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
                | ast.AugAssign(target=ast.Name(id=name))
            ):
                filled.add(name)
    return own & filled
