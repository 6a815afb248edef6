"""The `peak` plugin, in real processes."""

from reprokit.units import MIB


def at_the_peak(run, source):
    """The MiB of each holder, to the nearest 5. `running` stands for the line that had not ended."""
    notes = run(f"M = 1 << 20\n{source}", {"plugins": {"peak": {"grain": MIB, "may_die": False}}}).notes
    assert not [note for note in notes if note["kind"] == "agent-error"]
    note = max((each for each in notes if each["kind"] == "peak"), key=lambda n: n["bytes"] + n["taken"])
    sizes = {" ".join(each["lines"]): each["bytes"] for each in note["holders"]}
    sizes[f"running {note['line']}"] = note["taken"]
    return {
        name.replace("script.py:", ""): 5 * round(n / MIB / 5) for name, n in sizes.items() if n > 3 * MIB
    }


def test_only_what_is_written_and_still_held_counts(run):
    source = """\
early = b"a" * (30 * M)
kept = b"b" * (20 * M)
untouched = bytes(200 * M); untouched.count(1)
del early
late = b"c" * (40 * M)
"""
    assert at_the_peak(run, source) == {"3": 20, "6": 40}


def test_a_temporary_and_a_replaced_value(run):
    source = """\
text = b"a" * (20 * M)
text = text.upper()
size = len(text * 3)
"""
    assert at_the_peak(run, source) == {"3": 20, "running 4": 60}


def test_a_functions_variables_end_with_it(run):
    source = """\
def length():
    block = b"a" * (30 * M)
    return len(block)
kept = b"b" * (length() + 20 * M)
"""
    assert at_the_peak(run, source) == {"5": 50}


def test_a_frame_that_raises_keeps_its_variables(run):
    source = """\
def fail():
    block = b"a" * (20 * M)
    raise ValueError
try:
    fail()
except ValueError as error:
    print(len(error.__traceback__.tb_next.tb_frame.f_locals["block"]))
"""
    assert at_the_peak(run, source) == {"3": 20}


def test_a_loops_temporary_is_not_blamed_for_what_another_line_keeps(run):
    source = """\
kept = []
for _ in range(10):
    raw = b"a" * (2 * M)
    kept.append(raw.upper())
    del raw
"""
    assert at_the_peak(run, source) == {"5": 20}
