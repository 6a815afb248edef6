"""Programs give the same results under the agent as bare, on the oldest Python and the newest."""

from pathlib import Path

import pytest

from reprokit.cases.model import EnvironmentSpec
from reprokit.engines.choose import EngineChoice
from reprokit.environments.resolve import resolve
from tests.probe.harness import run_both_ways
from tests.probe.programs import ENDINGS, program

pytestmark = pytest.mark.engine


def built(**wanted):
    engine = EngineChoice("local").open()
    return engine.build(resolve(EnvironmentSpec.model_validate(wanted), "python", engine.facts.platform))


@pytest.fixture(scope="module", params=["3.6", "3.15"])
def python(request):
    environment = built(python=request.param)
    assert environment.python.startswith(request.param + ".")
    yield Path(environment.location, "env/bin/python")


@pytest.mark.parametrize("seed", range(len(ENDINGS)))
def test_generated_programs(python, tmp_path, seed):
    result = run_both_ways(python, tmp_path, program(seed))
    assert "'sys'" in result.seen[1]
    assert len([note for note in result.notes if note["kind"] == "loop"]) > 30


@pytest.mark.parametrize("seed", range(len(ENDINGS)))
def test_generated_programs_with_a_transcript(python, tmp_path, seed):
    options = {"transcript": {"output": True, "line": 70 + seed, "holds": "rows", "packages": ["pip"]}}
    result = run_both_ways(python, tmp_path, program(seed, pieces=12), options)
    assert "agent-error" not in {note["kind"] for note in result.notes}
    assert {"stdout", "end"} <= {note.get("what") for note in result.notes}


def test_a_transcript_has_values_and_errors_by_line(python, tmp_path):
    source = """
        "Its docstring."
        from __future__ import division
        import concurrent.futures, sys
        def depth(n=0):
            "Its docstring."
            try: return depth(n + 1)
            except RecursionError: return n
        print(depth(), depth.__doc__, __doc__, type(sys.stdout))
        divmod(7, 2)
        concurrent.futures.ThreadPoolExecutor().submit(int, "x").exception() and None
        len(5)
    """
    notes = run_both_ways(python, tmp_path, source, {"transcript": {"output": True, "values": True}}).notes
    assert [(note["lines"], note["text"]) for note in notes if note.get("what") == "value"] == [
        ([9], "(3, 1)\n")
    ]
    raised = [(note["fate"], note["chain"][0]["type"]) for note in notes if note.get("what") == "exception"]
    assert raised[-2:] == [("future", "ValueError"), ("fatal", "TypeError")]


def test_an_iterator_that_starts_again_at_each_iter(python, tmp_path):
    source = """
        class Batches:
            def __iter__(self):
                self.i = 0
                return self
            def __next__(self):
                self.i += 1
                if self.i > 1000: raise StopIteration
                return self.i
        seen = []
        for b in Batches(): seen.append(b)
        print(len(seen))
    """
    result = run_both_ways(python, tmp_path, source)
    assert (result.seen[1], result.loops) == ("1000\n", {"loop_10": 1000})


def test_children_and_modules_see_what_they_would_bare(python, tmp_path):
    view = "print(sorted(sys.modules), sys.path, sys.argv, depth(), flush=True)"
    (tmp_path / "ast.py").write_text("print('own ast')\nfor n in range(2): pass")
    (tmp_path / "lib.py").write_text(
        "import sys\ndef depth(n=0):\n    try: return depth(n + 1)\n    except RecursionError: return n\n"
        f"def work():\n    for n in range(5): pass\n    {view}\n__name__ == '__main__' and work()"
    )
    source = """
        import lib, sys
        lib.work()
        if __name__ == "__main__":
            import multiprocessing, subprocess
            for words in (["lib.py"], ["-m", "lib"], ["-c", "import lib, ast; lib.work(); 1 / 0"]):
                subprocess.run([sys.executable, *words])
            for method in ("fork", "spawn"):
                child = multiprocessing.get_context(method).Process(target=lib.work)
                child.start(); child.join()
    """
    result = run_both_ways(python, tmp_path, source)
    assert result.seen[0] == 0 and "own ast" in result.seen[1]
    assert len({note["pid"] for note in result.notes if note.get("file") == "lib.py"}) == 6
    assert not any(b"reprokit_loop" in path.read_bytes() for path in tmp_path.glob("__pycache__/*"))


def test_the_end_is_published_after_a_thread_that_outlives_the_script(python, tmp_path):
    source = """
        import atexit, threading
        def work():
            threading.main_thread().join()
            for n in range(9): pass
        threading.Thread(target=work).start()
    """
    result = run_both_ways(python, tmp_path, source)
    assert (result.board["ended"], result.loops) == (1, {"loop_4": 9})


def test_numba_compiles_a_function_that_pandas_gives_it(tmp_path):
    environment = built(**{"python": "3.12", "with": ["pandas==3.0.1", "numba"]})
    source = """
        import pandas as pd
        def total(window):
            t = 0.0
            for x in window:
                t += x
            return t
        print(pd.Series(range(10), dtype=float).rolling(3).apply(total, raw=True, engine="numba").iloc[-1])
    """
    assert run_both_ways(Path(environment.location, "env/bin/python"), tmp_path, source).seen[1] == "24.0\n"


def test_the_agents_copies_of_modules_leave_no_trace_in_shared_classes(python, tmp_path):
    source = """
        import collections.abc, contextlib, typing
        class Results: pass
        collections.abc.MutableMapping.register(Results)
        print(issubclass(int, typing.Mapping), isinstance(3, contextlib.AbstractContextManager))
        print([each for each in collections.abc.Sized.__subclasses__() if each.__module__ == "typing"])
    """
    assert run_both_ways(python, tmp_path, source).seen[1].startswith("False False")
