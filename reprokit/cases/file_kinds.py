"""What a file of a case is, as far as that decides whether others may see it."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Literal

from reprokit import text

Kind = Literal["code", "settings", "data", "secrets"]

_WITH_LITERALS = (
    ".py",
    ".pyi",
    ".pyx",
    ".ipynb",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".c",
    ".cc",
    ".cpp",
    ".cu",
    ".h",
)
_CODE = (*_WITH_LITERALS, ".sh", ".bash", ".proto")
_SETTINGS = re.compile(
    r"(?i)\.(?:toml|ini|cfg|conf|gin|properties)$|(?:^|/)(?:requirements[^/]*\.txt|package\.json)$"
    r"|(?:conf|cfg|setting|param|option|schema|logging)(?:[^/]*\.json|.*\.ya?ml)$"
    r"|(?:model|experiment|default)[^/]*\.ya?ml$"
)
_SECRETS = re.compile(
    r"""(?ix) (?:^|/)\.(?:ssh|aws|gnupg|kube|docker|azure)/ | (?:^|/)\.?secrets?/
      | (?:^|/)(?: \.env[^/]* | [._]netrc | \.(?:pypirc|npmrc|pgpass|htpasswd|s3cfg|boto|my\.cnf)
                 | id_(?:rsa|dsa|ecdsa|ed25519)[^/.]* | kaggle\.json | kubeconfig
                 | (?:[^/]*[._-])?(?:secrets?|credentials?|creds|passwords?|passwd|api[_-]?keys?|service[_-]?account)
                   (?:[._-][^/]*)?
                 | (?:[^/]*[._-])?token(?:\.txt|\.json|\.pickle)? )$
      | \.(?:env|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|tfvars|tfstate)$"""
)
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+[\w+/]{4}|PuTTY-User-Key-File")
_DEFINES = re.compile(rb"\b(?:def|class|function) \w|=>|#include")
_EMAIL = r"(?<![\w.+:/-])[\w.+-]{1,64}@[\w-]{1,63}\.[A-Za-z][\w.-]{0,99}[A-Za-z]"
_OF_A_PERSON = re.compile(
    rf"{_EMAIL}|\b[A-Z][a-z]+ [A-Z][a-z]+\b|(?<![\d.-])(?:\d{{3,4}}[ -]\d{{2,4}}[ -]\d{{4}}[\d -]*|\d{{9,19}})(?<=\d)"
)
_TABLES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".yaml", ".yml", ".xml", ".sql", ".db", ".sqlite", ".sqlite3",
           ".xls", ".xlsx", ".parquet", ".pkl", ".log")  # fmt: skip
_ABOUT_PEOPLE = re.compile(
    r"(?i)(?<![a-z])(?:customer|patient|employee|payroll|subscriber|contact|user)s?(?![a-z])"
)
_PERSONAL = rb"(?:e-?mail|phone|ssn|iban|salary|surname|(?:first|last|full)[_ ]?name|dob|birth\w*|password)"
_PERSONAL_SCHEMA = re.compile(rb"(?i)CREATE TABLE[^;\0]{0,2000}?[\W_]" + _PERSONAL + rb"[\W_]")
_PERSONAL_COLUMN = re.compile(
    rb"""(?i)(?:^|[,;\t"_])"""
    + _PERSONAL
    + rb"""[,;\t"_\r\n]|\A(?:[^\n{]*[,;\t])?"?(?:name|address|card)"?[,;\t\r\n]"""
)
_CELL = re.compile(r"(?<![\w.@+-])(?![a-z_])\w[\w.@+-]*\w")
"""A word that is no part of ordinary prose: a name, a date or a number."""
_FEWEST_PEOPLE, _START, _MOST_COMPARED = 3, 100_000, 2_000_000


def kind_of(name: str, content: bytes) -> Kind:
    """Whatever is not known to be code or settings is data, and data may be personal."""
    is_code = name.lower().endswith(_CODE) or content.startswith(b"#!")
    if is_code and _DEFINES.search(content):
        return "code"
    if is_file_of_secrets(name) or (not is_code and _PRIVATE_KEY.search(content[:_START])):
        return "secrets"
    if _lists_people(content):
        return "data"
    is_settings = _SETTINGS.search(name) and not _ABOUT_PEOPLE.search(PurePosixPath(name).name)
    return "code" if is_code else "settings" if is_settings else "data"


def is_file_of_secrets(name: str) -> bool:
    return bool(_SECRETS.search(name))


def has_literals(name: str) -> bool:
    """Whether text needs quotes in it, so that a bare word is a name."""
    return name.lower().endswith(_WITH_LITERALS)


def looks_personal(name: str, content: bytes) -> bool:
    """Whether it is a table whose name, columns or values are about people."""
    if not name.lower().endswith(_TABLES):
        return False
    is_named = _ABOUT_PEOPLE.search(PurePosixPath(name).name) or _PERSONAL_COLUMN.search(content[:1000])
    return bool(is_named or _PERSONAL_SCHEMA.search(content[:_START])) or _lists_people(content)


def personal_details(output: str, data: Mapping[str, bytes]) -> set[str]:
    """The names, e-mail addresses and long numbers in the output that come from these files, and rows about people."""
    found = list(dict.fromkeys(_OF_A_PERSON.findall(output)))[-500:] if data else []
    details = {detail for detail in found if any(detail.encode() in content for content in data.values())}
    tables = (content[:_MOST_COMPARED] for name, content in data.items() if looks_personal(name, content))
    cells = {cell for table in tables for cell in _CELL.findall(text.decode(table, "replace"))}
    for line in output.splitlines() if cells else ():
        row = [each for each in _CELL.finditer(line) if each[0] in cells]
        if len(row) > 1 and any(each[0][0].isalpha() for each in row):
            details.add(line[row[0].start() : row[-1].end()])
    return details


def _lists_people(content: bytes) -> bool:
    start = content[:_START]
    return b"@" in start and len(set(re.findall(_EMAIL.encode(), start))) >= _FEWEST_PEOPLE
