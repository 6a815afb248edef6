"""What a yes and a no are worth once a report's script has been edited. The answers are model-labelled."""

import sys

import pytest

import reprokit
from reprokit.cases import edits, original
from reprokit.cases.case import Case
from reprokit.cases.loading import write_case
from reprokit.cases.model import CaseConfig, Conditions, Reporter, Variant

NUMPY = "import numpy as np\n"
SINGULAR = {"error": "LinAlgError: Singular matrix"}
FAILS, WORKS = "np.linalg.inv(np.zeros((2, 2)))", "np.linalg.inv(np.eye(2))"
EDITS = {
    "other_input": (WORKS, FAILS, "own-doing"),
    "input_spoilt": (
        "m = np.eye(2)\nnp.linalg.inv(m)",
        "m = np.eye(2)\nm.fill(0)\nnp.linalg.inv(m)",
        "own-doing",
    ),
    "step_dropped": (
        "m = np.zeros((2, 2))\nm += np.eye(2)\nnp.linalg.inv(m)",
        "m = np.zeros((2, 2))\nnp.linalg.inv(m)",
        "own-doing",
    ),
    "import_swapped": (
        "from numpy.linalg import pinv as f\nf(np.zeros((2, 2)))",
        "from numpy.linalg import inv as f\nf(np.zeros((2, 2)))",
        "own-doing",
    ),
    "setting": (FAILS, f"np.set_printoptions(precision=0)\n{FAILS}", "own-doing"),
    "smaller_input": (FAILS.replace("2", "9"), FAILS, True),
    "fragment": ("np.linalg.inv(m)", "m = np.zeros((2, 2))\nnp.linalg.inv(m)", True),
    "last_step_added": ("m = np.zeros((2, 2))", "m = np.zeros((2, 2))\nnp.linalg.inv(m)", True),
    "quiet_rewrite": (FAILS, WORKS, "not-ruled-out"),
    "quiet_and_intact": (WORKS, f"import os\nprint({WORKS})", False),
}


@pytest.fixture
def edited(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))

    def run(before, after, **settings):
        reporter = Reporter(imported=True, library="numpy")
        config = CaseConfig(reporter=reporter, signature=Conditions(**SINGULAR), **settings)
        case = Case("issue", config, {"repro.py": (NUMPY + before).encode()})
        write_case(original.remembering(case, report=before), tmp_path / "case")
        (tmp_path / "case/repro.py").write_text(NUMPY + after)
        return reprokit.run(tmp_path / "case", engine="local", python=sys.executable)

    return run


@pytest.mark.engine
@pytest.mark.parametrize(("before", "after", "right"), EDITS.values(), ids=EDITS)
def test_an_edit(edited, before, after, right):
    run = edited(before, after)
    assert (run.why_unknown.code if run.reproduced is None else run.reproduced) == right


@pytest.mark.engine
def test_a_control_settles_both_answers(edited):
    variants = [Variant(name="reported", args=["0"]), Variant(name="sound", args=["1"], role="control")]
    run = edited(WORKS, "import sys\nnp.linalg.inv(np.eye(2) * int(sys.argv[1]))", variants=variants)
    assert (run.reproduced, run.control) == (True, "sound")


@pytest.mark.engine
def test_the_expected_output_is_not_the_bug(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))
    config = CaseConfig(signature=Conditions(output="4096", expected_output="1024"))
    case = Case("issue", config, {"repro.py": b"print(pow(2, 10))\n"})
    write_case(original.remembering(case), tmp_path / "case")
    (tmp_path / "case/case.toml").write_text('[signature]\noutput = "1024"\n')
    run = reprokit.run(tmp_path / "case", engine="local", python=sys.executable)
    assert run.why_unknown.code == "own-doing"


@pytest.mark.parametrize(
    ("code", "is_new"),
    [
        ("pd.options.display.precision = 0", True),
        ("with pd.option_context('display.precision', 0): pass", True),
        ("pd.options.mode.copy_on_write = True", False),
        ("pd.DataFrame().set_index('a')", False),
        ("frame.index = [1]", False),
    ],
)
def test_a_setting_counts_unless_the_report_speaks_of_it(code, is_new):
    found = edits.new_setting("", f"import pandas as pd\n{code}", "It fails with Copy-on-Write.")
    assert bool(found) == is_new
