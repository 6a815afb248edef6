"""Real programs of ordinary shapes, whose memory is known by construction."""

import json

import numpy as np
import pytest

from reprokit.analysis.loops import counted_loops
from reprokit.runs.samples import Samples
from reprokit.units import MIB
from tests.support.recordings import SHAPES

pytestmark = pytest.mark.engine

FLAGS = ("--python", "3.11", "--with", "numpy==1.26.4", "--memory", "1g", "--timeout", "3m")


def last_trial(cli, name, *flags):
    return cli.json("run", SHAPES / name, *FLAGS, *flags)["trials"][-1]


def assert_grows(trial, rate):
    assert trial["verdict"] == "growing", trial["verdict_reason"]
    assert trial["growth_bytes_per_step"] == pytest.approx(rate, rel=0.2)


def test_a_loop_in_a_module_whose_memory_goes_on_return(cli):
    trial = last_trial(cli, "loop_in_module")
    assert_grows(trial, 65_536)
    assert trial["step_line"] == "lib.py:6"


def test_what_an_earlier_loop_loaded_is_traced_to_its_keeper(cli):
    run = cli.json("explain", SHAPES / "load_then_train.py", *FLAGS)
    assert run["explanation"]["kept_by"] == {"path": "rows", "owner": "case"}


def test_ten_steps_are_settled_only_when_lengthened(cli):
    written, longer = cli.json("run", SHAPES / "ten_steps.py", *FLAGS, "--lengthen")["trials"]
    assert (written["steps"], written["lengthened"]) == (10, None)
    assert_grows(longer, 1_000_000)


def test_a_trial_that_breaks_only_when_longer_is_set_aside(cli):
    cli.write(
        "case.py",
        """
        import time
        names, kept = list(range(300)), []
        for index in range(300):
            kept.append(b"x" * 200_000 + bytes(names[index]))
            time.sleep(0.005)
        """,
    )
    run = cli.json("run", "case.py", *FLAGS, "--lengthen")
    assert "only when it was lengthened" in run["trials"][1]["lengthened"]["set_aside"]
    assert run["reproduced"] is True
    assert "A longer trial was tried and set aside" in cli("report").stdout


MEASURED = """\
    import mmap, multiprocessing, threading, time
    block = mmap.mmap(-1, 40 << 20, mmap.MAP_PRIVATE)
    def fill():
        for step in range(20):
            block.write(b"x" * (1 << 20))
            time.sleep(0.02)
    def beside(passes):
        for step in range(passes):
            time.sleep(0.02)
    def work():
        kept = []
        for step in range(30):
            kept.append(b"x" * (1 << 20))
            time.sleep(0.02)
        time.sleep(0.3)
    time.sleep(0.3)
    fill()
    fill()
    time.sleep(0.3)
    thread = threading.Thread(target=beside, args=[10])
    thread.start()
    thread.join()
    first, second = multiprocessing.Process(target=work), multiprocessing.Process(target=work)
    first.start(), second.start(), first.join(), second.join()
"""


def test_the_probe_measures_what_the_recordings_are_judged_by(cli):
    """Runs of one loop, a thread's loop, each child's loop and memory, and memory that is reserved before its use."""
    cli.trial("local", MEASURED, "--python", "3.11", "--memory", "1g")
    samples = Samples.read(cli.trial_file("samples.jsonl"))
    notes = [json.loads(line) for line in cli.trial_file("notes.jsonl").read_text().splitlines()]
    twice, threaded, *workers = sorted(counted_loops(samples, notes), key=lambda loop: loop.line)

    assert (twice.counts[-1], twice.entries[-1], twice.firsts[-1]) == (40, 2, 20)
    assert twice.faults[-1] > 0
    rises = [note["rise"] for note in notes if (note["kind"], note.get("key")) == ("loop-run", twice.key)]
    assert rises == pytest.approx([20 * MIB] * 2, rel=0.2)
    assert threaded.counts[-1] == 10 and threaded.lane != twice.lane
    assert [loop.counts[-1] for loop in workers] == [30, 30]

    held, reserved = samples["main.held"], samples["main.reserved"]
    filling = (twice.counts > 0) & ~(threaded.counts > 0) & ~np.isnan(reserved)
    assert np.nanmax(held) - np.nanmin(held) > 20 * MIB and np.ptp(reserved[filling]) < 12 * MIB
    for child in ("child1", "child2"):
        assert np.nanmax(samples[f"{child}.held"]) - np.nanmax(held) == pytest.approx(30 * MIB, rel=0.2)
