"""Which glibc an engine's environments run on. It decides which wheels fit."""

import os
import re

from reprokit import paths
from reprokit.engines.base import Engine
from reprokit.environments import intact
from reprokit.environments.target import GLIBC_MINOR


def glibc_minor(engine: Engine) -> int:
    """36 for glibc 2.36. For a base that does not say, the oldest that reprokit supports."""
    said = os.confstr("CS_GNU_LIBC_VERSION") if engine.name == "local" else _of_base_image(engine)
    version = re.search(r"glibc 2\.(\d{1,3})\b", said or "")
    return int(version[1]) if version else GLIBC_MINOR


def _of_base_image(engine: Engine) -> str:
    from reprokit.engines.docker.client import translated
    from reprokit.engines.docker.engine import DockerEngine

    assert isinstance(engine, DockerEngine)
    with translated():
        image = engine.images.base
        kept = paths.cache("listings") / f"glibc-{image.id.rpartition(':')[2]}"
        if (said := intact.recall(kept)) is None:
            command = ["sh", "-c", "getconf GNU_LIBC_VERSION"]
            with image.container(command, {}) as container:
                said = container.run()[1][:200].decode("ascii", "ignore")
            intact.keep(kept, said)
    return said
