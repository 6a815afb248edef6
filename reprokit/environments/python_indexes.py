"""Which Python package indexes are used, in their order of priority, and their passwords.

Only the user's own flags, variables and configuration are read. A `uv.toml` or `pyproject.toml` in the
current folder is not, since that folder may be a stranger's case.
"""

import configparser
import contextlib
import functools
import netrc
import os
import sys
import tomllib
import urllib.parse
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from reprokit.environments import settings_files
from reprokit.errors import InputError

_PYPI = "https://pypi.org/simple"
_VARIABLES = ("UV_", "PIP_", "XDG_CONFIG_", "HOME")

Login = tuple[str, str]


@dataclass(frozen=True)
class Index:
    url: str
    """With no user name or password."""
    packages: tuple[str, ...] = ()
    """The only packages to take from it. If empty, all that it has."""
    login: Login | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.url}#{','.join(self.packages)}" if self.packages else self.url

    def login_for(self, url: str) -> Login | None:
        """Its password goes to its own scheme, host and port, and not to others that its pages link to."""
        return self.login if urllib.parse.urlsplit(url)[:2] == urllib.parse.urlsplit(self.url)[:2] else None


_given: ContextVar[tuple[Index, ...]] = ContextVar("indexes", default=())


def parse_index(text: str, origin: str = "--index") -> Index:
    """An index from `URL` or `URL#package,package`. An error never quotes the text, which may hold a password."""
    with contextlib.suppress(ValueError):
        parts = urllib.parse.urlsplit(text.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query:
            names = (canonicalize_name(name, validate=True) for name in parts.fragment.split(",") if name)
            user, password = (urllib.parse.unquote(part or "") for part in (parts.username, parts.password))
            url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
            return Index(url, tuple(sorted(names)), (user, password) if user or password else None)
    raise InputError(
        f"{origin} is not the address of a package index.",
        "Write it as https://HOST/simple, with no query. In a password, write / as %2F, # as %23 and ? as %3F.",
    )


def put_first(indexes: Iterable[Index]) -> None:
    """Use these before those of the settings, in the current `contextvars` context."""
    _given.set(tuple(indexes))


def in_use() -> tuple[Index, ...]:
    """The indexes, the first one first. The last is the default index."""
    settings = frozenset(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
    *extra, default = _configured(settings)
    first: dict[str, Index] = {}
    for index in (*_given.get(), *extra):
        first.setdefault(str(index), index)
    ordered = list(first.values())
    return tuple(ordered) if ordered and str(ordered[-1]) == str(default) else (*ordered, default)


def login_for(url: str) -> Login | None:
    """The user name and password to send with a request, from an index's address or else from netrc."""
    parts = urllib.parse.urlsplit(url)
    if parts.username:
        return None  # the address has its own
    owners = sorted(in_use(), key=lambda index: not url.startswith(f"{index.url}/"))
    if login := next(filter(None, (index.login_for(url) for index in owners)), None):
        return login
    with contextlib.suppress(OSError, UnicodeError, netrc.NetrcParseError):
        # Its `default` entry is not used: that would go to any host that a page links to.
        # With no path, the library would refuse a file that others can read, which pip and uv accept.
        if entry := netrc.netrc(settings_files.netrc()).hosts.get(parts.hostname or ""):
            return entry[0], entry[2]
    return None


@functools.lru_cache(1)
def _configured(_variables: frozenset[tuple[str, str]]) -> list[Index]:
    """Variables before files, and uv's before pip's. A variable replaces its own tool's files."""
    uv_default, uv_extra = _uv_files()
    pip_default, pip_extra = _pip_files()
    defaults = (
        _variables_named("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL") + uv_default + pip_default
    )
    extra = _variables_named("UV_INDEX", "UV_EXTRA_INDEX_URL") or uv_extra
    extra += _variables_named("PIP_EXTRA_INDEX_URL") or pip_extra
    default = next(iter(defaults), _Setting("", _PYPI))
    # A folder cannot be read as an index. As the default, it fails only the commands that need an index.
    last = default.index() if default.is_served else Index(default.url.rstrip("/"))
    return [*(setting.index() for setting in extra if setting.is_served), last]


@dataclass(frozen=True)
class _Setting:
    origin: str
    url: str
    name: str = ""
    """uv's name for the index, by which variables give its password."""

    @property
    def is_served(self) -> bool:
        return not self.url.startswith(("file:", "/", ".", "~"))

    def index(self) -> Index:
        index = parse_index(self.url, f"An index in {self.origin}")
        prefix = "UV_INDEX_" + "".join(each if each.isalnum() else "_" for each in self.name.upper())
        user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
        return (
            Index(index.url, index.packages, (user, password)) if self.name and (user or password) else index
        )


def _variables_named(*names: str) -> list[_Setting]:
    found = []
    for variable in names:
        for word in os.environ.get(variable, "").split():
            name, _, url = word.partition("=") if "=" in word.partition(":")[0] else ("", "", word)
            found.append(_Setting(variable, url, name))
    return found


def _pip_files() -> tuple[list[_Setting], list[_Setting]]:
    """The default index and the extra ones."""
    files = settings_files.of_pip(sys.platform)
    named = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    for path in [] if named == os.devnull else [*map(str, files), named]:
        try:
            parser.read(path)
        except (configparser.Error, UnicodeError):
            raise InputError(f"{path} cannot be read as pip's settings.", "Mend it.") from None
    sections = (parser[name] for name in ("global", "install") if name in parser)
    values = {key.replace("_", "-"): value for section in sections for key, value in section.items()}
    default, extra = (
        [_Setting("pip.conf", url) for url in values.get(key, "").split()]
        for key in ("index-url", "extra-index-url")
    )
    return default, extra


def _uv_files() -> tuple[list[_Setting], list[_Setting]]:
    """The default indexes and the extra ones, the user's before the system's."""
    files = [] if os.environ.get("UV_NO_CONFIG") in ("1", "true") else settings_files.of_uv(sys.platform)
    named = os.environ.get("UV_CONFIG_FILE")
    default: list[_Setting] = []
    extra: list[_Setting] = []
    for path in filter(os.path.isfile, [Path(named)] if named else files):
        try:
            top: dict[str, Any] = tomllib.loads(path.read_text("utf-8"))
            for entry in top.get("index", []):
                if not entry.get("explicit"):  # that one serves only a project's own `tool.uv.sources`
                    setting = _Setting(str(path), str(entry["url"]), str(entry.get("name", "")))
                    (default if entry.get("default") else extra).append(setting)
            table = top | top.get("pip", {})
            default += [_Setting(str(path), str(table["index-url"]))] if "index-url" in table else []
            extra += [_Setting(str(path), str(url)) for url in table.get("extra-index-url", [])]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} cannot be read as uv's settings.", "Mend it.") from None
    return default, extra
