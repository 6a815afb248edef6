"""Projects in the real engines."""

import json
import re
import subprocess
import sys

import pytest

from tests.support import project
from tests.support.sources import EXTENSION, PYPROJECT, Repository, state_of, write

pytestmark = pytest.mark.engine

LEAK = """\
import time
def main():
    kept = []
    for step in range(600):
        kept.append(b"x" * (1 << 17))
        time.sleep(0.003)
"""


def measured(cli, *words, engine="local"):
    (trial,) = cli.json("run", *words, "--engine", engine, "--memory", "512m")["trials"]
    assert trial["outcome"] == "completed", trial["reason"] + cli.trial_file("stderr.log").read_text()
    return trial


def test_a_project_is_explained_and_its_report_keeps_the_rest_private(cli, engine):
    private = {
        ".env": "SERVICE_KEY=zq81hv02mm45\n",
        "mytrain/__init__.py": project.ONE_THREAD,
        "mytrain/recipe.py": "PRIVATE_FORMULA = 1\n",
        "train.py": "print(open('.env').read().partition('=')[2])\n"
        "from mytrain.engine import Trainer\nTrainer().fit(4000)\n",
    }
    repository = Repository(cli.folder / "job")
    commit = repository.commit("Start", project.FILES | private)
    before = state_of(repository.folder)
    run = cli.json("explain", "job", "--command", "python train.py", "--engine", engine, "--memory", "1g")
    trial = run["trials"][0]
    assert (trial["verdict"], trial["step_line"]) == ("growing", "mytrain/engine.py:12")
    assert trial["packages"] == {"mytrain": "0.1.0", "numpy": "1.26.4"}
    assert run["explanation"]["kept_by"] == {"path": "Trainer.meter.history", "owner": "case"}
    assert state_of(repository.folder) == before and cli.leftovers(engine) == []
    for report in (cli("report", "--format", "html").stdout, cli("report").stdout):
        assert commit[:12] in report and "unchanged" in report and "self.history.append(pred)" in report
        assert not re.search("zq81hv02mm45|PRIVATE_FORMULA|recipe.py|def fit", report)
    assert "about a project" in cli("run", cli.write("issue.md", report), code=2).stderr


def test_a_console_script_of_a_compiled_project_in_src(cli):
    files = {
        "pyproject.toml": PYPROJECT.format(name="Odd.Name") + '[project.scripts]\nfit = "odd.cli:main"\n',
        "setup.py": "from setuptools import Extension, setup\n"
        "setup(ext_modules=[Extension('odd.fastlib', ['fastlib.c'])])\n",
        "fastlib.c": EXTENSION.format(ending=""),
        "src/odd/__init__.py": "",
        "src/odd/cli.py": """\
            import importlib.metadata, sys, time
            from . import fastlib
            def main():
                print(importlib.metadata.version("odd-name"), sys.argv[1:])
                for step in range(600):
                    fastlib.work()
                    time.sleep(0.002)
            """,
    }
    trial = measured(cli, write(cli.folder / "job", files), "--command", "fit --name 'a b'")
    assert (trial["verdict"], trial["step_line"]) == ("growing", "src/odd/cli.py:5")
    assert cli.printed() == "1.0 ['--name', 'a b']\n"


@pytest.mark.parametrize("command", ["python -u -m pkg", "./go.sh", "tools/train"])
def test_steps_are_counted_however_python_is_started(cli, command):
    files = {
        "pkg/__init__.py": LEAK,
        "pkg/__main__.py": "from . import main\nmain()\n",
        "go.sh": "#!/bin/sh\npython -c pass\nexport PYTHONPATH=tools\npython3 tools/train\n",
        "tools/train": "#!/usr/bin/env python\nimport pkg\npkg.main()\n",
        "json.py": "raise SystemExit('the probe imported this')\n",
    }
    trial = measured(cli, write(cli.folder / "my job é", files), "--command", command)
    assert (trial["verdict"], trial["step_line"]) == ("growing", "pkg/__init__.py:4")
    assert trial["growth_bytes_per_step"] == pytest.approx(1 << 17, rel=0.1)


def test_a_program_that_is_not_there_is_named(cli):
    run = cli.json("run", write(cli.folder / "job", {"a.py": ""}), "--command", "trian", "--engine", "local")
    assert run["reproduced"] is None and "`trian`" in run["trials"][0]["reason"]


