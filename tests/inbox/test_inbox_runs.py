"""`reprokit inbox` on a real engine, with a made-up library on a loopback index."""

import json
import signal
from pathlib import Path

import pytest

import reprokit
from reprokit import progress
from reprokit.experiments.inbox import workers
from tests.inbox.made_issues import (
    ALL_MENDED,
    BROKEN,
    CRASHES,
    LEAKS,
    RAISES,
    RENDER_MENDED,
    body,
    export,
    issue,
)
from tests.releases.planted import publish
from tests.support.cli import wait_until

pytestmark = pytest.mark.engine

INSERT = issue(3, "insert fails", body("widget.insert('a')", RAISES))
INSERT_AGAIN = issue(5, "Cannot add my row", body("name = 'a'.upper()\nprint(widget.insert(name))", RAISES))
REPLACE = issue(6, "replace fails", body("widget.replace('a')", RAISES))
RENDER = issue(8, "render crashes", body("widget.render('a')", CRASHES))
NO_CODE = issue(9, "A problem", "It does not work for me.")


def fields(found, *names):
    return {each["number"]: tuple(each[name] for name in names) for each in found["issues"]}


def trials(out):
    """Each finished trial's file, with the time at which it was written."""
    files = out.glob("state/*/runs/*/trials/*/trial.json")
    return {path: path.stat().st_mtime_ns for path in files if b'"interrupted"' not in path.read_bytes()}


def test_an_inbox_is_sorted_and_then_follows_edits_and_releases(cli, index, tmp_path):
    publish(index, {"1.0": BROKEN, "1.1": RENDER_MENDED, "1.2": RENDER_MENDED})
    source, out = export(tmp_path, NO_CODE, RENDER, REPLACE, INSERT_AGAIN, INSERT), tmp_path / "out"
    words = "inbox", source, "--out", out, "--memory", "256m", "--stages", "newest,bisect"
    done = cli(*words, "--json")
    found = json.loads(done.stdout)
    assert fields(found, "bug", "reproduced", "duplicate_of", "pile", "fixed_in") == {
        3: ("error", True, None, "broken", None),
        5: ("error", True, 3, "duplicate", None),
        6: ("error", True, None, "broken", None),
        8: ("crash", True, None, "fixed", "1.1"),
        9: (None, None, None, "needs-reporter", None),
    }
    assert found["environments"] == 4  # three releases, and the oldest on an older Python
    assert done.stderr.rindex("the newest release") < done.stderr.index("Bisecting")
    assert done.stderr.count("Reproducing") == 4
    assert "Issue `#3` shows the same bug." in Path(found["issues"][1]["reply"]).read_text()
    assert not cli.runs.exists()

    before, reply = trials(out), Path(found["issues"][0]["reply"])
    reply.write_text("Edited by the maintainer")
    me_too = [{"author": {"login": "other"}, "body": "Same here.", "createdAt": "2024-06-01T10:00:00Z"}]
    edited = REPLACE | {"body": body("widget.render('b')", RAISES)}
    export(tmp_path, NO_CODE, RENDER, edited, INSERT_AGAIN, INSERT | {"comments": me_too})
    again = cli.json(*words)
    assert [each["number"] for each in again["issues"] if not each["unchanged"]] == [6]
    assert again["issues"][2]["reproduced"] is None
    assert {path.parts[-6] for path, _ in before.items() ^ trials(out).items()} == {"owner-widget-6"}
    assert reply.read_text() == "Edited by the maintainer"

    export(tmp_path, RENDER, INSERT)
    publish(index, {"1.3": (ALL_MENDED, {"day": "2024-07-01"}), "1.4": (ALL_MENDED, {"day": "2024-07-02"})})
    done = cli(*words)
    assert "The new release widget 1.3 fixes #3." in done.stdout
    assert "Reproducing" not in done.stderr
    assert reply.read_text() == "Edited by the maintainer"
    assert "It is fixed in 1.3." in reply.with_suffix(".new.md").read_text()
    assert "The new release widget 1.3 fixes `#3`." in (out / "inbox.md").read_text()


