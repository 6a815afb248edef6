"""Each benchmark that needs no corpus and no model: all.py [NAME...]. It takes two hours, on a quiet machine."""

import subprocess
import sys
from pathlib import Path

NAMES = [
    *["commands", "inbox", "overhead", "counting", "suites", "build", "sharing", "downloads", "accuracy"],
    *["planted_cases", "known_bugs", "watching", "mechanisms", "explain", "bisect_cost", "commits"],
    *["minimize", "whole"],
]


def main() -> int:
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
    failed = False
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        failed |= bool(subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py")]))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
