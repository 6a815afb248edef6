"""The Python agent, in real processes: what it counts, and that the script cannot tell."""

import shutil
import textwrap

import pytest

from tests.probe.harness import AGENT


def test_the_script_sees_a_plain_run(run):
    result = run('''
        """Its docstring."""
        import inspect, os, sys
        def work():
            for item in [1, 2]:
                pass
            return sorted(locals()), sys._getframe().f_lineno
        for step in range(3):
            print(work(), inspect.getsource(work), work.__code__.co_freevars)
        print(sorted(globals()), __name__, __file__, __doc__, __spec__, sys.argv, sys.path)
        print(getattr(sys, "orig_argv", None), sys.modules["__main__"].work is work)
        print(list(filter(lambda name: name.endswith(("_FD", "_AGENT")), os.environ)))
    ''')
    assert result.seen[0] == 0
    assert result.loops == {"loop_4": 6, "loop_7": 3}
    assert result.board["ended"] == 1


def test_counts_are_exact_however_a_loop_ends(run):
    result = run("""
        import asyncio, itertools
        for n in range(300001): pass
        for n in range(10**30):
            if n == 70000: break
        else: print("never")
        for n in itertools.count():
            if n % 2: continue
            if n == 5000: break
        for n in []: pass
        else: print("empty")
        n = 0
        while n < 12345: n += 1
        while n: n -= 1
        else: print("done")
        def search():
            for n in range(9999, 0, -3):
                if n < 10: return n
        async def numbers():
            yield 1; yield 2
        async def main():
            async for n in numbers(): print(n)
        def declares():
            for n in range(7):
                global last
                last = n
        print(search(), asyncio.new_event_loop().run_until_complete(main()), declares(), last)
    """)
    counts = {2: 300001, 3: 70001, 6: 5001, 9: 0, 12: 12345, 13: 12345, 16: 3331, 21: 2, 23: 7}
    assert result.loops == {f"loop_{line}": count for line, count in counts.items()}


def test_loops_keep_their_meaning(run):
    result = run("""
        queue = [1]
        for item in queue:
            if item < 3000: queue.append(item + 1)
        shared = iter(range(1000))
        for first in shared:
            second = next(shared)
            if first > 500: break
        total = 0
        for a in range(500):
            for b in range(3):
                if b > a: break
            else:
                if a % 2: continue
                if a == 400: break
            total += a
        def generate():
            for n in range(5):
                try: yield n
                finally: print("closed", n)
        for n in generate():
            if n == 2: break
        class Table:
            rows = []
            for __row in "ab": rows.append(__row)
        def range(n): return "own range"
        for letter in range(1): pass
        print(len(queue), next(shared), total, a, b, sorted(vars(Table)), letter)
    """)
    assert result.seen[0] == 0
    assert (result.loops["loop_2"], result.loops["loop_9"]) == (3000, 401)


def test_threads_and_signal_handlers_share_loops_safely(run):
    result = run("""
        import signal, sys, threading
        sys.setswitchinterval(1e-5)
        def total(count):
            result = 0
            for n in range(count):  # reprokit: step
                result += n
            return result
        def work():
            sums.append(sum(map(total, range(300))))
        sums = []
        signal.signal(signal.SIGALRM, lambda *_: total(2))
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        threads = [threading.Thread(target=work) for _ in range(3)]
        [thread.start() for thread in threads], work(), [thread.join() for thread in threads]
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(sums)
    """)
    assert result.seen[1] == f"{[4455100] * 4}\n"


def test_no_other_thread_gets_a_turn_where_a_loop_begins_or_ends(run):
    result = run("""
        import sys, threading
        sys.setswitchinterval(100)
        gate, turns = threading.Lock(), []
        gate.acquire()
        threading.Thread(target=lambda: turns.append(gate.acquire())).start()
        gate.release()
        for n in range(300000): pass
        print(turns)
    """)
    assert result.seen[1] == "[]\n"


def test_objects_die_when_they_would_have(run):
    result = run("""
        class Loud:
            def __init__(self, name): self.name = name
            def __del__(self): print("freed", self.name)
            def __iter__(self): return (Loud(n) for n in range(40))
        for item in Loud("source"):
            del item
            print("pass")
        for item in [Loud("a"), Loud("b")]:
            break
        print("after")
    """)
    assert result.seen[1].startswith("freed source\nfreed 0\npass\n")


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("def rows():\n    yield 1\n    raise KeyError(2)\nfor row in rows():\n    pass\n", 1),
        ("import subprocess\nsubprocess.run(['/no/such/program'])\n", 1),
        ("def down():\n    for n in [0]: down()\ndown()\n", 1),
        ("for row in 5:\n    pass\n", 1),
        ("n = 3\nwhile 1 / n:\n    n -= 1\n", 1),
        ("for n in range(3):\n    raise SystemExit(7)\n", 7),
        ("for n in range(3):\nprint(n)\n", 1),
        ("import os\nfor n in range(3):\n    os.kill(os.getpid(), 15)\n", -15),
    ],
)
def test_failures_look_the_same(run, source, code):
    assert run(source).seen[0] == code


