"""reprokit replaces only what it wrote and nobody has changed."""

import shutil
import subprocess
from pathlib import Path

import pytest

import reprokit
from reprokit.errors import InputError
from reprokit.experiments.minimize.saving import Saver
from tests.inbox.made_issues import export, issue
from tests.reports.made_runs import MadeRun
from tests.support.sources import state_of, write

RELEASED = Path(__file__).parents[1] / "formats/1/inbox"


def inbox(tmp_path, title="A bug", **options):
    return reprokit.inbox(export(tmp_path, issue(1, title, "It does not work.")), tmp_path / "out", **options)


@pytest.mark.parametrize("change", [{"title": "Renamed"}, {"memory": "1g"}])
def test_an_edited_reply_and_page_stay_and_the_new_ones_are_beside_them(tmp_path, change):
    first = inbox(tmp_path)
    reply, page = Path(first.issues[0].reply), Path(first.markdown)
    for path in (reply, page):
        path.write_text("Mine")
    second = inbox(tmp_path, **change)
    new = Path(second.issues[0].reply)
    assert (new.name, Path(second.markdown).name, second.html) == (
        "owner-widget-1.new.md",
        "inbox.new.md",
        first.html,
    )
    assert new.name in Path(second.markdown).read_text()
    new.write_text("Mine too")
    assert inbox(tmp_path, **change).issues[0].reply == str(new)
    assert Path(inbox(tmp_path, "Again").issues[0].reply).name == "owner-widget-1.new2.md"
    assert [path.read_text() for path in (reply, page, new)] == ["Mine", "Mine", "Mine too"]


def test_an_unedited_reply_is_replaced_and_git_sees_no_state(tmp_path):
    assert inbox(tmp_path).issues[0].reply == inbox(tmp_path, "Renamed").issues[0].reply
    out = tmp_path / "out"
    subprocess.run(["git", "init", "-q", out], check=True)
    seen = subprocess.check_output(
        ["git", "-C", out, "ls-files", "--others", "--exclude-standard"], text=True
    )
    assert seen.split() == ["inbox.html", "inbox.md", "replies/owner-widget-1.md"]


@pytest.mark.parametrize("name", ["inbox.md", "replies/owner-widget-1.md", "state/ohio.txt", "notes.txt"])
def test_a_folder_of_other_files_is_refused_untouched(tmp_path, name):
    before = state_of(write(tmp_path / "out", {name: "Mine"}))
    with pytest.raises(InputError, match="not an inbox"):
        inbox(tmp_path)
    assert state_of(tmp_path / "out") == before


def test_a_released_inbox_resumes_and_loses_nothing(tmp_path):
    out = Path(shutil.copytree(RELEASED, tmp_path / "out"))
    reply, page = out / "replies/owner-widget-1.md", (out / "inbox.md").read_text()
    reply.write_text("Mine")
    found = inbox(tmp_path, "Renamed")
    assert (reply.read_text(), (out / "inbox.old.md").read_text()) == ("Mine", page)
    assert found.markdown == str(out / "inbox.md")
    assert "Renamed" in Path(found.issues[0].reply).read_text()


def test_a_report_replaces_only_an_unedited_report(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    run, out = MadeRun(tmp_path).usual().folder, write(tmp_path / "out", {"memory.png": "Mine"})
    reprokit.report(run, output=out / "a.md", template="jax")
    text = reprokit.report(run, output=out / "a.md", assets=out)
    assert (out / "a.md").read_text() == text
    (out / "a.md").write_text("Mine")
    reprokit.report(run, output=out / "a.md")
    assert [(out / name).read_text() for name in ("a.md", "memory.png", "a.new.md")] == ["Mine", "Mine", text]
    assert (out / "memory.new.png").read_bytes().startswith(b"\x89PNG")


def test_files_that_are_edited_while_minimize_runs_stay(tmp_path):
    made, out = MadeRun(tmp_path, files={"a.py": b"a = 1\n", "b.py": b"b = 1\n"}), tmp_path / "out"
    saver = Saver(made.stored, out)
    saver.keep(made.case)
    write(out, {"repro.py": "Mine", "a.py": "Mine"})
    saver.keep(type(made.case)("demo", made.case.config, {"repro.py": b"pass\n"}))
    found = {path.name: path.read_text() for path in out.glob("*.py")}
    assert found == {"repro.py": "Mine", "a.py": "Mine", "repro.new.py": "pass\n"}


@pytest.mark.engine
def test_a_title_on_the_page_has_no_secret_of_its_script(tmp_path):
    text = "Python version: 3.12\n\n```python\nPASSWORD = 'Tr0ub4dor3xq'\nint(PASSWORD)\n```\n\nIt raises `ValueError`."
    source = export(tmp_path, issue(1, "It fails for Tr0ub4dor3xq", text))
    found = reprokit.inbox(source, tmp_path / "out", engine="local", stages=["reproduce"])
    assert "It fails for" in (page := Path(found.markdown).read_text()) and "Tr0ub4dor3xq" not in page
