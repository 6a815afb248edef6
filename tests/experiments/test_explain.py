"""`reprokit explain` on real engines, with faults of a known kind and size."""

import pytest

pytestmark = pytest.mark.engine

SIZE = 100_000
LOOP = """
import ctypes, gc, mmap, time
libc = ctypes.CDLL(None)
libc.malloc.restype = libc.realloc.restype = ctypes.c_void_p
libc.realloc.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
kept = []
class Row:
    pass
{before}
for step in range(300):
    {step}
    time.sleep(0.003)
"""
STEP_LINE = "case.py:11"


def explain(cli, step, *flags, before="pass"):
    cli.write("case.py", LOOP.format(before=before, step=step))
    run = cli.json("explain", "case.py", "--memory", "256m", "--timeout", "60", *flags)
    assert [trial["purpose"] for trial in run["trials"] if not trial["lengthened"]].count("measure") == 1
    return run["explanation"]


def works(found):
    return {workaround["name"]: workaround["works"] for workaround in found["workarounds"]}


def test_python_objects_are_named_with_their_type_and_line(cli):
    found = explain(cli, f"row = Row(); row.data = bytearray(b'x') * {SIZE}; kept.append(row)")
    assert found["cause"] == "python-objects"
    assert found["parts"]["python-objects"] == pytest.approx(SIZE, rel=0.15)
    assert found["sites"][0]["line"] == STEP_LINE
    assert found["kept_by"] == {"path": "kept", "owner": "case"}
    assert "The script's own `kept` keeps them." in found["reason"]
    assert found["types"]["Row"] == pytest.approx(1, rel=0.1)
    assert set(found["types"]) <= {"Row", "bytearray", "dict"}
    assert (works(found), found["recommended"]) == ({"bound": True}, "bound")


def test_garbage_that_is_never_collected_is_cured_by_collecting(cli):
    step = f"row = Row(); row.own = row; row.data = bytearray(b'x') * {SIZE}"
    found = explain(cli, step, before="gc.disable()")
    assert (found["cause"], found["recommended"]) == ("python-objects", "gc.collect")
    assert found["kept_by"] is None
    assert found["sites"][0]["line"] == STEP_LINE


@pytest.mark.on_docker
def test_a_native_leak_is_named_with_its_function(cli):
    found = explain(cli, "libc.strdup(text)", before=f"text = b'x' * {SIZE}")
    assert (found["cause"], found["kept_by"]) == ("native-heap", None)
    site = found["sites"][0]
    assert (site["kind"], site["line"]) == ("native", STEP_LINE)
    assert "strdup" in site["function"]
    assert site["growth_bytes"] == pytest.approx(SIZE, rel=0.15)


# Each block shrinks once the next lies behind it, which leaves a hole just too small for another.
HOLES = f"new = libc.malloc({SIZE}); ctypes.memset(new, 1, {SIZE}); libc.realloc(old, 24); old = new"
# Any larger hole that start-up left would be used again and again, so those are filled first.
BEFORE_HOLES = f"old = None; list(map(libc.malloc, [{SIZE}] * 50))"


@pytest.mark.on_docker
def test_holes_in_the_heap_are_the_allocators(cli):
    found = explain(cli, HOLES, before=BEFORE_HOLES)
    assert found["cause"] == "allocator"
    assert found["parts"]["freed"] == pytest.approx(SIZE, rel=0.15)
    tried = works(found)
    assert (tried["tcmalloc"], tried["jemalloc"], tried["malloc_trim"]) == (True, True, True)
    assert (tried["one-arena"], tried["tcache-off"], tried["mmap-threshold"]) == (False, False, False)
    assert tried[found["recommended"]]


def test_an_allocator_that_did_not_load_is_neither_good_nor_bad(cli):
    found = explain(cli, HOLES, "--env", "LD_PRELOAD=", before=BEFORE_HOLES)
    assert works(found)["tcmalloc"] is None
    assert found["recommended"] == "malloc_trim"


