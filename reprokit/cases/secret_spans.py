"""Where a text holds a secret: a value of a known form, or one that its name or its place gives away."""

import re
from collections.abc import Iterator

_FORMS = re.compile(
    r"""\b(?: gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|dt|rt)-[\w-]{20,}
            | (?:hf|npm|gsk|r8|whsec|shpat|dckr_pat|dop_v1)_[A-Za-z0-9]{27,} | dapi[0-9a-f]{32}
            | pypi-AgE[\w-]{20,} | sk-(?=[\w-]{0,40}[A-Z0-9])[\w-]{20,} | [rs]k_(?:live|test)_\w{16,}
            | xox[abeprs]-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | GOCSPX-[\w-]{20,}
            | (?:ya29|hvs|SG\.[\w-]{16,32})\.[\w-]{20,} | AGE-SECRET-KEY-\w{20,} | \d{8,10}:AA[\w-]{30,}
            | (?<!-)eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]* )
        | -----BEGIN[A-Z ]{1,20}PRIVATE\ KEY[A-Z ]{0,6}-----
          (?:[\w\s+/=:,\\-]{0,8000}?-----END[A-Z ]{1,30}----- | [\w+/=\s\\]{40,})""",
    re.VERBOSE | re.ASCII,
)
# Places where whatever stands is a secret. Each is skipped unless the text has its first word, for speed.
_PLACES = [
    (hint, re.compile(pattern))
    for hint, pattern in [
        ("@", r"""://(?P<value>[^\s/:@"']{0,100}:(?!\d+/)[^\s"']{1,300}?|[\w-]{16,300})@(?=[\w.-]+(?![\w.@-]))"""),
        ("@", r"https://(?P<value>(?=[\w-]*\d)[\w-]{6,15})@\w"),
        ("sig", r"(?i)[?&](?:[\w-]*-)?sig(?:nature)?=(?P<value>[\w%+/=-]{4,})"),
        ("pin", r"""(?i)\b(?:\w+_)?pin(?:_?code)?["']? ?[:=] ?["'](?P<value>\d{4,})["']"""),
        ("pass", r"""(?i)passw(?:or)?d.{0,80}?\.(?:send_?keys|fill|type)\(["'](?P<value>[^"'\n]+)["']\)"""),
        ("pass", r"""(?i)\.(?:fill|type)\(["'][^,\n]{0,80}passw(?:or)?d[^,\n]{0,9}, ?["'](?P<value>[^"'\n]+)"""),
        ("wandb", r"\bwandb login (?:--\w+ )?(?P<value>(?=[a-z]*\d)\w{6,})"),
        ("hooks", r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<value>[\w/-]{20,})"),
        ("bearer", r"\bBearer (?P<value>[\w.~+/=-]{16,})"),
        ("authorization", r"""(?i)authorization["'\]:= ]{1,8}(?:basic|bearer|token) (?P<value>[\w.~+/=-]{6,})"""),
        ("cookie", r"""(?i)\bcookie(?:["']\]? ?[:=] ?["']|: )[\w-]+=(?P<value>[^"'\n]{6,})"""),
        ("login", r"""\blogin(?: --\w+)?(?: |\((?:key=)?["'])(?P<value>(?=[a-z-]*\d)[\w-]{16,})"""),
        ("machine", r"\blogin\s+\S+\s+password\s+(?P<value>[^\s\"'\\]+)"),
        ("curl", r"""\bcurl\b.{0,300}? (?:-u|--user) ["']?[^\s:]+:(?P<value>[^\s"']+)"""),
        (" -p", r"""\b(?:mysql\w*\b.{0,200}? -p|(?:sshpass|docker login)\b.{0,200}? -p ?)(?P<value>[^\s"']+)"""),
        ("redis-cli", r"""\bredis-cli\b.{0,200}? -a (?P<value>[^\s"']+)"""),
        ("configure", r"""\baws configure set \w*(?:secret|token)\w* (?P<value>[^\s"']+)"""),
        (" '", r"\b(?:IDENTIFIED BY|PASSWORD) '(?P<value>[^'\n]+)'"),
        ("(", r"""\b(?:connect|FTP\w*)\((?:\s*["'][^"'\n]+["'],){2}\s*["'](?P<value>[^"'\n]+)["']"""),
        ("(", r"""(?:\blogin|Auth|(?i:auth|login) ?= ?)\(\s*[^(),\n]{1,80},\s*["'](?P<value>[^"'\n]+)["']"""),
    ]
]  # fmt: skip
_HINT = re.compile(r"pass|pw|secret|cred|token|key|auth|sig|salt|cookie|session|pat\b")
_NAME = re.compile(r"[\w-]*")
_QUOTED = r"""(?P<quote>"{3}|'{3}|\\?["'`])(?![\s,)])(?P<value>(?:\\.|[^\\\n]){1,2000}?)(?P=quote)"""
_AFTER_A_NAME = re.compile(
    rf"""(?: (?:\\?["'])?\]?(?::\ ?[\w\[\]| ]{{3,20}}?(?==))?[ \t]*(?:={{1,3}}|:|=>)[ \t]*
             (?:\(\s*|\w*(?:Str|[Ff]ield)\((?:default=)?)?
           | (?:["']\))?[ ](?:or|\|\||\?\?)[ ]
           | ["']?(?:\n[ ]+value:[ ]|[ ]value=|,\s+["']value["']:[ ]?)
           | ["'](?:,|[ ]\{{)[^(){{}}]{{0,80}}?(?:default|fallback)[ ]?=[ ]? | (?P<call>\()
           | (?P<listed>["'],\s*|[ ]) )[bfru]?{_QUOTED}""",
    re.VERBOSE,
)
_BARE_AFTER_A_NAME = re.compile(
    r"""(?P<sign>\n +value: |: [>|]-?\n +|["']?[ \t]*(?::-|=(?!=)|:[ \t])[ \t]*|>(?=[^<]+</)|[ ])"""
    r"""(?P<value>[^\s"'`\\=](?:(?!</)[^\s"'`\\]){0,2000})"""
)
# A list, a table or a section whose every value is a secret.
_GROUP = re.compile(
    r"""(?i)(?:secrets|credentials|creds|passwords|(?:api|access|auth)_?(?:keys|tokens))"""
    r"""(?:["']? ?[:=] ?[(\[{](?P<literals>(?:[^()\[\]{}]|\{[^{}]{1,500}\}){1,2000})[)\]}]"""
    r"""|[:\]](?P<lines>(?:\n(?: +\S|\w+ ?=).*){1,50}))"""
)
_IN_A_GROUP = {
    "literals": re.compile(r"""(["'])(?P<value>[^"'\n]*)\1(?P<is_a_key>\s*:)?"""),
    "lines": re.compile(r"""(?m)^ *(?:- |[\w.-]+ ?[:=] ?)["']?(?P<value>[^"'\n]*)"""),
}
_CONTINUED = re.compile(r"""["'][ \\]*(?:\n[ \t]+|\+\s*)b?["'](?P<value>[^\s"']+)(?=["'](?!\s*[:=]))""")
_SEVERAL = re.compile(r"""(?m)^[ \t]*(\w+(?:, ?\w+)+) = \(?(["'].*)""")
_LOOKS_UP = re.compile(r"""(?:env\w*|environ\.\w+)\(\s*["']$|environ\[["']$|process\.env\.$""")
_OPENS_A_PAIR = re.compile(r"""\(["'][\w.]*$""")
LITERAL = re.compile(
    r'''(?s:""".*?"""|\'\'\'.*?\'\'\')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?:#|(?<!\S)//).*'''
)

