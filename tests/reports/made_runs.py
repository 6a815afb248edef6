"""Stored runs made by hand. Their figures are invented: these tests are about what a report says of them."""

import datetime
import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from reprokit.cases.case import Case
from reprokit.cases.config import parse_config
from reprokit.cases.model import EnvironmentSpec
from reprokit.environments.lock import Lock, Package
from reprokit.runs.model import EnvironmentRecord, Machine, Trial
from reprokit.runs.store import StoredRun
from reprokit.units import GIB, KIB, MIB

AS_OF = datetime.date(2022, 11, 30)
SCRIPT = "import sys\n\nkept = []\nfor step in range(6000):\n    kept.append(bytearray(262144))\n"
VARIANTS = """
[[variants]]
name = "reported"
[[variants]]
name = "no-cache"
role = "control"
description = "The same pipeline without `cache`"
args = ["--no-cache"]
[[variants]]
name = "tcmalloc"
role = "fix"
env = { LD_PRELOAD = "libtcmalloc.so" }
"""
MACHINE = Machine(
    name="build-17.corp.example",
    os="Debian GNU/Linux 12",
    kernel="6.1.0",
    architecture="x86_64",
    glibc="2.36",
    cores=2,
    cgroup_version=2,
    engine_version="20.10.24",
)
LEAK = {
    "outcome": "oom",
    "reason": "It thrashed at its limit for 6 s, and was ended.",
    "seconds": 21.0,
    "steps": 3000,
    "peak_bytes": 1000 * MIB,
    "verdict": "growing",
    "growth_bytes_per_step": 256 * KIB,
    "growth_interval": (253 * KIB, 259 * KIB),
    "shows_bug": True,
}
FLAT = {
    "outcome": "completed",
    "seconds": 30.0,
    "steps": 6000,
    "peak_bytes": 250 * MIB,
    "verdict": "bounded",
    "growth_bytes_per_step": 0,
    "shows_bug": False,
}
CREEP = FLAT | {"verdict": "growing", "growth_bytes_per_step": 6 * KIB, "peak_bytes": 285 * MIB}
UNTESTED = {"outcome": "untested", "reason": "No wheel fits Python 3.12", "environment": None, "python": None}


class MadeRun:
    def __init__(self, root: Path, config: str = VARIANTS, files: dict[str, bytes] | None = None) -> None:
        self.case = Case("demo", parse_config(config), {"repro.py": SCRIPT.encode()} | (files or {}))
        self.stored = StoredRun.create(self.case, "run", ["reprokit", "run", "my case", "--tf", "2.8"], root)
        self.run = self.stored.run
        self.run.status = "finished"

    def environment(self, tf: str = "2.8.4", packages: int = 3, asked: str | None = None) -> str:
        names = {"tensorflow-cpu": tf} | {f"package-{index}": "1.0" for index in range(packages)}
        wheels = (
            Package("wheel", *pin, hashlib.sha256(pin[0].encode()).hexdigest()) for pin in names.items()
        )
        key = f"env-{tf}"
        self.stored.save_lock(key, Lock("linux-64", AS_OF, tuple(wheels)))
        self.run.environments[key] = EnvironmentRecord(
            id=key,
            spec=EnvironmentSpec(tf=asked or tf),
            as_of=AS_OF,
            base="debian@sha256:ab",
            image="sha256:cd",
        )
        return key

    def trial(
        self,
        variant: str = "reported",
        log: str = "",
        extra: Callable[[int], dict[str, float]] = lambda step: {},
        **fields: object,
    ) -> Trial:
        """Add a trial, with samples that agree with its figures. `extra` gives other columns by step."""
        if "environment" not in fields:
            fields["environment"] = next(iter(self.run.environments), None) or self.environment()
        lock = self.stored.lock(fields["environment"])
        usual = {
            "engine": "docker",
            "python": "3.9.23",
            "packages": lock.versions if lock else {},
            "machine": MACHINE,
            "limit_bytes": GIB,
            "limit_by": "cgroup",
            "step": "the loop on line 4",
        }
        trial = Trial(number=len(self.run.trials) + 1, variant=variant, **usual | fields)
        self.run.trials.append(trial)
        self.run.reproduced = self.run.trials[0].shows_bug
        folder = self.stored.trial_folder(trial)
        folder.mkdir(parents=True)
        (folder / "stderr.log").write_text(log)
        samples = []
        for index in range(201 if trial.seconds and trial.peak_bytes else 0):
            step = (trial.steps or 0) * index // 200
            held = trial.peak_bytes - (trial.growth_bytes_per_step or 0) * ((trial.steps or 0) - step)
            samples.append({"t": trial.seconds * index / 200, "held": held, "loop_4": step} | extra(step))
        (folder / "samples.jsonl").write_text("".join(json.dumps(sample) + "\n" for sample in samples))
        self.stored.save()
        return trial

    def usual(self) -> StoredRun:
        """A leak that runs out of memory, a flat control, and a fix that creeps."""
        self.trial(**LEAK, log="step 3000\n")
        self.trial("no-cache", **FLAT)
        self.trial("tcmalloc", **CREEP)
        return self.stored
