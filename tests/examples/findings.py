"""What a reply says of each experiment."""

from reprokit.cases.overrides import Overrides
from reprokit.experiments.replay.comparison import compare
from reprokit.experiments.replay.source import open_source
from reprokit.reports.markdown import render_markdown
from reprokit.runs.findings.bisection import Bisection, Boundary, LockDifference
from reprokit.runs.findings.minimization import Minimization
from reprokit.runs.findings.triage import Newest, Triage
from reprokit.runs.findings.verification import Side, Verification
from reprokit.runs.model import GpuGrowth
from reprokit.units import KIB, MIB
from tests.examples.rendering import answer, short_reply, top
from tests.experiments.test_triage import concluded
from tests.releases.test_section import side, started
from tests.reports.made_runs import AS_OF, FLAT, LEAK
from tests.reports.test_answer import IMPORTED
from tests.reports.test_explanation import explained, remedy


def a_bisection_with_a_slow_good_release_a_yanked_fix_and_a_backport(make):
    made = started(make())
    found = made.run.bisection
    error = {"type": "AttributeError", "message": "no such thing yet"}
    reason = "It failed with AttributeError: no such thing yet"
    side(made, "2.3.0", None, outcome="failed", exit_code=1, error=error, reason=reason)
    found.older = Boundary(bad=found.older.bad, between=["2.3.0"])
    found.backports = [Boundary(bad=found.older.bad, good=side(made, "2.8.5", False))]
    changes = [LockDifference(name="numpy", before="1.23.5", after="1.24.3")]
    found.newer = Boundary(bad=side(made, "2.12.1", True), good=side(made, "2.13.0", False), changes=changes)
    found.first_fixed, found.first_fixed_status = "2.13.0", "found"
    found.newer.good.yanked, found.instead_of_yanked = True, "2.13.1"
    yield short_reply(made)


def a_bug_at_both_ends_of_the_range(make):
    made = started(make())
    found = made.run.bisection
    found.older, found.newer = (Boundary(bad=side(made, each, True)) for each in ("2.3.0", "2.16.2"))
    found.first_bad_status = found.first_fixed_status = "beyond-range"
    for found.axis, found.is_newest_release in (("releases", False), ("releases", True), ("nightlies", True)):
        yield answer(made)


def python_may_be_the_cause_or_is_seen_to_be(make):
    made = started(make())
    found = made.run.bisection
    found.older = Boundary(bad=side(made, "2.5.0", True), good=side(made, "2.4.4", False, "3.8"))
    found.first_bad, found.first_bad_status = "2.5.0", "found"
    found.newer = Boundary(bad=found.newer.bad, good=side(made, "2.9.0", False))
    found.first_fixed, found.first_fixed_status = "2.9.0", "found"
    yield top(made)
    found.older.good, found.first_bad, found.first_bad_status = (
        side(made, "2.5.0", False, "3.8"),
        None,
        "python",
    )
    yield answer(made)


def a_bisection_with_an_untested_release_and_one_that_ended_early(make):
    made = started(make())
    found = made.run.bisection
    side(made, "2.9.0", None)
    found.newer = Boundary(bad=found.newer.bad, good=side(made, "2.9.1", False), between=["2.9.0"])
    for found.complete in (True, False):
        yield answer(made)


def nothing_to_bisect(make):
    made = make()
    made.run.bisection = Bisection(complete=True)
    side(made, "2.8.4", False, **FLAT, purpose="measure", label=None)
    yield answer(made)


def commits_that_cannot_be_told_apart_a_merge_and_another_error(make):
    made = started(make())
    found = made.run.bisection
    found.axis = "commits"
    left, right, broken, merged = commits = [
        side(made, name * 10, bad) for name, bad in zip("abcd", (False, False, None, True), strict=True)
    ]
    for commit in commits:
        commit.commit, commit.subject = commit.release, "Change it"
    found.older = Boundary(bad=merged, good=right, between=[broken.release])
    found.skipped = [broken.commit]
    yield answer(made)
    found.first_bad, found.first_bad_status, found.skipped = merged.commit, "found", []
    merged.parents = [left.commit, right.commit]
    yield answer(made)
    merged.parents, merged.other_error = [right.commit], "KeyError: 1"
    yield answer(made)


def an_explanation_has_the_cause_and_what_was_seen_to_work(make):
    made = make()
    tried = [("first", False, 250), ("second", True, 6), ("third", None, 0), ("fourth", True, 9)]
    parts = {"freed": 250 * KIB, "live": 6 * KIB}
    explained(made, workarounds=[remedy(*each) for each in tried], recommended="second", parts=parts)
    made.run.explanation.workarounds += [
        remedy("fifth", False, 100, breaks_script=True),
        remedy("sixth", True, 9, is_relief=True),
    ]
    yield short_reply(made)


