import subprocess
import sys

import pytest

from reprokit.cases.model import EnvironmentSpec
from reprokit.reports import sections
from reprokit.reports.finding import headline
from reprokit.reports.markdown import render_markdown
from reprokit.reports.sections.lead import Lead
from reprokit.runs.model import CountGrowth, GpuGrowth
from reprokit.units import KIB, MIB
from tests.reports.made_runs import CREEP, FLAT, LEAK, UNTESTED, VARIANTS

UNSURE = FLAT | {"verdict": "inconclusive", "verdict_reason": "Run it for longer.", "shows_bug": None}


def test_a_leak_is_told_with_its_rate_control_projection_and_fix(make):
    assert headline(make('[reporter]\nmemory = "16g"' + VARIANTS).usual()) == (
        "Reproduced on TensorFlow 2.8.4 (Python 3.9.23): held memory grows by 256 KiB a step, and the "
        "script runs out of memory at the 1 GiB limit after 3,000 steps (21 s). The control `no-cache` stays "
        "within 250 MiB. At this rate the reporter's 16 GiB would be full after about 65,000 steps. "
        "The variant `tcmalloc` was seen to avoid it."
    )


@pytest.mark.parametrize(
    ("trials", "start", "part"),
    [
        ([FLAT], "Not reproduced on TensorFlow 2.8.4", "stays bounded (peak 250 MiB)"),
        ([UNSURE], "Could not tell", "Run it for longer."),
        ([UNTESTED], "Could not test.", "No wheel fits"),
        ([UNSURE | {"outcome": "interrupted"}], "Could not tell", "interrupted after 6,000 steps"),
        ([UNSURE | {"outcome": "failed", "exit_code": 1}], "Could not tell", "fails with exit code 1"),
        ([UNSURE | {"outcome": "crashed", "signal": 11, "shows_bug": True}], "Reproduced", "with SIGSEGV"),
        ([LEAK | {"steps": 0, "verdict": "inconclusive"}], "Reproduced", "before its first step"),
        ([FLAT, UNSURE, UNSURE], "Could not tell", "Only 1 of 3 trials ran without the bug"),
        ([LEAK, UNSURE, UNSURE], "Could not tell", "Only 1 of 3 trials showed the bug"),
        ([UNSURE | {"outcome": "crashed", "signal": 7}], "Could not tell", "with SIGBUS"),
        ([LEAK] * 3, "Reproduced on", "in 3 of 3 trials"),
        ([FLAT, LEAK, LEAK], "Reproduced, but flaky", "2 of 3 trials show the bug; typically held memory g"),
        ([LEAK, FLAT, FLAT], "Flaky", "1 of 3 trials"),
    ],
)
def test_the_opening_says_what_was_seen(make, trials, start, part):
    made = make()
    for trial in trials:
        made.trial(**trial)
    assert headline(made.stored).startswith(start)
    assert part in headline(made.stored)


@pytest.mark.parametrize("fix", [LEAK, UNSURE, FLAT | {"outcome": "timeout"}, FLAT | {"outcome": "crashed"}])
def test_a_fix_that_was_not_seen_to_work_is_not_recommended(make, fix):
    made = make()
    made.trial(**LEAK)
    made.trial("tcmalloc", **fix)
    assert "tcmalloc" not in headline(made.stored)


def test_a_run_of_the_control_alone_says_so(make):
    made = make()
    made.trial("no-cache", **FLAT)
    assert headline(made.stored).startswith("Not reproduced by the variant `no-cache` on")


def test_dying_at_a_limit_that_was_too_small_is_no_proof(make):
    made = make('[reporter]\nimported = true\nneeds_memory = "4g"')
    made.trial(**LEAK | {"shows_bug": None})
    assert "the limit was too small" in headline(made.stored)
    assert "needs 4 GiB" in headline(made.stored)


def test_a_rise_is_slight_over_a_realistic_run_or_beside_a_control(make):
    brief = make("[reporter]\nsteps = 100")
    brief.trial(**CREEP | {"shows_bug": True})
    assert "slight: a realistic run of 100 steps would add 600 KiB" in headline(brief.stored)

    usual = make()
    usual.trial(**CREEP | {"shows_bug": True})
    assert "slight" not in headline(usual.stored)
    usual.trial("no-cache", **CREEP)
    assert "slight: the control `no-cache` grows by 6 KiB a step" in headline(usual.stored)


def test_growth_below_the_signature_is_explained(make):
    made = make('[signature]\nmin_growth_per_step = "100k"')
    made.trial(**CREEP)
    assert headline(made.stored).endswith("would show as growth of at least 100 KiB a step.")


