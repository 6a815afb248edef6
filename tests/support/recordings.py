"""Real runs of the programs in tests/shapes/, kept as facts, so that a test can judge them with no engine.

A recording has the case, how each trial ended, and the probe's samples and notes. It has no verdict.
`make recordings` runs the programs again, and `ONLY="backlog small_leak"` picks some.
"""

import json
import lzma
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from reprokit import paths
from reprokit.analysis.assess import assess
from reprokit.analysis.lengthening import why_set_aside
from reprokit.bugs.signature import judge
from reprokit.reports.finding import conclude
from reprokit.runs.store import StoredRun, read_files, write_files
from tests.support.cli import Cli

SHAPES = Path(__file__).parents[1] / "shapes"
RECORDINGS = SHAPES / "recordings"


class Program(NamedTuple):
    source: str
    command: tuple[str, ...]
    edits: tuple[tuple[str, str, str], ...] = ()
    """Each a file of the source's folder, a text in it, and what takes its place."""


RUN = ("run", "--python", "3.11", "--memory", "1g")
WITH_NUMPY = (*RUN, "--with", "numpy==1.26.4", "--timeout", "3m")
SOAK = (*RUN, "--command", "bash soak.sh")
TRIAGE = ("triage", "--stages", "reproduce", "--max-memory", "2g")
MARK = ("load.py", "for i in range(n):", "for i in range(n):  # reprokit: step")
COMPREHENSION = (
    "app/model.py",
    "np.argsort(-np.abs(weights))[:5].tolist()",
    "[int(i) for i in np.argsort(-np.abs(weights))[:5]]",
)
PROGRAMS = {
    "backlog": Program("backlog.py", RUN),
    "buggy_then_fixed": Program("buggy_then_fixed.py", WITH_NUMPY),
    "cache_fills_late": Program("cache_fills_late.py", (*RUN, "--lengthen")),
    "descriptor_pool": Program("descriptor_pool.md", TRIAGE),
    "doubling_dict": Program("doubling_dict.py", RUN),
    "files_before_the_loop": Program("files_before_the_loop.md", TRIAGE),
    "fills_an_array": Program("fills_an_array.py", WITH_NUMPY),
    "load_then_serve": Program("load_then_serve.py", RUN),
    "load_then_train": Program("load_then_train.py", WITH_NUMPY),
    "monitor_thread": Program("monitor_thread.py", RUN),
    "periodic_leak": Program("periodic_leak.py", (*RUN, "--stop-early")),
    "server_idle": Program("server", (*RUN, "--command", "uvicorn app.main:app", "--timeout", "8s")),
    "server_marked": Program("server", SOAK, (MARK, COMPREHENSION)),
    "server_twin": Program("server", (*SOAK, "--env", "TWIN=1")),
    "slow_under_noise": Program("slow_under_noise.py", WITH_NUMPY),
    "small_leak": Program("small_leak.py", RUN),
    "train_then_eval": Program("train_then_eval.py", WITH_NUMPY),
    "worker_processes": Program("worker_processes.py", RUN),
}

# Only what is named here is kept, so a new field of judgement cannot slip into a recording.
_OF_A_TRIAL = "number variant purpose label args env engine environment python packages limit_bytes limit_by"
_OF_ITS_END = "outcome reason exit_code signal seconds peak_bytes disturbed replaces"
_FACTS = {
    **dict.fromkeys(["format", "id", "case", "command", "repeat_command", "created", "status"], True),
    "environments": True,
    "triage": {"runnable", "symptom", "trial", "has_criterion", "doubts", "stages", "budget_seconds"},
    "trials": {
        "__all__": {
            **dict.fromkeys(f"{_OF_A_TRIAL} {_OF_ITS_END}".split(), True),
            "lengthened": {"of", "factor", "loop", "label", "step", "pause_seconds", "timeout"},
        }
    },
}
_FILES = re.compile(r"case/.*|trials/\d+/(case\.toml|samples\.jsonl|notes\.jsonl)")


def files_of(name):
    return json.loads(lzma.decompress((RECORDINGS / f"{name}.json.xz").read_bytes()))


def judged(name, folder):
    """The stored run of a recording, with the verdicts and the answer that today's code gives."""
    write_files(folder, {path: text.encode() for path, text in files_of(name).items()})
    stored = StoredRun.open(folder)
    for trial in stored.run.trials:
        samples, notes = stored.samples(trial), stored.notes(trial)
        assess(trial, samples, notes)
        if trial.lengthened and (before := stored.run.numbered(trial.lengthened.of)):
            trial.lengthened.set_aside = why_set_aside(before, stored.notes(before), trial, samples, notes)
    judge(stored.run, stored.case().config, stored.settings())
    conclude(stored)
    return stored


def keep(name, folder):
    """Make a recording of the run in this folder."""
    files = {path: content.decode() for path, content in read_files(folder).items() if _FILES.fullmatch(path)}
    files["run.json"] = StoredRun.open(folder).run.model_dump_json(include=_FACTS)
    text = json.dumps(files)
    for private in (str(folder.parents[1]), str(paths.cache("jobs").parent), f"{Path.home()}/"):
        assert private not in text, f"The recording of {name} would name {private}."
    (RECORDINGS / f"{name}.json.xz").write_bytes(lzma.compress(text.encode(), preset=9 | lzma.PRESET_EXTREME))


def run_for_real(program, folder):
    source = SHAPES / program.source
    (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / program.source)
    for name, old, new in program.edits:
        path = folder / program.source / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    cli = Cli(folder)
    cli(*program.command, program.source, "--engine", "local")
    return max(cli.runs.iterdir())


if __name__ == "__main__":
    for name in sys.argv[1:] or PROGRAMS:
        print(f"Recording {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            keep(name, run_for_real(PROGRAMS[name], Path(folder)))