_ABOUT_A_SECRET = re.compile(
    r"_(?:file|path|dir|ur[li]|name|type|mode|env|var|field|col|column|label|prompt|message|msg|text|regex|pattern"
    r"|len|length|size|count|header|prefix|method|format|policy|help|error|id|ids|sha)$"
)
_PASSWORD = re.compile(
    r"pass(?:word|wd|phrase|code)|(?:^|_)(?:secret|pwd|pw)(?:_|$)|secret$|(?:^|_|db|pg)pass$"
    r"|(?:api|access|secret|private|account|signing|encryption|master|license)_?key"
    r"|(?:api|access|auth|refresh|bearer|bot|hf|hub|github|gh)_?token"
)
_OTHER_PASS = re.compile(
    r"(?:ward|first|second|last|one|two|single|multi|per|low|high|band|opt|render)_pass$"
)
_TOKEN = re.compile(r"(?:token|credentials?|creds|(?:^|_)auth)$")
_KEY = re.compile(r"(?:^|_)(?:key|token|auth|sig|signature|salt|cookie|session|sessionid|pat)(?:_|$)")
_KEY_VARIABLE = re.compile(r"(?i)(?:^|_)(?:key|token|auth|creds|credentials?|cookie|pat)$")
_LIKE_A_TOKEN = re.compile(r"[\w+=:!@-]{16,}|(?=.*\d|(?:.*[a-z][A-Z]){2})[\w+=:!@-]{6,}")
_LIKE_A_KEY = re.compile(r"(?!(?:[a-z\d_]+|[A-Z_]+|(?:[A-Z][a-z]+)+)$)[\w+=-]{16,}")
_NO_VALUE = re.compile(
    r"(?i)(?:\w*:)?(?:\$\{.*|\$\(.*|\$[a-z_]+|\{.*\}|<.*>|%\(?\w*\)?s|\[redacted.*|[*x.?]+|\W{1,3}|\\x..)"
    r"|\+.*\+|\.\w+\(.*|--?[a-z-]+|none|null|nil|true|false|yes|no|o[nf]f?|str|string|bytes|required|\d{1,3}"
    r"|(?:(?:your|my|the|api|db|access|pass|password|passwd|pwd|secret|token|key|here)(?:[-_ ]|$))+"
)
_EXPRESSION = re.compile(
    r"[\w.]+[(\[].*|(?:self|args|os|cfg|config|settings|process|this)\..*|[a-z_.]+[,)]+:?"
)
RANDOM_WORD = re.compile(r"""(?m)(?:^|(?<=["'\s=]))[A-Za-z0-9][\w+/-]{23,63}={0,2}(?=["'\s]|$)""")


