"""Triage builds what the reporter had. The libraries are made up, and come from an index on loopback."""

import json
import threading
from pathlib import Path

import pytest

from reprokit.experiments.triage.development import releases_after
from tests.importing.forms import fenced
from tests.releases.planted import FINE, SCRIPT, publish
from tests.support.sources import PYPROJECT, Repository
from tests.trackers.fake_github import ISSUE_URL, REPOSITORY_URL, TOKEN, FakeGitHub

pytestmark = pytest.mark.engine

BENDS = "def main():\n    raise ValueError('the spindle is bent')\n"
BENDS_WITH = (
    "def main():\n    try:\n        import {}\n    except ImportError:\n        return\n" + BENDS[12:]
)


def report(versions, code=SCRIPT):
    error = fenced("ValueError: the spindle is bent", "")
    return f"# Bent\n\n{fenced(code)}\n{error}\n### Versions\n\npython: 3.12\n" + "\n".join(versions)


def triaged(cli, *words, source="issue.md", stages="reproduce"):
    run = cli.json("triage", source, "--engine", "local", "--stages", stages, "--max-memory", "256m", *words)
    return run, next(each for each in run["trials"] if each["number"] == run["triage"]["trial"])


def test_a_package_that_is_only_in_the_version_list(cli):
    cli.write("issue.md", Path(__file__).with_name("package_only_in_version_list.md").read_text())
    run = cli.json("triage", "issue.md", "--engine", "local", "--stages", "reproduce")
    assert (run["reproduced"], run["trials"][-1]["packages"]["pyarrow"]) == (True, "23.0.1")
    assert "It needs pyarrow" in cli("report").stdout


def test_indirect_packages_are_pinned_and_a_misread_version_is_dropped_alone(cli, index):
    for name in ("gear", "belt", "cog", "nut"):
        publish(index, {"1.0": "", "2.0": ""}, name)
    publish(index, {"1.0": (BENDS, {"requires": ["gear", "belt>=2", "cog"], "day": "2024-06-01"})})
    versions = ["widget: 1.0", "gear: 1.0", "belt: 1.0", "cog: 7.7", "nut: 8.8"]
    cli.write("issue.md", report(versions, f"import nut\n{SCRIPT}"))
    run, trial = triaged(cli)
    assert run["reproduced"] is True
    assert trial["packages"] == {"widget": "1.0", "gear": "1.0", "belt": "2.0", "cog": "2.0", "nut": "2.0"}
    assert {each["name"] for each in run["triage"]["differences"]} == {"belt", "cog", "nut"}
    assert "widget 1.0" in cli("report").stdout


def test_of_the_listed_packages_that_the_library_can_use_the_needed_one_is_found(cli, index):
    for name in ("oil", "wax", "pysoap", "sand"):
        publish(index, {"1.0": "", "2.0": ""}, name)
    extras = {"requires": ["oil; extra == 'smooth'", "pysoap; extra == 'clean'"]}
    publish(index, {"1.0": (BENDS_WITH.format("wax"), extras)})
    cli.write("issue.md", report(["widget: 1.0", "oil: 1.0", "wax: 1.0", "sand: 1.0"]))
    run, trial = triaged(cli)
    assert (run["reproduced"], trial["packages"]) == (True, {"widget": "1.0", "wax": "1.0"})
    assert not any("sand" in each["packages"] for each in run["trials"])

    cli.write("issue.md", report(["widget: 1.0"], f"import soap, sand\n{SCRIPT}"))
    assert triaged(cli)[0]["trials"][0]["packages"].keys() == {"widget", "pysoap"}


@pytest.mark.parametrize(("listed", "answer"), [("oil: 1.0", False), ("oil: 3.0", None), ("gear: 3.0", None)])
def test_a_no_needs_the_listed_packages_to_have_been_tried(cli, index, listed, answer):
    for name in ("oil", "gear"):
        publish(index, {"1.0": ""}, name)
    publish(index, {"1.0": (FINE, {"requires": ["gear", "oil; extra == 'smooth'"]})})
    cli.write("issue.md", report(["widget: 1.0", listed]))
    assert triaged(cli)[0]["reproduced"] is answer


