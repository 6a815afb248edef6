"""The little English that the rules read. Whatever it leaves open is settled by running."""

import ast
import re
from collections.abc import Iterator
from typing import Literal

from reprokit.importing.code import syntax

Stance = Literal["right", "wrong"] | None

_SENTENCE_END = re.compile(r"(?<=[a-z`\d\])])[.!?] +|\n")
_CLAUSE_END = re.compile(r";|,? (?=(?:but|while|whereas|however)\b)", re.IGNORECASE)
_CUE = re.compile(
    r"\b(?:(?P<wrong>(?:not|no longer|\w+n['\u2019]t) (?:\w+ ){0,2}(?:expect|correct|work|want|right)|unexpect"
    r"|(?:used to|previously) work"
    r"|actual|instead(?! of)|but\b|however|current|got\b|gets?\b|wrong|incorrect|observed|bug(?:gy)?\b|fail|break)"
    r"|(?P<wish>(?:expect\w*|should|would|ought)\b(?:.{0,20}\b(?:get|got)\W*$)?|desired|supposed|want"
    r"|hop(?:e[ds]?|ing) (?:for|to)|(?:once|when|if) (?:\w+ ){0,2}fixed|(?:with|after) (?:the|my|a) (?:fix|patch))"
    r"|(?<!to )correct(?:ly)?\b|right(?:ly| answer| result)|works\b|fine\b|ok\b|good\b|used to|previously|work.?around"
    r"|^(?:before|earlier)\b(?! (?:the|this|it|I)\b))",
    re.IGNORECASE,
)
WORKS = re.compile(
    r"\bno (?:such|(?:memory )?(?:leak|increase|growth)|issue|problem)|\b(?:works?|worked|working"
    r"|runs?|ran|is|was) "
    r"(?:fine|well|ok|correctly|as expected|stable|constant|flat)|disappear|goes away|\bfixed in|downgrad"
    r"|(?:not|n't|n\u2019t) (?:leak|happen|occur|see(?!m)|have th|present|affected|reproduc|grow|increase)"
    r"|without (?:a |any |the )?(?:memory )?(?:leak|issue|problem)",
    re.IGNORECASE | re.ASCII,
)
_OFFERS_A_CURE = re.compile(
    r"(?<!not )(?<!n't )\bwork(?:s|ed)\b|work.?around|\bfix(?:e[sd])?\b|\binstead\b|\bsol(?:ution|ve)"
    r"|\b(?:cannot|unable to) reproduc",
    re.IGNORECASE,
)
UNREAL = re.compile(
    r"\b(?:should|expect\w*|ought|hop(?:e[ds]?|ing)|instead of|rather than|without|not|never|no|used to"
    r"|previously|avoid\w*|prevent\w*|stops?|work.?around|fix(?:e[sd])?)\b|n't\b"
    r"|\d\.\d+ (?:it|this) (?:raised|threw|gave|failed)",
    re.IGNORECASE,
)
"""Words that deny what follows them, wish for it, or put it in the past."""
ANOTHER_WAY = re.compile(
    r"work.?around|\bfix(?:e[sd])?\b|instead(?! of)|\bsolution|\bsolved?\b|alternativ|\btried\b"
    r"|(?:another|different) (?:error|exception)",
    re.IGNORECASE,
)
COMPLAINS = re.compile(
    r"wrong|incorrect|inaccura|inconsisten|unexpected|\bdiffer|mismatch|not the same|\bbug\b|disagree"
    r"|(?:not|n't) (?:match|equal|agree)|chang\w+ the (?:result|output|value)",
    re.IGNORECASE,
)
FORMERLY = re.compile(
    r"\b(?:on|in|with|under|using) (?:\w+ )?(?:old|older|previous|earlier)\b(?! (?:code|example|script|snippet))"
    r"|\bbefore (?:\w+ )?up(?:grad|dat)",
    re.IGNORECASE,
)
CALLS_IT_RIGHT = re.compile(
    r"\W*(?:(?:and )?(?:which|this|that)(?: one| output| result)?(?:'s| is| was| looks| seems)(?: the| also| as)? "
    r"|as |(?=(?:fine|ok|correct)[.,]))"
    r"(?:correct|right|fine|ok|expected|what (?:I|we) (?:would )?(?:expect|want)\w*)(?: \w+)?(?:[.,;!)]|$)",
    re.IGNORECASE,
)
"""The words that follow a block."""
CORRECTION = re.compile(
    r"(?im)^\W*(?:edit|update|correction|sorry|oops)\b.{0,200}"
    r"(?:sorry|wrong way|swap|mixed|revers|backwards|typo|mistake)"
)
"""The reporter takes something back, and the rules cannot tell what."""
NUMBERED = re.compile(r"\d\.\d")
"""Words that name a release."""
CODE = re.compile(r"`([^`\n]{3,300})`|(?<![\w`.])(\w+(?:\.\w+)*\((?:[^()\n`]|\([^()\n`]*\))+\))")
"""Code in a sentence: a span, or a call."""
_GOES_WRONG = re.compile(
    r"(?:\b(?:giv|gave|get|got|rais|throw|threw|fail|crash|seg|abort|hang|never|block|freez|error|exception|warn"
    r"|break|result|return|print|produc|yield|output|lead|caus|trigger|leak|grow|di(?:es|ed)\b|blow)|:\W*$)"
    r"(.*?\b(?:when|if|after|on|with)\b)?",
    re.IGNORECASE,
)
_MOST_CLAUSES = 120


