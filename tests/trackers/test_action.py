from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / "examples" / "triage-on-label.yml").read_text())


def test_nothing_is_pasted_into_a_shell():
    steps = [*ACTION["runs"]["steps"], *(step for job in WORKFLOW["jobs"].values() for step in job["steps"])]
    scripts = [step["run"] for step in steps if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


def test_the_strangers_code_runs_with_no_token_in_a_job_that_cannot_write():
    (step,) = (step for step in ACTION["runs"]["steps"] if '" triage ' in step.get("run", ""))
    assert "token" not in str(step["env"]).lower()
    assert WORKFLOW["permissions"] == {}
    assert WORKFLOW["jobs"]["triage"]["permissions"] == {"issues": "read"}


def test_the_example_uses_inputs_that_the_action_has():
    steps = (
        step for job in WORKFLOW["jobs"].values() for step in job["steps"] if "/reprokit@" in step["uses"]
    )
    given = [step["with"] for step in steps]
    assert [inputs["step"] for inputs in given] == ["triage", "post"]
    assert all(inputs.keys() <= ACTION["inputs"].keys() for inputs in given)
