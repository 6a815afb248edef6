"""The order of a set must not reach a case."""

import os
import subprocess
import sys
from pathlib import Path

PRINTS_CASES = """
import sys
from reprokit.cases.config import dump_config
from reprokit.cases.loading import load_case
from reprokit.cases.project import LoadOptions
from reprokit.importing.importer import import_report

project = load_case(sys.argv[1], LoadOptions("python -c pass"))
print([*project.files], [*project.data], dump_config(project.config))
for report in map(import_report, sys.argv[2:]):
    print(report.to_json(None), report.case and (report.case.files, dump_config(report.case.config)))
"""


def test_a_project_and_a_report_give_the_same_case_under_any_seed(tmp_path):
    for number in range(8):  # too large to copy them all, and none is the largest
        with (tmp_path / f"shard{number}.bin").open("wb") as file:
            file.truncate(20 << 20)
    reports = sorted((Path(__file__).parent / "bugs/issues").glob("*.md"))
    command = [sys.executable, "-c", PRINTS_CASES, tmp_path, *reports]
    first, second = (
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}, text=True)
        for seed in "12"
    )
    assert first.count("'format': 1") == len(reports) > 0
    assert first == second
