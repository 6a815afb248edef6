"""Each route's verdict, from made-up samples. test_real_servers.py has real ones."""

import numpy as np
import pytest

from reprokit.analysis.lengthening import plan_longer
from reprokit.bugs.memory.explaining.window import find_window
from reprokit.runs.samples import Samples
from reprokit.units import KIB, MIB
from tests.analysis.curves import trial_of
from tests.analysis.test_assess import COUNT, FLAT, assessed, between

A, B = between(10, 120, 1000), between(190, 295, 1000)
RESTING = np.where((COUNT > 125) & (COUNT < 185), 1, np.nan)


def notes(*routes, focus=None):
    told = [
        {"kind": "loop", "key": f"route_{number}", "route": name, "marked": True, "over_range": True}
        for number, name in enumerate(routes, 1)
    ]
    return [*told, {"kind": "server", "focus": focus}]


def served(held, outcome="completed", focus=None, **more):
    samples = trial_of(0.05, held=held, route_1=A, route_2=B, **{"main.held": held} | more)
    return assessed(samples, outcome, notes("GET /a", "GET /b", focus=focus))


def verdicts(trial):
    return [trial.verdict, *(each.verdict for each in trial.routes)]


def test_a_leak_is_laid_at_its_route():
    trial = served(FLAT + 64 * KIB * np.nan_to_num(A), **{"route_1.rest": RESTING})
    assert verdicts(trial) == ["growing", "growing", "bounded"]
    assert [(each.route, each.requests) for each in trial.routes] == [("GET /a", 1000), ("GET /b", 1000)]
    assert trial.routes[0].growth_bytes_per_request == pytest.approx(64 * KIB, rel=0.02)
    assert (trial.step_kind, trial.step_counter, trial.steps) == ("request", "route_1", 1000)


@pytest.mark.parametrize(("focus", "decides"), [(None, "route_2"), ("route_1", "route_1")])
def test_of_two_leaks_the_larger_decides_unless_the_other_is_being_followed(focus, decides):
    trial = served(FLAT + KIB * (8 * np.nan_to_num(A) + 64 * np.nan_to_num(B)), focus=focus)
    assert verdicts(trial) == ["growing"] * 3 and trial.step_counter == decides


def test_a_leak_of_descriptors_has_a_route_of_its_own():
    trial = served(FLAT + 64 * KIB * np.nan_to_num(A), descriptors=8 + np.nan_to_num(B))
    assert (trial.step_counter, trial.descriptors.route) == ("route_1", "GET /b")
    assert trial.descriptors.growth_count_per_step == pytest.approx(1)


def test_growth_with_no_requests_is_no_routes_fault():
    trial = served(FLAT + MIB / 4 * COUNT.clip(0, 187), **{"route_1.rest": RESTING})
    assert verdicts(trial) == ["growing", "inconclusive", "bounded"]
    assert (trial.steps, trial.growth_bytes_per_second) == (None, pytest.approx(5 * MIB, rel=0.05))


def test_errors_clear_nothing_and_hide_nothing():
    errors = {"route_2.errors": B, "route_2.status": 0 * B + 422}
    trial = served(FLAT, **errors)
    assert verdicts(trial) == ["inconclusive", "bounded", "inconclusive"]
    assert (trial.routes[1].errors, trial.routes[1].error_status) == (1000, 422)
    assert verdicts(served(FLAT + 64 * KIB * np.nan_to_num(B), **errors))[2] == "growing"


@pytest.mark.parametrize(("requests", "verdict"), [(30_000, "inconclusive"), (120_000, "growing")])
def test_a_few_bytes_a_request_must_last(requests, verdict):
    counts = between(0, 299, requests)
    assert (
        assessed(trial_of(held=FLAT + 50 * counts, route_1=counts), notes=notes("GET /a")).verdict == verdict
    )


