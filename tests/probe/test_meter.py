"""The supervisor's reading of memory, on a cgroup whose counter lags as it does with many cores."""

import contextlib
import subprocess
import sys

import pytest

from reprokit.probe.supervisor.memory import Meter
from reprokit.units import GIB, MIB

GROWS_WHEN_ASKED = (
    "import sys\nkept = []\nfor _ in sys.stdin: kept.append(b'x' * (4 << 20)); print(flush=True)"
)


@pytest.mark.parametrize("processes", [1, 2])
def test_growth_shows_while_the_cgroups_counter_stands_still(tmp_path, processes):
    def grow_and_read():
        for child in children:
            child.stdin.write(b"\n")
            child.stdout.readline()
        return meter.read([child.pid for child in children]).held

    (tmp_path / "memory.stat").write_text(f"anon {GIB}\nfile 0\n")
    meter = Meter(2 * GIB)
    meter.cgroup_version, meter._folder = 2, str(tmp_path)
    command = [sys.executable, "-S", "-c", GROWS_WHEN_ASKED]
    with contextlib.ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        children = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(processes)]
        before, after = grow_and_read(), grow_and_read()
    assert after - before == pytest.approx(processes * 4 * MIB, rel=0.25)
