"""Versions, as reporters spell them."""

import re
from dataclasses import dataclass

from reprokit import frameworks
from reprokit.frameworks import Framework

NIGHTLY = r"nig[a-z]{1,4}ly"

_FLAGS = re.IGNORECASE | re.ASCII
_DESCRIBE = re.compile(r"v?(\d{1,2}\.\d{1,2})(\.\d{1,2}(?:-[a-z]{1,5}\d)?)-(\d{1,7})-g[0-9a-f]{6,40}", _FLAGS)
_VERSION = re.compile(
    r"(?<![\d.])(?P<release>\d{1,4}\.\d{1,3}(?:\.\d{1,3})?)(?!\d| ?[gmk]i?b\b|%)"
    r"(?:[-.]?dev(?P<day>20\d{6})|[-. ]?(?P<kind>rc|alpha|beta|[ab](?=\d))[-.]?(?P<serial>\d{0,2})(?![a-z])"
    r"|(?P<post>\.post\d{1,2}))?",
    _FLAGS,
)
_OTHER_OWNERS = ("python", "ubuntu", "cuda", "cudnn", "numpy", "macos", "gcc", "chrome")
_ANY_PACKAGE = Framework("", "")


@dataclass(frozen=True)
class Version:
    number: str
    """In PEP 440's spelling, or `nightly` or `latest`."""
    doubt: str | None = None
    """Why this is a guess."""
    is_unreleased: bool = False
    """The report names a development build of it."""


def read_version(text: str, name: str) -> Version | None:
    """The version of `name` in a field's value. Of a list or a range, the first."""
    framework = next((each for each in frameworks.FRAMEWORKS if each.name == name), _ANY_PACKAGE)
    text, pattern = text[:300], framework.in_reports.version_part
    if pattern and (own := re.search(pattern, text, re.IGNORECASE | re.ASCII)):
        text = own[1]
    # What follows in brackets is an aside, often about a release that works.
    for part in (text.partition("(")[0], text):
        if version := _read(part, name, framework):
            return version
    return None


def _read(text: str, name: str, framework: Framework) -> Version | None:
    described = _DESCRIBE.search(text)
    rest = _DESCRIBE.sub(" ", text)
    candidates = [found for found in _VERSION.finditer(rest) if _belongs(found, name, framework)]
    # Python 2 cannot be built, so of `2.7 / 3.7` the second is the one to take.
    found = min(candidates, key=lambda found: name == "python" and found[0][0] == "2", default=None)
    nightly = re.search(NIGHTLY, rest, _FLAGS) if framework.nightly else None
    if nightly and not (found and (found["day"] or _stands_alone(found, nightly, framework))):
        return Version("nightly")
    if found:
        return _normal(found, name)
    if described:
        series, patch, commits = described.groups()
        if int(commits) == 0:
            return _read(series + patch, name, framework)
        if series + patch == framework.in_reports.main_branch_tag:
            return Version("nightly")
        return Version(series, f"'{described[0]}' names a commit, not a release")
    if framework.key and framework.leads and re.search(r"\b(?:latest|newest)\b", text, _FLAGS):
        return Version("latest", "the report says only that it is the latest")
    return None


def _stands_alone(found: re.Match[str], nightly: re.Match[str], framework: Framework) -> bool:
    """`2.9 and nightly` names a release first. `2.2 nightly` and `nightly 2.2` do not."""
    between = found.string[found.end() : nightly.start()].lower()
    return bool(between.replace(framework.key or "", "").strip(" -_"))


def _belongs(found: re.Match[str], name: str, framework: Framework) -> bool:
    owners = {word: word for word in _OTHER_OWNERS}
    for spelling in frameworks.spellings():
        owners |= spelling.words
    owner = re.search(rf"({'|'.join(owners)})\W{{0,3}}v?$", found.string[: found.start()], _FLAGS)
    if owner and owners[owner[1].lower()] not in name:
        return False
    majors = (2, 3) if name == "python" else framework.in_reports.majors
    return not majors or int(found["release"].partition(".")[0]) in majors


def _normal(found: re.Match[str], name: str) -> Version:
    parts = [str(int(part)) for part in found["release"].split(".")]
    doubt = None
    may_lose_a_dot = any(
        each.in_reports.may_lose_a_dot and each.name in name for each in frameworks.FRAMEWORKS
    )
    if may_lose_a_dot and len(parts) == 2 and re.fullmatch(r"[4-9]0", parts[1]):
        parts, doubt = [parts[0], parts[1][0], "0"], f"there is no release {found['release']}"
    full = ".".join([*parts, "0"][:3])
    if found["day"]:
        return Version(f"{full}.dev{found['day']}")
    if found["kind"]:
        kind = found["kind"].lower()
        doubt = None if found["serial"] else f"'{found[0]}' does not say which pre-release"
        return Version(f"{full}{kind if kind == 'rc' else kind[0]}{int(found['serial'] or 0)}", doubt)
    number = ".".join(parts) + (found["post"] or "").lower()
    if re.match(r"[-.]?dev", found.string[found.end() :]) and name != "python" and not frameworks.owner(name):
        return Version(number, "it is a development build, so the case takes the release before it", True)
    return Version(number, doubt)
