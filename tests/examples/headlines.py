"""The answer of a run, in its first sentences."""

from reprokit.cases.model import EnvironmentSpec
from reprokit.reports.finding import headline
from reprokit.runs.findings.slowdown import TimeComparison, Timing
from reprokit.runs.model import CountGrowth, GpuGrowth
from reprokit.units import KIB, MIB
from tests.reports.made_runs import CREEP, FLAT, LEAK, UNTESTED, VARIANTS
from tests.reports.test_answer import IMPORTED, in_the_newest_release_too, opened
from tests.reports.test_finding import OPENINGS, UNSURE

SLOW_LEAK = CREEP | {"shows_bug": True}


def _of(made, *trials):
    for trial in trials:
        made.trial(**trial)
    return headline(made.stored)


def a_leak_has_its_rate_control_projection_and_fix(make):
    yield headline(make('[reporter]\nmemory = "16g"' + VARIANTS).usual())


def the_opening_says_what_was_seen(make):
    for trials, _ in OPENINGS:
        yield _of(make(), *trials)


def a_run_of_the_control_alone_says_so(make):
    yield _of(make(), FLAT | {"variant": "no-cache"})


def dying_at_a_limit_that_was_too_small_is_no_proof(make):
    yield _of(make(f'{IMPORTED}needs_memory = "4g"'), LEAK | {"shows_bug": None})


def a_rise_is_slight_over_a_realistic_run_or_beside_a_control(make):
    yield _of(make("[reporter]\nsteps = 100"), SLOW_LEAK)
    yield _of(make(), SLOW_LEAK, CREEP | {"variant": "no-cache"})


def a_rise_is_not_slight_alone_or_because_the_control_has_the_bug_too(make):
    yield _of(make(), SLOW_LEAK)
    yield _of(make(), SLOW_LEAK, SLOW_LEAK | {"variant": "no-cache"})


def growth_below_the_signature_is_told_with_its_rate_or_its_bound(make):
    for trial in (CREEP, UNSURE | {"shows_bug": False, "growth_interval": (-KIB, 9 * KIB)}):
        yield _of(make('[signature]\nmin_growth_per_step = "100k"'), trial)


def a_signature_met_by_a_curve_of_no_clear_shape_is_told_with_its_figure(make):
    trial = UNSURE | {"shows_bug": True, "growth_bytes_per_step": 2 * KIB}
    for condition in ("min_peak", "min_growth_per_step"):
        yield _of(make(f'[signature]\n{condition} = "1k"'), trial)


def a_peak_that_is_the_bug_is_a_climb_and_not_bounded(make):
    climb = FLAT | {"shows_bug": True, "first_step_peak_bytes": 100 * MIB}
    yield _of(make('[signature]\nmin_peak = "200m"'), climb)


def growth_of_tensors_or_on_the_gpu_is_not_put_down_to_held_memory(make):
    rising = {"verdict": "growing", "verdict_reason": "The count rose.", "growth_bytes_per_step": KIB}
    yield _of(
        make(), FLAT | rising | {"shows_bug": True, "tensors": CountGrowth(**rising, growth_count_per_step=4)}
    )
    yield _of(
        make(), FLAT | {"shows_bug": True, "gpu": GpuGrowth(verdict="growing", growth_bytes_per_step=MIB)}
    )


def a_matrix_names_every_cell(make):
    made = make()
    for release, result in (("2.3", CREEP), ("2.5", LEAK), ("2.8", LEAK)):
        made.trial(**result, label=release, environment=made.environment(release))
    yield _of(made, UNTESTED | {"label": "1.13"})


def a_matrix_names_the_variant_that_ran_unless_the_reported_one_ran_too(make):
    made = make()
    for result in (FLAT | {"variant": "no-cache"}, LEAK):
        for release in ("2.5", "2.8"):
            made.trial(**result, label=release, environment=made.environment(release))
        yield headline(made.stored)


def a_release_beside_a_local_wheel_is_before_and_after(make):
    made = make()
    made.trial(**FLAT, label="build.whl", environment=made.environment("2.9.0", asked="./build.whl"))
    yield _of(made, LEAK | {"label": "2.8", "environment": made.environment("2.8.4")})


def other_libraries_are_named_with_the_version_that_ran(make):
    made = make()
    made.trial(**LEAK, packages={"scikit-learn": "1.0.2", "numpy": "1.21.0"})
    made.run.environments["env-2.8.4"].spec = EnvironmentSpec(requirements=["Scikit_Learn<1.1"])
    yield headline(made.stored)


def keras_is_named_first_unless_the_report_is_about_tensorflow(make):
    for library in ("keras", None, "tensorflow"):
        made = make()
        made.trial(**LEAK).packages["keras"] = "3.1.0"
        made.run.environments["env-2.8.4"].spec = EnvironmentSpec(tf="2.8.4", requirements=["keras==3.1.0"])
        made.run.library = library
        yield opened(made).headline


def only_what_every_release_does_may_be_intended(make):
    for older_has_it in (True, False):
        yield in_the_newest_release_too(make, older_has_it).headline


def a_script_that_the_timeout_ends_is_slower_by_at_least_that_much(make):
    made = make('[signature]\nslower_than = "widget==1.0"')
    made.run.bug, made.run.slowdown = "slowdown", TimeComparison(baseline="widget==1.0")
    timing = Timing(seconds=12, is_cut_off=True, ratio=40)
    yield _of(made, {"outcome": "timeout", "seconds": 12.0, "timing": timing, "shows_bug": True})
