"""Building TensorFlow 2.8 from nothing, beside the Dockerfile that a maintainer would write by hand."""

import io
import json
import os
import shutil
import ssl
import sys
import tempfile
import time
from pathlib import Path

from timing import REPROKIT, heading, medians, show, timed

from reprokit.engines.base import host_platform
from reprokit.engines.choose import EngineChoice
from reprokit.engines.docker.client import connect
from reprokit.environments import downloads, tools

DOCKERFILE = """
FROM {base}
COPY micromamba /usr/local/bin/
COPY ca.crt /tmp/
ENV SSL_CERT_FILE=/tmp/ca.crt PIP_CERT=/tmp/ca.crt
RUN micromamba create -y -q --ssl-verify /tmp/ca.crt -p /opt/env -c conda-forge python=3.9 pip && micromamba clean -afy
RUN /opt/env/bin/pip install -q --no-cache-dir tensorflow-cpu==2.8.4 "numpy<2" memory-profiler
"""


def main() -> None:
    heading()
    api, name = connect(), f"reprokit-benchmark:{os.getpid()}"
    # A base of its own, so that no layer built before can be reused.
    recipe = f"FROM {EngineChoice().base}\nLABEL benchmark={time.time()}\n"
    list(api.build(fileobj=io.BytesIO(recipe.encode()), tag=name, forcerm=True))
    built: list[str] = []
    try:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            by_hand = _by_hand(Path(folder), name)

            def build(*flags: str) -> float:
                words = ["build", "--engine", "docker", "--base-image", name, "--tf", "2.8", "--json", *flags]
                result = timed(*REPROKIT, *words, REPROKIT_CACHE=f"{folder}/cache")
                built.append(json.loads(result.stdout[result.stdout.index("{") :])["environment"])
                return result.seconds

            baseline = f"{by_hand:.0f} s by hand"
            for what, flags, most in [
                ("Cold build", [], 0.8),
                ("Plus one package", ["--with", "humanize"], 0.25),
            ]:
                seconds = build(*flags)
                ratio = seconds / by_hand
                show(what, f"{seconds:.0f} s, {ratio:.2f}x", baseline, f"{most}x", ratio <= most)
            again, start = medians(5, build, lambda: timed(sys.executable, "-c", "import docker").seconds)
            show("Nothing to build", f"{again:.2f} s", f"{start:.2f} s to import the SDK", "1 s", again < 1)
    finally:
        for identity in set(built):
            EngineChoice("docker").open().remove(identity)
        api.remove_image(name)


def _by_hand(folder: Path, base: str) -> float:
    (folder / "Dockerfile").write_text(DOCKERFILE.format(base=base))
    shutil.copy(downloads.unpacked(tools.tools(host_platform())["micromamba"]) / "bin/micromamba", folder)
    shutil.copy(str(ssl.get_default_verify_paths().cafile), folder / "ca.crt")
    api, tag = connect(), f"{base}-by-hand"
    start = time.perf_counter()
    log = list(api.build(str(folder), tag=tag, network_mode="host", nocache=True, forcerm=True, decode=True))
    seconds = time.perf_counter() - start
    if any("error" in event for event in log):
        raise SystemExit(f"The hand-written Dockerfile failed: {log[-5:]}")
    api.remove_image(tag)
    return seconds


if __name__ == "__main__":
    main()
