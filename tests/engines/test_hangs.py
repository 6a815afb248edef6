"""Real hangs, and scripts that only look like one."""

import pytest

pytestmark = pytest.mark.engine

# Each script, the lines that it is known by, and what its processes wait for.
DEADLOCKS = {
    "two locks": (
        """\
        import threading
        a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
        def pay():
            with a:
                both.wait()
                b.acquire()
        threading.Thread(target=pay).start()
        with b:
            both.wait()
            a.acquire()
        """,
        [10, 6],
        {("main", "a lock")},
    ),
    "a pool whose worker died": (
        """\
        import multiprocessing, os
        with multiprocessing.Pool(1) as pool:
            pool.map(os._exit, [1])
        """,
        [3],
        {("main", "a lock"), ("child", "data from a pipe")},
    ),
    "a queue that is never done": (
        """\
        import asyncio
        async def consume(queue):
            while True:
                await queue.get()
        async def main():
            queue = asyncio.Queue()
            queue.put_nowait(1)
            await asyncio.gather(consume(queue), queue.join())
        asyncio.run(main())
        """,
        [9, 4, 8],
        {("main", "input or an event")},
    ),
}
# Each script, its kind, and words of the reason.
NOT_HANGS = {
    "a long sleep of a child": ("import subprocess\nsubprocess.run(['sleep', '600'])", "unknown", "sleeping"),
    "a long native call": (
        "import hashlib\nhashlib.pbkdf2_hmac('sha256', b'a', b'b', 10**9)",
        "unknown",
        "one native call",
    ),
    "silent work": ("n = 0\nwhile n < 10**12:\n    n += 1", "slow-progress", "kept changing"),
    "a short loop that is run again and again": (
        """\
        data = list(range(100_000))
        for epoch in range(10**9):
            step = 0
            while step < 3:
                sum(data)
                step += 1
        """,
        "unknown",
        "computing",
    ),
    "a call that is repeated until it hangs": ("while True:\n    sorted([2, 1])", "unknown", "computing"),
    "a worker that lacks a module": (
        """\
        import concurrent.futures, queue
        results = queue.Queue()
        def work():
            import not_installed
            results.put(1)
        future = concurrent.futures.ThreadPoolExecutor().submit(work)
        results.get()
        """,
        "unknown",
        "`ImportError`",
    ),
    "a wait for an interrupt": (
        """\
        import contextlib, threading
        stop = threading.Event()
        with contextlib.suppress(KeyboardInterrupt):
            stop.wait()
        """,
        "unknown",
        "Ctrl-C",
    ),
}

ALL_WAITING = "a worker that lacks a module", "a wait for an interrupt"


def watched(cli, source, *flags):
    """The run of a script that is said to hang."""
    cli.write("hang/case.py", source)
    cli.write("hang/case.toml", "script = 'case.py'\n[signature]\nhangs = true\n")
    return cli.json("run", "hang", *flags)


def test_a_full_pipe_is_a_deadlock_with_the_stacks_of_the_child(cli, engine):
    script = """\
        import multiprocessing
        queue = multiprocessing.Queue()
        child = multiprocessing.Process(target=queue.put, args=("x" * 1_000_000,))
        child.start()
        child.join()
    """
    run = watched(cli, script, "--engine", engine, "--timeout", "300")
    (trial,) = run["trials"]
    assert (run["reproduced"], trial["hang"]["kind"]) == (True, "deadlock")
    assert trial["seconds"] < 300  # it was ended for being stuck, and not by the timeout
    assert trial["hang"]["places"][0]["line"] == 5
    waits = {(thread["process"], thread["waits_for"]) for thread in trial["threads"]}
    assert {("main", "a child process"), ("child 1", "room in a pipe")} <= waits
    assert cli.leftovers(engine) == []


@pytest.mark.parametrize("name", DEADLOCKS)
def test_a_deadlock_is_known_by_where_each_thread_waits(cli, name):
    script, lines, waits = DEADLOCKS[name]
    run = watched(cli, script)
    (trial,) = run["trials"]
    assert (run["reproduced"], trial["hang"]["kind"]) == (True, "deadlock")
    assert [place["line"] for place in trial["hang"]["places"]] == lines
    assert {f"case.py:{line}" for line in lines} <= set(trial["stack"]["python"])
    assert waits <= {(thread["process"].split()[0], thread["waits_for"]) for thread in trial["threads"]}


@pytest.mark.on_docker
def test_a_busy_loop_is_known_by_its_while_although_it_keeps_a_tally(cli):
    script = """\
        def find(values, wanted):
            low, high, passes = 0, len(values), 0
            while low < high:
                passes += 1
                middle = (low + high) // 2
                low, high = (middle, high) if values[middle] < wanted else (low, middle)
        for wanted in (1, 3):
            find([1, 2, 3], wanted)
    """
    run = watched(cli, script)
    hang = run["trials"][0]["hang"]
    assert (run["reproduced"], hang["kind"]) == (True, "busy-loop")
    assert [place["line"] for place in hang["places"]] == [3]


@pytest.mark.parametrize("name", NOT_HANGS)
def test_what_only_looks_like_a_hang_is_not_reproduced(cli, name):
    script, kind, words = NOT_HANGS[name]
    # A trial whose threads all wait ends by itself. The others are looked at when their time is up.
    run = watched(cli, script, "--timeout", "120" if name in ALL_WAITING else "6")
    (trial,) = run["trials"]
    assert (run["reproduced"], trial["hang"]["kind"]) == (None, kind)
    assert words in trial["hang"]["reason"]
    assert any(place.startswith("case.py:") for place in trial["stack"]["python"])
