"""Check the bundled cases, and rewrite the report of each one that passes under docs/reports/."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from reprokit.cases.loading import bundled_cases

REPROKIT = [sys.executable, "-m", "reprokit"]
REPORTS = Path(__file__).resolve().parent.parent / "docs" / "reports"


def check(name: str, engine: str | None, with_report: bool) -> bool:
    # `explain --check` measures and checks every variant as `run --check` does, then looks for the cause.
    command = [*REPROKIT, "explain" if with_report else "run", name, "--check", "--json"]
    began = time.monotonic()
    done = subprocess.run(
        command + (["--engine", engine] if engine else []), stdout=subprocess.PIPE, check=False
    )
    passed = done.returncode == 0
    print(f"{name}: {'passed' if passed else 'FAILED'} in {time.monotonic() - began:.0f} s", flush=True)
    if passed and with_report:
        REPORTS.mkdir(exist_ok=True)
        run = json.loads(done.stdout)["id"]
        (REPORTS / f"{name}.md").write_bytes(subprocess.check_output([*REPROKIT, "report", run]))
    return passed


def main() -> int:
    known = sorted(bundled_cases())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(known)}")
    parser.add_argument("--engine", choices=["docker", "local"])
    parser.add_argument("--check-only", action="store_true", help="look for no cause and write no report")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no bundled case is named {', '.join(unknown)}; choose from {', '.join(known)}")
    results = [check(name, options.engine, not options.check_only) for name in options.names or known]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
