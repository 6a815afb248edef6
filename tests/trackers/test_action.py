"""The Action and its example. GitHub, its runner and `gh` are stand-ins; bash and reprokit are real."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from reprokit import paths
from reprokit.environments import indexes
from tests.importing.forms import form_today
from tests.model.stand_in import KEY, StandIn
from tests.support.index import wheel
from tests.trackers.fake_github import ISSUE_URL, TOKEN

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / "examples" / "triage-on-label.yml").read_text())
SCHEDULED = yaml.safe_load((ROOT / "examples" / "inbox-on-schedule.yml").read_text())
VERIFYING = yaml.safe_load((ROOT / "examples" / "verify-a-fix.yml").read_text())


def test_nothing_is_pasted_into_a_shell():
    jobs = [*WORKFLOW["jobs"].values(), *SCHEDULED["jobs"].values(), *VERIFYING["jobs"].values()]
    steps = [*ACTION["runs"]["steps"], *(step for job in jobs for step in job["steps"])]
    scripts = [step["run"] for step in steps if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


@pytest.mark.parametrize(
    ("command", "workflow"), [("triage", WORKFLOW), ("inbox", SCHEDULED), ("verify", VERIFYING)]
)
def test_the_strangers_code_runs_with_no_token_in_a_job_that_cannot_write(command, workflow):
    (step,) = (step for step in ACTION["runs"]["steps"] if f'" {command} ' in step.get("run", ""))
    assert "token" not in str(step["env"]).lower()
    assert workflow["permissions"] == {}
    assert [*workflow["jobs"][command]["permissions"].values()] == ["read"]


def test_the_example_uses_inputs_that_the_action_has():
    steps = (
        step for job in WORKFLOW["jobs"].values() for step in job["steps"] if "/reprokit@" in step["uses"]
    )
    given = [step["with"] for step in steps]
    assert [inputs["step"] for inputs in given] == ["triage", "post"]
    assert all(inputs.keys() <= ACTION["inputs"].keys() for inputs in given)


@pytest.fixture(scope="module")
def linters(tmp_path_factory):
    """A PATH with actionlint and ShellCheck: the machine's own, or else conda-forge's."""
    if shutil.which("actionlint") and shutil.which("shellcheck"):
        return os.environ["PATH"]
    import rattler

    async def install(folder):
        gateway = rattler.Gateway(paths.cache("listings") / "conda")
        wanted, system = ["actionlint", "shellcheck"], rattler.VirtualPackage.detect()
        records = await rattler.solve([indexes.conda_channel()], wanted, gateway, virtual_packages=system)
        await rattler.install(records, folder / "tools", cache_dir=folder / "downloads", show_progress=False)

    folder = tmp_path_factory.mktemp("linters")
    asyncio.run(install(folder))
    return f"{folder}/tools/bin{os.pathsep}{os.environ['PATH']}"


@pytest.mark.engine
@pytest.mark.parametrize("name", ["triage-on-label.yml", "inbox-on-schedule.yml", "verify-a-fix.yml"])
def test_the_example_passes_actionlint(name, linters, tmp_path):
    """With the Action as a local one, actionlint also checks action.yml and the inputs that it is given."""
    example = (ROOT / "examples" / name).read_text()
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    (workflows / "example.yml").write_text(example)
    (workflows / "local.yml").write_text(example.replace("uses: OWNER/reprokit@main", "uses: ./"))
    done = subprocess.run(["actionlint"], cwd=tmp_path, env={"PATH": linters}, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.engine
def test_the_steps_pass_shellcheck(linters):
    for script in (step["run"] for step in ACTION["runs"]["steps"] if "run" in step):
        command = ["shellcheck", "--shell=bash", "-"]
        done = subprocess.run(command, input=script, env={"PATH": linters}, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, "")


def outputs(folder):
    lines = (folder / "outputs").read_text().splitlines() if (folder / "outputs").exists() else []
    return dict(line.split("=", 1) for line in lines)


@pytest.fixture
def run_step(github, tmp_path):
    """Runs a step's body as the runner does. The reprokit of these tests is taken as already installed."""
    programs = tmp_path / "reprokit" / "bin"
    programs.mkdir(parents=True)
    bodies = {
        "reprokit": f'exec "{sys.executable}" -m reprokit "$@"',
        "python": f'exec "{sys.executable}" "$@"',
        "gh": "cat thread.json",
    }
    for name, body in bodies.items():
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)
    runner = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_OUTPUT": str(tmp_path / "outputs"),
        "GITHUB_ACTION_PATH": str(ROOT),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        "GITHUB_API_URL": github.api,
        "GITHUB_SERVER_URL": "https://github.com",
    }
    defaults = {name: about.get("default") for name, about in ACTION["inputs"].items()}

    def run(name, **given):
        (step,) = (step for step in ACTION["runs"]["steps"] if step.get("name") == name)
        inputs = defaults | {"issue": ISSUE_URL, "token": TOKEN} | given
        expressions = {f"${{{{ inputs.{key} }}}}": value for key, value in inputs.items()}
        expressions["${{ steps.python.outputs.python-path }}"] = str(tmp_path / "tools" / "bin" / "python")
        expressions["${{ steps.install.outputs.libraries }}"] = outputs(tmp_path).get("libraries", "")
        env = os.environ | runner | {key: expressions[value] for key, value in step["env"].items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_the_steps_take_an_issue_to_a_comment(run_step, github, tmp_path):
    body = form_today(code="https://colab.research.google.com/drive/abc")
    thread = {"title": "A leak in $(touch ran)", "body": body, "url": ISSUE_URL}
    (tmp_path / "thread.json").write_text(json.dumps(thread))
    github.login = "github-actions[bot]"
    for name in ("Fetch the issue", "Triage, with no token", "Post the reply"):
        done = run_step(name, report="the reply.md", memory="1g")
        assert done.returncode == 0, done.stdout + done.stderr
    (comment,) = github.comments
    assert "only behind a link" in comment["body"]
    assert comment["body"] == (tmp_path / "summary.md").read_text()
    assert not (tmp_path / "ran").exists()


def test_the_triage_step_asks_the_model_that_it_is_given(run_step, tmp_path):
    (tmp_path / "issue.json").write_text(
        json.dumps({"title": "A wish", "body": "Add a button.", "url": ISSUE_URL})
    )
    with StandIn() as model:
        model.answers = ["<bug>feature</bug>"]
        done = run_step("Triage, with no token", model="small", **{"model-url": model.url, "model-key": KEY})
    assert (done.returncode, [each["model"] for each in model.requests]) == (0, ["small"])
    assert "a request for a feature" in (tmp_path / "summary.md").read_text()


def test_python_is_told_where_its_library_is_in_each_step(run_step, tmp_path):
    needs_library = f'#!/bin/sh\n[ "${{LD_LIBRARY_PATH%%:*}}" = "{tmp_path}/tools/lib" ]\n'
    (tmp_path / "tools" / "bin").mkdir(parents=True)
    for name in ("tools/bin/python", "reprokit/bin/pip", "reprokit/bin/reprokit", "reprokit/bin/python"):
        (tmp_path / name).write_text(needs_library)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "inbox.md").touch()
    names = [step["name"] for step in ACTION["runs"]["steps"] if "/reprokit/bin/" in step.get("run", "")]
    assert [run_step(name, case="a", fix="b", out=".").returncode for name in names] == [0] * 5


