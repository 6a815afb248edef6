"""Whether libraries' own tests give the same results under the agent as bare: suites.py [NAME==VERSION | FOLDER]...

A release's source archive is unpacked as the case, so the loops of the library and of its tests are counted.
The tests run on this Python, or on that of `--python`, which needs pytest.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from timing import heading, show

import reprokit.probe
from reprokit.environments import pypi

LAUNCHER = Path(reprokit.probe.__file__).parent / "agent" / "launch.py"
LIBRARIES = ["more-itertools==10.5.0", "toolz==1.0.0", "pycparser==2.22", "bytecode==0.16.1"]
# With its own assertions, pytest would compile the tests itself.
PYTEST = ["-m", "pytest", "-q", "--assert=plain", "--continue-on-collection-errors", "--junitxml=results.xml"]


def unpack(library: str, folder: Path) -> Path:
    if Path(library).is_dir():
        return Path(shutil.copytree(library, folder / "source"))
    name, _, version = library.partition("==")
    archive = next(file for file in pypi.files_anywhere(name, version) if file.filename.endswith(".tar.gz"))
    shutil.unpack_archive(archive.download(), folder, "gztar", filter="data")
    return next(folder.iterdir())


def outcomes(library: str, python: str, launcher: list[Path]) -> tuple[dict[str, str], int]:
    """How each test ended, and how many loops were counted."""
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile() as board,
        tempfile.TemporaryFile() as notes,
    ):
        source = unpack(library, Path(folder))
        channels = {"REPROKIT_BOARD_FD": board.fileno(), "REPROKIT_NOTES_FD": notes.fileno()}
        variables = {"PYTHONHASHSEED": "0", "PYTHONPATH": str(source / "src")}
        subprocess.run(
            [python, *launcher, *PYTEST],
            cwd=source,
            env=os.environ | variables | {name: str(number) for name, number in channels.items()},
            pass_fds=list(channels.values()),
            stdout=subprocess.DEVNULL,
            timeout=600,
        )
        notes.seek(0)
        kinds = Counter(json.loads(line)["kind"] for line in notes)
        assert not kinds["agent-error"], f"the agent could not count a file of {library}"
        return {
            f"{test.get('classname')}::{test.get('name')}": next((part.tag for part in test), "passed")
            for test in ElementTree.parse(source / "results.xml").iter("testcase")
        }, kinds["loop"]


def summary(tests: dict[str, str]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in Counter(tests.values()).most_common())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", default=LIBRARIES)
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    heading()
    differing = []
    for library in arguments.libraries:
        (ours, loops), (bare, _) = (outcomes(library, arguments.python, way) for way in ([LAUNCHER], []))
        differing += sorted(test for test in ours | bare if ours.get(test) != bare.get(test))
        assert bare, f"the source of {library} has no tests"
        show(library, f"{summary(ours)}; {loops} loops", summary(bare), "The same", ours == bare)
    print(*differing, sep="\n")
    return int(bool(differing))


if __name__ == "__main__":
    sys.exit(main())
