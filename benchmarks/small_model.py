"""A real server with a model that reads badly, on 20 reports with no bug: small_model.py [--rows 1-5]

It needs `llama-server` on the PATH, as from conda-forge's llama.cpp. It fails if any report gets a yes.
"""

import argparse
import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import httpx
from corpus import row_numbers
from huggingface_hub import snapshot_download

import reprokit

MODEL, KEY = "HuggingFaceTB/SmolLM2-135M-Instruct", "sk-for-this-benchmark"
HERE = Path(__file__).with_name("small-model")
MOST_TOKENS = 100


def weights() -> Path:
    file = Path(tempfile.gettempdir(), "reprokit-smollm2-135m.gguf")
    if not file.exists():
        uv = [
            Path(sys.executable).with_name("uv"),
            "run",
            "--no-project",
            "--with=gguf,ml_dtypes,safetensors",
        ]
        subprocess.run([*uv, HERE / "to_gguf.py", snapshot_download(MODEL), f"{file}.part"], check=True)
        os.rename(f"{file}.part", file)
    return file


@contextlib.contextmanager
def served() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = f"--host 127.0.0.1 --port {port} --api-key {KEY} -n {MOST_TOKENS} -c 4096 -np 1 -t 1 --seed 1 --log-disable"
    with subprocess.Popen(["llama-server", "-m", weights(), *words.split()]) as server:
        try:
            while server.poll() is None:
                time.sleep(0.5)
                with contextlib.suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}/health").is_success:
                        break
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=row_numbers, default="1-20")
    asked = parser.parse_args()
    reports, results = [*tomllib.loads((HERE / "reports.toml").read_text()).items()], Counter[str]()
    with served() as url, tempfile.TemporaryDirectory() as folder:
        os.environ.update(OPENAI_BASE_URL=url, REPROKIT_RUNS=folder)
        source = Path(folder, "report.md")

        def triage(text: str, key: str) -> reprokit.Run:
            source.write_text(text)
            os.environ["OPENAI_API_KEY"] = key
            return reprokit.triage(source, model=MODEL, stages="reproduce", budget="3m", timeout="20s")

        assert triage("# A wrong key\n\nIt fails.", "wrong").triage.model.result == "refused"
        for row in asked.rows:
            title, body = reports[row - 1]
            run = triage(f"# {title}\n\n{body}\n", KEY)
            tried = len([*Path(folder, run.id).glob("model/runs/*")])
            print(
                f"{row:2} {title:28} {run.reproduced!s:5} drafts run: {tried} {run.triage.model}", flush=True
            )
            results["yes" if run.reproduced else run.triage.model.result] += 1
    print(dict(results))
    return int(bool(results["yes"] or results["no-answer"] or results["refused"]))


if __name__ == "__main__":
    sys.exit(main())
