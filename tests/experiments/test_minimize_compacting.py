import ast

import libcst as cst
import pytest

from reprokit.experiments.minimize import compacting, layout

DENSE = """\
import os; import time
kept = []; total = 0
def grow(): kept.append(b"x" * 200_000)
for step in range(400):  # reprokit: step
    time.sleep(0.005); grow()
    if step % 2: total += 1
    else: total -= 1
"""


@pytest.mark.parametrize("lines", range(7, 17))
def test_a_tidied_script_goes_back_into_the_lines_it_had(lines):
    tidied = layout.tidy(cst.parse_module(DENSE))
    compact = compacting.within(tidied, lines)
    assert layout.count_lines(compact) <= lines
    assert ast.dump(ast.parse(compact)) == ast.dump(ast.parse(DENSE))
    assert "range(400):  # reprokit: step\n" in compact
    assert (compact == tidied) == (layout.count_lines(tidied) <= lines)
