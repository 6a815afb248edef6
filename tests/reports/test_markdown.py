import json
import re
import shutil

import numpy as np
import pytest
from markdown_it import MarkdownIt

from reprokit.reports import mermaid
from reprokit.reports.curves import Curve, read_curves
from reprokit.reports.embedded import read_report
from reprokit.reports.markdown import LONGEST_REPORT, MARKER, render_markdown
from reprokit.runs.model import CountGrowth, GpuGrowth
from reprokit.units import GIB, MIB
from tests.reports.made_runs import FLAT, LEAK, MACHINE, SCRIPT, UNTESTED, VARIANTS


def chart_lines(report):
    """The first chart's lines, the first variant's first."""
    chart = report.split("```mermaid")[1].split("```")[0]
    return [json.loads(line) for line in reversed(re.findall(r"line (\[.*\])", chart))]


def test_the_report_has_its_parts_in_order(make):
    report = render_markdown(make().usual())
    assert report.startswith(f"{MARKER} format=1 -->\n")
    parts = [
        "**Reproduced on TensorFlow 2.8.4 (Python 3.9.23):**",
        "xychart-beta",
        "🟥 reported · 🟦 no-cache · 🟩 tcmalloc · ⬜ the 1 GiB limit",
        SCRIPT,
        "reprokit run 'my case' --tf 2.8",
        "| `reported` | yes | out of memory | growing | 256 KiB | 1000 MiB | 3,000 | 21 s |",
        "| `tcmalloc` | no | completed | growing, slightly | 6 KiB |",
        "It thrashed at its limit",
        "glibc 2.36, kernel 6.1.0, x86_64, 2 cores",
        "1 GiB, by cgroup v2",
        "reprokit-lock 1",
        "step 3000",
    ]
    places = [report.index(part) for part in parts]
    assert places == sorted(places)


def test_the_chart_ends_with_the_trial_that_died_and_no_line_falls(make):
    died, control, _, limit = chart_lines(render_markdown(make().usual()))
    assert len(died) == len(control) == mermaid.POINTS
    assert died == sorted(died)
    assert died[-1] == 1000
    assert set(control) == {250}
    assert set(limit) == {1024}


def test_the_fall_with_which_a_process_ends_is_not_drawn(make):
    made, falling = make(), {198: 300 * MIB, 199: 20 * MIB, 200: 0}
    ending = {"steps": 200, "growth_bytes_per_step": MIB}
    trial = made.trial(**LEAK | ending, extra=lambda step: {"held": falling[step]} if step in falling else {})
    held = read_curves(made.stored, trial)["held"].values
    assert (len(held), list(held)) == (198, sorted(held))


def test_a_spike_between_two_samples_is_in_the_chart(make):
    made = make()
    made.trial(**FLAT, extra=lambda step: {"peak": (900 if step >= 3000 else 250) * MIB})
    line = chart_lines(render_markdown(made.stored))[0]
    assert sorted(line)[-2:] == [250, 900]


def test_one_sample_in_ten_hours_survives_reduction():
    seconds, values = np.arange(360_000) / 10, np.ones(360_000)
    values[123_457] = 9
    assert mermaid.resample(seconds, values, 36_000).max() == 9
    thinned = Curve(seconds, seconds, values).thinned(400)
    assert thinned.values.max() == 9
    assert len(thinned.values) <= 402


def test_what_weakens_the_result_stands_above_the_chart(make):
    made = make()
    unsafe = MACHINE.model_copy(update={"sandboxed": False})
    made.trial(**LEAK, limit_by="watchdog", machine=unsafe, disturbed=True)
    made.trial("no-cache", **FLAT, expectation_met=False, unmet=["Expected a peak of 1 MiB or less."])
    made.run.status, made.run.warnings = "interrupted", ["Docker was not available"]
    top, rest = render_markdown(made.stored).split("```mermaid")
    for words in ("interrupted", "disturbed", "watchdog", "no sandbox", "else of `no-cache`", "Docker was"):
        assert words in top
    assert "Its expectation was not met. Expected a peak of 1 MiB or less." in rest


@pytest.mark.parametrize("template", ["report", "tensorflow"])
def test_runs_with_little_in_them_still_report(make, template):
    made = make()
    made.run.status = "interrupted"
    assert "interrupted before anything was measured" in render_markdown(made.stored, template)
    made.trial(**UNTESTED, machine=None)
    shutil.rmtree(made.stored.folder / "case")
    report = render_markdown(made.stored, template)
    assert "| could not test |" in report
    assert "lost its copy of the case" in report
    assert "mermaid" not in report
    assert "None" not in report


def test_a_trial_that_is_under_way_is_not_called_interrupted(make):
    made = make()
    made.trial(**FLAT | {"outcome": "interrupted"})
    made.run.status = "running"
    assert render_markdown(made.stored).split("\n\n")[1].startswith("**No result yet")