def test_a_development_build_is_tried_on_both_sides(cli, index):
    publish(index, {"1.0": FINE, "1.0.1": FINE, "1.1rc1": BENDS, "1.1": FINE, "1.2": FINE})
    cli.write("issue.md", report(["widget: 1.1.dev4+g0123abcd"]))
    run, trial = triaged(cli)
    assert (run["trials"][0]["packages"]["widget"], trial["packages"]["widget"]) == ("1.0.1", "1.1rc1")
    assert run["reproduced"] is True
    assert releases_after("widget", "1.0", "1.0") == ["1.0.1", "1.1rc1"]


@pytest.fixture
def history(cli, index):
    """A bug that came and went between two releases. The build's own backend needs no package."""
    publish(index, {"0.9": FINE, "1.0": FINE})
    publish(index, {"1.0": ""}, "wheel")
    repository = Repository(cli.folder / "lib")
    settings = PYPROJECT.format(name="widget").replace('"setuptools"', '"wheel"')
    files = {
        "pyproject.toml": settings.replace('"setuptools.build_meta"', '"backend"\nbackend-path = ["."]'),
        "backend.py": Path(__file__).parents[1].joinpath("support/index.py").read_text()
        + "\ndef build_wheel(out):\n    name, content = wheel('widget', '1.0', code=open('widget.py').read())\n"
        + "    open(f'{out}/{name}', 'wb').write(content)\n    return name\n",
    }
    codes = enumerate([FINE, BENDS, FINE])
    return [repository.commit(f"Change {number}", files | {"widget.py": code}) for number, code in codes]


def test_with_a_source_the_commit_is_built_and_the_head_is_tried(cli, history):
    cli.write("issue.md", report([f"widget: 1.0.dev1+g{history[1][:8]}"]))
    run, _ = triaged(cli, "--source", "lib", stages="newest")
    found = run["triage"]
    assert (run["reproduced"], found["newest"]["shows_bug"]) == (True, False)
    assert (found["head"]["version"], found["head"]["shows_bug"]) == (history[2][:10], False)
    assert history[1][:10] in cli("report").stdout


def test_a_source_says_which_library_a_bare_commit_is_of(cli, history):
    cli.write("issue.md", report([f"I am at commit {history[1][:8]}."]))
    assert triaged(cli, "--source", "lib")[0]["reproduced"] is True


def test_only_the_repository_that_the_user_named_is_cloned(cli, history):
    text = report([f"widget: 1.0.dev1+g{history[1][:8]}"])
    cli.env.update(GIT_CONFIG_COUNT="1", GIT_CONFIG_VALUE_0=REPOSITORY_URL)
    cli.env["GIT_CONFIG_KEY_0"] = f"url.{(cli.folder / 'lib').as_uri()}.insteadOf"
    cli.write("issue.json", json.dumps({"body": text, "html_url": ISSUE_URL}))
    assert triaged(cli, source="issue.json")[0]["reproduced"] is None
    with FakeGitHub() as github:
        threading.Thread(target=github.serve_forever, daemon=True).start()
        github.issue |= {"title": "Bent", "body": text}
        cli.env.update(GITHUB_API_URL=github.api, GH_TOKEN=TOKEN)
        assert triaged(cli, source=ISSUE_URL)[0]["reproduced"] is True
        github.shutdown()


def test_another_named_release_is_tried_without_the_listed_versions_that_it_cannot_have(cli, index):
    publish(index, {"1.0": "", "2.0": ""}, "gear")
    publish(index, {"1.1": (FINE, {"requires": ["gear"]}), "1.2": (BENDS, {"requires": ["gear>=2"]})})
    cli.write("issue.md", report(["gear: 1.0", "\nI compared widget 1.1 and widget 1.2."]))
    run, trial = triaged(cli)
    assert (run["reproduced"], trial["packages"]) == (True, {"widget": "1.2", "gear": "2.0"})