def find_spans(content: str, is_code: bool) -> Iterator[tuple[int, int]]:
    lower = content.encode("ascii", "replace").lower().decode()  # of the same length
    yield from (found.span() for found in _FORMS.finditer(content))
    for pattern in (pattern for hint, pattern in _PLACES if hint in lower):
        yield from (
            each.span("value") for each in pattern.finditer(content) if not _NO_VALUE.fullmatch(each["value"])
        )
    for group in _GROUP.finditer(content) if re.search("secrets|cred|passwords|keys|tokens", lower) else ():
        if (form := group.lastgroup or "") == "literals" or not is_code:
            found = _IN_A_GROUP[form].finditer(content, *group.span(form))
            yield from (
                each.span("value")
                for each in found
                if each.lastgroup != "is_a_key" and _is_in_a_group(each["value"])
            )
    for line in _SEVERAL.finditer(content):
        pairs = zip(
            line[1].split(","), _IN_A_GROUP["literals"].finditer(content, *line.span(2)), strict=False
        )
        yield from (each.span("value") for name, each in pairs if is_secret(name, each["value"]))
    for hint in _HINT.finditer(lower):
        before = content[max(0, hint.start() - 60) : hint.start()]
        start, end = (
            hint.start() - _word_length(before[::-1]),
            hint.start() + _word_length(lower[hint.start() :][:60]),
        )
        span = _quoted_value(content, start, end) or _bare_value(content, start, end, is_code)
        while span:
            yield span
            more = _CONTINUED.match(content, span[1]) if is_code else None  # a literal in several parts
            span = more.span("value") if more else None


def _is_in_a_group(value: str) -> bool:
    return (
        len(value) >= 6 and not _NO_VALUE.fullmatch(value) and not re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value)
    )


def _word_length(content: str) -> int:
    return len(_NAME.findall(content)[0])


