"""Reports whose words change what a quoted block means."""

import pytest

import reprokit
from reprokit.cases.loading import load_case

CODE = "```python\nimport math\nprint(math.fsum([0.25, 1.5]))\n```\n"


@pytest.fixture
def signature(tmp_path):
    def of(body):
        (tmp_path / "issue.md").write_text(f"# The result is wrong\n{body}\n\nPython 3.11\n")
        reprokit.import_(tmp_path / "issue.md", tmp_path / "case")
        return load_case(tmp_path / "case").config.signature

    return of


@pytest.mark.parametrize(
    ("lead", "after", "output"),
    [
        ("I get:", "That is right. Now it is zero.", None),
        ("With an older release I get:", "", None),
        ("I get:", "EDIT: sorry, I pasted the good run.", None),
        ("I get:", "That is not right.", "1.75"),
        ("With the previous code I get:", "", "1.75"),
    ],
)
def test_a_block_that_is_not_the_bug(signature, lead, after, output):
    found = signature(f"{CODE}{lead}\n```\n1.75\n```\n{after}")
    assert (found and found.output) == output


def test_a_warning_that_a_comment_allows_is_not_the_bug(signature):
    code = "import numpy as np\nnp.log(0)  # ok to warn here\nnp.log(2)\n"
    assert signature(f"It warns.\n```python\n{code}```\n```\nRuntimeWarning: divide by zero\n```").line == 3


def test_a_warning_is_at_the_statement_that_stands_below_it(signature):
    code, log = (
        "import numpy as np\nnp.log(2)\nnp.log(0)",
        "a.py:7: RuntimeWarning: divide by zero\n  np.log(2)",
    )
    assert signature(f"It warns.\n```python\n{code}\n```\n```\n{log}\n```").line == 2
