import json
import re
import shutil

import numpy as np
import pytest
from markdown_it import MarkdownIt

from reprokit.reports import mermaid
from reprokit.reports.caveats import DAMAGED_LOCK
from reprokit.reports.curves import ChartCurve, read_curves
from reprokit.reports.embedded import read_report
from reprokit.reports.markdown import LONGEST_REPORT, MARKER, render_markdown
from reprokit.runs.model import CountGrowth, GpuGrowth
from reprokit.units import GIB, MIB
from tests.reports.made_runs import FLAT, LEAK, MACHINE, SCRIPT, UNTESTED


def chart_lines(report):
    """The first chart's lines, the first variant's first."""
    chart = report.split("```mermaid")[1].split("```")[0]
    return [json.loads(line) for line in reversed(re.findall(r"line (\[.*\])", chart))]


def test_the_report_begins_with_its_marker(make):
    assert render_markdown(make().usual()).startswith(f"{MARKER} format=1 -->\n")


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
    thinned = ChartCurve(seconds, seconds, values).thinned(400)
    assert thinned.values.max() == 9
    assert len(thinned.values) <= 402


@pytest.mark.parametrize("template", ["report", "tensorflow"])
def test_runs_with_little_in_them_still_report(make, template):
    made = make()
    made.run.status = "interrupted"
    assert "None" not in render_markdown(made.stored, template)
    made.trial(**UNTESTED, machine=None)
    shutil.rmtree(made.stored.folder / "case")
    report = render_markdown(made.stored, template)
    assert "mermaid" not in report
    assert "None" not in report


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
    assert read_report(report).case.source == SCRIPT
    assert "step 3000" in report


def test_a_long_script_is_cut_and_its_block_closed(make):
    report = render_markdown(make(files={"repro.py": b"print('a line')\n" * 5000}).usual())
    assert len(report) <= LONGEST_REPORT
    assert MarkdownIt().parse(report)[-1].content.startswith("<!-- reprokit data")


def test_even_an_endless_template_fits(make, tmp_path):
    template = tmp_path / "long.j2"
    template.write_text("<details>\n\n{% for _ in range(300) %}```\n{{ headline }}\n```\n\n{% endfor %}")
    report = render_markdown(make().usual(), str(template))
    assert LONGEST_REPORT - 3000 < len(report) <= LONGEST_REPORT
    assert report.count("<details>") == report.count("</details>") and report.count("```") % 2 == 0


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
    assert DAMAGED_LOCK in report
    assert "reprokit-lock" not in report