def test_growth_of_tensors_or_on_the_gpu_is_not_put_down_to_held_memory(make):
    rising = {"verdict": "growing", "verdict_reason": "The count rose.", "growth_bytes_per_step": KIB}
    node = make()
    node.trial(**FLAT | rising, tensors=CountGrowth(**rising, growth_count_per_step=4))
    assert "the tensor count grows by 4 a step, and" in headline(node.stored)
    assert "held memory" not in headline(node.stored)

    gpu = make()
    gpu.trial(**FLAT, gpu=GpuGrowth(verdict="growing", growth_bytes_per_step=MIB))
    assert "GPU memory grows by 1 MiB a step while held memory stays bounded" in headline(gpu.stored)


def test_a_matrix_names_every_cell(make):
    made = make()
    for release, result in (("2.3", CREEP), ("2.5", LEAK), ("2.8", LEAK)):
        made.trial(**result, label=release, environment=made.environment(release))
    made.trial(**UNTESTED, label="1.13")
    assert headline(made.stored).startswith(
        "Reproduced on 2.5 and 2.8; not reproduced on 2.3; could not test on 1.13. On 2.5, held memory grows"
    )


def test_a_release_beside_a_local_wheel_is_before_and_after(make):
    made = make()
    made.trial(**FLAT, label="build.whl", environment=made.environment("2.9.0", asked="./build.whl"))
    made.trial(**LEAK, label="2.8", environment=made.environment("2.8.4"))
    assert headline(made.stored).startswith(
        "The local wheel fixes the bug. Before, on 2.8, held memory grows"
    )
    assert "After, on build.whl, held memory stays bounded" in headline(made.stored)


def test_other_libraries_are_named_with_the_version_that_ran(make):
    made = make()
    made.trial(**LEAK, packages={"scikit-learn": "1.0.2", "numpy": "1.21.0"})
    made.run.environments["env-2.8.4"].spec = EnvironmentSpec(requirements=["Scikit_Learn<1.1"])
    assert headline(made.stored).startswith("Reproduced on scikit-learn 1.0.2 (Python 3.9.23):")


def test_sections_lead_in_order_and_can_replace_the_opening(make, monkeypatch):
    made = make()
    stored = made.usual()
    made.run.explanation = made.run.bisection = object()
    monkeypatch.setattr(sections.explanation, "lead", lambda *_: Lead(why="Why.", workaround="Workaround."))
    monkeypatch.setattr(sections.bisection, "lead", lambda *_: Lead(opening="Opening.", since="Since."))
    assert headline(stored) == "Opening. Why. Since. Workaround."


def test_the_headline_loads_nothing_heavy():
    script = "import sys, reprokit.reports.finding; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"jinja2", "scipy", "matplotlib"} & set(loaded.stdout.split())


def test_a_matrix_is_about_the_reported_variant_or_names_the_one_that_ran(make):
    made = make()
    for release in ("2.5", "2.8"):
        made.trial("no-cache", **FLAT, label=release, environment=made.environment(release))
    assert headline(made.stored).startswith("Not reproduced by the variant `no-cache` on 2.5 and 2.8.")
    assert "| 2.5 | `no-cache` | no |" in render_markdown(made.stored)
    for release in ("2.5", "2.8"):
        made.trial(**LEAK, label=release, environment=made.environment(release))
    assert headline(made.stored).startswith("Reproduced on 2.5 and 2.8.")


def test_a_leak_is_not_slight_because_the_control_has_it_too(make):
    made = make()
    for variant in ("reported", "no-cache"):
        made.trial(variant, **CREEP | {"shows_bug": True})
    assert "slight" not in headline(made.stored)
    assert "The control `no-cache` shows it too." in headline(made.stored)


@pytest.mark.parametrize(
    ("condition", "figure"), [("min_peak", "peak of 250 MiB"), ("min_growth_per_step", "growth of 2 KiB a")]
)
def test_a_signature_met_by_a_curve_of_no_clear_shape_is_told_with_its_figure(make, condition, figure):
    made = make(f'[signature]\n{condition} = "1k"')
    made.trial(**UNSURE | {"shows_bug": True, "growth_bytes_per_step": 2 * KIB})
    assert figure in headline(made.stored)
    assert "inconclusive" in headline(made.stored)


def test_a_peak_that_is_the_bug_is_told_as_a_climb_and_not_as_bounded(make):
    made = make('[signature]\nmin_peak = "200m"')
    made.trial(**FLAT | {"shows_bug": True, "first_step_peak_bytes": 100 * KIB * KIB})
    assert "climbs from 100 MiB in the first step to a peak of 250 MiB" in headline(made.stored)
    assert "though it did not keep rising" in headline(made.stored)


def test_a_bug_that_only_the_signature_rules_out_is_told_with_the_bound(make):
    made = make('[signature]\nmin_growth_per_step = "100k"')
    made.trial(**UNSURE | {"shows_bug": False, "growth_interval": (-KIB, 9 * KIB)})
    assert "at most 9 KiB a step. The reported bug would show as growth of at least 100" in headline(
        made.stored
    )
