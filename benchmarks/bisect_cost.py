"""How many environments a boundary costs, against the bound of log2(n) + 3.

    python benchmarks/bisect_cost.py [PACKAGE...]    every boundary in real lists of releases; builds nothing
    python benchmarks/bisect_cost.py --runs DIR      what the stored bisections in a folder really used

The first form gives the search true answers for every pair of a starting release and a boundary. It counts
the releases that it asks for, and one more environment wherever the two sides could run on different
Pythons, as `bisect` would build to tell Python from the release. Backports are not simulated.
"""

import argparse
import math
import statistics
import sys
from pathlib import Path

from reprokit.axes.base import Point
from reprokit.axes.projects import PackageReleases
from reprokit.axes.releases import Releases
from reprokit.experiments.bisect.search import Answers
from reprokit.experiments.bisect.series import NEWER, OLDER, Guide
from reprokit.runs.store import StoredRun

PACKAGES = ["tensorflow", "scipy", "pandas", "@tensorflow/tfjs"]


def cost(releases: list[Point], start: int, last_bad: int, direction: int) -> int:
    def is_bad(place: int) -> bool:
        return (place - last_bad) * direction <= 0

    search = Guide(releases, Answers({start: True}, is_bad, is_bad), looks_nearby=True).searches[direction]
    assert search.run() and search.first_with == last_bad and search.is_sharp
    # The start could be on any of its Pythons, so take the one that costs most.
    sides = releases[last_bad], releases[last_bad + direction]
    crosses = any(len({nearest(python, side) for side in sides}) > 1 for python in releases[start].pythons)
    return len(search.answers) - 1 + crosses


def nearest(python: str, release: Point) -> str:
    return min(release.pythons or [python], key=lambda other: abs(int(other[2:]) - int(python[2:])))


def simulated(names: list[str]) -> bool:
    print("| Package | Releases | Searches | Mean | Most | log2(n) + 3 |\n|---|--:|--:|--:|--:|--:|")
    met = True
    for name in names:
        releases = Releases(PackageReleases(name, "node" if name.startswith("@") else "python")).points()
        count = len(releases)
        costs = [
            cost(releases, start, last_bad, direction)
            for start in range(count)
            for direction, stop in ((OLDER, 0), (NEWER, count - 1))
            for last_bad in range(start, stop, direction)
        ]
        bound = math.log2(count) + 3
        met &= max(costs) <= bound
        print(
            f"| {name} | {count} | {len(costs):,} | {statistics.mean(costs):.1f} | {max(costs)} | {bound:.1f} |"
        )
    return met


def stored(folder: Path) -> bool:
    print("| Case | Range | Releases | First bad | Cost | First fixed | Cost | log2(n) + 3 |")
    print("|---|---|--:|---|--:|---|--:|--:|")
    met = True
    for path in sorted(folder.glob("*/run.json")):
        run = StoredRun.open(path.parent).run
        found = run.bisection
        if found and found.complete and found.older and found.newer:
            bound = math.log2(found.releases) + 3
            met &= max(found.older.environments, found.newer.environments) <= bound
            cells = [run.case, f"{found.oldest} to {found.newest}", found.releases]
            cells += [found.first_bad or found.first_bad_status, found.older.environments]
            cells += [found.first_fixed or found.first_fixed_status, found.newer.environments, f"{bound:.1f}"]
            print(f"| {' | '.join(map(str, cells))} |")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("packages", nargs="*", default=PACKAGES, help="names with an @ are npm's")
    parser.add_argument("--runs", type=Path, help="a folder of stored runs")
    arguments = parser.parse_args()
    return int(not (stored(arguments.runs) if arguments.runs else simulated(arguments.packages)))


if __name__ == "__main__":
    sys.exit(main())
