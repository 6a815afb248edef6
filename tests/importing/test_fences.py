"""A report's passages and its code are cut at the same fences."""

import pytest

from reprokit.importing.report.scanner import find_passages

CODE = 'import re\nparts = re.split("```", "a")\nprint(parts)'


@pytest.mark.parametrize("written", [f"```python\n{CODE}\n```", f"~~~\n{CODE}\n~~~", f"```{CODE}```", CODE])
def test_three_backticks_in_a_string_are_no_fence(written):
    text = f"This is what I ran.\n\n{written}\n\nAnd it does not work for me at all."
    passages = find_passages(text)
    assert [each.kind for each in passages] == ["prose", "code", "prose"]
    assert passages[1].text == passages[1].code == CODE
