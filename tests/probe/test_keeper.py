"""What keeps the growth, as the `trace` plugin finds it in real processes."""

import textwrap

import pytest

# `LOOP` stands for the head of the loop. The table is large and does not grow.
HEAD = """\
import time
table = [bytes(50_000) for _ in range(200)]
def block(): return b"x" * int(20_000.0 + len(table))
def steps():
    for step in range(40):
        time.sleep(0.005)
        yield step
"""


def keepers(run, source, **options):
    lines = (HEAD + textwrap.dedent(source)).splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "LOOP" in text)
    script = "\n".join(lines).replace("LOOP", "for step in steps()") + "\n"
    kind = "comprehension" if "LOOP]" in source else "loop"
    options = {"counter": f"{kind}_{line}", "start": 4, "stop": 40, **options}
    notes = run(script, {"plugins": {"trace": options}}).notes
    assert [note for note in notes if note["kind"] == "agent-error"] == []
    (note,) = [note for note in notes if note["kind"] == "python-trace"]
    return note["keepers"]


def kept_by(run, source):
    (keeper,) = keepers(run, source)
    return {name: keeper[name] for name in ("path", "owner", "library")}


OF_THE_CASE = {
    "rows": "rows = []\nLOOP: rows.append(block())",
    "keep": "def work():\n    keep = []\n    LOOP: keep.append(block())\nwork()",
    "Trainer.meter.history": """
        class Meter:
            def __init__(self): self.history = []
        class Trainer:
            def __init__(self): self.meter, self.table = Meter(), table
            def fit(self):
                LOOP: self.meter.history.append(block())
        Trainer().fit()
    """,
    "Job.made": """
        class Job:
            made = []
            def __init__(self):
                self.data = block()
                self.made.append(self)
        LOOP: job = Job()
    """,
    "record.seen": """
        def recorder():
            seen = []
            return lambda item: seen.append(item)
        record = recorder()
        LOOP: record(block())
    """,
    "add.bucket": "def add(item, scale=1, bucket=[]): bucket.append(item)\nLOOP: add(block())",
    "names": "names = {}\nLOOP: names[str(step) * 10_000] = None",
    "unique": "unique = set()\nLOOP: unique.add(block() + bytes([step]))",
    "state['log']": """
        import collections
        state = {"table": table, "log": collections.deque()}
        LOOP: state["log"].append(block())
    """,
    "groups": "groups = [[] for _ in range(5)]\nLOOP: groups[step % 5].append(block())",
    "head": """
        class Node:
            def __init__(self, after): self.after, self.data = after, block()
        head = None
        LOOP: head = Node(head)
    """,
    "first": """
        class Node:
            def __init__(self): self.after, self.data = None, block()
        first = last = Node()
        LOOP:
            last.after = Node()
            last = last.after
    """,
    "pairs": "pairs = ()\nLOOP: pairs = (block(), pairs)",
    "text": "text = ''\nLOOP: text += 'x' * 20_000",
    "log.data": """
        class Log: __slots__ = ("unset", "data")
        log = Log()
        log.data = bytearray()
        LOOP: log.data += block()
    """,
    "inbox": """
        import threading
        def work():
            inbox = []
            LOOP: inbox.append(block())
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """,
    "tile": """
        import functools
        @functools.lru_cache(maxsize=None)
        def tile(index): return block()
        LOOP: tile(step)
    """,
    "jobs": "import queue\njobs = queue.Queue()\nLOOP: jobs.put(block())",
    "args.losses": "import argparse\nargs = argparse.Namespace(losses=[])\nLOOP: args.losses.append(block())",
    "source.past": """
        def produce():
            past = []
            yield from map(past.append, iter(block, None))
        source = produce()
        LOOP: next(source)
    """,
    "handler.mine": """
        import logging
        handler = logging.Handler()
        handler.mine = []
        LOOP: handler.mine.append(block())
    """,
    "built": "built = [block() LOOP]",
    "beside_short_lists": """
        short = [[0] * (n % 40) for n in range(10_000)]
        beside_short_lists = [block() LOOP]
    """,
    "numbers": """
        numbers, still = [], [[float(n)] for n in range(30_000)]
        LOOP: numbers += map(float, range(2000))
    """,
}
OF_A_LIBRARY = {
    "logging.Logger.manager.loggerDict": "import logging\nLOOP: logging.getLogger(str(step) * 10_000)",
    "atexit.callbacks": "import atexit\nLOOP: atexit.register(len, block())",
    "handler.buffer": """
        import logging.handlers
        handler = logging.handlers.BufferingHandler(1000)
        LOOP: handler.emit(logging.makeLogRecord({"msg": block()}))
    """,
    "linecache.cache": "from linecache import cache\nLOOP: cache[str(step)] = (block(),)",
    "handler.filters": """
        import logging
        class Mine(logging.Handler): pass
        handler = Mine()
        LOOP: handler.addFilter(bytearray(block()) + bytes([step]))
    """,
}