def with_no_cure_there_is_what_halved_the_growth_or_relief(make):
    halving = [remedy("first", False, 120), remedy("second", False, 70)]
    for tried in (halving, [remedy("first", True, 9, is_relief=True)]):
        made = make()
        explained(made, workarounds=tried)
        yield answer(made)


def a_remedy_has_the_one_rate_of_its_trials_verdict(make):
    made, tried = make(), [remedy("flat", True, 77, trial=2), remedy("creeping", True, 88, trial=3)]
    explained(made, workarounds=tried, recommended="flat")
    made.run.explanation.growth_bytes = 299 * KIB
    made.run.numbered(2).rules_out_bytes_per_step = 2 * KIB
    yield answer(made)
    yield "#### Remedies" + short_reply(made).partition("#### Remedies")[2].partition("<sub>")[0]


def a_triage_of_a_fixed_leak_that_was_seen_with_a_gpu_and_is_minimized(make):
    made = concluded(make(""), "It leaks.\n\nGPU: Tesla T4", LEAK)
    small = made.trial(**LEAK, purpose="minimize")
    made.stored.save_case(made.case.with_source("smaller()\n"), "minimized")
    made.run.minimization = Minimization(
        status="interrupted", lines_before=13, lines_after=3, original=1, result=small.number
    )
    yield short_reply(made)


def a_vague_report_is_not_judged_by_memory(make):
    for result in (FLAT, LEAK):
        yield top(concluded(make(""), "The numbers look odd to me.", result, newest=False))


def the_cpu_clears_no_release_of_a_gpu_leak(make):
    yield top(concluded(make(""), "GPU memory grows.", FLAT))


def a_newest_release_that_shows_it_or_gave_no_clear_answer_is_not_said_to_be_free_of_it(make):
    made = make()
    made.trial(**LEAK)
    made.trial(**LEAK, purpose="bisect")
    for bad in (True, None):
        newest = Newest(version="2.22.0", shows_bug=bad, trial=2, answers=[False, True])
        made.run.triage = Triage(
            runnable=True, library="tensorflow", trial=1, newest=newest, budget_seconds=60
        )
        yield answer(made)


def a_report_that_cannot_run(make):
    made = make()
    gap = {"missing": ["`size` is never defined."], "questions": ["What is `size`?"]}
    made.run.triage = Triage(runnable=False, **gap, labels=["needs more information"], budget_seconds=60)
    yield short_reply(made)


def the_reporter_is_asked_nothing_where_the_obstacle_is_ours(make):
    made = make(IMPORTED)
    error = {"type": "OSError", "message": "libspindle.so: no such file"}
    made.trial(outcome="failed", exit_code=1, seconds=1.0, error=error)
    made.run.triage = Triage(runnable=True, trial=1, obstacle_is_ours=True, budget_seconds=60)
    yield top(made)


def a_fix_that_works_and_one_that_does_not(make):
    for result, finding in ((FLAT, "gone"), (LEAK, "remains")):
        made = make()
        made.trial(**LEAK, label="before: widget 1.0")
        made.trial(**result, purpose="verify", label="after: widget 2.0")
        made.run.verification = Verification(
            fixed=finding == "gone",
            finding=finding,
            before=Side(name="widget 1.0", trials=[1], answers=[True]),
            after=Side(name="widget 2.0", trials=[2], answers=[result["shows_bug"]]),
        )
        yield top(made)


def a_replay_on_another_platform_and_one_of_an_edited_report_whose_gpu_leak_is_gone(make):
    settings = f'[environment]\ntf = "2.8.4"\nas_of = {AS_OF}\n'
    leak, flat = GpuGrowth(verdict="growing", growth_bytes_per_step=MIB), GpuGrowth(verdict="bounded")
    for edit, gpu, packages in (
        (("linux-64", "linux-aarch64"), leak, 2),
        (("range(6000)", "range(7)"), flat, 3),
    ):
        there, here = make(settings), make(settings)
        there.trial(**LEAK, gpu=leak)
        issue = there.stored.folder / "issue.md"
        issue.write_text(render_markdown(there.stored).replace(*edit), encoding="utf-8")
        here.trial(**LEAK, gpu=gpu, environment=here.environment(packages=packages))
        compare(open_source(str(issue), Overrides()), here.stored)
        yield top(here)
