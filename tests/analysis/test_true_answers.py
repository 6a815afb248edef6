"""Real programs on which a verdict is easily wrong: a server, a stopped trial, a partial fix and kernel memory."""

import pytest

import reprokit
from reprokit.analysis import assess
from reprokit.units import KIB
from tests.support.index import wheel
from tests.support.recordings import SHAPES

pytestmark = pytest.mark.engine

FLAGS = ("--python", "3.11", "--memory", "1g")


def run(cli, name, *flags):
    found = cli.json("run", SHAPES / name, *FLAGS, *flags)
    return found["reproduced"], found["trials"][-1]


def test_a_server_that_a_shell_starts_grows_under_its_own_client(cli):
    """It keeps 64 KiB for every fourth of 3,000 requests."""
    reproduced, trial = run(cli, "server", "--engine", "local", "--command", "bash soak.sh")
    assert (reproduced, trial["verdict"], trial["step_kind"]) == (True, "growing", None)
    assert trial["process"].startswith("child")
    (phase,) = [each for each in trial["phases"] if each["decides"]]
    assert phase["rise_bytes"] > 750 * 64 * KIB / 2 and trial["growth_bytes_per_second"] > 0


def test_a_trial_that_was_stopped_before_the_leak_clears_nothing(cli, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    monkeypatch.setattr(assess, "_SECONDS_TO_SETTLE", {"growing": 2, "bounded": 4})
    found = reprokit.explain(SHAPES / "periodic_leak.py", python="3.11", memory="1g", stop_early=True)
    assert (found.reproduced, found.trials[0].outcome) == (None, "stopped")
    assert found.explanation.cause == "unknown"


def test_a_fix_that_leaves_a_small_leak_is_not_a_fix(cli):
    cli.write(
        "case/repro.py", "import time, leaky\nfor i in range(600):\n    leaky.work()\n    time.sleep(0.003)\n"
    )
    wheels = []
    for version, size in (("1.0", 100_000), ("1.1", 1000)):
        name, content = wheel(
            "leaky", version, code=f"kept = []\ndef work(): kept.append(bytearray({size}))\n"
        )
        wheels.append(cli.folder / name)
        wheels[-1].write_bytes(content)
    found = cli.json("verify", "case/repro.py", *FLAGS, "--with", wheels[0], "--fix", wheels[1])
    assert (found["verification"]["fixed"], found["verification"]["finding"]) == (False, "weaker")


@pytest.mark.parametrize(
    ("work", "clause", "caught", "reproduced"),
    [
        ("import absent", "ImportError", [("ModuleNotFoundError", "repro.py:4", 512)], None),
        ("time.absent", "Exception", [("AttributeError", "repro.py:4", 512)], None),
        ("int('x')", "ValueError", [], False),
        ("i % 60 or time.absent", "Exception", [("AttributeError", "repro.py:4", 8)], False),
    ],
)
def test_a_flat_loop_whose_work_keeps_failing_clears_nothing(cli, work, clause, caught, reproduced):
    step = f"import time\ndef step(i):\n    try: {work}\n    except {clause}: pass\n"
    cli.write("case/repro.py", step + "for i in range(600):\n    step(i)\n    time.sleep(0.002)\n")
    found = cli.json("run", "case/repro.py", *FLAGS)
    assert [(each["type"], each["line"], each["times"]) for each in found["trials"][0]["caught"]] == caught
    assert found["reproduced"] is reproduced


def test_one_caught_error_that_skips_the_work_clears_nothing(cli):
    work = "try:\n    for i in range(600): time.absent\nexcept Exception: pass\n"
    cli.write("case/repro.py", f"import time\n{work}for i in range(600): str(i), time.sleep(0.002)\n")
    found = cli.json("run", "case/repro.py", *FLAGS)
    (caught,) = found["trials"][0]["caught"]
    assert (found["trials"][0]["verdict"], caught["ends_a_loop"], found["reproduced"]) == (
        "bounded",
        True,
        None,
    )


def test_a_fix_whose_error_the_script_swallows_is_not_a_fix(cli):
    step = "    try: leaky.work()\n    except Exception: pass\n    time.sleep(0.002)\n"
    cli.write("case/repro.py", "import time, leaky\nfor i in range(600):\n" + step)
    wheels = []
    for version, code in (("1.0", "kept = []\ndef work(): kept.append(bytearray(100_000))\n"), ("1.1", "")):
        name, content = wheel("leaky", version, code=code)
        wheels.append(cli.folder / name)
        wheels[-1].write_bytes(content)
    found = cli.json("verify", "case/repro.py", *FLAGS, "--with", wheels[0], "--fix", wheels[1])
    assert (found["verification"]["fixed"], found["verification"]["finding"]) == (None, "less-work")


def test_pipe_buffers_count(cli, engine):
    _, trial = run(cli, "open_pipes.py", "--engine", engine)
    assert trial["verdict"] == "growing"
    assert trial["growth_bytes_per_step"] == pytest.approx(60_000, rel=0.2)


def test_the_kernels_record_of_new_files_does_not_count(cli):
    source = """
        import time
        for step in range(300):
            for number in range(30):
                with open(f"file-{step}-{number}", "w") as file:
                    file.write("text")
            time.sleep(0.004)
        """
    assert cli.trial("local", source)["verdict"] == "bounded"
