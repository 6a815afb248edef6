"""GitHub's REST API, as far as reading issues and commenting on them need."""

import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import httpx

from reprokit import __version__, progress
from reprokit.errors import InputError, NetworkError
from reprokit.text import printable
from reprokit.units import format_duration

LONGEST_WAIT = 120
"""Seconds. A rate limit that lasts longer is reported instead of waited for."""

_ATTEMPTS = 4
_MOST_PAGES = 50
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_NAME = r"(?!\.+(?:/|$))[\w.-]{1,100}"
_REPOSITORY = rf"(?ai)(https?://)?(?:www\.)?([\w.-]+)(:\d+)?/({_NAME}/{_NAME})"
_ISSUE_URL = re.compile(rf"{_REPOSITORY}/(?:issues|pull)/(\d{{1,12}})/?(?:[?#]\S*)?")
_REPOSITORY_URL = re.compile(rf"{_REPOSITORY}(?:/issues)?/?")
_COMMENTS_URL = re.compile(rf"(/repos/{_NAME}/{_NAME}/issues/\d{{1,12}})/comments$", re.ASCII)


class RateLimitError(NetworkError):
    """GitHub asks for a longer pause than reprokit waits, or goes on refusing after it."""


@dataclass(frozen=True)
class Issue:
    url: str
    host: str
    repository: str
    number: int

    @classmethod
    def match(cls, url: str) -> "Issue | None":
        found = _ISSUE_URL.fullmatch(url.strip())
        if not found:
            return None
        scheme, host, port, repository, number = found.groups("")
        site = f"{scheme or 'https://'}{host}{port}".lower()
        return cls(f"{site}/{repository}/issues/{int(number)}", host.lower(), repository, int(number))

    @classmethod
    def parse(cls, url: str) -> "Issue":
        if issue := cls.match(url):
            return issue
        raise InputError(
            "That is not the address of a GitHub issue.",
            "Write it as https://github.com/OWNER/REPOSITORY/issues/NUMBER. "
            "To import another kind of page, save its text to a file.",
        )


@dataclass(frozen=True)
class GitHubRepository:
    url: str
    host: str
    name: str
    """`owner/name`."""

    @classmethod
    def parse(cls, url: str) -> "GitHubRepository":
        """From the address of the repository, or of its list of issues."""
        found = _REPOSITORY_URL.fullmatch(url.strip())
        if not found:
            raise InputError(
                "That is not the address of a GitHub repository.",
                "Write it as https://github.com/OWNER/REPOSITORY. For one issue, use `reprokit triage`.",
            )
        scheme, host, port, name = found.groups("")
        site, name = f"{scheme or 'https://'}{host}{port}".lower(), name.removesuffix(".git")
        return cls(f"{site}/{name}", host.lower(), name)


def api_address(issue: Issue | GitHubRepository, configured: str | None = None) -> httpx.URL:
    """The API that serves an issue. An issue's URL alone never sends the token to a new host."""
    address = configured or os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    try:
        api = httpx.URL(address.rstrip("/"))
    except httpx.InvalidURL:
        api = httpx.URL()
    if api.userinfo or not (api.scheme == "https" or (api.scheme == "http" and api.host in _LOOPBACK)):
        raise InputError(
            "The API address must be an https URL with no password in it.",
            "Correct --api-url or GITHUB_API_URL. For GitHub Enterprise Server it is https://HOST/api/v3.",
        )
    if api.host not in (*_LOOPBACK, issue.host, f"api.{issue.host}"):
        raise InputError(
            f"The issue is on {issue.host}, but the API in use is on {api.host}.",
            "Set GITHUB_API_URL to that server's API. For GitHub Enterprise Server it is https://HOST/api/v3.",
        )
    return api


