import time

import pytest

from reprokit.errors import InputError, NetworkError
from reprokit.importing.importer import import_report
from reprokit.importing.report.sources import fetch_thread
from reprokit.reports.markdown import MARKER
from reprokit.trackers import posting
from reprokit.trackers.github import GitHub, Issue, api_address
from tests.importing.forms import SCRIPT, form_today
from tests.trackers.fake_github import ISSUE, ISSUE_URL, TOKEN, FakeGitHub

OLD, NEW = (f"{MARKER} format=1 -->\n{words}" for words in ("old", "new"))


def post(body=NEW, waits=None):
    with GitHub(Issue.parse(ISSUE_URL), sleep=([] if waits is None else waits).append) as client:
        return posting.send(client, posting.prepare(client, body))


def bodies(github):
    return [comment["body"] for comment in github.comments]


def test_an_issue_is_read_with_every_page_of_comments_and_no_token(github, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    github.issue["body"] = "first\r\nsecond"
    for number in range(205):
        github.comment("someone", str(number))
    assert fetch_thread(f"{ISSUE_URL}#issuecomment-3").texts == ["first\nsecond", *map(str, range(205))]


@pytest.mark.parametrize("status", [(404, {}, {}), (301, {}, {"Location": ""})])
def test_a_transferred_issue_is_read_and_answered_where_it_now_is(github, status):
    github.old_path, github.old_comments = "/api/v3/repos/owner/earlier/issues/3", status
    github.issue["body"], old = "first", "https://github.com/owner/earlier/issues/3"
    github.comment("someone", "second")
    assert fetch_thread(old).texts == ["first", "second"]
    for body in OLD, NEW:
        with GitHub(Issue.parse(old)) as client:
            posting.send(client, posting.prepare(client, body))
        assert bodies(github) == ["second", body]


def test_an_issue_imports_from_its_url(github):
    github.issue |= {"body": form_today(), "created_at": "2022-10-05T00:00:00Z"}
    report = import_report(ISSUE_URL)
    assert (report.url, str(report.date), report.case.source) == (ISSUE_URL, "2022-10-05", SCRIPT)
    assert TOKEN not in repr(report)


@pytest.mark.parametrize("login", ["maintainer", "github-actions[bot]"])
def test_only_the_tokens_own_report_is_updated(github, login):
    github.login = login
    for _ in range(120):
        github.comment("someone", "+1")
    github.comment(login, OLD)
    others = [("someone", OLD), ("github-actions", OLD), ("other[bot]", OLD), (login, f"> {OLD}")]
    for author, body in others:
        github.comment(author, body)
    assert post() == f"{ISSUE_URL}#issuecomment-121"
    assert bodies(github)[120:] == [NEW, *(body for _, body in others)]


def test_the_same_report_is_not_sent_twice(github):
    assert post() == post()
    assert [method for method, _ in github.requests if method != "GET"] == ["POST"]


def test_a_token_of_unknown_owner_updates_nothing(github, capsys):
    github.login, github.graphql = "app[bot]", False
    github.comment("github-actions[bot]", OLD)
    post()
    assert bodies(github) == [OLD, NEW]
    assert "whose token" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [(429, "", {"Retry-After": 7}, 7), (403, "You have exceeded a secondary rate limit.", {}, 60)],
)
def test_a_short_rate_limit_is_waited_for(github, status, message, headers, wait):
    github.interruptions["POST"] = [(status, {"message": message}, headers)]
    waits = []
    post(waits=waits)
    assert (waits, bodies(github)) == ([wait], [NEW])


def test_a_long_rate_limit_says_when_to_come_back(github):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 1800}
    github.interruptions["GET"] = [(403, {}, headers)]
    with pytest.raises(NetworkError, match="rate limit") as raised:
        post()
    assert " min" in raised.value.advice


def test_a_server_error_repeats_a_read_but_never_a_post(github):
    github.interruptions = {"GET": [(502, {}, {})], "POST": [(502, {}, {})]}
    with pytest.raises(NetworkError, match="502"):
        post()
    assert [method for method, _ in github.requests] == ["GET", "GET", "GET", "POST"]


@pytest.mark.parametrize(
    ("status", "kind"), [(401, NetworkError), (403, NetworkError), (404, InputError), (422, InputError)]
)
def test_githubs_refusal_is_quoted_without_the_token(github, status, kind):
    github.interruptions["POST"] = [(status, {"message": f"No, {TOKEN}", "errors": [{"message": "Why"}]}, {})]
    with pytest.raises(kind, match=rf"{status} .* No, \*\*\*: Why"):
        post()


def test_a_redirect_is_followed_only_on_the_same_server(github):
    github.interruptions["POST"] = [(307, {}, {"Location": f"{github.origin}{ISSUE}/comments"})]
    post()
    assert bodies(github) == [NEW]
    with FakeGitHub() as elsewhere:
        for answer in (
            (301, {}, {"Location": elsewhere.api}),
            (200, [], {"Link": f'<{elsewhere.api}>; rel="next"'}),
        ):
            github.interruptions["GET"] = [(200, {}, {}), answer]
            with pytest.raises(NetworkError, match="another server"):
                fetch_thread(ISSUE_URL)


@pytest.mark.parametrize(
    ("body", "cause"),
    [("Hello", "not a reprokit report"), (NEW + "x" * 65_536, "65,536"), (NEW + TOKEN, "contains your")],
    ids=["no marker", "too long", "token"],
)
def test_an_unfit_text_is_refused_before_any_request(github, body, cause):
    with pytest.raises(InputError, match=cause):
        post(body)
    assert github.requests == []


def test_posting_needs_a_token(github, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    with pytest.raises(InputError, match="needs a GitHub token"):
        post()


def test_the_api_must_belong_to_the_issues_host(monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL", raising=False)
    public, private = Issue.parse(ISSUE_URL), Issue.parse("https://code.example/a/b/issues/1")
    assert api_address(public) == "https://api.github.com"
    assert api_address(private, "https://code.example/api/v3/") == "https://code.example/api/v3"
    for issue, api in (
        (private, None),
        (public, "https://code.example/api/v3"),
        (private, "http://code.example"),
    ):
        with pytest.raises(InputError):
            api_address(issue, api)


@pytest.mark.parametrize("url", ["https://github.com/a/b", "https://github.com/../../issues/1", "7"])
def test_other_addresses_are_not_issues(url):
    with pytest.raises(InputError, match="not the address"):
        Issue.parse(url)
