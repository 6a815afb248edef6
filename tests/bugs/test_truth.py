"""Reports on which a search of the output was wrong, imported and run. The answers are model-labelled."""

from pathlib import Path

import pytest

import reprokit

pytestmark = pytest.mark.engine

NO_YES, NO_NO = (False, None), (True, None)
RIGHT = {
    "crash_own_alarm": NO_YES,
    "error_at_another_line": (None,),
    "error_became_a_warning": (False,),
    "error_caught_silently": (True,),
    "error_code_never_runs": NO_NO,
    "error_from_control": NO_YES,
    "error_hidden_by_probe": (True,),
    "error_in_long_log": (True,),
    "error_is_own_text": NO_YES,
    "error_without_the_library": (None,),
    "hang_at_another_line": NO_YES,
    "hang_guarded_by_timeout": NO_NO,
    "output_comment_is_expected": NO_YES,
    "output_control_is_expected": NO_NO,
    "output_is_a_part": NO_YES,
    "output_is_the_input": NO_YES,
    "output_other_brackets": NO_YES,
    "output_sign_of_zero": NO_YES,
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_report_gets_no_wrong_answer(name, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path))
    run = reprokit.triage(Path(__file__).parent / "truth" / f"{name}.md", stages="reproduce", engine="local")
    assert run.trials
    assert run.reproduced in RIGHT[name]
    assert (run.why_unknown is not None, run.basis is not None) == (
        run.reproduced is None,
        bool(run.reproduced),
    )
