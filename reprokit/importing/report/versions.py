"""Versions, as reporters spell them."""

import re
from dataclasses import dataclass

from reprokit import frameworks
from reprokit.frameworks import Framework

NIGHTLY = re.compile(r"nig[a-z]{1,4}ly", re.IGNORECASE)

_FLAGS = re.IGNORECASE | re.ASCII
_DESCRIBE = re.compile(r"v?(\d{1,2}\.\d{1,2})(\.\d{1,2}(?:-[a-z]{1,5}\d)?)-(\d{1,7})-g[0-9a-f]{6,40}", _FLAGS)
_VERSION = re.compile(
    r"(?<![\d.])(?P<release>\d{1,4}\.\d{1,3}(?:\.\d{1,3})?)(?!\d| ?[gmk]i?b\b|%)"
    r"(?:[-.]?dev(?P<day>20\d{6})|[-. ]?(?P<kind>rc|alpha|beta|[ab](?=\d))[-.]?(?P<serial>\d{0,2})(?![a-z])"
    r"|(?P<post>\.post\d{1,3}))?(?P<dev>[-.]?dev)?(?P<local>[\d.]{0,9}\+[\w.]{0,20}?[0-9a-f]{7})?",
    _FLAGS,
)
_UNRELEASED = re.compile(
    r"\b(?:on|in|from|with|current|latest|git|today's) (?:the )?`?(?:master|main)\b`?(?! (?:thread|process|loop|func))"
    r"|\b(?:dev|development) (?:version|build|branch)"
    r"|\b(?:commit|revision|sha|on|at)\W{1,4}(?P<commit>(?=\d{0,39}[a-f])[0-9a-f]{7,40})\b",
    _FLAGS,
)
_HASH = re.compile(r"(?<![0-9a-f])(?!d?20\d{6}\b)[0-9a-f]{7,40}\b")
_OTHER_OWNERS = ("python", "ubuntu", "cuda", "cudnn", "numpy", "macos", "gcc", "chrome")
_ANY_PACKAGE = Framework("", "")


@dataclass(frozen=True)
class Version:
    number: str
    """In PEP 440's spelling, or `nightly` or `latest`."""
    doubt: str | None = None
    """Why this is a guess."""
    is_unreleased: bool = False
    """The report names a development build that comes before it."""
    build: str | None = None
    """The report's words for a build that is no release."""


@dataclass(frozen=True)
class Development:
    """The reporter's library was built between two releases."""

    commits: tuple[str, ...] = ()
    """The words that may be its commit. Only the repository can tell."""
    is_exact: bool = False
    """They are the build's own words, and not from a sentence."""


def find_development(version: Version | None, text: str) -> Development | None:
    """By the library's version. Where the report states none, by its words."""
    mentions = list(_UNRELEASED.finditer(text))
    named = tuple(each["commit"] for each in mentions if each["commit"])[:5]
    if not version:
        return Development(named) if mentions else None
    own = tuple(_HASH.findall(version.build or ""))
    # Some libraries keep a release's number on their main branch, and some print a release's commit.
    is_on_a_branch = 0 < len(named) < len(mentions)
    return Development(own or named, bool(own)) if version.build or is_on_a_branch else None


def read_version(text: str, name: str) -> Version | None:
    """The version of `name` in a field's value. Of a list or a range, the first."""
    framework = next((each for each in frameworks.FRAMEWORKS if each.name == name), _ANY_PACKAGE)
    text, pattern = text[:300], framework.in_reports.version_part
    if pattern and (own := re.search(pattern, text, _FLAGS)):
        text = own[1]
    # What follows in brackets is an aside, often about a release that works.
    return _read(text.partition("(")[0], name, framework) or _read(text, name, framework)


def _read(text: str, name: str, framework: Framework) -> Version | None:
    described, rest = _DESCRIBE.search(text), _DESCRIBE.sub(" ", text)
    candidates = [found for found in _VERSION.finditer(rest) if _belongs(found, name, framework)]
    # Python 2 cannot be built, so of `2.7 / 3.7` the second is the one to take.
    found = min(candidates, key=lambda found: name == "python" and found[0][0] == "2", default=None)
    if framework.nightly and (nightly := NIGHTLY.search(rest)):
        # `2.9 and nightly` names a release first. `2.2 nightly` and `nightly 2.2` do not.
        between = rest[found.end() : nightly.start()].lower() if found else ""
        if not (found and found["day"]) and not between.replace(framework.key or "", "").strip(" -_"):
            return Version("nightly")
    if found:
        return _normal(found, name, framework)
    if described:
        series, patch, commits = described.groups()
        if int(commits) == 0:
            return _read(series + patch, name, framework)
        if series + patch == framework.in_reports.main_branch_tag:
            return Version("nightly")
        doubt = f"'{described[0]}' names a commit, not a release"
        return Version(series, doubt, build=None if framework.key else described[0])
    if framework.key and framework.leads and {"latest", "newest"} & {*text.lower().split()}:
        return Version("latest", "the report says only that it is the latest")
    return None


def _belongs(found: re.Match[str], name: str, framework: Framework) -> bool:
    owners = {word: word for word in _OTHER_OWNERS}
    for spelling in frameworks.spellings():
        owners |= spelling.words
    before = found.string[: found.start()].lower().removesuffix("v").rstrip(" :=-(@/")
    if any(before.endswith(word) and owner not in name for word, owner in owners.items()):
        return False
    majors = (2, 3) if name == "python" else framework.in_reports.majors
    return not majors or int(found["release"].partition(".")[0]) in majors


def _normal(found: re.Match[str], name: str, framework: Framework) -> Version:
    parts, doubt = [str(int(part)) for part in found["release"].split(".")], None
    may_slip = any(each.in_reports.may_lose_a_dot and each.name in name for each in frameworks.FRAMEWORKS)
    if may_slip and len(parts) == 2 and int(parts[1]) in range(40, 100, 10):
        parts, doubt = [parts[0], parts[1][0], "0"], f"there is no release {found['release']}"
    number, full = ".".join(parts), ".".join([*parts, "0"][:3])
    if found["day"] and framework.nightly:
        return Version(f"{full}.dev{found['day']}")
    if name != "python" and not framework.key and (found["day"] or found["dev"] or found["local"]):
        # `1.3.dev4+gHASH` leads up to 1.3, and `1.2+4.gHASH` or `1.2.post4+gHASH` follows 1.2.
        is_before = bool(found["day"] or found["dev"] or found["kind"]) and not found["post"]
        doubt = "it is a development build, so the release before it stands in unless its commit is built"
        return Version(number, doubt, is_before, found.string[found.start() :].split()[0].rstrip("'\"`).,:;"))
    if kind := (found["kind"] or "").lower():
        doubt = None if found["serial"] else f"'{found[0]}' does not say which pre-release"
        return Version(f"{full}{kind if kind == 'rc' else kind[0]}{int(found['serial'] or 0)}", doubt)
    return Version(number + (found["post"] or "").lower(), doubt)
