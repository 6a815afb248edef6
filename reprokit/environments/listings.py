"""One index's page for one project (PEP 503 and 691), as the files that it lists."""

import datetime
import functools
import re
import urllib.parse
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name, parse_sdist_filename
from packaging.version import Version

from reprokit.environments import network
from reprokit.environments.python_indexes import Index
from reprokit.errors import NetworkError

if TYPE_CHECKING:
    import httpx

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_SHA256 = re.compile(r"[0-9a-f]{64}")
_FILENAME = re.compile(r"\w[\w.+!-]*", re.ASCII)
_WHEEL = re.compile(r"([^-]+)-([^-]+)(?:-\d[^-]*)?-([^-]+-[^-]+-[^-]+)\.whl")

# A page has thousands of files, and few different versions and tags.
_tags, _version = functools.cache(parse_tag), functools.cache(Version)


@dataclass(frozen=True)
class File:
    filename: str
    link: str
    sha256: str
    """Empty where the index gives none."""
    requires_python: str
    uploaded: datetime.date | None
    yanked: bool
    tags: frozenset[Tag]
    """Empty for a source package."""
    page: str = ""
    """The address that `link` is relative to."""
    index: str = ""
    size: int | None = None
    has_metadata: bool | None = None
    """Whether its metadata is served beside it (PEP 658). None where the index does not say."""

    @property
    def url(self) -> str:
        return urllib.parse.urljoin(self.page, self.link)

    @property
    def digest(self) -> str:
        """Its SHA-256. Where the index gives none, it is empty until the file has been downloaded."""
        return self.sha256 or network.learned_digest(self.url)

    def download(self) -> Path:
        digest = self.digest
        return network.download(self.url, digest) if digest else network.download_unhashed(self.url)


def files_of(index: Index, name: str) -> list[tuple[Version, File]] | None:
    """A project's files that could serve on Linux. None if the index does not have the project."""
    try:
        page = network.listing(f"{index.url}/{name}/", _ACCEPT, functools.partial(_read_page, index))
    except network.ForbiddenError:
        if _lacks(index, name):
            return None
        raise
    if not page or not page["listed"]:
        return None
    found = []
    for filename, link, sha256, needs, day, yanked, size, has_metadata in page["files"]:
        try:
            project, version, tags = _parse_filename(filename)
        except ValueError:  # eggs, installers, and versions from before PEP 440
            continue
        # An old name such as cffi-1.0.2-2.tar.gz reads as version 2 of another project.
        if project == name:
            uploaded = datetime.date.fromisoformat(day) if day else None
            where = page["url"], index.url
            file = File(filename, link, sha256, needs, uploaded, yanked, tags, *where, size, has_metadata)
            found.append((version, file))
    return found


def _lacks(index: Index, name: str) -> bool:
    """An index in a storage bucket answers 403 for what it lacks. Its own list tells that from a refusal."""

    def read(response: "httpx.Response") -> list[str]:
        return [canonicalize_name(link["filename"]) for link in _Links(response.text).files]

    try:
        projects = network.listing(f"{index.url}/", "text/html", read)
    except NetworkError:
        return False
    return bool(projects) and name not in projects


def _parse_filename(filename: str) -> tuple[str, Version, frozenset[Tag]]:
    if wheel := _WHEEL.fullmatch(filename):
        return canonicalize_name(wheel[1]), _version(wheel[2]), _tags(wheel[3])
    return *parse_sdist_filename(filename), frozenset()


def _read_page(index: Index, response: "httpx.Response") -> dict[str, Any]:
    is_json = "json" in response.headers.get("Content-Type", "")
    entries: list[dict[str, Any]] = response.json()["files"] if is_json else _Links(response.text).files
    rows = []
    for entry in entries:
        filename, link, time = entry["filename"], entry["url"], entry.get("upload-time")
        if "-macosx" in filename or "-win" in filename[-16:] or not _FILENAME.fullmatch(filename):
            continue
        if "@" in link and index.login_for(network.shown(link)):  # a page may repeat the password
            link = re.sub(r"//[^/]*@", "//", link, count=1)
        sha256 = str((entry.get("hashes") or {}).get("sha256", "")).lower()
        metadata = entry.get("core-metadata", entry.get("dist-info-metadata"))
        rows.append(
            [
                filename,
                link,
                sha256 if _SHA256.fullmatch(sha256) else "",
                str(entry.get("requires-python") or ""),
                time and datetime.date.fromisoformat(time[:10]).isoformat(),
                bool(entry.get("yanked")),
                int(entry.get("size") or 0) or None,
                None if metadata is None else metadata not in (False, "false"),
            ]
        )
    return {"url": network.shown(str(response.url)), "listed": len(entries), "files": rows}


class _Links(HTMLParser):
    """A PEP 503 page, read into the shape of PEP 691."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.files: list[dict[str, Any]] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = dict(attrs)
        if tag == "a":
            url, fragment = urllib.parse.urldefrag(link.get("href") or "")
            self.files.append(
                {
                    "filename": network.file_name(url),
                    "url": url,
                    "hashes": dict(urllib.parse.parse_qsl(fragment)),
                    "requires-python": link.get("data-requires-python"),
                    "upload-time": link.get("data-upload-time"),
                    "yanked": "data-yanked" in link,
                    "core-metadata": link.get("data-core-metadata", link.get("data-dist-info-metadata")),
                }
            )