def test_a_kill_halfway_loses_nothing(cli, index, tmp_path):
    publish(index, {"1.0": BROKEN, "1.1": RENDER_MENDED})
    waits = "print('under way', flush=True)\n    time.sleep(3)"  # so it runs on its own, after the first
    slow = f"import time\n\nif widget.VERSION == '1.1':\n    {waits}\nwidget.replace('a')"
    source, out = (
        export(tmp_path, INSERT, issue(4, "replace fails", body(slow, RAISES)), RENDER),
        tmp_path / "out",
    )
    words = "inbox", source, "--out", out, "--memory", "256m", "--stages", "newest"
    with cli.start(*words) as process:
        logs = "state/owner-widget-4/runs/*/trials/*/stdout.log"
        wait_until(lambda: any("under way" in log.read_text() for log in out.glob(logs)) or process.poll())
        process.send_signal(signal.SIGKILL)
    before = trials(out)
    assert len(before) == 3
    assert (out / "replies" / "owner-widget-3.md").exists()
    found = cli.json(*words)
    assert fields(found, "pile", "unchanged") == {
        3: ("broken", True),
        4: ("broken", False),
        8: ("fixed", False),
    }
    assert before.items() <= trials(out).items()
    assert len([path for path in trials(out) if "owner-widget-8" not in path.parts]) == 4
    assert cli.leftovers("local") == []


def test_an_issue_that_meets_a_limit_beside_others_is_tried_again_alone(index, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "BUILD_MEMORY", 1)  # so that any machine has room for two
    publish(index, {"1.0": BROKEN})
    hungry = issue(4, "replace fails", body("rows = b'x' * 400_000_000\nwidget.replace('a')", RAISES))
    heard = []
    options = {"stages": "reproduce", "memory": "256m", "listener": heard.append}
    found = reprokit.inbox(export(tmp_path, INSERT, hungry), tmp_path / "out", **options)
    assert [each.reproduced for each in found.issues] == [True, None]
    ends = [event.outcome for event in heard if isinstance(event, progress.TrialEnded)]
    assert (sorted(ends[:2]), ends[2:]) == (["failed", "oom"], ["oom"])
    assert len(list(tmp_path.glob("out/state/*/runs/*"))) == 2


def test_an_interrupted_inbox_keeps_no_run_that_shared_the_machine(index, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "BUILD_MEMORY", 1)
    monkeypatch.setattr(workers, "_lacked_room", lambda job: signal.default_int_handler(signal.SIGINT, None))
    publish(index, {"1.0": BROKEN})
    with pytest.raises(KeyboardInterrupt):
        reprokit.inbox(export(tmp_path, INSERT, REPLACE), tmp_path / "out", stages="reproduce", memory="256m")
    assert not list(tmp_path.glob("out/state/*/runs/*"))


def test_two_rates_of_one_leak_in_the_library_are_duplicates(index, tmp_path):
    publish(index, {"1.0": BROKEN})
    loop = "for step in range(200):\n    widget.remember({})\n    widget.wait(0.005)"
    issues = (issue(n, "A leak", body(loop.format(size), LEAKS)) for n, size in ((1, 200_000), (2, 600_000)))
    found = reprokit.inbox(export(tmp_path, *issues), tmp_path / "out", stages="explain", memory="512m")
    assert [(each.reproduced, each.duplicate_of) for each in found.issues] == [(True, None), (True, 1)]


def test_a_cluster_does_both_passes(cli, index, tmp_path):
    from distributed import LocalCluster

    publish(index, {"1.0": BROKEN, "1.1": RENDER_MENDED})
    source, out = export(tmp_path, RENDER, NO_CODE), tmp_path / "out"
    here = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **here) as cluster:
        words = "--memory", "256m", "--stages", "newest,bisect", "--scheduler", cluster.scheduler_address
        done = cli("inbox", source, "--out", out, *words, "--json")
    found = json.loads(done.stdout)
    assert fields(found, "pile", "fixed_in") == {8: ("fixed", "1.1"), 9: ("needs-reporter", None)}
    assert (done.stderr.count("Sent 1 issue to the cluster"), done.stderr.count("running")) == (2, 0)
    run = reprokit.open_run(found["issues"][0]["run"])
    assert [trial.purpose for trial in run.trials].count("measure") == 1
    assert "scheduler" not in Path(found["issues"][0]["reply"]).read_text()