def sentences(prose: str) -> list[str]:
    return _SENTENCE_END.split(prose[:20_000])


def clauses(prose: str) -> list[str]:
    return [clause for sentence in sentences(prose) for clause in _CLAUSE_END.split(sentence)]


def last_clause(words: str) -> str:
    return clauses(words.strip())[-1]


def stance(words: str, with_wishes: bool = True) -> Stance:
    """What the last clause says of the thing that it introduces, or stands beside. Its last cue decides."""
    clause = CODE.sub("_", last_clause(words))
    if WORKS.search(clause) or "as expected" in clause.lower().replace("work as expected", ""):
        return "right"
    cues = [cue for cue in _CUE.finditer(clause) if with_wishes or not cue["wish"]]
    return ("wrong" if cues[-1]["wrong"] else "right") if cues else None


def offers_a_cure(words: str) -> bool:
    return bool(WORKS.search(words) or _OFFERS_A_CURE.search(words))


def named_calls(prose: str) -> Iterator[tuple[str, str]]:
    """Each statement that a clause says goes wrong, with that clause."""
    with_code = [each for each in clauses(prose) if "(" in each or "`" in each]
    for clause in with_code[:_MOST_CLAUSES]:
        bare = CODE.sub(lambda found: "_" * len(found[0]), clause)
        verb = _GOES_WRONG.search(bare)
        if verb and stance(bare[: verb.end()]) != "right" and not ANOTHER_WAY.search(bare):
            # What follows the verb is the result, unless it is a condition: "it fails when I call ...".
            steps = clause[: verb.start()] + clause[verb.end() :] * bool(verb[1])
            calls = ("".join(groups).strip() for groups in CODE.findall(steps))
            yield from ((call, clause) for call in calls if _is_whole(call) and not WORKS.search(bare))


def _is_whole(call: str) -> bool:
    """Whether it is a statement that does something."""
    if syntax.syntax_error(call) or "..." in call or "version" in call.lower():
        return False
    tree = syntax.parse(call)
    does = any(
        isinstance(node, ast.Call | ast.Subscript | ast.BinOp | ast.AugAssign) for node in ast.walk(tree)
    )
    return does and [type(node) for node in tree.body] in ([ast.Expr], [ast.Assign], [ast.AugAssign])