def test_shared_memory(cli):
    found = explain(cli, f"kept.append(mmap.mmap(-1, {SIZE})); kept[-1].write(b'x' * {SIZE})")
    assert found["cause"] == "shared-memory"


def test_memory_that_no_counter_sees_is_unknown(cli):
    step = f"kept.append(mmap.mmap(-1, {SIZE}, mmap.MAP_PRIVATE)); kept[-1].write(b'x' * {SIZE})"
    found = explain(cli, step)
    assert (found["cause"], found["recommended"]) == ("unknown", None)
    assert found["parts"]["other"] == pytest.approx(SIZE, rel=0.15)


WORKERS = {
    "its own loop": """
def work():
    kept = []
    for step in range(100):
        kept.append(b"x" * size); time.sleep(0.005)
if __name__ == "__main__":
    worker = multiprocessing.get_context("spawn").Process(target=work)
    worker.start(); worker.join()
""",
    "the main loop": """
kept = []
def work(_):
    time.sleep(0.005)
    kept.append(b"x" * size)
with multiprocessing.get_context("fork").Pool(1) as pool:
    for step in range(100):
        pool.apply(work, [step])
""",
}


@pytest.mark.parametrize("steps", WORKERS)
def test_it_follows_into_the_worker_that_grows(cli, steps):
    cli.write("case.py", f"import multiprocessing, time; size = {SIZE}{WORKERS[steps]}")
    found = cli.json("explain", "case.py", "--memory", "256m", "--timeout", "60")["explanation"]
    assert (found["cause"], found["sites"][0]["line"]) == ("python-objects", "case.py:5")
    assert found["kept_by"] == {"path": "kept", "owner": "case"}
    assert works(found) == {"bound": True}


def test_a_cache_that_was_still_filling_has_no_cause(cli):
    assert explain(cli, f"kept.append(bytearray(b'x') * {SIZE}); del kept[:-400]")["cause"] == "none"


def test_a_script_that_keeps_nothing_has_no_cause(cli, engine):
    found = explain(cli, f"data = bytearray(b'x') * {SIZE}", "--engine", engine)
    assert (found["cause"], found["workarounds"]) == ("none", [])


def test_a_budget_too_short_for_any_trial(cli):
    cli.write("case.py", LOOP.format(before="pass", step="kept.append(bytearray(b'x') * 100_000)"))
    run = cli.json("explain", "case.py", "--budget", "0.5s")
    assert (run["trials"], run["explanation"]["cause"]) == ([], "unknown")
    assert run["explanation"]["out_of_time"]


def test_javascript_objects(cli):
    cli.write(
        "case.js",
        """\
        const kept = [];
        function keep(step) {
          kept.push(new Array(25000).fill(step));
        }
        for (let step = 0; step < 600; step++) {
          keep(step);
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
        }
        """,
    )
    found = cli.json("explain", "case.js", "--memory", "512m")["explanation"]
    assert found["cause"] == "js-heap"
    assert (found["sites"][0]["line"], found["sites"][0]["function"]) == ("case.js:2", "keep")


@pytest.mark.tensorflow
@pytest.mark.on_docker
def test_a_shuffle_that_cannot_fit_is_named_before_the_first_step(cli):
    cli.write(
        "case.py",
        """\
        import tensorflow as tf
        sizes = tf.data.Dataset.from_tensor_slices([250_000] * 1000)
        dataset = sizes.map(lambda size: tf.ones([size])).shuffle(1000)
        for element in dataset:
            pass
        """,
    )
    run = cli.json("explain", "case.py", "--tf", "2.8", "--memory", "512m")
    found = run["explanation"]
    assert (run["trials"][0]["outcome"], found["cause"]) == ("oom", "buffer")
    (buffer,) = found["buffers"]
    assert (buffer["line"], buffer["sampled"], buffer["full_bytes"]) == ("case.py:3", True, 10**9)
    assert found["recommended"] == "smaller-shuffle"
