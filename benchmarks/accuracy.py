"""How often `run --lengthen` is right, on generated programs whose memory is known by construction.

    python benchmarks/accuracy.py [--first SEED] [--count N] [--at-once N] [--busy] [--keep DIR]

Seeds below 29,000 are for tuning. Once a seed's result has led to a change, quote accuracy from other seeds.
With `--keep`, a program whose run is already in DIR is not run again: its samples are analysed afresh.
"""

import argparse
import contextlib
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import busy_core, measure
from programs import Program, generate

from reprokit.runs.model import Trial

OPTIONS = "--lengthen --python 3.11 --with numpy --memory 1g --timeout 2m --env OPENBLAS_NUM_THREADS=1"
VERDICTS = ("growing", "bounded", "inconclusive")


def faults(program: Program, trial: Trial) -> list[str]:
    if trial.verdict == "inconclusive":
        return ["unsettled"]
    if trial.verdict == "bounded" and program.is_small:
        return ["above the limit"] if is_ruled_out(program, trial) else []
    if (trial.verdict == "growing") != bool(program.leak):
        return ["wrong"]
    if not has_a_rate(program, trial):
        return []
    low, high = trial.growth_interval or (0, 0)
    checks = {
        "rate": abs((trial.growth_bytes_per_step or 0) / program.leak - 1) <= 0.2,
        "interval": low <= program.leak <= high,
        "line": trial.step_line in program.step_lines,
    }
    return [name for name, holds in checks.items() if not holds]


def has_a_rate(program: Program, trial: Trial) -> bool:
    """Whether there is a true rate a step to compare with. That of a small leak leaves out the objects' headers."""
    return bool(program.leak and not program.is_small and trial.verdict == "growing" and trial.steps)


def is_ruled_out(program: Program, trial: Trial) -> bool:
    """Whether the trial denies a leak that is there. Where its limit is for another phase, totals are compared."""
    if trial.step_line in program.step_lines:
        return program.leak > (trial.rules_out_bytes_per_step or 0)
    if trial.steps:
        return program.leak * program.steps > (trial.rules_out_bytes_per_step or 0) * trial.steps
    return program.leak * program.steps > (trial.rules_out_bytes_per_second or 0) * (trial.seconds or 0)


def try_seed(seed: int, folder: Path) -> tuple[Program, Trial]:
    program, case = generate(seed), folder / str(seed) / "case"
    case.mkdir(parents=True, exist_ok=True)
    for name, text in program.files.items():
        (case / name).write_text(text)
    trial = measure(case, OPTIONS.split(), case.with_name("runs"))
    if found := faults(program, trial):
        print(f"{seed}: {', '.join(found)}; {program.leak} bytes a step; {' '.join(program.traits)}")
        print(f"    {trial.growth_bytes_per_step} at {trial.step_line}. {trial.verdict_reason}", flush=True)
    return program, trial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=30_000, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--at-once", type=int, default=3, help="the programs mostly sleep")
    parser.add_argument("--busy", action="store_true", help="keep one core busy meanwhile")
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    with (
        tempfile.TemporaryDirectory() as temporary,
        busy_core() if arguments.busy else contextlib.nullcontext(),
        ThreadPoolExecutor(arguments.at_once) as pool,
    ):
        folder = (arguments.keep or Path(temporary)).resolve()
        results = list(pool.map(lambda seed: try_seed(seed, folder), seeds))

    def row(program: Program) -> str:
        return "Small leaks" if program.is_small else "Leaks" if program.leak else "Look-alikes"

    table = Counter((row(program), trial.verdict) for program, trial in results)
    missed = Counter(fault for result in results for fault in faults(*result))
    print("\n| Made | " + " | ".join(VERDICTS) + " |\n|---|---|---|---|")
    for name in ("Leaks", "Small leaks", "Look-alikes"):
        print(f"| {name} | " + " | ".join(str(table[name, verdict]) for verdict in VERDICTS) + " |")
    by_step = sum(has_a_rate(*result) for result in results)
    near, covered, placed = (1 - missed[name] / (by_step or 1) for name in ("rate", "interval", "line"))
    print(f"\n{missed['wrong']} wrong, and {missed['above the limit']} above the size that was ruled out.")
    print(f"Of the {by_step} leaks with a rate a step, {near:.1%} of rates are within 20%,")
    print(f"{covered:.1%} of intervals cover the truth, and {placed:.1%} name the right loop.")
    return int(missed["wrong"] + missed["above the limit"] > 0 or min(near, covered) < 0.9)


if __name__ == "__main__":
    sys.exit(main())
