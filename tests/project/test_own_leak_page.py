"""docs/own-leak.md: each of its commands runs, and prints what the page shows after it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import project
from tests.support.sources import Repository

PAGE = Path(__file__).parents[2] / "docs/own-leak.md"


@pytest.mark.engine
def test_the_page_leads_to_the_line_the_commit_and_the_fix(tmp_path):
    repository = Repository(tmp_path / "mytrain")
    sound = {"mytrain/metrics.py": project.METER.format(kept="0"), "configs/base.json": '{"steps": 3000}'}
    sound["mytrain/__init__.py"] = project.ONE_THREAD
    repository.commit("Start", project.FILES | sound)
    repository.git("tag", "v1.0")
    guilty = repository.commit(
        "Keep predictions for the plots", {"mytrain/metrics.py": project.FILES["mytrain/metrics.py"]}
    )
    repository.commit("Add notes", {"NOTES": ""})
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    variables["REPROKIT_ENGINE"] = "local"
    steps = re.findall(r"(?s)```shell\n(.*?)```.*?```text\n(.*?)```", PAGE.read_text())
    assert len(steps) == PAGE.read_text().count("```shell")
    for commands, shown in steps:
        done = subprocess.run(
            ["sh", "-ec", commands],
            cwd=repository.folder,
            env=variables,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stderr
        for part in shown.split("..."):
            assert " ".join(part.split()) in " ".join(done.stdout.split()), done.stdout
        assert "bisect" not in commands or guilty[:7] in done.stdout
    assert repository.git("status", "--porcelain") == "M mytrain/metrics.py"
