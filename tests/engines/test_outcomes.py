"""The contract of every engine: real limits, real kills, and the right word for each."""

import os
import signal
import subprocess
import sys

import pytest

from reprokit.units import MIB

pytestmark = pytest.mark.engine

HOG = """
import time
kept = []
while True:
    kept.append(b"x" * (1 << 20))
    time.sleep(0.004)
"""


def test_oom_kill_keeps_a_profile_that_mprof_plots(cli, engine):
    trial = cli.trial(engine, HOG, "--memory", "200m")
    assert (trial["outcome"], trial["signal"], trial["exit_code"]) == ("oom", 9, None)
    assert trial["limit_bytes"] == 200 * MIB
    assert 170 * MIB < trial["peak_bytes"] < 230 * MIB
    profile = cli.trial_file("mprofile.dat")
    assert max(float(line.split()[1]) for line in profile.read_text().splitlines()[1:]) > 100
    plot = [sys.executable, "-m", "mprof", "plot", profile, "--output", cli.folder / "plot.png"]
    subprocess.run(plot, check=True, env=os.environ | {"MPLBACKEND": "Agg"}, capture_output=True)
    assert (cli.folder / "plot.png").stat().st_size > 5000


def test_oom_kill_of_a_child_whose_parent_exits_0(cli, engine):
    script = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {HOG!r}])"
    trial = cli.trial(engine, script, "--memory", "128m")
    assert trial["outcome"] == "oom"
    assert trial["exit_code"] == 0 or trial["limit_by"] == "watchdog"


def test_thrashing_is_ended_as_oom(cli, engine):
    # The file stands for a program's own code: it is needed all the time, and no longer fits.
    script = """
        import mmap, os, random
        with open("code", "wb") as file:
            for _ in range(96):
                file.write(os.urandom(1 << 20))
                os.fsync(file.fileno())
        with open("code", "rb") as file:
            code = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        code.madvise(mmap.MADV_RANDOM)
        kept = b"x" * (215 << 20)
        while True:
            code[random.randrange(len(code))]
    """
    trial = cli.trial(engine, script, "--memory", "256m", "--timeout", "180")
    if trial["limit_by"] == "watchdog":
        pytest.skip("only a cgroup makes a process thrash")
    assert trial["outcome"] == "oom"
    assert "thrashed" in trial["reason"]
    assert "thrashed" in cli("report").stdout


@pytest.mark.parametrize(
    ("script", "outcome", "exit_code", "number", "reason"),
    [
        ("import os; os.kill(os.getpid(), 9)", "crashed", None, 9, "not for lack of memory"),
        ("import ctypes; ctypes.string_at(0)", "crashed", None, 11, "SIGSEGV"),
        ("raise ValueError('no such layer')", "failed", 1, None, "ValueError: no such layer"),
        ("raise SystemExit(137)", "failed", 137, None, "code 137"),
    ],
    ids=["sigkill", "segfault", "exception", "exit-137"],
)
def test_other_endings_are_not_oom(cli, engine, script, outcome, exit_code, number, reason):
    trial = cli.trial(engine, script)
    assert (trial["outcome"], trial["exit_code"], trial["signal"]) == (outcome, exit_code, number)
    assert reason in trial["reason"]


def test_a_hang_that_ignores_sigterm_times_out(cli, engine):
    script = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
    assert cli.trial(engine, script, "--timeout", "1")["outcome"] == "timeout"


def test_ctrl_c_leaves_a_run_and_nothing_else(cli, engine):
    cli.write(
        "case.py", "import time; kept = b'x' * (40 << 20); time.sleep(0.3); print('ready'); time.sleep(60)"
    )
    with cli.start("run", "case.py", "--engine", engine) as process:
        cli.wait_for_output("ready")
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert cli.leftovers(engine) == []
    assert "interrupted" in cli("report").stdout
    assert cli.json("list", "runs")["runs"][0]["status"] == "interrupted"