class Connection:
    """Requests to the API that serves an issue or a repository. The token is read from the environment."""

    def __init__(
        self,
        subject: Issue | GitHubRepository,
        api_url: str | None,
        sleep: Callable[[float], None],
        longest_wait: float = LONGEST_WAIT,
    ) -> None:
        self._subject = subject
        self._api = api_address(subject, api_url)
        self._longest_wait = longest_wait
        self._last_headers = httpx.Headers()
        self._sleep = sleep
        self._token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise InputError("The GitHub token has characters that no token has.", "Set GH_TOKEN again.")
        headers = {
            "Accept": "application/vnd.github+json",
            "User-Agent": f"reprokit/{__version__}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        # Plain http is loopback only, and a proxy from the environment would see the token.
        secure = self._api.scheme == "https"
        self._client = httpx.Client(headers=headers, timeout=30, trust_env=secure, verify=secure)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    def holds_token(self, text: str) -> bool:
        """Whether the text contains the token. A stand-in of a few letters would match anything."""
        return len(self._token) >= 8 and self._token in text

    def pages(self, path: str) -> Iterator[list[dict[str, Any]]]:
        """Each page of a list, by the links that GitHub gives. A page is fetched when it is asked for."""
        url: str | None = f"{self._api}{path}"
        seen = set()
        while url:
            if url in seen:
                raise self._not_the_api()
            seen.add(url)
            response = self._send("GET", url)
            page = self._json(response)
            if not isinstance(page, list) or not all(isinstance(item, dict) for item in page):
                raise self._not_the_api()
            yield page
            url = response.links.get("next", {}).get("url")

    def comments_at(self, issue_path: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        for number, page in enumerate(self.pages(f"{issue_path}/comments?per_page=100"), 1):
            if number == _MOST_PAGES:
                raise NetworkError(
                    f"The issue has {_MOST_PAGES} pages of comments or more.",
                    "Save the report to a file and use that.",
                )
            found += page
        return found

    def _send(self, method: str, url: str, body: dict[str, str] | None = None) -> httpx.Response:
        """The answer, after any redirect and any wait that GitHub asks for."""
        if (wait := _until_reset(self._last_headers)) is not None:
            self._pause(wait)
        for attempt in range(1, _ATTEMPTS + 1):
            response = self._send_once(method, url, body)
            self._last_headers = response.headers
            if (wait := _rate_limit_wait(response, attempt)) is not None:
                self._pause(wait, is_in_vain=attempt == _ATTEMPTS)
            elif response.is_redirect and response.headers.get("location"):
                url = response.headers["location"]
            # A POST that failed may still have made its comment, so it is never sent twice.
            elif response.is_server_error and method != "POST" and attempt < _ATTEMPTS:
                self._sleep(attempt)
            else:
                break
        return response

    def _pause(self, seconds: float, is_in_vain: bool = False) -> None:
        more = "" if self._token else " A token in GH_TOKEN raises the limit."
        if is_in_vain or seconds > self._longest_wait:
            raise RateLimitError(
                "GitHub's rate limit is used up.", f"Try again in {format_duration(seconds)}.{more}"
            )
        progress.say(f"GitHub asks for a pause of {format_duration(seconds)}.{more}")
        self._sleep(seconds)

    def _send_once(self, method: str, url: str, body: dict[str, str] | None) -> httpx.Response:
        try:
            target = self._api.join(url)
            if (target.scheme, target.netloc) != (self._api.scheme, self._api.netloc):
                raise NetworkError(
                    f"{self._api.host} pointed to another server, which reprokit does not follow.",
                    "Check GITHUB_API_URL or --api-url.",
                )
            return self._client.request(method, target, json=body)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise NetworkError(
                f"Could not reach {self._api.host}: {self._safe(str(error) or type(error).__name__)}.",
                "Check the network and the API address, then try again.",
            ) from None

    def _object(self, response: httpx.Response) -> dict[str, Any]:
        document = self._json(response)
        if not isinstance(document, dict):
            raise self._not_the_api()
        return document

    def _json(self, response: httpx.Response) -> object:
        try:
            document = response.json()
        except ValueError:
            document = None
        if response.is_success:
            return document
        said = response.reason_phrase
        if isinstance(document, dict):
            faults = document.get("errors")
            parts = [document, *(faults if isinstance(faults, list) else [])]
            said = ": ".join(str(p["message"]) for p in parts if isinstance(p, dict) and "message" in p)
        message = f"GitHub answered {response.status_code} for {self._subject.url}: {self._safe(said)}."
        advice = {
            401: "Put a valid token in GH_TOKEN; `gh auth token` prints yours.",
            403: "The token needs the Issues permission for this repository, and the issue must be unlocked.",
            301: "The issue was transferred. Give its new address.",
            404: "Check the URL. A private repository needs a token that can read it, in GH_TOKEN.",
            410: "The issue was deleted, or the repository has turned issues off.",
            422: "Nothing was posted. Mend what GitHub names, and post the text with --file.",
        }
        kind = InputError if response.status_code in (301, 404, 410, 422) else NetworkError
        raise kind(message, advice.get(response.status_code, "Try again later."))

    def _not_the_api(self) -> NetworkError:
        return NetworkError(
            f"{self._api.host} did not answer as GitHub's API does.", "Check GITHUB_API_URL or --api-url."
        )

    def _safe(self, text: str) -> str:
        return printable(text.replace(self._token, "***") if self._token else text)[:300].rstrip(".")


class GitHub(Connection):
    """A connection to the API that serves one issue."""

    def __init__(
        self, issue: Issue, api_url: str | None = None, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        super().__init__(issue, api_url, sleep)
        self.issue = issue
        self._path = f"/repos/{issue.repository}/issues/{issue.number}"

    def read_issue(self) -> dict[str, Any]:
        """GitHub redirects a transferred issue but not its comments, so from here on its new path is used."""
        issue = self._object(self._send("GET", f"{self._api}{self._path}"))
        if found := _COMMENTS_URL.search(str(issue.get("comments_url"))):
            self._path = found[1]
        return issue

    def comments(self) -> list[dict[str, Any]]:
        tried = self._path
        try:
            return self.comments_at(tried)
        except InputError:
            self.read_issue()
            if self._path == tried:
                raise
        return self.comments_at(self._path)

    def login(self) -> str | None:
        """Whose token this is, or None where GitHub will not say."""
        response = self._send("GET", f"{self._api}/user")
        if response.status_code != 403:
            return str(self._object(response).get("login") or "") or None
        # An app's token, such as an Action's GITHUB_TOKEN, may not call /user, but GraphQL names it.
        url = f"{str(self._api).removesuffix('/v3')}/graphql"
        try:
            name = self._send("POST", url, {"query": "{viewer{login}}"}).json()["data"]["viewer"]["login"]
        except (ValueError, KeyError, TypeError):
            return None
        return f"{str(name).removesuffix('[bot]')}[bot]"

    def add_comment(self, body: str) -> dict[str, Any]:
        return self._object(self._send("POST", f"{self._api}{self._path}/comments", {"body": body}))

    def edit_comment(self, comment: int, body: str) -> dict[str, Any]:
        url = f"{self._api}{self._path.rpartition('/')[0]}/comments/{comment}"
        return self._object(self._send("PATCH", url, {"body": body}))


def _rate_limit_wait(response: httpx.Response, attempt: int) -> float | None:
    """The seconds to wait, in the order that GitHub documents; None for any other answer."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if (wait := _until_reset(headers)) is not None:
        return wait
    is_secondary = response.status_code == 429 or "rate limit" in response.text.lower()
    return 60 * 2.0 ** (attempt - 1) if is_secondary else None


def _until_reset(headers: httpx.Headers) -> float | None:
    """The seconds until requests are allowed again, where an answer says that none is left."""
    if headers.get("x-ratelimit-remaining") != "0" or not headers.get("x-ratelimit-reset", "").isdecimal():
        return None
    return max(1.0, float(headers["x-ratelimit-reset"]) - time.time() + 1)
