"""`reprokit explain` on real engines, for scripts with no loop that need much memory."""

import pytest

from reprokit.units import MIB

pytestmark = pytest.mark.engine

SCRIPT = """M = 1 << 20
table = b"a" * (60 * M)
gone = b"b" * (50 * M)
del gone
print(len(table * 2))
"""


def holders(found):
    return [(each["lines"], each["is_running"]) for each in found["peak"]["holders"]]


def test_a_peak_is_taken_apart_by_line(cli):
    cli.write("case.py", SCRIPT)
    found = cli.json("explain", "case.py", "--memory", "512m")["explanation"]
    assert holders(found)[:2] == [(["case.py:5"], True), (["case.py:2"], False)]
    sizes = [each["bytes"] / MIB for each in found["peak"]["holders"]]
    assert sizes[:2] == pytest.approx([120, 60], rel=0.05)
    assert found["peak"]["line"] == "case.py:5" and "`case.py:5`" in found["reason"]
    assert '| `case.py:2` | `table = b"a" * (60 * M)` |' in cli("report").stdout


def test_a_script_that_is_killed_still_has_its_lines(cli):
    cli.write("case.py", SCRIPT.replace("* 2", "* 20"))
    found = cli.json("explain", "case.py", "--memory", "384m")["explanation"]
    assert found["reason"].count("When memory ran out") == 1
    assert holders(found)[:2] == [(["case.py:5"], True), (["case.py:2"], False)]


def test_a_worker_that_holds_the_peak_is_followed(cli):
    source = """import multiprocessing, time
def work():
    block = b"a" * (120 << 20)
    time.sleep(0.2)
if __name__ == "__main__":
    multiprocessing.Process(target=work).start()
"""
    cli.write("case.py", source)
    found = cli.json("explain", "case.py", "--memory", "512m")["explanation"]
    assert (found["peak"]["in_child"], holders(found)[0]) == (True, (["case.py:3"], False))