def test_a_marked_loop_is_counted_however_quick_the_loop_around_it(run):
    result = run("""
        text = "# reprokit: step"
        for epoch in range(3000):
            for batch in range(4):  # reprokit: step
                pass
    """)
    assert result.loops == {"loop_2": 3000, "loop_3": 12000}
    assert [note["key"] for note in result.notes if note.get("marked")] == ["loop_3"]


def test_a_mark_on_its_own_line_counts_where_it_stands(run):
    result = run('''
        def handle(n):
            """Its docstring."""
            if n % 10:
                pass
            else:
                # reprokit: step
                pass
        def rarely(n):
            if n < 7:
                pass
                # reprokit: step
            else:
                pass
        list(map(handle, range(1000))), list(map(rarely, range(1000)))
    ''')
    assert result.loops == {"mark": 107}


def test_a_helper_called_at_every_step_is_left_alone(run):
    result = run("""
        def helper():
            for n in range(3): pass
        for step in range(5000):
            helper()
    """)
    assert result.loops == {"loop_3": 5000}


def test_children_run_and_do_not_publish(run):
    result = run("""
        import marshal, multiprocessing, os, subprocess, sys
        def work():
            for n in range(5): pass
            print("worked", n, flush=True)
        if __name__ == "__main__":
            child = multiprocessing.get_context("spawn").Process(target=work)
            child.start(); child.join()
            load = "import marshal, sys; exec(marshal.loads(sys.stdin.buffer.read()))"
            subprocess.run([sys.executable, "-c", load], input=marshal.dumps(work.__code__))
            if os.fork():
                os.wait()
                os._exit(0)
            work()
    """)
    assert result.seen[1] == "worked 4\n" * 3
    assert result.loops == {}
    assert "ended" not in result.board


def test_a_reused_descriptor_is_not_written_to(run):
    result = run("""
        import os
        os.closerange(3, 100)
        files = [open("file%d" % n, "w") for n in range(60)]
        for step in range(10): pass
        print(sum(os.path.getsize(file.name) for file in files))
    """)
    assert result.seen[1] == "0\n"


def test_files_beside_the_script_win_over_the_agents_modules(run, tmp_path):
    for name in ("board", "json"):
        (tmp_path / f"{name}.py").write_text(f"print('own {name}')")
    assert run("import board, json\nfor step in range(3): pass").seen[1] == "own board\nown json\n"


@pytest.mark.parametrize(
    ("look", "passes"),
    [
        ("work.__code__.co_filename", 3),
        ("inspect.signature(work), inspect.getsource(work)", 3),
        ("[each.opname for each in dis.get_instructions(work)]", 3),
        ("work.__code__.co_code, work.__code__.co_names", 3),
        ("[work.__code__][0].co_code", 0),
        ("[caller.__code__][0].co_code", 0),
    ],
)
def test_readers_get_the_plain_bytecode_and_one_that_holds_it_ends_the_counting(run, look, passes):
    result = run(f"""
        import dis, inspect
        def work():
            for n in range(3): pass
        def caller():
            for n in range(3): work()
        print({look})
        work()
    """)
    assert (result.seen[0], result.loops.get("loop_3", 0)) == (0, passes)


def test_keras_batches_are_counted(run, tmp_path):
    """With a stand-in for Keras. benchmarks/ and the bundled cases use the real one."""
    (tmp_path / "keras").mkdir()
    (tmp_path / "keras/__init__.py").write_text("from . import callbacks, layers")
    (tmp_path / "keras/layers.py").touch()
    methods = "".join(f"  def on_{mode}_batch_end(self, n): 1 / n\n" for mode in ("train", "test", "predict"))
    (tmp_path / "keras/callbacks.py").write_text("class CallbackList:\n" + methods)
    result = run(
        "import keras\n[keras.callbacks.CallbackList().on_train_batch_end(49 - n) for n in range(99)]"
    )
    assert result.loops == {"fit": 50, "comprehension_2": 50}


def test_gpu_counter_is_read_only_once_the_framework_has_started(run, tmp_path):
    """With a stand-in for PyTorch, since no GPU is at hand."""
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/cuda.py").write_text("device_count = lambda: 2\nmemory_allocated = lambda card: 512")
    assert "gpu_framework" not in run("import torch.cuda", {"gpu": True}).board
    started = "import torch.cuda\ntorch.cuda._initialized = True"
    assert run(started, {"gpu": True}).board["gpu_framework"] == 1024


def test_plugins_add_counters_and_notes_and_cannot_break_the_script(run, tmp_path):
    agent = shutil.copytree(AGENT, tmp_path / "copy/agent")
    (agent / "plugins/trial.py").write_text(
        textwrap.dedent("""
        import sys
        def start(board, options):
            board.readers += [lambda: {"answer": options["answer"]}, lambda: 1 / 0]
            board.readers.append(lambda: {"key%d" % n: n for n in range(100)})
            board.at_end.append(lambda: board.note("kept", size=len(sys.modules["__main__"].kept)))
        """)
    )
    result = run("kept = [1, 2]", {"plugins": {"trial": {"answer": 42}, "absent": {}}}, agent)
    assert (result.board["answer"], len(result.board)) == (42, 96)
    assert [note["kind"] for note in result.notes] == ["agent-error", "agent-error", "kept"]
    assert result.notes[-1]["size"] == 2
