"""Hugging Face models, fetched on the host for a case that has no network. No file of a model is run here."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from packaging.version import Version

from reprokit import frameworks, progress
from reprokit.cases.case import Case
from reprokit.engines.cache.holds import Hold
from reprokit.environments import intact, network
from reprokit.environments.lock import parse_lock
from reprokit.errors import InputError, NetworkError
from reprokit.units import format_size

_WEIGHTS = ("*.safetensors", "*.bin", "*.h5", "*.msgpack", "*.onnx")
"""A repository may have its weights in several formats. Unless the case needs another, the first is fetched."""
_NEVER = ("*.tflite", "*.ot", "*.gguf", "*.onnx_data", "*.mlmodel", "coreml/*", "openvino/*")


@dataclass(frozen=True)
class HubModel:
    name: str
    revision: str
    files: Mapping[str, bytes | Path]
    """As the client's cache lays them out."""
    hold: Hold


def wanted(case: Case) -> dict[str, str | None]:
    """The case's models, each with the revision that it or its report's lock gives."""
    asked = case.config.stand_ins.revisions
    if asked and not case.may_fetch_models:
        flags = " ".join(f"--fetch-model {name}" for name in asked)
        raise InputError(
            f"The case needs a Hugging Face model, which is fetched only with `{flags}`.",
            "Add that if you agree to the download.",
        )
    locked = dict(parse_lock(case.locked[1]).models) if asked and case.locked else {}
    return {name: revision or locked.get(name) for name, revision in asked.items()}


def formats_for(packages: Mapping[str, str]) -> tuple[str, ...]:
    """The weights to prefer. Before 4.30, Transformers reads only those in its framework's own format."""
    if "transformers" not in packages or Version(packages["transformers"]).release >= (4, 30):
        return ()
    installed = (each for each in frameworks.of_runtime("python") if each.package_in(packages))
    return tuple(each.hub_weights for each in installed if each.hub_weights)


def fetch(name: str, revision: str | None, most_bytes: int, formats: Sequence[str] = ()) -> HubModel:
    """It is kept among the downloads. The user's token is not sent, since a stranger's code gets the files."""
    from httpx2 import HTTPError
    from huggingface_hub import HfApi
    from huggingface_hub.utils.tqdm import disable_progress_bars

    api = HfApi(token=False)
    progress.say(f"Fetching the model {name}")
    try:
        info = api.model_info(name, revision=revision, files_metadata=True)
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
        chosen, commit = _needed(list(sizes), formats), info.sha or ""
        if not re.fullmatch("[0-9a-f]{40}", commit):
            raise NetworkError(f"Hugging Face names no revision of {name}.", "Check HF_ENDPOINT.")
        if (size := sum(sizes[file] for file in chosen)) > most_bytes:
            raise InputError(
                f"The model {name} has {format_size(size)}, which is over the case's cap on files.",
                "Raise --disk.",
            )
        place = network.stored_path(hashlib.sha256(f"{name}@{commit} {chosen}".encode()).hexdigest())
        hold = Hold(place.name)
        with disable_progress_bars():
            cache = intact.folder(
                place / name.replace("/", "--"),
                lambda into: api.snapshot_download(
                    name, revision=commit, cache_dir=into, allow_patterns=chosen
                ),
            )
    except (OSError, ValueError, HTTPError) as error:
        raise NetworkError(
            f"The model {name} could not be fetched: {str(error).strip().splitlines()[0][:200]}",
            "Check its name, and that it is public.",
        ) from None
    snapshot = next(cache.glob(f"models--*/snapshots/{commit}"))
    home = snapshot.parents[1].name
    files = {f"{home}/snapshots/{commit}/{file}": Path(snapshot, file).resolve() for file in chosen}
    return HubModel(name, commit, {**files, f"{home}/refs/main": commit.encode()}, hold)


def _needed(files: list[str], formats: Sequence[str]) -> list[str]:
    plain = [file for file in files if re.fullmatch(r"\w[\w.+-]*(?:/\w[\w.+-]*)*", file)]
    plain = [file for file in plain if not any(fnmatch(file, pattern) for pattern in _NEVER)]
    offered = [pattern for pattern in _WEIGHTS if any(fnmatch(file, pattern) for file in plain)]
    best = [pattern for pattern in offered if pattern in formats] or offered[:1]
    return [
        file for file in plain if not any(fnmatch(file, other) for other in _WEIGHTS if other not in best)
    ]
