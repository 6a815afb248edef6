"""Case folders as tests, in a pytest of their own."""

import os
import subprocess
import sys

import pytest

from tests.support.sources import PYPROJECT, write

CASE = "[signature]\nerror = 'ValueError: the matrix is singular'\n"


def run_pytest(folder, *words):
    command = [sys.executable, "-m", "pytest", "-p", "no:xdist", "-p", "no:hypothesispytest", "-q", *words]
    env = os.environ | {"REPROKIT_RUNS": str(folder / ".reprokit" / "runs")}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900).stdout


def test_only_cases_are_collected_and_nothing_else_is_imported(tmp_path):
    files = {
        "issues/1/case.toml": "",
        "issues/1/repro.py": "",
        "issues/2/case.toml": "script = 'test_it.py'",
        "issues/2/test_it.py": "raise SystemExit('ran on the host')",
        "another_tool/case.toml": "name = 'simulation'",
        "runs/1/run.json": "{}",
        "runs/1/case/case.toml": "script = 'repro.py'",
        "test_own.py": """
            import sys
            def test_own():
                assert {name for name in sys.modules if "reprokit" in name} == {"reprokit", "reprokit.pytest_plugin"}
        """,
    }
    printed = run_pytest(write(tmp_path, files), "-m", "not reprokit", "--strict-markers")
    assert "1 passed, 2 deselected" in printed


@pytest.mark.engine
def test_a_case_runs_with_the_checkout_and_fails_once_the_bug_is_back(tmp_path):
    files = {
        "pyproject.toml": PYPROJECT.format(name="widget"),
        "widget.py": "def work(): pass",
        "tests/issues/7/case.toml": f"{CASE}[environment]\nwith = ['widget==0.1']\n",
        "tests/issues/7/repro.py": "import widget\nwidget.work()\n",
    }
    assert "1 passed" in run_pytest(write(tmp_path, files))
    write(tmp_path, {"widget.py": "def work(): raise ValueError('the matrix is singular')"})
    assert "The bug shows.\nReproduced" in run_pytest(tmp_path)


@pytest.mark.engine
def test_a_case_that_proves_nothing_fails(tmp_path):
    files = {
        "fine/repro.py": "import pytest",
        "broken/repro.py": "1 / 0",
        "typo/repro.py": "",
        **{f"{name}/case.toml": CASE for name in ("fine", "broken")},
        "typo/case.toml": "signatur = 1",
    }
    printed = run_pytest(write(tmp_path, files), "--reprokit-installed")
    assert "2 failed, 1 passed" in printed
    assert "The script fails in another way." in printed
    assert "signatur" in printed
