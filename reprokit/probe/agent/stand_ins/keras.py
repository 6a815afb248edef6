"""Keras fetches everything through `get_file`, which here gives made-up files."""

import functools
import inspect
import json
import os
import sys
from typing import Any, Callable, Dict, Optional, Tuple

from ..wrapping import wrap
from . import pictures, well_known
from .stage import StandInContext

_ROOTS = ("keras", "keras.src", "tf_keras.src", "tensorflow.python.keras", "tensorflow_core.python.keras")
_FETCHERS = ("utils.data_utils", "utils.file_utils")
_MODELS = ("engine.training", "engine.network", "models.model")
_IMDB_WORDS, _REUTERS_WORDS = 88_584, 30_979


def _save(path: str, **arrays: Any) -> None:
    import numpy

    numpy.savez(path, **arrays)


def _mnist(path: str) -> None:
    arrays = {}
    for part, count in zip(("train", "test"), well_known.MNIST_SIZES.values()):
        arrays["x_" + part] = well_known.pixels(part, count, 28, 28)
        arrays["y_" + part] = well_known.labels(part, count, 10).astype("uint8")
    _save(path, **arrays)


def _texts(seed: str, count: int, vocabulary: int, usual_length: int) -> Any:
    import numpy

    random, texts = well_known.generator(seed), numpy.empty(count, object)
    for place, length in enumerate(random.lognormal(numpy.log(usual_length), 0.7, count).clip(10, 2400)):
        texts[place] = well_known.ranks(random, int(length), vocabulary).tolist()
    return texts


def _imdb(path: str) -> None:
    arrays = {}
    for part in ("train", "test"):
        arrays["x_" + part] = _texts(part, 25_000, _IMDB_WORDS, 180)
        arrays["y_" + part] = well_known.labels(part, 25_000, 2)
    _save(path, **arrays)


def _reuters(path: str) -> None:
    _save(path, x=_texts("x", 11_228, _REUTERS_WORDS, 100), y=well_known.labels("y", 11_228, 46))


def _housing(count: int, features: int, dtype: str, path: str) -> None:
    table = well_known.housing("housing", count, features + 1).astype(dtype)
    _save(path, x=table[:, :-1], y=table[:, -1])


def _word_index(count: int, path: str) -> None:
    with open(path, "w") as file:
        json.dump({word: rank for rank, word in enumerate(well_known.words(count), 1)}, file)


def _class_index(path: str) -> None:
    with open(path, "w") as file:
        json.dump({number: ["n%08d" % number, "class_%d" % number] for number in range(1000)}, file)


_FILES: Dict[str, Tuple[str, Callable[[str], None]]] = {
    "mnist.npz": ("MNIST", _mnist),
    "imdb.npz": ("the IMDB reviews", _imdb),
    "imdb_word_index.json": ("the IMDB reviews", functools.partial(_word_index, _IMDB_WORDS)),
    "reuters.npz": ("the Reuters newswires", _reuters),
    "reuters_word_index.json": ("the Reuters newswires", functools.partial(_word_index, _REUTERS_WORDS)),
    "boston_housing.npz": ("Boston Housing", functools.partial(_housing, 506, 13, "float64")),
    "california_housing.npz": ("California Housing", functools.partial(_housing, 20_640, 8, "float32")),
    "imagenet_class_index.json": ("the names of ImageNet's classes", _class_index),
}


class _Downloads:
    def __init__(self, stage: StandInContext) -> None:
        self._stage = stage
        self._skips_weights = False

    def get_file(self, fetch: Any, *args: Any, **kwargs: Any) -> Any:
        origin = str(inspect.signature(fetch).bind(*args, **kwargs).arguments.get("origin"))
        return (origin.startswith("http") and self._stand_in(origin)) or fetch(*args, **kwargs)

    def _stand_in(self, origin: str) -> Optional[str]:
        stage, name = self._stage, origin.partition("?")[0].rpartition("/")[2]
        if name.endswith(".h5"):
            is_known = "keras-applications" in origin or "/releases/download/" in origin
            return self._weights(name) if is_known and stage.allows("weights") else None
        if pictures.is_named_as_one(name):
            return pictures.picture(stage, name) if stage.allows("images") else None
        return self._data(origin, name) if stage.allows("data") else None

    def _data(self, origin: str, name: str) -> Optional[str]:
        stage = self._stage
        if name in _FILES:
            title, write = _FILES[name]
            path = os.path.join(stage.made(name, lambda folder: write(os.path.join(folder, name))), name)
        elif "fashion" in origin or ("tf-keras-datasets" in origin and name.endswith("-ubyte.gz")):
            folder = stage.made("idx.gz", lambda folder: well_known.write_idx(folder, compressed=True))
            title, path = "Fashion-MNIST", os.path.join(folder, name)
        elif name in ("cifar-10-python.tar.gz", "cifar-100-python.tar.gz"):
            classes = int(name.split("-")[1])
            title, inner = "CIFAR-%d" % classes, well_known.CIFAR_FOLDERS[classes]
            folder = stage.made(name, lambda folder: _cifar(folder, classes))
            path = os.path.join(folder, inner)
        else:
            return None
        if not os.path.exists(path):
            return None
        stage.declare("data", "made-up data for " + title)
        return path

    def _weights(self, name: str) -> str:
        """An empty file, which `load_weights` passes over. The model keeps the weights that it was made with."""
        if not self._skips_weights:
            self._skips_weights = True
            modules = (sys.modules.get(root + "." + part) for root in _ROOTS for part in _MODELS)
            for model in {getattr(module, kind, None) for module in modules for kind in ("Model", "Network")}:
                if model and "load_weights" in vars(model):
                    wrap(model, "load_weights", self._load_weights)
        self._stage.declare("weights", "random weights for `%s`" % name)
        folder = self._stage.made(name, lambda folder: open(os.path.join(folder, name), "w").close())
        return os.path.join(folder, name)

    def _load_weights(self, load: Any, model: Any, filepath: Any, *args: Any, **kwargs: Any) -> Any:
        return None if self._stage.owns(filepath) else load(model, filepath, *args, **kwargs)


def _cifar(folder: str, classes: int) -> None:
    """Keras 2 takes the path for the archive's own folder, and later releases for the folder around that."""
    well_known.write_cifar(folder, classes, str.encode)
    inner = well_known.CIFAR_FOLDERS[classes]
    os.symlink(".", os.path.join(folder, inner, inner))


def install(stage: StandInContext) -> None:
    downloads = _Downloads(stage)
    for root in _ROOTS:
        for fetcher in _FETCHERS:
            stage.wrap(root + "." + fetcher, "get_file", downloads.get_file)
