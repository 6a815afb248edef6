"""A made-up framework, added as a real one would be: one table and one line in the list."""

import datetime
import subprocess
import sys

import pytest

from reprokit import frameworks
from reprokit.cases.loading import load_case
from reprokit.cases.model import EnvironmentSpec
from reprokit.environments import python_packages
from reprokit.environments.lock import Lock, Package
from reprokit.environments.resolve import resolve
from reprokit.frameworks import Framework, Gpu, InReports
from reprokit.importing.importer import import_report
from reprokit.trials.preparation import gpu_check
from tests.support.index import wheel

LOOM = Framework(
    name="loom",
    title="Loom",
    gpu=Gpu("import sys\nsees_gpu = sys.argv[1] == 'yes'"),
    companions=lambda version, s3: {"loom-kernels": version},
    in_reports=InReports(
        aliases="loomlib", downloads=(r"\bfetch_yarn\(",), usual_imports={"lm": "import loom as lm"}
    ),
)


@pytest.fixture(autouse=True)
def loom(monkeypatch):
    monkeypatch.setattr(frameworks, "FRAMEWORKS", [*frameworks.FRAMEWORKS, LOOM])


def test_an_import_installs_it(tmp_path):
    (tmp_path / "bug.py").write_text("import loom.nn\n")
    assert load_case(tmp_path / "bug.py").config.environment.requirements == ["loom"]


def test_its_release_decides_the_date_and_brings_its_companions(index, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path))
    python = Lock("linux-64", None, (Package("conda", "python", "3.9.1", "0" * 64),))
    monkeypatch.setattr(python_packages, "conda_lock", lambda *_: python)
    for day, version in [("2021-01-01", "1.0"), ("2022-01-01", "2.0")]:
        for name in ("loom", "loom_kernels", "other"):
            index.add(day, wheel(name, version))
    lock = resolve(EnvironmentSpec(requirements=["other==2.0", "loom==1.0"]), "python", "linux-64")
    assert lock.as_of == datetime.date(2021, 1, 1)
    assert lock.versions == {"loom": "1.0", "loom-kernels": "1.0", "other": "2.0"}
    assert frameworks.headline(lock.versions) == "Loom 1.0"


def test_a_report_about_it_is_imported(tmp_path):
    code = "for step in range(10):\n    lm.weave(lm.fetch_yarn())\n"
    (tmp_path / "issue.md").write_text(f"Memory leak\n\nLoomLib version: 1.4.2\n\n```python\n{code}```\n")
    report = import_report(str(tmp_path / "issue.md"))
    assert (report.library, report.case.config.environment.requirements) == ("loom", ["loom==1.4.2"])
    assert report.case.source.startswith("import loom as lm")
    assert "fetch_yarn" in report.missing[0]


@pytest.mark.parametrize(("sees", "code", "said"), [("yes", 0, ""), ("no", 1, "Loom lists no GPU device.\n")])
def test_its_gpu_check_fails_only_without_a_gpu(sees, code, said):
    (script,) = gpu_check(LOOM).values()
    result = subprocess.run([sys.executable, "-c", script, sees], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (code, said)
