import subprocess
import sys

import pytest

from reprokit import __version__


@pytest.mark.parametrize(
    ("words", "code", "cause", "fix"),
    [
        (["case.py", "--memory", "lots"], 2, "'lots' is not a size", "512m"),
        (["cache_s4"], 2, "no folder or bundled case", "'cache_s3'"),
        (["case.py", "--memry", "1g"], 2, "--memory", "--help"),
        (["case.py", "--", "caf\udce9"], 2, "not UTF-8", "Rename"),
        (["caf\udce9.py", "--detach"], 2, "not UTF-8", "Rename"),
        (["case.py", "--engine", "docker"], 3, "No Docker engine answers", "--engine local"),
    ],
)
def test_an_error_is_a_cause_a_fix_and_an_exit_code(cli, words, code, cause, fix):
    cli.write("case.py", "")
    cli.env["DOCKER_HOST"] = f"unix://{cli.folder}/none.sock"
    document = cli.json("run", *words, code=code)
    assert document["format"] == 1
    assert cause in document["error"]["message"]
    assert fix in document["error"]["advice"]
    assert not cli.runs.exists()


def test_output_that_finds_no_room_is_an_error(cli):
    cli.prefix = ["env", "-u", "PYTHONUNBUFFERED", "sh", "-c", '"$@" >/dev/full', "sh"]
    assert "disk is full" in cli("list", "cases", code=3).stderr


def test_version_and_completion(cli):
    assert cli("--version").stdout == f"reprokit {__version__}\n"
    cli.env |= {"_REPROKIT_COMPLETE": "complete_bash", "COMP_WORDS": "reprokit do", "COMP_CWORD": "1"}
    assert cli().stdout.split() == ["doctor"]


def test_help_loads_nothing_heavy():
    code = "import sys, reprokit.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {
        "docker",
        "httpx",
        "jinja2",
        "libcst",
        "matplotlib",
        "numpy",
        "pydantic",
        "rich",
        "scipy",
    }


def test_clean_touches_only_its_own_things(cli):
    cli.env["REPROKIT_CACHE"] = str(cli.folder)
    theirs = [cli.write(f"{name}/mine/file", "") for name in ("environments", "downloads", "jobs")]
    ours = [
        cli.write(f"environments/{'a' * 16}/prefix/file", ""),
        cli.write(f"downloads/{'a' * 64}/file", ""),
    ]
    cli("clean", "--engine", "local")
    assert [path.exists() for path in theirs + ours] == [True, True, True, False, False]
