"""The agent beyond the entry script's loops: modules, comprehensions, children and lengthening."""

import json
import os
import subprocess

import pytest

from tests.probe.harness import AGENT, PYTHONS


def places(result):
    return {(note["file"], note["line"]) for note in result.notes if note["kind"] == "loop"}


def test_loops_and_marks_count_in_a_module(run, tmp_path):
    (tmp_path / "lib.py").write_text(
        "def train():\n    for step in range(40):\n        handle()\ndef handle():\n    # reprokit: step\n    pass\n"
    )
    result = run("import lib\nlib.train()\nprint([n for n in range(7)])")
    counts = {key.partition("_")[0]: count for key, count in result.loops.items()}
    assert counts == {"loop": 40, "mark": 40, "comprehension": 7}
    assert places(result) == {("lib.py", 2), ("lib.py", 5), ("script.py", 3)}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_childs_loop_is_noted(run, method):
    result = run(f"""
        import multiprocessing
        def work():
            for n in range(5): pass
        if __name__ == "__main__":
            child = multiprocessing.get_context("{method}").Process(target=work)
            child.start(); child.join()
    """)
    assert places(result) == {("script.py", 3)} and result.loops == {}


@pytest.mark.parametrize(
    ("inner", "outer", "noted"), [("pass", "keep()", ["loop_4"]), ("keep()", "pass", [])]
)
def test_a_rise_between_the_runs_of_a_loop_is_noted(run, inner, outer, noted):
    result = run(f"""
        kept = []
        def keep(): kept.append(b"x" * 2**21)
        for epoch in range(5):
            for batch in range(2): {inner}
            {outer}
    """)
    assert [note["key"] for note in result.notes if note["kind"] == "rises-between-runs"] == noted


def lengthened(python, folder, source, key):
    (folder / "script.py").write_text(source)
    options = {"lengthen": {"loop": key, "factor": 2, "step": key}}
    done = subprocess.run(
        [python, AGENT / "launch.py", "script.py"],
        cwd=folder,
        env=os.environ | {"REPROKIT_AGENT": json.dumps(options)},
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert not done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize(
    ("loop", "seen"),
    [
        ("for n in range(1, 5, 2): print(n)", "1357"),
        ("for n in 'ab': print(n)", "abab"),
        ("for n, _ in enumerate('ab'): print(n)", "0123"),
        ("while len(kept) < 2: kept.append(print(0))", "0000"),
        ("for n in range(2): kept.append(n)\nprint(len(kept))", "4"),
        ("for n in range(2): last = n\nprint(last)", "3"),
        ("for n in range(2): kept[:] = kept[-1:] + [print(n)]", "0123"),
        ("kept = [n for n in range(2)]\nprint(len(kept))", "4"),
        ("for n in range(2): x = print(n)\nfor n in range(1): x = n; abs(x)", "0123"),
    ],
)
def test_a_lengthened_loop_makes_more_passes(python, loop, seen, tmp_path):
    key = "comprehension_2" if loop.startswith("kept") else "loop_2"
    source = f"kept = []\n{loop}\nfor other in range(2): print('-')"
    assert lengthened(python, tmp_path, source, key) == [*seen, "-", "-"]


@pytest.mark.parametrize(
    "body",
    [
        "return sum([n for n in range(3)])",
        "rows = [n for n in range(3)]\n    return sum(rows)",
        "for n in range(3): rows.append(n)\n    return sum(rows)",
        "for n in range(3): total += n\n    return total",
        "for n in range(3): total = total + n\n    return total",
        "for n in range(4): total = max(n, 0)\n    return total",
        "while total < 3: total += 1\n    return total",
        "for n in range(3): passed.append(n)",
        "for n in range(3): Box().note(n)",
        "for n in range(3): Box.rows.append(n)\n    return sum(Box.rows)",
        "for n in range(3):\n        if n > 3: return n\n    return 3",
    ],
)
def test_a_loop_whose_result_is_used_is_never_lengthened(body, tmp_path):
    source = (
        f"def handle(passed):\n    rows, total = [], 0\n    {body}\n"
        "class Box:\n    rows = []\n    def note(self, n): keep(n)\ndef keep(n): mine.append(n)\n"
        "mine = []\nprint(handle(mine) or sum(mine))"
    )
    key = "comprehension_3" if "[n for" in body else "loop_3"
    assert lengthened(PYTHONS[0], tmp_path, source, key) == ["3"]


def test_a_cache_that_only_the_loops_own_calls_read_is_no_result(tmp_path):
    source = "cache = {}\ndef see(n): cache[n] = n; print(cache[n])\nfor n in range(2): see(n)"
    assert lengthened(PYTHONS[0], tmp_path, source, "loop_3") == [*"0123"]
