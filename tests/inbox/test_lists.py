"""Reading many issues, and an inbox of those that need no engine."""

import json
import re
import time
from html.parser import HTMLParser
from pathlib import Path

import pytest

import reprokit
from reprokit.errors import InputError, NetworkError
from reprokit.experiments.inbox import changes, folder
from reprokit.trackers.exports import read_export
from reprokit.trackers.github import GitHubRepository
from reprokit.trackers.listed import Selection
from reprokit.trackers.repositories import OpenIssues
from tests.inbox.made_issues import RAISES, body, export, issue
from tests.trackers.fake_github import ISSUES, REPOSITORY_URL

WORDS = "It does not work for me."


def numbers(waits=None, selection=None):
    with OpenIssues(
        GitHubRepository.parse(REPOSITORY_URL), sleep=([] if waits is None else waits).append
    ) as tracker:
        return [each.number for each in tracker.listed(selection or Selection())]


def test_every_page_is_read_and_pull_requests_are_left_out(github):
    for number in range(1, 251):
        github.add(number, "A bug", None, **({"pull_request": {}} if number % 2 else {}))
    assert numbers() == list(range(250, 0, -2))
    github.requests.clear()
    assert numbers(selection=Selection(limit=50)) == list(range(250, 150, -2))
    assert len(github.requests) == 1


def test_the_hourly_limit_is_waited_for_and_a_secondary_one_ever_longer(github):
    github.add(1, "A bug", WORDS)
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
    github.interruptions["GET"], waits = [(403, {}, spent)], []
    assert (numbers(waits), waits) == ([1], [pytest.approx(3000, abs=60)])
    github.interruptions["GET"], waits = [(403, {"message": "A secondary rate limit"}, {})] * 4, []
    with pytest.raises(NetworkError, match="rate limit"):
        numbers(waits)
    assert waits == [60, 120, 240]


def test_no_request_is_sent_while_none_is_left(github):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 600}
    more = {"Link": f'<{github.origin}{ISSUES}?page=2>; rel="next"'}
    github.interruptions["GET"], waits = [(200, [{"number": 4}], spent | more)], []
    assert (numbers(waits), waits) == ([4], [pytest.approx(600, abs=60)])


def test_labels_and_a_day_choose_alike_from_a_repository_and_a_file(github, tmp_path):
    labels = [{"name": "Bug"}, {"name": "gpu"}]
    github.add(1, "Old", WORDS, labels=labels)
    github.add(2, "Wanted", WORDS, labels=labels, updated_at="2024-07-01T00:00:00Z")
    github.add(3, "One label", WORDS, labels=labels[:1], updated_at="2024-07-02T00:00:00Z")
    selection = Selection.parse(["bug", "gpu"], "2024-07-01", None)
    path = export(tmp_path, *(each for each, _ in github.listed.values()))
    assert numbers(selection=selection) == [each.number for each in read_export(path, selection)] == [2]


@pytest.mark.parametrize(
    "shape", ["[{0}, {1}, {0}]", "[{0}]\n[{1}]\n", "[[{0}], [{1}]]", '{{"items": [{0}, {1}]}}']
)
def test_an_export_may_be_in_pages(shape, tmp_path):
    path = tmp_path / "pages.json"
    path.write_text(shape.format(*(json.dumps(issue(number, "A bug", WORDS)) for number in (1, 2))))
    assert [each.number for each in read_export(path, Selection())] == [1, 2]


def test_an_export_names_the_issues_whose_comments_gh_may_have_cut(tmp_path, capsys):
    path, counts = tmp_path / "issues.json", {1: 99, 2: 100, 3: 101}
    issues = [
        issue(n, "A bug", WORDS) | {"comments": [{"body": "+1"}] * count} for n, count in counts.items()
    ]
    path.write_text(json.dumps(issues))
    assert [len(each.comments) for each in read_export(path, Selection())] == [99, 100, 101]
    assert re.findall(r"#\d+", capsys.readouterr().err) == ["#2"]


