"""What a script defines, uses and imports. Nothing here runs it."""

import ast
import builtins
import functools
import re
from dataclasses import dataclass

from reprokit import new_syntax
from reprokit.importing.code.lines import JAVASCRIPT_KEYWORDS, mask, without_comments, words_in
from reprokit.names import Definition, Import, globals_of
from reprokit.new_syntax import for_this_parser, type_parameters
from reprokit.new_syntax import syntax_error as syntax_error

PYTHON_GLOBALS = {*dir(builtins), "__file__", "__builtins__", "__annotations__", "exit", "quit"}
_JAVASCRIPT_GLOBALS = set(
    """
    AbortController Array ArrayBuffer BigInt Boolean Buffer DataView Date Error Function Infinity Intl JSON
    Map Math NaN Number Object Promise Proxy RangeError Reflect RegExp Set SharedArrayBuffer String Symbol
    TextDecoder TextEncoder TypeError URL WeakMap WeakRef WeakSet WebAssembly __dirname __filename arguments
    clearInterval clearTimeout console exports fetch gc global globalThis isFinite isNaN module parseFloat
    parseInt performance process queueMicrotask require setImmediate setInterval setTimeout structuredClone
    """.split()  # noqa: SIM905
)
_JAVASCRIPT_BINDING = re.compile(
    r"\b(?:const|let|var) +(\{[^}]{0,400}\}|\[[^\]]{0,400}\]|[\w$]+)|\b(?:function\*?|class) +\*? ?([\w$]+)"
    r"|\bimport ([^\"]{0,400})\"|(?<![\w$.])([\w$]++) *+=(?!=)"
)
_JAVASCRIPT_PARAMETERS = re.compile(r"(?<![\w$])([\w$]*+) ?\(((?:[^()]|\([^()]{0,80}\)){0,400})\) *(?:=>|\{)")
_JAVASCRIPT_NAME = re.compile(r"(?<![\w$.#\\/])[A-Za-z_$][\w$]*+(?! *:)")


@dataclass(frozen=True)
class Names:
    defined: frozenset[str] = frozenset()
    undefined: frozenset[str] = frozenset()
    unbound: frozenset[str] = frozenset()
    """The same, with those that an `import *` may define."""


def readable_part(code: str) -> str:
    """The code with its broken lines stubbed out, so that the rest can be examined. It is never run."""
    lines = for_this_parser(code).split("\n")
    for _ in range(8):
        error = syntax_error("\n".join(lines))
        if error is None:
            return "\n".join(lines)
        if not error.lineno or error.lineno > len(lines):
            break
        line = lines[error.lineno - 1]
        indent = line[: len(line) - len(line.lstrip())]
        target = line.partition("=")[0].strip()
        assigned = f"{target} = None" if "=" in line and target.isidentifier() else "pass"
        stub = "if True:" if line.rstrip().endswith(":") else assigned
        if line == indent + stub:
            break
        lines[error.lineno - 1] = indent + stub
    return ""


def parse(code: str) -> ast.Module:
    """The tree of as much of the code as can be read."""
    return new_syntax.parse(readable_part(code)) or ast.Module([], [])


@functools.lru_cache(maxsize=64)
def names(code: str, javascript: bool) -> Names:
    if javascript:
        return _javascript_names(mask(code, True))
    bound, read = globals_of(readable_part(code))
    unbound = frozenset(read - bound - type_parameters(code) - PYTHON_GLOBALS)
    return Names(frozenset(bound), frozenset() if "import *" in code else unbound, unbound)


def has_loop(code: str) -> bool:
    return any(isinstance(node, ast.For | ast.While) for node in ast.walk(parse(code)))


def only_defines(code: str) -> bool:
    """A script of imports alone does more than that: it is how a crash on import is reported."""
    rest = [node for node in parse(code).body if not isinstance(node, Import)]
    return all(isinstance(node, Definition) for node in rest) and bool(rest or not parse(code).body)


def imports(code: str, javascript: bool) -> list[str]:
    """The top-level modules that a script imports, in order, even where it does not parse."""
    if javascript:
        quoted = r"(?:\brequire\(|\bimport\(|\bfrom |^import )['\"]((?:@[\w.-]+/)?[^'\"/\n]+)"
        return list(dict.fromkeys(re.findall(quoted, without_comments(code, True), re.MULTILINE)))
    found: list[str] = []
    statement = r"\bfrom +([\w.]+) +import\b|\bimport +([\w.]+(?: as \w+)?(?:, *[\w.]+(?: as \w+)?){0,40})"
    for source, plain in re.findall(statement, mask(code)):
        modules = [source] if source else [part.split()[0] for part in plain.split(",")]
        found += [module.partition(".")[0] or module for module in modules]
    return list(dict.fromkeys(found))


def _javascript_names(code: str) -> Names:
    """With no parser, scopes are ignored and whatever looks like a binding counts as one."""
    code = re.sub(r"(?<=[(=,]) ?/[^/\n]{1,200}/[a-z]{0,4}", '""', code)
    bindings = ["".join(groups) for groups in _JAVASCRIPT_BINDING.findall(code)]
    for name, parameters in _JAVASCRIPT_PARAMETERS.findall(code):
        if name not in ("if", "for", "while", "switch"):
            bindings += [name, parameters]
    bound = set(words_in(" ".join(bindings)))
    used = {
        name for name in _JAVASCRIPT_NAME.findall(code) if not (name[0].isupper() and name.endswith("Array"))
    }
    return Names(frozenset(bound), frozenset(used - bound - JAVASCRIPT_KEYWORDS - _JAVASCRIPT_GLOBALS))