@pytest.mark.engine
def test_the_steps_take_a_fix_to_a_comment_in_another_job(run_step, github, tmp_path):
    for side, code in (("before", "assert False"), ("after", "pass")):
        name, content = wheel("widget", "1.0", code=f"def work(): {code}")
        (tmp_path / side).mkdir()
        (tmp_path / side / name).write_bytes(content)
    (tmp_path / "the case.py").write_text("import widget\nwidget.work()\n")
    assert "set 'case' and 'fix'" in run_step("Verify, with no token").stdout
    for step in ("Verify, with no token", "Pack the reply"):
        done = run_step(step, case="the case.py", before=f"before/{name}", fix=f"after/{name}")
        assert done.returncode == 0, done.stdout + done.stderr
    (tmp_path / "reprokit-report.md").unlink()
    pull = ISSUE_URL.replace("/issues/", "/pull/")
    assert run_step("Post the reply", issue=pull, reply=outputs(tmp_path)["reply"]).returncode == 0
    (comment,) = github.comments
    assert (outputs(tmp_path)["fixed"], comment["body"]) == ("true", (tmp_path / "summary.md").read_text())
    assert "**Fixed" in comment["body"]


def test_the_steps_take_the_open_issues_to_a_summary(run_step, github, tmp_path):
    issues = [{"number": 7, "title": "A leak in $(touch ran)", "body": "It leaks.", "url": ISSUE_URL}]
    (tmp_path / "thread.json").write_text(json.dumps(issues))
    for name in ("Fetch the open issues", "Inbox, with no token"):
        done = run_step(name, out="the inbox", repository="owner/project")
        assert done.returncode == 0, done.stdout + done.stderr
    assert "The report has no code." in (tmp_path / "summary.md").read_text()
    assert (tmp_path / "the inbox" / "replies" / "owner-project-7.md").exists()
    assert (github.requests, (tmp_path / "ran").exists()) == ([], False)


@pytest.mark.engine
def test_an_inbox_ends_at_its_deadline_with_a_summary_and_the_next_run_resumes(run_step, tmp_path):
    stuck = "It hangs.\n\n```python\nimport time\n\ntime.sleep(600)\n```"
    issues = [
        {"number": 7, "title": "Words", "body": "It leaks."},
        {"number": 8, "title": "Stuck", "body": stuck},
    ]
    (tmp_path / "issues.json").write_text(json.dumps(issues))
    done = run_step("Inbox, with no token", out="box", deadline="8s", memory="256m")
    assert done.returncode == 0, done.stdout
    assert "deadline of 8s" in (tmp_path / "summary.md").read_text()
    # As actions/cache packs and restores it.
    subprocess.run(
        "tar -cf box.tar box && rm -r box && tar -xf box.tar", shell=True, cwd=tmp_path, check=True
    )
    (tmp_path / "issues.json").write_text(json.dumps([issues[0] | {"title": "Other words"}]))
    assert run_step("Inbox, with no token", out="box").returncode == 0
    assert "Other words" in (tmp_path / "summary.md").read_text()
    assert not [*(tmp_path / "box").rglob("*.new*")]


def test_a_failed_triage_fails_its_step_and_lets_the_runner_listen_again(run_step):
    done = run_step("Triage, with no token", budget="soon")
    first, *between, last = done.stdout.splitlines()
    assert (done.returncode, last) == (2, f"::{first.removeprefix('::stop-commands::')}::")
    assert "soon" in between[0]
