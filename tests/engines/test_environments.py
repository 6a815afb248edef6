"""Building, sharing and using environments on the real engines."""

import json
import os
import sys

import pytest

from reprokit.engines.choose import EngineChoice
from reprokit.engines.local import cgroups
from tests.support import index as packages

pytestmark = pytest.mark.engine


def test_a_build_is_locked_compiled_and_made_once(cli, engine, index):
    index.add("2024-01-01", packages.wheel("psutil", "0.1", code=f"# {os.urandom(8).hex()}"))
    cli.env["UV_DEFAULT_INDEX"] = index.url.replace("//", "//user:hunter2@")
    first, second = (cli.start("build", "--with", "psutil", "--engine", engine, "--json") for _ in range(2))
    results = [process.communicate(timeout=600) for process in (first, second)]
    assert sum(stderr.count("installing psutil") for _, stderr in results) == 1
    (identity,) = {json.loads(stdout)["environment"] for stdout, _ in results}
    assert cli("build", "--with", "psutil", "--engine", engine).stdout.startswith(identity)

    script = "import os, psutil; print(psutil.VERSION, os.path.exists(psutil.__cached__))"
    trial = cli.trial(engine, script, "--with", "psutil")
    assert cli.printed() == "0.1 True\n"  # not the probe's own psutil
    assert trial["packages"] == {"psutil": "0.1"}
    assert "hunter2" not in "".join(path.read_text() for path in cli.runs.rglob("*") if path.is_file())

    listed = {row["id"]: row for row in cli.json("list", "environments", "--engine", engine)["environments"]}
    assert listed[identity]["size_bytes"] > 10**7
    assert identity in cli("clean", "--dry-run", "--engine", engine).stdout
    assert identity not in cli("clean", "--dry-run", "--older-than", "1d", "--engine", engine).stdout
    opened = EngineChoice(engine).open()
    assert opened.shelf.remove(identity)
    assert identity not in {built.id for built in opened.shelf.built()}


def test_a_local_wheel_on_the_oldest_python(cli, docker):
    name, content = packages.wheel("mended", "2.0")
    (cli.folder / name).write_bytes(content)
    trial = cli.trial(
        "docker", "import mended; print(mended.VERSION)", "--with", f"./{name}", "--python", "3.6"
    )
    assert (cli.printed(), trial["python"][:4]) == ("2.0\n", "3.6.")


def test_a_loop_is_measured_on_the_newest_python(cli):
    trial = cli.trial("local", "for step in range(30):\n    pass", "--python", "3.15")
    assert (trial["outcome"], trial["steps"], trial["python"][:5]) == ("completed", 30, "3.15.")


def test_node_with_a_package_by_date(cli, docker):
    cli.write("case.js", "for (let n = 0; n < 3; n++) console.log(require('ms/package.json').version)")
    (trial,) = cli.json("run", "case.js", "--with", "ms", "--as-of", "2019-01-01", "--engine", "docker")[
        "trials"
    ]
    assert cli.printed() == "2.1.1\n" * 3
    assert (trial["packages"], trial["steps"]) == ({"ms": "2.1.1"}, 3)
    assert "js_heap" in cli.trial_file("samples.jsonl").read_text()


def test_set_up_and_s3_are_outside_the_measurement(cli, engine):
    cli.write("case/case.toml", 'setup = "make.py"\nlimits.memory = "64m"\nservices.s3.bucket = "things"')
    cli.write("case/make.py", "large = b'x' * (200 << 20)\nopen('data/greeting', 'w').write('hello')")
    script = """
        import os, socket, urllib.request
        assert socket.gethostbyname(socket.gethostname()) == "127.0.0.1"
        signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=key/20240101/us-east-1/s3/aws4_request"}
        request = urllib.request.Request(os.environ["S3_ENDPOINT"] + "/things/greeting", headers=signed)
        print(urllib.request.urlopen(request).read().decode(), open("data/greeting").read(), os.access("data", os.W_OK))
    """
    cli.write("case/repro.py", script)
    (trial,) = cli.json("run", "case", "--engine", engine)["trials"]
    assert trial["outcome"] == "completed", trial["reason"]
    assert cli.printed() == "hello hello False\n"
    assert trial["peak_bytes"] < 30 << 20
    assert cli.leftovers(engine) == []


def test_a_broken_set_up_is_named(cli):
    cli.write("case/case.toml", 'setup = "make.py"')
    cli.write("case/make.py", "raise KeyError('labels')")
    cli.write("case/repro.py", "")
    assert "KeyError: 'labels'" in cli.json("run", "case", code=2)["error"]["message"]


@pytest.mark.parametrize("engine", ["local"], indirect=True)
def test_an_interpreter_that_the_user_has(cli, engine):
    trial = cli.trial(engine, "import typer, sys; print(sys.prefix)", "--python", sys.executable)
    assert cli.printed() == sys.prefix + "\n"
    assert "typer" in trial["packages"]


@pytest.mark.parametrize("engine", ["local"], indirect=True)
def test_with_no_cgroup_a_watchdog_limits_and_the_report_says_so(cli, engine):
    if cgroups.kind() == "a systemd user scope":
        cli.env |= {"XDG_RUNTIME_DIR": str(cli.folder), "DBUS_SESSION_BUS_ADDRESS": ""}
    elif cgroups.kind():  # root's cgroups are hidden in a mount namespace of the command's own
        cli.prefix = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            'mount -t tmpfs none /sys/fs/cgroup && exec "$@"',
            "sh",
        ]
    script = (
        "import time\nkept = []\nfor _ in range(500):\n    kept.append(b'x' * (1 << 20)); time.sleep(0.005)"
    )
    trial = cli.trial(engine, script, "--memory", "100m")
    assert (trial["limit_by"], trial["outcome"]) == ("watchdog", "oom")
    assert "watchdog" in cli("report").stdout


@pytest.mark.parametrize("engine", ["local"], indirect=True)
def test_auto_falls_back_and_says_so(cli, engine):
    cli.env["DOCKER_HOST"] = f"unix://{cli.folder}/none.sock"
    cli("new", "fresh")
    result = cli("run", "fresh", "--engine", "auto", "--check", "--json")
    assert "Using the local engine" in result.stderr
    assert [trial["shows_bug"] for trial in json.loads(result.stdout)["trials"]] == [True, False]


def test_a_limit_above_the_machine_is_refused(cli, engine):
    cli.write("case.py", "")
    assert "cannot apply" in cli("run", "case.py", "--memory", "900t", "--engine", engine, code=3).stderr


def test_doctor_tries_a_real_job(cli, engine):
    findings = {finding["subject"]: finding for finding in cli.json("doctor", "--engine", engine)["findings"]}
    assert "cores" in findings[engine]["message"]
    assert all(finding["advice"] for finding in findings.values() if finding["status"] != "ok")


def test_a_source_package_with_c_code_is_compiled(cli, docker):
    """This release has no wheel for Linux, and the base image has neither a compiler nor libc's headers."""
    flags = ["--with", "psutil==5.6.3", "--python", "3.6"]
    trial = cli.trial("docker", "import psutil; print(psutil.Process().num_threads())", *flags)
    assert (trial["outcome"], cli.printed()) == ("completed", "1\n")
