"""Building from nothing: an empty cache, and on Docker a base that nothing was ever built on."""

import contextlib
import io
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

from timing import REPROKIT, Timed, timed

from reprokit.engines.choose import EngineChoice
from reprokit.engines.docker.client import connect


@dataclass
class Cold:
    engine: str
    folder: Path
    base: str
    built: list[dict[str, Any]] = field(default_factory=list)

    @property
    def variables(self) -> dict[str, str]:
        return {"REPROKIT_CACHE": f"{self.folder}/cache", "REPROKIT_BASE_IMAGE": self.base}

    def build(self, *flags: str) -> Timed:
        words = ["build", "--engine", self.engine, "--json", *flags]
        result = timed(*REPROKIT, *words, **self.variables)
        self.built.append(json.loads(result.stdout[result.stdout.index("{") :]))
        return result

    def disk_bytes(self) -> int:
        """What the environments take together, as `du` tells it. Downloads are left out."""
        store = self.folder / "cache"
        if self.engine == "docker":
            volume = self.built[0]["location"].rpartition("-")[0]
            store = Path(connect().inspect_volume(volume)["Mountpoint"])
        folders = [store / "environments" / built["environment"] for built in self.built]
        return int(subprocess.check_output(["du", "-scB1", *folders]).split()[-2])


@contextlib.contextmanager
def cold(engine: str) -> Iterator[Cold]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        fresh = Cold(engine, Path(folder), f"reprokit-benchmark:{Path(folder).name}")
        if engine == "local":
            yield fresh
            return
        recipe = f"FROM {EngineChoice().base}\nLABEL benchmark={fresh.base}\n"
        list(connect().build(fileobj=io.BytesIO(recipe.encode()), tag=fresh.base, forcerm=True))
        try:
            yield fresh
        finally:
            with mock.patch.dict(os.environ, fresh.variables):
                shelf = EngineChoice("docker").open().shelf
                shelf.remove(*(each.id for each in shelf.built()))
            made = connect().images(filters={"label": f"benchmark={fresh.base}"})  # a baseline's inherit it
            for image in sorted(made, key=lambda image: (image["Size"], image["Created"]), reverse=True):
                for tag in image["RepoTags"]:
                    connect().remove_image(tag)
