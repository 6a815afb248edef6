"""Bisect, minimize and replay ask one `Bug`. The figures are invented."""

import pytest

from reprokit.bugs.kinds import bug_in, kind_of
from reprokit.bugs.signature import judge
from reprokit.bugs.tolerance import BISECT, MINIMIZE, MINIMIZE_SEARCH, REPLAY
from reprokit.cases.model import Conditions
from reprokit.cases.overrides import Overrides
from reprokit.experiments.replay.comparison import compare
from reprokit.experiments.replay.source import open_source
from reprokit.reports.markdown import render_markdown
from reprokit.runs.model import GpuGrowth
from tests.reports.made_runs import FLAT, LEAK, MadeRun

TOLERANCES = [BISECT, MINIMIZE, MINIMIZE_SEARCH, REPLAY]
GPU_LEAK = GpuGrowth(verdict="growing", growth_bytes_per_step=4e6, peak_bytes=2**30)
GPU_FLAT = GpuGrowth(verdict="bounded", growth_bytes_per_step=0, peak_bytes=2**20)


@pytest.mark.parametrize("tolerance", TOLERANCES)
@pytest.mark.parametrize("signature", [None, Conditions(verdict="growing")])
def test_a_leak_of_host_and_gpu_memory_is_not_seen_without_the_gpus(tmp_path, tolerance, signature):
    made = MadeRun(tmp_path)
    bug = bug_in(made.trial(**LEAK, gpu=GPU_LEAK), signature)
    assert bug.seen_in(made.trial(**LEAK, gpu=GPU_LEAK), tolerance) is True
    # A release that still meets the case's signature is not called good either.
    refusal = None if signature and tolerance is BISECT else False
    assert bug.seen_in(made.trial(**LEAK, gpu=GPU_FLAT), tolerance) is refusal


@pytest.mark.parametrize(("gpu", "matches"), [(GPU_LEAK, True), (GPU_FLAT, False), (None, None)])
def test_a_report_carries_its_gpu_leak_to_a_replay(tmp_path, gpu, matches):
    there, here = MadeRun(tmp_path / "there"), MadeRun(tmp_path / "here")
    there.trial(**LEAK, gpu=GPU_LEAK)
    (tmp_path / "issue.md").write_text(render_markdown(there.stored))
    here.trial(**LEAK, gpu=gpu)
    compare(open_source(str(tmp_path / "issue.md"), Overrides()), here.stored)
    assert here.run.replay.matches is matches
    assert matches or "GPU" in here.run.replay.comparisons[0].difference


@pytest.mark.parametrize("tolerance", TOLERANCES)
def test_a_message_is_the_bug_whatever_memory_does(tmp_path, tolerance):
    made, fails = MadeRun(tmp_path), {"outcome": "failed", "exit_code": 1, "shows_bug": True}
    bug = bug_in(made.trial(**LEAK | fails), Conditions(message="no such key"))
    assert bug.seen_in(made.trial(**FLAT | fails), tolerance) is True
    assert bug.seen_in(made.trial(**FLAT), tolerance) is False
    assert bug.stop_when(tolerance) is None


@pytest.mark.parametrize(
    ("signature", "kind"),
    [({"signal": 6, "message": "x"}, "crash"), ({"message": "x"}, "error"), ({"outcome": "oom"}, "memory")],
)
def test_a_signature_names_its_kind(signature, kind):
    assert kind_of(Conditions(**signature)).kind == kind


def test_a_trial_with_its_own_signature_changes_no_other_trials_answer(tmp_path):
    made = MadeRun(tmp_path, '[signature]\nverdict = "growing"')
    made.trial(**LEAK)
    made.trial(**LEAK, purpose="minimize")
    stricter = made.case.with_config(signature=Conditions(min_growth_per_step="1g"))
    judge(made.run, made.case.config, {2: stricter.config})
    assert [trial.shows_bug for trial in made.run.trials] == [True, False]
    assert made.run.reproduced is True
