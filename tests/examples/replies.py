"""Whole replies, and the tops of those whose run is out of the ordinary."""

import shutil
from pathlib import Path

from tests.examples.rendering import reply, short_reply, top
from tests.reports.made_runs import FLAT, LEAK, MACHINE, UNTESTED, VARIANTS
from tests.support.recordings import judged


def _in_the_tensorflow_form(made):
    return reply(made, "tensorflow").partition("### Current behavior?")[2].partition("###")[0]


def a_leak_beside_a_control_and_a_fix(make):
    made = make()
    made.usual()
    yield reply(made)


def what_weakens_the_result_stands_above_the_chart(make):
    made = make()
    unsafe = MACHINE.model_copy(update={"sandboxed": False, "emulated": True})
    made.trial(**LEAK, limit_by="watchdog", machine=unsafe, disturbed=True)
    made.trial("no-cache", **FLAT, expectation_met=False, unmet=["Expected a peak of 1 MiB or less."])
    made.run.status, made.run.warnings = "interrupted", ["Docker was not available"]
    yield short_reply(made)


def a_run_with_no_trial_and_one_with_no_case(make):
    made = make()
    made.run.status = "interrupted"
    yield top(made)
    yield _in_the_tensorflow_form(made)
    made.trial(**UNTESTED, machine=None)
    shutil.rmtree(made.stored.folder / "case")
    yield reply(made)
    yield _in_the_tensorflow_form(made)


def a_run_that_lost_its_script_or_its_lock(make):
    for lose, path in (
        (Path.unlink, "case/repro.py"),
        (lambda path: path.write_text(""), "locks/env-2.8.4.lock"),
    ):
        made = make()
        made.trial(**LEAK)
        lose(made.stored.folder / path)
        yield top(made)


def a_trial_that_is_under_way_is_not_called_interrupted(make):
    made = make()
    made.trial(**FLAT | {"outcome": "interrupted"})
    made.run.status = "running"
    yield top(made)


def not_reproduced_asks_before_the_folds(make):
    made = make('[reporter]\nquestions = ["Your training loop"]' + VARIANTS)
    made.trial(**FLAT)
    yield top(made)


def a_large_matrix_has_one_table_and_one_chart(make):
    made = make()
    for minor in range(12):
        result = LEAK if minor == 5 else FLAT
        made.trial(**result, label=f"2.{minor}", environment=made.environment(f"2.{minor}"))
    yield top(made)


def the_last_lines_say_what_was_cut_to_fit(make):
    long_lock, long_script = make(), make(files={"repro.py": b"print('a line')\n" * 5000})
    long_lock.environment(packages=800)
    for made in (long_lock, long_script):
        made.usual()
        yield reply(made).rpartition("</details>")[2]


def a_reply_that_cannot_be_made_to_fit_ends_with_a_whole_block(make):
    made = make()
    template = made.usual().folder / "long.j2"
    template.write_text("<details>\n\n{% for _ in range(300) %}```\n{{ headline }}\n```\n\n{% endfor %}")
    yield reply(made, str(template)).rpartition("```\n\n```")[2].partition("```")[2]


def recorded_runs_of_two_workers_a_cache_that_fills_and_a_backlog(make):
    for name in ("worker_processes", "cache_fills_late", "backlog"):
        made = make()
        made.stored = judged(name, made.stored.folder.with_name(name))
        yield short_reply(made).partition("<sub>")[0]