def test_comments_are_fetched_once_and_an_unchanged_issue_is_skipped(github, tmp_path):
    github.add(1, "A bug", WORDS, [("reporter", "```python\nimport os\n\nos.stat(unknown)\n```")])
    github.add(2, "Another", WORDS)
    first = reprokit.inbox(REPOSITORY_URL, tmp_path)
    assert "`unknown`" in first.issues[0].finding
    github.add(2, "Another", "A new text, about Python 3.9.")
    second = reprokit.inbox(f"{REPOSITORY_URL}/issues", tmp_path)
    assert [each.unchanged for each in (*first.issues, *second.issues)] == [False, False, True, False]
    assert github.requests == [("GET", ISSUES), ("GET", f"{ISSUES}/1/comments"), ("GET", ISSUES)]
    assert len(list(tmp_path.glob("state/*/runs/*"))) == 2


def test_issues_whose_numbers_collide_are_all_kept(tmp_path):
    places = ["one/lib", "two/lib", "one-lib/x", "one/lib-x", None, None]
    issues = [issue(7, f"Bug {n}", WORDS, repository) for n, repository in enumerate(places)]
    found = reprokit.inbox(export(tmp_path, *issues), tmp_path / "out")
    assert sorted(each.title for each in found.issues) == [each["title"] for each in issues]
    assert all(each.title in Path(each.reply).read_text() for each in found.issues)
    assert "two/lib#7" in Path(found.markdown).read_text()


def test_a_bad_issue_stops_no_other_and_is_tried_again(tmp_path, monkeypatch):
    odd = {"number": "x", "title": ["?"], "body": 5, "comments": "many", "labels": 3, "createdAt": "once"}
    issues = [
        issue(1, "Huge", "line\n" * 40_000),
        None,
        odd,
        issue(2, "Trips", WORDS),
        issue(3, "Fine", WORDS),
    ]
    real = changes.import_thread
    with monkeypatch.context() as patch:
        patch.setattr(
            changes, "import_thread", lambda thread: 1 / 0 if thread.title == "Trips" else real(thread)
        )
        found = reprokit.inbox(export(tmp_path, *issues), tmp_path / "out").issues
    assert [each.pile == "failed" for each in found] == [True, False, True, True, False]
    assert "too large" in found[2].error
    assert "ZeroDivisionError" in Path(found[3].reply).read_text()
    again = reprokit.inbox(export(tmp_path, *issues), tmp_path / "out").issues
    assert (again[3].error, "no code" in Path(again[3].reply).read_text()) == (None, True)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.cells, self.links = set(), [""], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.cells += [""] if tag == "td" else []
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.cells[-1] += data


def test_titles_stay_text(tmp_path):
    titles = [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "**bold** [a link](https://example.org) ![i](x) | a | b \\| c",
        "# </td></table> &amp; {{ 7 * 7 }} @someone #1 <!--",
    ]
    issues = (issue(number, title, WORDS) for number, title in enumerate(titles, 1))
    page = Page(Path(reprokit.inbox(export(tmp_path, *issues), tmp_path / "out").html).read_text())
    assert set(titles) <= {cell.strip() for cell in page.cells}
    assert not page.tags & {"script", "img", "strong", "h1"}
    assert len(page.links) == 2 * len(titles)
    assert all((tmp_path / "out" / link).exists() for link in page.links[1::2])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("[{", {}, "not valid JSON"),
        ('[{"number": 1, "title": "A"}]', {}, "no issue with a `body`"),
        ('[{"number": 1, "body": "A"}]', {"label": "bug"}, "no labels"),
        ("[]", {"since": "yesterday"}, "not a date"),
        ("[]", {"limit": 0}, "limit=0"),
        ("[]", {"memory": "lots"}, "lots"),
        ("[]", {"python": "3.10,3.11"}, "one environment"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(text, options, cause, tmp_path):
    (tmp_path / "issues.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        reprokit.inbox(tmp_path / "issues.json", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_missing_engine_is_the_commands_error_and_leaves_a_page(tmp_path):
    source = export(tmp_path, issue(1, "Fails", body("widget.insert(1)", RAISES)), issue(2, "A bug", WORDS))
    with pytest.raises(InputError, match="no engine 'steam'"):
        reprokit.inbox(source, tmp_path, engine="steam")
    assert "| Not tried yet | 1 |" in (tmp_path / "inbox.md").read_text()


def test_two_inboxes_do_not_share_a_folder(tmp_path):
    with folder.held(tmp_path), pytest.raises(InputError, match="at work"):
        reprokit.inbox(export(tmp_path), tmp_path)