def _quoted_value(content: str, start: int, end: int) -> tuple[int, int] | None:
    """Where the secret is that the name between these two places is given."""
    found, name, before = (
        _AFTER_A_NAME.match(content, end),
        content[start:end],
        content[max(0, start - 300) : start],
    )
    if not found or _SEVERAL.match(before.rpartition("\n")[2] + content[start : found.end()]):
        return None
    is_variable = bool(_LOOKS_UP.search(before))
    if "{" in found["value"] and content[found.start("quote") - 1] == "f":
        return None
    # As in `option("password", "…")`, where a plain word would more likely be another name.
    is_a_pair = _OPENS_A_PAIR.search(before) and content.startswith(")", found.end())
    is_a_pair = is_a_pair and not re.fullmatch(r"[A-Za-z_. -]+", found["value"])
    if found["listed"] and not (is_variable or is_a_pair or name.startswith("--")):
        return None
    if found["call"] and not name.startswith(("set", "with")):
        return None
    name = before[-7:] + name if before.endswith(("secret.", "access.")) else name  # as Hadoop's keys are
    return found.span("value") if is_secret(name, found["value"], is_variable) else None


def _bare_value(content: str, start: int, end: int, is_code: bool) -> tuple[int, int] | None:
    """The same for a value with no quotes. Code has one only in a literal, in a comment or as a number."""
    if _AFTER_A_NAME.match(content, end) or not (found := _BARE_AFTER_A_NAME.match(content, end)):
        return None
    name, before = content[start:end], content[max(0, start - 300) : start].rpartition("\n")[2]
    value, sign, is_flag = found["value"], found["sign"], name.startswith("--")
    is_variable = name.isupper() and (sign == "=" or before.endswith("ENV "))
    if sign == " " and not (is_flag or is_variable):
        return None
    if is_code and not re.fullmatch(r"\d{6,}[,)]*", value):
        is_in_text = re.search(r"""["'`#]""", LITERAL.sub(lambda each: each[0][0].strip("\"'"), before))
        is_shell = is_flag or (is_variable and not value.isidentifier())
        is_a_sentence = "=" not in sign and is_plain(value.rstrip(",.:"))  # as in `# one pass: sort it`
        if is_a_sentence or not (is_shell or (is_in_text and sign[0] not in "\"'")):
            return None
    if before.endswith(("?", "&", ";", "{")) or (value.endswith("}") and "{" in before):
        value = re.split(r"[&;}]", value)[0]
    if not is_code and sign in (": ", " = ") and not before.strip(" -"):  # as in YAML and INI
        value = re.split(r"\n| #", content[found.start("value") : found.end() + 300])[0].rstrip()
    if _EXPRESSION.fullmatch(value) or not is_secret(name, value := value.rstrip(",;)"), is_variable):
        return None
    return found.start("value"), found.start("value") + len(value)


def is_secret(name: str, value: str, is_variable: bool = False) -> bool:
    """The more ordinary uses a name has, the less like a word its value must be."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower().strip("_0123456789")
    if value.lower() in ("", name.lower()) or _NO_VALUE.fullmatch(value) or _ABOUT_A_SECRET.search(words):
        return False
    if _PASSWORD.search(words) and not _OTHER_PASS.search(words):
        return not (words.endswith("pwd") and value.startswith("/"))
    return bool(
        (is_variable and _KEY_VARIABLE.search(words) and len(value) >= 8)
        or (_TOKEN.search(words) and _LIKE_A_TOKEN.fullmatch(value))
        or (name.endswith("_KEY") and _LIKE_A_KEY.fullmatch(value))
        or (_KEY.search(words) and " " not in value and is_random(value))
    )


def is_plain(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_ ]{1,15}|[\d.]+", value))


def is_random(value: str) -> bool:
    """Letters and digits alternate in it as they do in no name. `resnet50` and `layer1.conv2` are names."""
    runs = re.findall(r"[A-Za-z0-9]{8,}", value)
    return any(len(re.findall(r"\d+|\D+", run)) >= 4 for run in runs) or is_generated(value)


def is_generated(value: str) -> bool:
    """Whether it reads as a long draw from letters of both cases and digits. A hash has only one case."""
    if not (
        RANDOM_WORD.fullmatch(value) and all(re.search(each, value) for each in ("[A-Z]", "[a-z]", r"\d"))
    ):
        return False
    in_words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{6,}|[_/-]", value)))
    return in_words < 0.55 * len(value) and len(re.findall(r"[a-z]+|[A-Z]+|\d+", value)) > 0.4 * len(value)
