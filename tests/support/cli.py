"""The real command, run in a folder of the test's own."""

import json
import os
import subprocess
import sys
import textwrap
import time

import psutil

from reprokit import paths
from reprokit.engines.local import cgroups


class Cli:
    def __init__(self, folder):
        self.folder = folder
        self.runs = folder / "runs"
        self.env = {"REPROKIT_RUNS": str(self.runs)}
        self.prefix = []
        self.pids = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def start(self, *words):
        process = subprocess.Popen(
            [*self.prefix, sys.executable, "-m", "reprokit", *map(str, words)],
            cwd=self.folder,
            env=os.environ | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.pids.append(process.pid)
        return process

    def __call__(self, *words, code=0):
        with self.start(*words) as process:
            out, err = process.communicate(timeout=900)
        assert 'Traceback (most recent call last):\n  File "' + str(paths.PACKAGE) not in err
        assert process.returncode == code, err
        return subprocess.CompletedProcess(words, code, out, err)

    def json(self, command, *words, code=0):
        return json.loads(self(command, "--json", *words, code=code).stdout)

    def last_run(self):
        """As `--json` gives it."""
        return json.loads(max(self.runs.glob("*/run.json")).read_text())

    def trial(self, engine, source, *flags):
        """Run a script; its one trial. Whatever it did, nothing of it may be left."""
        self.write("case.py", source)
        (trial,) = self.json("run", "case.py", "--engine", engine, "--timeout", "300", *flags)["trials"]
        assert self.leftovers(engine) == []
        return trial

    def trial_file(self, name):
        return max(self.runs.glob(f"*/trials/*/{name}"))

    def printed(self):
        return self.trial_file("stdout.log").read_text()

    def wait_for_output(self, text):
        wait_until(lambda: any(text in log.read_text() for log in self.runs.glob("*/trials/*/stdout.log")))

    def leftovers(self, engine):
        """The containers, volumes, folders, cgroups and processes that carry one of our commands' names."""
        names = [path.name for path in paths.cache("jobs").iterdir()]
        if engine == "docker":
            from reprokit.engines.docker.client import connect

            with connect() as api:
                names += [name for found in api.containers(all=True) for name in found["Names"]]
                names += [volume["Name"] for volume in api.volumes()["Volumes"] or []]
        else:
            names += [name for _, groups, _ in os.walk(cgroups.ROOT) for name in groups]
            names += [
                word for found in psutil.process_iter(["cmdline"]) for word in found.info["cmdline"] or []
            ]
        return [
            name for name in names if "reprokit-" in name and any(f"-{pid}-" in name for pid in self.pids)
        ]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
