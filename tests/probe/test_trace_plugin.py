"""The `trace` plugin, in real processes."""

import pytest

SIZE = 200_000


def trace(run, source, **options):
    notes = run(source, {"plugins": {"trace": options}}).notes
    (note,) = [note for note in notes if not note["kind"].startswith("loop")]
    return note


def test_with_no_loop_it_waits_for_the_growth_and_not_for_a_time(run):
    source = f"""
        import time
        def block(_):
            time.sleep(0.002)
            return bytearray(b"x") * {SIZE}
        time.sleep(0.5)
        kept = list(map(block, range(100)))
    """
    note = trace(run, source, counter=None, start=0, stop=0.1, imports=0, rise=100 * SIZE)
    assert note["lines"][0]["line"] == "script.py:4"
    assert note["python_bytes"] >= 40 * SIZE


@pytest.mark.parametrize(
    ("module", "name"), [("tensorflow.python", "EagerTensor"), ("jaxlib._jax", "ArrayImpl")]
)
def test_tensors_are_counted_with_the_line_that_made_them(run, module, name):
    # A stand-in with the members of the frameworks' classes that the census reads.
    source = f"""
        import time, types
        class {name}:
            __module__ = "{module}"
            __slots__ = ("name",)
            dtype, nbytes, is_deleted = types.SimpleNamespace(size=4), {SIZE}, bool
            def _num_elements(self):
                return {SIZE // 4}
        kept = []
        for step in range(40):
            kept.append({name}())
            time.sleep(0.006)
    """
    note = trace(run, source, counter="loop_9", start=4, stop=40)
    (line,) = note["tensor_lines"]
    assert line["line"] == "script.py:10"
    assert line["bytes"] / note["span"] == pytest.approx(SIZE, rel=0.15)
    assert note["tensor_bytes"] / note["census_span"] == pytest.approx(SIZE, rel=0.15)