@pytest.mark.parametrize(("errors", "verdict"), [(0, "bounded"), (1, "inconclusive")])
def test_a_client_that_failed_clears_nothing(errors, verdict):
    samples = trial_of(held=FLAT, cpu=COUNT / 100, load=1 + 0 * COUNT, **{"load.errors": errors + 0 * COUNT})
    assert assessed(samples, notes=notes()).verdict == verdict


@pytest.mark.parametrize(("samples_of_rise", "verdict"), [(2, "bounded"), (len(COUNT) // 4, "inconclusive")])
def test_a_climb_that_ends_under_a_client_clears_nothing(samples_of_rise, verdict):
    held = FLAT + 100 * MIB * np.clip((np.arange(len(COUNT)) - 10) / samples_of_rise, 0, 1)
    assert (
        assessed(trial_of(held=held, cpu=COUNT / 100, load=1 + 0 * COUNT), notes=notes()).verdict == verdict
    )


def test_a_route_that_had_no_turn_is_not_cleared():
    trial = assessed(trial_of(held=FLAT, route_1=A), notes=notes("GET /a", "GET /b"))
    assert verdicts(trial) == ["inconclusive", "bounded", "inconclusive"]
    assert verdicts(assessed(trial_of(held=FLAT), "failed", notes("GET /a"))) == ["inconclusive"] * 2


def test_a_leak_into_room_that_another_route_freed_is_not_cleared():
    gauges = {"allocated": 20 * MIB + 16 * KIB * np.nan_to_num(B), "free": FLAT / 2, "malloc_reads": COUNT}
    of_worker = {f"child1.{name}": values for name, values in (gauges | {"held": FLAT}).items()}
    assert verdicts(served(FLAT, **of_worker)) == ["inconclusive", "bounded", "inconclusive"]


def test_only_the_route_that_grows_is_lengthened():
    held = FLAT + 64 * KIB * np.nan_to_num(B)
    samples, told = trial_of(0.05, held=held, route_1=A, route_2=B), notes("GET /a", "GET /b")
    how = plan_longer(assessed(samples, notes=told), samples, told, 300)
    assert (how.loop, how.factor) == ("route_2", 4)


@pytest.mark.parametrize(
    ("kept", "life", "verdict"), [(10**6, 200, "growing"), (40, 200, "bounded"), (10**6, 4, "inconclusive")]
)
def test_recycled_workers_are_judged_over_their_lives(kept, life, verdict):
    """Two at a time, out of step. Each lives for `life` requests to the server, and gets half of them."""
    requests = np.arange(4.0 * life)
    columns = {"main.held": 0 * requests + 10 * MIB}
    for number in range(1, 10):
        age = requests - (number - 2) * life / 2
        is_alive = (age >= 0) & (age < life)
        columns[f"child{number}.held"] = np.where(is_alive, 30 * MIB + 32 * KIB * age.clip(0, kept), np.nan)
    columns |= {"held": np.nansum([*columns.values()], 0), "route_1.recycled": requests // (life / 2)}
    samples = Samples.of({"t": requests / 40, "route_1": requests, **columns})
    (route,) = assessed(samples, notes=notes("GET /a")).routes
    assert route.verdict == verdict
    assert verdict != "growing" or route.growth_bytes_per_request == pytest.approx(64 * KIB, rel=0.1)


def test_explain_looks_between_the_ends_of_two_workers():
    requests = np.arange(800.0)
    held = {
        f"child{n + 1}.held": np.where(requests // 200 == n, requests % 200 * 64 * KIB, np.nan)
        for n in range(4)
    }
    total = {"held": requests % 200 * 64 * KIB, "route_1": requests, "route_1.recycled": requests // 200}
    samples, told = Samples.of({"t": requests / 40, **total, **held}), notes("GET /a")
    window = find_window(assessed(samples, notes=told), samples, told)
    assert window.stop < 200 and window.rate(samples) == pytest.approx(64 * KIB)