@pytest.mark.parametrize("path", OF_THE_CASE)
def test_the_case_keeps_it(run, path):
    assert kept_by(run, OF_THE_CASE[path]) == {"path": path, "owner": "case", "library": None}


@pytest.mark.parametrize("path", OF_A_LIBRARY)
def test_a_library_keeps_it(run, path):
    found = kept_by(run, OF_A_LIBRARY[path])
    assert (found["path"], found["owner"]) == (path, "library")
    assert found["library"] in OF_A_LIBRARY[path]


@pytest.mark.parametrize(
    "source",
    [
        "import gc\ngc.disable()\nLOOP:\n    ring = [block()]\n    ring.append(ring)",
        "import ctypes\nLOOP: ctypes.pythonapi.Py_IncRef(ctypes.py_object(block()))",
        "LOOP: batch = block()",
    ],
    ids=["garbage", "a lost reference", "no growth"],
)
def test_nothing_is_named_without_a_keeper(run, source):
    assert keepers(run, source, keep_garbage=True) == []


def test_several_keepers_are_each_named_with_their_line(run):
    source = """
        class Log:
            def __init__(self): self.rows, self.names, self.steps = [], {}, []
        log, other = Log(), []
        LOOP:
            log.rows.append(block() * 3)
            log.names[step] = block() * 2
            other.append(block())
            log.steps.append(step)
    """
    found = keepers(run, source)
    assert [(each["path"], each["lines"], each["container"]) for each in found] == [
        ("log.rows", ["script.py:13"], "list"),
        ("log.names", ["script.py:14"], "dict"),
        ("other", ["script.py:15"], "list"),
    ]
    assert found[0]["bytes"] == pytest.approx(3 * found[2]["bytes"], rel=0.05)


def first_looks(run, source):
    source = HEAD.replace("range(40)", "range(200)") + textwrap.dedent(source).replace(
        "LOOP", "for step in steps()"
    )
    notes = run(source, {"plugins": {"first_look": {}}}).notes
    assert [note for note in notes if note["kind"] == "agent-error"] == []
    return [note for note in notes if note["kind"] == "first-look"]


def test_the_first_look_gives_a_metrics_rate_its_line_and_the_lines_that_called_it(run):
    source = """
        class Mean:
            def reset(self): self.values = []
            def update(self, value): self.values.append(value)
        mean = Mean(); mean.reset()
        LOOP:
            mean.update(block() * 10)
    """
    (look,) = first_looks(run, source)
    (kept,) = look["keepers"]
    assert (kept["path"], kept["reset"]) == ("mean.values", "reset")
    assert kept["lines"] == ["script.py:11", "script.py:14"]
    assert kept["bytes"] / look["passes"]["loop_13"] == pytest.approx(202_000, rel=0.15)


def test_the_first_look_leaves_a_scripts_own_tracer_alone(run):
    source = """
        import sys
        sys.settrace(lambda *_: None)
        rows = []
        LOOP: rows.append(block() * 10)
        print(sys.gettrace().__name__)
    """
    assert [look["keepers"][0]["path"] for look in first_looks(run, source)] == ["rows"]


def test_the_first_look_holds_nothing_once_the_loop_has_ended(run):
    # The line of a list within a list is never seen, so it is still being looked for when the loop ends.
    source = """
        class Rows(list):
            def __del__(self): print("freed")
        rows = Rows([] for _ in range(9))
        LOOP: rows[step % 9].append(block() * 10)
        del rows
        print("after")
    """
    assert [look["keepers"][0]["path"] for look in first_looks(run, source)] == ["rows"]


def test_none_of_the_cases_code_runs(run):
    # The fixture checks that the output is that of a plain run.
    source = """
        def shout(*_): print("ran")
        class Meta(type):
            __module__ = __name__ = property(shout)
            def __getattribute__(cls, name): return shout() or type.__getattribute__(cls, name)
        class Loud(list, metaclass=Meta):
            __len__ = __iter__ = __sizeof__ = __repr__ = __eq__ = __bool__ = __getattr__ = shout
            __class__ = __dict__ = property(shout)
        kept = Loud()
        LOOP: list.append(kept, [Loud(), block()])
    """
    assert kept_by(run, source)["path"] == "kept"
