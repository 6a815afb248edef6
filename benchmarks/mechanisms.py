"""Training scripts with a known mechanism, each beside a twin that does not leak.

    python benchmarks/mechanisms.py [--torch REQUIREMENT|WHEEL] [--only leaks|twins] [--keep DIR] [NAME...]

Each goes through `reprokit explain`. The method was tuned on these, so they guard it and do not rate it.
With `--keep`, a script whose run is already in DIR is not run again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from reprokit.units import format_size

SCRIPTS = Path(__file__).parent / "training"


@dataclass(frozen=True)
class Script:
    name: str
    mechanism: str
    line: str
    """Text that only the line to be named has."""
    twin: tuple[str, str]
    """The text to replace, and its replacement. A twin looks as much like its leak as it can."""

    @property
    def source(self) -> str:
        return (SCRIPTS / f"{self.name}.py").read_text()

    @property
    def place(self) -> str:
        (number,) = [number for number, line in enumerate(self.source.splitlines(), 1) if self.line in line]
        return f"{self.name}.py:{number}"


CASES = [
    Script("graph_in_meter", "autograd-graph", "self.total +=", ("update(loss,", "update(loss.detach(),")),
    Script("graph_in_evaluation", "autograd-graph", "maximum", (".eval()", ".requires_grad_(False)")),
    Script(
        "graph_in_history",
        "autograd-graph",
        ".append",
        (".append(loss)", ".append(loss); del history['loss'][:-9]"),
    ),
    Script("shapes_in_jax", "recompilation", "compiled(", ("zeros(length,", "zeros(length % 3 + 1,")),
    Script("static_number_in_jax", "recompilation", "= descend(", ("(1 + step)", "(1 + step % 2)")),
    Script("new_function_in_jax", "recompilation", "solve(state)", ("range(60)", "[0] * 60")),
    Script("number_in_tf", "recompilation", "0.1 /", ("(1 + step)", "(1 + step % 2)")),
    Script("shapes_in_tf", "recompilation", "pool(tf", ("(length, 8)", "(length % 3 + 1, 8)")),
    Script("ops_in_tf", "graph-growth", "argmax", ("best = tf", "best = best if _ else tf")),
    Script(
        "models_in_tf",
        "graph-growth",
        ".compile(",
        ("    layers = ", "    tf.keras.backend.clear_session(); layers = "),
    ),
    Script("widths_in_convolution", "kernel-cache", "model(", ("% 30, 12 + step // 30", "% 3, 30")),
    Script("lengths_in_convolution", "kernel-cache", "model(", ("(200, 1200)", "(200, 1200, 400)")),
    Script("lengths_in_pool", "caching-allocator", "reduce_sum", ("length * 50", "200 * 50")),
    Script("batches_in_pool", "caching-allocator", "reduce_mean", ("(size, 200", "(100, 200")),
    Script("paths_in_workers", "copy-on-write", "paths[index]", ("paths[index]", "paths[index % 100]")),
    Script("records_in_workers", "copy-on-write", "records[index]", ("num_workers=2", "num_workers=0")),
    Script(
        "memo_in_workers",
        "worker-cache",
        "random.rand",
        ("        if index", "        index %= 16\n        if index"),
    ),
    Script("log_in_workers", "worker-cache", ".append", (".append(noise)", ".append(noise); del NOISE[:-9]")),
    Script(
        "labels_between_batches", "fragmentation", ".append", ("argmax(1))", "argmax(1)); del labels[:-9]")
    ),
    Script(
        "rows_between_blocks",
        "fragmentation",
        ".append",
        ("    time.sleep", "    del rows[:-9]\n    time.sleep"),
    ),
]


def explain(name: str, source: str, folder: Path, torch: list[str]) -> dict:
    """The explanation of a script, or the one that the folder already holds."""
    folder.mkdir(parents=True, exist_ok=True)
    kept = folder / "explanation.json"
    if not kept.exists():
        (folder / f"{name}.py").write_text(source)
        environments = {
            "torch": [*torch, "--with", "numpy", "--env", "OMP_NUM_THREADS=1"],
            "jax": ["--python", "3.11", "--jax", "0.4.38"],
            "tensorflow": ["--tf", "2.8"],
            "numpy": ["--python", "3.11", "--with", "numpy"],
        }
        words = next(words for module, words in environments.items() if module in source)
        command = [
            Path(sys.executable).with_name("reprokit"),
            "explain",
            f"{name}.py",
            "--memory",
            "2g",
            "--json",
        ]
        variables = os.environ | {"REPROKIT_RUNS": str(folder / "runs")}
        done = subprocess.run([*command, *words], cwd=folder, env=variables, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{name} could not be run:\n{done.stdout}{done.stderr}")
        kept.write_text(json.dumps(json.loads(done.stdout)["explanation"], indent=1))
    return json.loads(kept.read_text())


def judge_leak(script: Script, found: dict) -> tuple[bool, str]:
    cure = next((each for each in found["workarounds"] if each["name"] == found["recommended"]), None)
    is_right = (found["mechanism"], found["line"]) == (script.mechanism, script.place)
    rates = [found["growth_bytes"], cure and cure["growth_bytes"]]
    before, after = ("-" if rate is None else format_size(max(rate, 0)) for rate in rates)
    return (
        is_right,
        f"{found['mechanism']} at {found['line']}, cure {found['recommended']}: {before} to {after}",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the scripts whose names contain one of these")
    parser.add_argument("--torch", default="torch==1.12.1", help="a requirement, or the file of a wheel")
    parser.add_argument("--python", default="3.10", help="the Python for that PyTorch")
    parser.add_argument("--only", choices=["leaks", "twins"])
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    arguments = parser.parse_args()
    scripts = [each for each in CASES if any(name in each.name for name in arguments.names or [""])]
    if not scripts:
        parser.error("no script has such a name")

    results, torch = [], ["--python", arguments.python, "--with", arguments.torch]
    with tempfile.TemporaryDirectory() as temporary:
        root = (arguments.keep or Path(temporary)).resolve()
        for script in scripts:
            if arguments.only != "twins":
                found = explain(script.name, script.source, root / script.name, torch)
                is_right, text = judge_leak(script, found)
                results.append(is_right)
                print(f"{script.name:30}{'right' if is_right else 'WRONG':7}{text}", flush=True)
            if arguments.only != "leaks":
                assert script.source.count(script.twin[0]) == 1, script.name
                twin = script.source.replace(*script.twin)
                found = explain(script.name, twin, root / f"{script.name}-twin", torch)
                results.append(found["mechanism"] is None)
                text = f"cause {found['cause']}, mechanism {found['mechanism']}"
                print(f"{'  its twin':30}{'right' if results[-1] else 'WRONG':7}{text}", flush=True)
    print(f"\n{sum(results)} of {len(results)} right.")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
