"""Real programs on which a verdict is easily wrong: servers, kernel memory, small leaks, loading and backlogs."""

import shutil

import pytest

import reprokit
from reprokit.analysis import assess
from reprokit.units import KIB, MIB
from tests.analysis.test_shapes import SHAPES
from tests.support.index import wheel

pytestmark = pytest.mark.engine

FLAGS = ("--python", "3.11", "--memory", "1g")


def run(cli, name, *flags):
    found = cli.json("run", SHAPES / name, *FLAGS, *flags)
    return found["reproduced"], found["trials"][-1]


@pytest.fixture
def server(cli):
    """Runs a FastAPI server that keeps 64 KiB for every fourth request, after edits to its files."""
    folder = shutil.copytree(SHAPES / "server", cli.folder / "server")

    def served(*flags, command="bash soak.sh", edits=()):
        for name, old, new in edits:
            text = (folder / name).read_text()
            assert old in text
            (folder / name).write_text(text.replace(old, new))
        return run(cli, folder, "--engine", "local", "--command", command, *flags)

    return served


MARK = ("load.py", "for i in range(n):", "for i in range(n):  # reprokit: step")
COMPREHENSION = (
    "app/model.py",
    "np.argsort(-np.abs(weights))[:5].tolist()",
    "[int(i) for i in np.argsort(-np.abs(weights))[:5]]",
)


@pytest.mark.parametrize("edits", [[], [MARK, COMPREHENSION]])
def test_a_leaking_server_grows_whatever_its_client_or_handler_counts(server, edits):
    reproduced, trial = server(edits=edits)
    assert (reproduced, trial["verdict"], trial["step_kind"]) == (True, "growing", None)
    assert trial["process"].startswith("child") and trial["growth_bytes_per_second"] > MIB / 2


def test_the_servers_twin_is_not_growing_and_the_leak_is_above_any_limit(server):
    _, trial = server("--env", "TWIN=1")
    assert trial["verdict"] != "growing"
    assert (trial["rules_out_bytes_per_step"] or 0) < 16 * KIB


def test_an_idle_server_clears_nothing(server):
    reproduced, _ = server("--timeout", "8s", command="uvicorn app.main:app")
    assert reproduced is None


def test_a_trial_that_was_stopped_before_the_leak_clears_nothing(cli, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    monkeypatch.setattr(assess, "_SECONDS_TO_SETTLE", {"growing": 2, "bounded": 4})
    found = reprokit.explain(SHAPES / "periodic_leak.py", python="3.11", memory="1g", stop_early=True)
    assert (found.reproduced, found.trials[0].outcome) == (None, "stopped")
    assert found.explanation.cause == "unknown"


def test_a_small_leak_is_not_ruled_out(cli):
    _, trial = run(cli, "small_leak.py")
    assert trial["verdict"] != "bounded" or trial["rules_out_bytes_per_step"] > 1000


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


def test_loading_is_not_reproduced(cli):
    reproduced, trial = run(cli, "load_then_serve.py")
    assert not reproduced and trial["verdict"] != "growing"


def test_the_first_sentence_says_that_a_backlog_was_given_back(cli):
    _, trial = run(cli, "backlog.py")
    assert trial["given_back_bytes"] > 15 * MIB
    opening = next(line for line in cli("report").stdout.splitlines() if line.startswith("**"))
    assert "given back before the end" in opening.split(". ")[0]