def test_data_can_be_read_and_not_changed(cli, engine):
    source = """\
        import os
        for name in ("weights/w 1.bin", "sets/train/a.txt", "sets/linked/a.txt", "private.txt"):
            print(os.path.getsize(name), len(open(name, "rb").read(1)))
            try:
                open(name, "ab")
            except OSError:
                print("refused")
        print(os.access("sets/train", os.W_OK), os.access("weights", os.W_OK))
        """
    folder = write(cli.folder / "job", {"main.py": source, "weights/w 1.bin": ""})
    with (folder / "weights/w 1.bin").open("wb") as file:
        file.truncate(87 << 20)
    write(cli.folder, {"images/a.txt": "abc", "private.txt": "abcd", "links/b.txt": ""})
    (cli.folder / "links/a.txt").symlink_to("../images/a.txt")
    (cli.folder / "private.txt").chmod(0o600)
    data = ["--data", "images:sets/train", "--data", "links:sets/linked", "--data", "private.txt"]
    measured(cli, "job", "--command", "python main.py", *data, engine=engine)
    sizes = "".join(f"{size} 1\nrefused\n" for size in (87 << 20, 3, 3, 4))
    assert cli.printed() == sizes + "False True\n" and cli.leftovers(engine) == []


def test_a_notebook_runs_in_its_own_folder_with_the_project(cli):
    cells = ["%matplotlib inline\nimport pkg\nprint(open('note.txt').read())", "%%time\npkg.main()"]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})
    files = {"requirements.txt": "", "pkg.py": LEAK, "books/try it.ipynb": notebook, "books/note.txt": "here"}
    write(cli.folder / "job", files)
    trial = measured(cli, "job/books/try it.ipynb")
    assert (trial["verdict"], trial["step_line"], cli.printed()) == ("growing", "pkg.py:4", "here\n")


def test_an_editable_install_is_seen_by_your_own_interpreter(cli):
    files = {"pyproject.toml": PYPROJECT.format(name="lib"), "lib/__init__.py": "", ".env": "private"}
    files["pyproject.toml"] += '[tool.setuptools]\npackages = ["lib"]\n'
    library = write(cli.folder / "library", files)
    python = cli.folder / "env/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", cli.folder / "env"], check=True)
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-qe", library], check=True)
    cli.write("try/use.py", f"import os, lib\nprint(lib.__file__, os.path.exists({str(library / '.env')!r}))")
    measured(cli, "try/use.py", "--python", python)
    assert cli.printed() == f"{library}/lib/__init__.py False\n"


def test_a_flag_moves_a_package_that_the_project_pins_and_a_constraint_holds(cli):
    declared = 'dependencies = ["six==1.15.0", "python-dateutil==2.8.2", "requests==2.31.0"]\n'
    files = {
        "pyproject.toml": PYPROJECT.format(name="job") + declared,
        "requirements.txt": "-c pins.txt\n",
        "pins.txt": "idna==3.4\nsix==1.15.0\nnever-needed==1\n",
        "job.py": "",
    }
    built = cli.json("build", write(cli.folder / "job", files), "--with", "six==1.16.0", "--engine", "local")
    assert [built["packages"].get(name) for name in ("six", "idna", "never-needed")] == [
        "1.16.0",
        "3.4",
        None,
    ]


def test_a_project_that_does_not_build_can_run_from_its_files(cli):
    files = {"setup.py": "import setuptools\nraise SystemExit('broken')", "src/pkg/__init__.py": "print(1)"}
    words = [write(cli.folder / "job", files), "--command", "python -c 'import pkg'"]
    assert "--no-install" in cli("run", *words, "--engine", "local", code=3).stderr
    measured(cli, *words, "--no-install")
    assert cli.printed() == "1\n"


def test_another_checkout_is_not_hidden_by_the_project_s_own_files(cli):
    files = {
        "setup.py": "import setuptools\nsetuptools.setup(packages=['job'], name='job')",
        "go.py": "import job",
    }
    for name in ("job", "before/job"):
        write(cli.folder / name, files | {"job/__init__.py": f"print({name!r}, 'site-packages' in __file__)"})
    measured(cli, "job/go.py", "--with", "./before/job")
    assert cli.printed() == "before/job True\n"
    measured(cli, "job/go.py", "--with", "./job")
    assert cli.printed() == "job False\n"


def test_a_project_can_be_timed(cli):
    settings = """\
        command = "python -m pkg.job"
        signature = { slower_than = "quick" }
        variants = [{ name = "slow", args = ["0.3"] }, { name = "quick", args = ["0.05"] }]
        """
    job = "import sys, time\ntime.sleep(float(sys.argv[1]))"
    folder = write(cli.folder / "job", {"case.toml": settings, "pkg/job.py": job})
    assert cli.json("run", folder, "--engine", "local")["reproduced"] is True
