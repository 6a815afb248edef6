"""The search alone. Candidates really run, in this process; their bug is calling `leak` as often as the original."""

import textwrap

import libcst as cst
import pytest

from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig, EnvironmentSpec
from reprokit.errors import InputError
from reprokit.experiments.minimize import layout, require_minimizable
from reprokit.experiments.minimize.flow import Flow
from reprokit.experiments.minimize.saving import Saver
from reprokit.experiments.minimize.search import CutSearch
from reprokit.runs.store import StoredRun


def leaked(source):
    calls = []
    exec(source, {"leak": calls.append, "print": lambda *_: None, "__name__": "__main__"})
    return calls


def shrink(source):
    """The result, and the error that each candidate which failed raised."""
    source, errors, tried = textwrap.dedent(source), [], []
    wanted = len(leaked(source))

    def shows_bug(flow):
        tried.append(flow.source)
        try:
            return sum(map(bool, leaked(flow.source))) == wanted
        except Exception as error:
            errors.append(type(error))
            return False

    search = CutSearch(source, layout.MARK if layout.MARK.search(source) else None, shows_bug)
    search.run()
    assert len(tried) == len(set(tried))
    return search.best.source, errors, tried


def test_one_line_among_many_is_found_by_halving_and_no_candidate_lacks_a_name():
    body = [f"    v{n} = abs(step + {n})\n    print(v{n})\n" for n in range(12)]
    body[7] = "    leak(kept)\n"
    source = f"import math\nkept = [math.pi]\nfor step in range(5):  # reprokit: step\n{''.join(body)}print('done')\n"
    result, errors, tried = shrink(source)
    assert (
        result == "import math\n\nkept = [math.pi]\nfor step in range(5):  # reprokit: step\n    leak(kept)\n"
    )
    assert NameError not in errors
    assert len(tried) <= 14


def test_functions_blocks_and_settings_are_folded_into_the_loop():
    result, _, _ = shrink('''
        """A docstring."""
        import os, sys
        SETTINGS = {"steps": 4, "size": 7}

        def work(size, verbose=False):
            # a comment
            if verbose: print(os.name); print(sys.path)
            else:
                leak(size)
            return size

        def main():
            for step in range(SETTINGS["steps"]):  # reprokit: step
                work(SETTINGS["size"])

        if __name__ == "__main__":
            main()
    ''')
    assert result == "for step in range(4):  # reprokit: step\n    leak(7)\n"


def test_links_of_a_chain_go_and_the_one_that_leaks_stays():
    result, _, _ = shrink("""
        rows = (
            " a,b "
            .strip()  # why
            .upper()
            .split(",")
        )
        for row in rows:  # reprokit: step
            leak(row)
    """)
    assert result.startswith('rows = (" a,b ".split(","))\n')


def test_a_statement_that_only_has_an_effect_is_kept_when_it_is_needed():
    result, _, _ = shrink("""
        items = []
        items.append(1)
        other = []
        other.append(2)
        for step in range(3):  # reprokit: step
            leak(items)
    """)
    assert "items.append(1)" in result
    assert "other" not in result


def test_an_endless_loop_keeps_its_way_out():
    source = "n = 0\nwhile True:  # reprokit: step\n    n += 1\n    print(n)\n    if n > 3:\n        break\n"
    flow = Flow(source, layout.MARK)
    assert [layout.code_of(s).strip() for s in flow.statements if s not in flow.closure(flow.protected)] == [
        "print(n)"
    ]


def test_the_mark_and_the_pause_leave_a_script_that_compiles():
    source = "from __future__ import annotations\nfor i in range(2): leak(i)\n"
    marked = layout.tidy(cst.parse_module(layout.with_mark(source, 2)))
    flow = Flow(marked, layout.MARK)
    paced = layout.with_pause(flow.module, flow.loops[0], 1e-5)
    assert leaked(paced) == [0, 1]
    assert "sleep(1e-05)" in paced
    assert "#" not in layout.without_mark(marked)


def test_a_function_whose_argument_cannot_stand_alone_is_not_inlined():
    result, _, _ = shrink("""
        def work(rows):
            for row in rows:  # reprokit: step
                leak(row)
        work(n + 1 for n in range(3))
    """)
    assert len(leaked(result)) == 3


def test_a_script_nested_too_deeply_is_refused():
    source = f"text = {' + '.join(['str()'] * 400)}\n"
    with pytest.raises(InputError, match="too deeply"):
        require_minimizable(Case("demo", CaseConfig(), {"repro.py": source.encode()}))


def test_a_wheel_leaves_the_folder_with_its_requirement(tmp_path):
    wheel = tmp_path / "spare-1.0-py3-none-any.whl"
    wheel.write_bytes(b"")
    bare = Case("demo", CaseConfig(), {"repro.py": b"pass\n"})
    saver = Saver(StoredRun.create(bare, "minimize", [], tmp_path), tmp_path / "small")
    saver.keep(bare.with_config(environment=EnvironmentSpec(requirements=[str(wheel)])))
    assert (tmp_path / "small" / wheel.name).exists()
    saver.keep(bare)
    assert sorted(path.name for path in (tmp_path / "small").iterdir()) == ["case.toml", "repro.py"]