def test_not_reproduced_asks_before_the_folds(make):
    made = make('[reporter]\nquestions = ["Your training loop"]' + VARIANTS)
    made.trial(**FLAT)
    made.trial("no-cache", **FLAT)
    report = render_markdown(made.stored)
    assert "- Your training loop" in report.partition("<details>")[0]


def test_a_gpu_leak_has_the_first_chart_and_its_own_verdict(make):
    made = make()
    card = MACHINE.model_copy(update={"gpu_card": "T4", "gpu_memory_bytes": 16 * GIB, "gpu_driver": "535.1"})
    gpu = GpuGrowth(verdict="growing", growth_bytes_per_step=MIB, source="framework", nvml_peak_bytes=GIB)
    made.trial(**FLAT, machine=card, gpu=gpu, extra=lambda step: {"gpu_framework": step * MIB, "nvml": GIB})
    record = made.run.environments["env-2.8.4"]
    record.cuda, record.cudnn = "11.2", "8.1"
    report = render_markdown(made.stored)
    assert chart_lines(report)[0][-1] == 6000
    assert report.count("xychart-beta") == 2
    for words in ("| growing | 1 MiB a step |", "T4, 16 GiB, driver 535.1", "CUDA 11.2, cuDNN 8.1"):
        assert words in report


def test_tensors_have_their_own_chart_and_table(make):
    made = make()
    rising = {"verdict": "growing", "growth_bytes_per_step": MIB}
    tensors = CountGrowth(**rising, growth_count_per_step=4, peak_count=24_000)
    made.trial(**FLAT | rising | {"peak_bytes": 7 * GIB}, tensors=tensors, extra=lambda n: {"tensors": 4 * n})
    report = render_markdown(made.stored)
    assert chart_lines(report)[0][-1] == 24_000
    assert "| growing (tensors) |" in report
    assert "| `reported` | growing | 4 a step | 24,000 |" in report


def test_a_large_matrix_has_one_table_and_one_chart(make):
    made = make()
    for minor in range(12):
        result = LEAK if minor == 5 else FLAT
        made.trial(**result, label=f"2.{minor}", environment=made.environment(f"2.{minor}"))
    report = render_markdown(made.stored)
    assert report.count("xychart-beta") == report.count("| Environment |") == 1
    assert "🟥 2.5" in report
    assert "The chart has 7 of the 12" in report
    assert read_report(report).case.config.environment.tf == "2.5"


def test_a_minimized_case_is_the_code_shown(make, monkeypatch):
    made = make()
    stored = made.usual()
    stored.save_case(made.case.with_source("smaller()\n"), "minimized")
    made.run.minimization = object()
    monkeypatch.setattr("reprokit.reports.sections.present", lambda _: {})
    assert read_report(render_markdown(stored)).case.source == "smaller()\n"


def test_a_long_lock_is_cut_and_what_fits_is_kept(make):
    made = make()
    made.environment(packages=800)
    report = render_markdown(made.usual())
    assert len(report) <= LONGEST_REPORT
    assert "Cut to fit a GitHub comment: the lock." in report
    assert "step 3000" in report


def test_a_long_script_is_cut_and_its_block_closed(make):
    report = render_markdown(make(files={"repro.py": b"print('a line')\n" * 5000}).usual())
    assert len(report) <= LONGEST_REPORT
    assert "Cut to fit a GitHub comment: the end of the script." in report
    assert MarkdownIt().parse(report)[-1].content.startswith("<!-- reprokit data")


def test_even_an_endless_template_fits(make, tmp_path):
    template = tmp_path / "long.j2"
    template.write_text("<details>\n\n{% for _ in range(300) %}```\n{{ headline }}\n```\n\n{% endfor %}")
    report = render_markdown(make().usual(), str(template))
    assert LONGEST_REPORT - 3000 < len(report) <= LONGEST_REPORT
    assert report.endswith(
        "```\n\n</details>\n\n*The rest of this report was cut to fit 65,536 characters.*\n"
    )


def test_a_run_that_lost_its_script_reports_with_a_caveat(make):
    made = make()
    made.usual()
    (made.stored.folder / "case" / "repro.py").unlink()
    report = render_markdown(made.stored)
    assert "Reproduced" in report
    assert "lost its copy of the case" in report


@pytest.mark.parametrize(
    "cut", [lambda text: "", lambda text: text[:-30], lambda text: text.rsplit("wheel", 1)[0]]
)
def test_a_run_with_a_cut_lock_reports_with_a_caveat_and_no_lock(make, cut):
    made = make()
    made.usual()
    (lock,) = (made.stored.folder / "locks").iterdir()
    lock.write_text(cut(lock.read_text()))
    report = render_markdown(made.stored)
    assert "Reproduced" in report
    assert "lock is damaged" in report
    assert "reprokit-lock" not in report
