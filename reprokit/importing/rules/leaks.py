"""Reports of a leak that is not memory growing: of descriptors, of threads, of other things, or after `del`."""

import ast
import re
from typing import Any

from reprokit.cases.doubts import Doubt
from reprokit.importing.code import syntax
from reprokit.names import variables_in
from reprokit.probe.agent.letting_go import releases_in

_THINGS = {
    "descriptors": r"(?:file[ -]?)?descriptor|file[ -]?handle|open file|fd|socket|pipe|connection|eventfd",
    "threads": r"thread",
    "processes": r"(?:sub|child |zombie )?process(?:e(?=s))?|zombie",
    "files": r"(?:temp(?:orary)? ?)?(?:file|director(?:y|ie)|dir|folder)|disk space",
    "semaphores": r"semaphore|lock",
    "tasks": r"task|coroutine|timer",
    "listeners": r"listener|subscription|watche(?=s)|watcher",
    "handles": r"handle|cursor|port|mapping",
}
_AMOUNT = r"(?:(?:an?|one|two|\d+|the|its|their|some|many|open|new|more|worker|daemon|background|idle|os|tcp|\w+io) )"
_LEFT = (
    r"(?:leak\w*|(?:are|is) (?:being )?leak\w*|(?:are |is )?(?:never|not) (?:closed|joined|reaped)|piles? up)"
)
_RISES = r"(?:keeps? |is |are )?(?:grow|increas|climb|accumulat|go(?:es|ing)? up)"
_MEMORY = re.compile(r"(?i)\b(?:memory|ram|rss|heap|oom|tensors?|[kmg]i?b|bytes)\b")
_NOT_RELEASED = re.compile(
    r"(?i)(?:\bnot|n['\u2019]t|\bnever|\bcannot) (?:\w+ ){0,2}(?:releas|free|return|reclaim|deallocat"
    r"|give|drop|decreas|go|collected)|\bstill (?:holds?|held|uses|in use|allocated|occupie)"
    r"|\b(?:stays|remains|retained|held|kept)\b"
)
_LOOP = re.compile(r"\b(?:for|while)\b")
_RAN_OUT = re.compile(r"Too many open files|start new thread")
_GROWS = re.compile(r"(?i)\b(?:grow|increas|climb|ris[ei]|each|every|loop|iteration)")


def leak_signature(title: str, prose: str, code: str, quoted: str) -> dict[str, Any] | None:
    """The title decides where it names what leaks. The prose counts only if the report never speaks of memory."""
    prose = prose[:5000]
    is_memory = bool(_MEMORY.search(f"{title}\n{prose}"))
    if not _MEMORY.search(title) and (what := _what_leaks(title) or (not is_memory and _what_leaks(prose))):
        # A quoted error or warning is the better evidence, unless it is only where the leak ends.
        return None if quoted and not (_RAN_OUT.search(quoted) and _LOOP.search(code)) else {"leaks": what}
    says_so = (_NOT_RELEASED.search(title) and not _GROWS.search(title)) or (
        _NOT_RELEASED.search(prose) and not _GROWS.search(title + prose)
    )
    is_about_it = _MEMORY.search(title) or (is_memory and re.search(r"(?i)leak|releas|freed|\bdel\b", title))
    return {"not_released": True} if says_so and is_about_it and _lets_go_once(code) else None


def why_flat_memory_proves_nothing(title: str, prose: str, code: str) -> list[str]:
    """For a report that is then judged by the growth of memory."""
    if not _MEMORY.search(f"{title}\n{prose}\n{code}") and not re.search(
        r"(?i)mem|\u5185\u5b58", title + code
    ):
        return ["the report does not say that what leaks is memory"]
    is_held = _NOT_RELEASED.search(title) and not _has_a_working_loop(code)
    return (
        ["the report says that memory is not released, and only its growth was looked for"] if is_held else []
    )


def _what_leaks(words: str) -> str | None:
    """The first that is said to, as in "leaks one socket", "thread leak" and "pipes are never closed"."""
    found = [
        (match.start(), what)
        for what, noun in _THINGS.items()
        for match in re.finditer(
            rf"(?i)\bleak(?:s|ed|ing|age of| of)? {_AMOUNT}*(?:{noun})s?\b(?![ -](?:local|state|path|name|content))"
            rf"|(?<!not an )(?<!not a )(?<!no )\b(?:{noun})s? {_LEFT}\b(?! {_AMOUNT}*\w+s\b)"
            rf"|\b(?:(?:number|count) of {_AMOUNT}*(?:{noun})s|(?:{noun})s? count|(?:{noun})s) {_RISES}"
            rf"|\b(?:leaves?|too many) {_AMOUNT}*(?:{noun})s?(?: behind| open| running|(?<=open files))",
            words,
        )
    ]
    return min(found, key=lambda each: each[0])[1] if found else None


def why_a_count_proves_nothing(signature: dict[str, Any], title: str, code: str) -> list[str]:
    """Nothing closes a bare descriptor but its taker, so the count says nothing of the call that is blamed."""
    takers = [name for name in re.findall(r"\b(mkstemp|os\.(?:open|pipe|dup))\(", code) if name not in title]
    if signature.get("leaks") != "descriptors" or "os.close" in code or "fdopen" in code:
        return []
    return [Doubt(f"the script never closes what `{name}` gives it", "own-doing") for name in takers[:1]]


def _has_a_working_loop(code: str) -> bool:
    """One that does more than wait while the reporter looks at the memory."""
    return bool(re.search(r"(?m)^\s*(?:for|while)\b.*\n(?!\s*(?:(?:\w+\.)?sleep|print|pass)\b)", code))


def _lets_go_once(code: str) -> bool:
    """What is deleted in each pass of a loop, and stays, shows as growth."""
    nodes = list(ast.walk(tree := syntax.parse(code)))
    loops = [node for node in nodes if isinstance(node, ast.For | ast.While)]
    looped = {part for loop in loops for part in ast.walk(loop)}
    called = {each.id for loop in loops for each in variables_in(loop)}
    repeated = [each for each in nodes if isinstance(each, ast.FunctionDef) and each.name in called]
    looped.update(part for each in repeated for part in ast.walk(each))
    releases = releases_in(tree)
    return bool(releases) and looped.isdisjoint(releases)
