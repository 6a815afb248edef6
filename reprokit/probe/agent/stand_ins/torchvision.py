"""torchvision's data sets read made-up files, and a model that would download its weights keeps its random ones."""

import collections
import inspect
import os
import sys
from typing import Any

from . import well_known
from .stage import StandInContext, as_path

_LIKE_MNIST = {"MNIST": "MNIST", "FashionMNIST": "Fashion-MNIST", "KMNIST": "Kuzushiji-MNIST"}


class _NoWeights(collections.OrderedDict):  # type: ignore[type-arg]
    """What a download of weights gives."""


class _Downloads:
    def __init__(self, stage: StandInContext) -> None:
        self._stage = stage

    def mnist(self, start: Any, dataset: Any, *args: Any, **kwargs: Any) -> None:
        own = next(kind for kind in type(dataset).__mro__ if kind.__module__.startswith("torchvision."))
        if own.__name__ not in _LIKE_MNIST:
            start(dataset, *args, **kwargs)
            return
        name = type(dataset).__name__

        def write(folder: str) -> None:
            raw = os.path.join(folder, name, "raw")
            os.makedirs(raw)
            well_known.write_idx(raw, compressed=False)
            if not hasattr(dataset, "_load_data"):
                dataset.root = folder
                _process(dataset, raw)

        self._open(start, (dataset, *args), kwargs, _LIKE_MNIST[own.__name__], name, write)

    def cifar(self, start: Any, dataset: Any, *args: Any, **kwargs: Any) -> None:
        classes = 100 if dataset.base_folder == well_known.CIFAR_FOLDERS[100] else 10

        def write(folder: str) -> None:
            well_known.write_cifar(folder, classes, str)

        self._open(start, (dataset, *args), kwargs, "CIFAR-%d" % classes, dataset.base_folder, write)

    def _open(self, start: Any, args: Any, kwargs: Any, title: str, inner: str, write: Any) -> None:
        """The script's own root may be a folder that cannot be written, so the files get another."""
        call = inspect.signature(start).bind(*args, **kwargs)
        root = as_path(call.arguments["root"])
        if root is not None and not os.path.isdir(os.path.join(os.path.expanduser(root), inner)):
            call.arguments["root"] = self._stage.made("torchvision-" + inner, write)
            self._stage.declare("data", "made-up data for " + title)
        start(*call.args, **call.kwargs)

    def check_integrity(self, check: Any, fpath: Any, *args: Any, **kwargs: Any) -> Any:
        return os.path.isfile(fpath) if self._stage.owns(as_path(fpath)) else check(fpath, *args, **kwargs)

    def weights(self, fetch: Any, url: str, *args: Any, **kwargs: Any) -> Any:
        if not url.startswith("https://download.pytorch.org/models/"):
            return fetch(url, *args, **kwargs)
        self._stage.declare("weights", "random weights for `%s`" % url.rpartition("/")[2])
        return _NoWeights()


def _process(dataset: Any, raw: str) -> None:
    """Up to torchvision 0.9, a data set reads only the tensors that its download made of the raw files."""
    torch, mnist = sys.modules["torch"], sys.modules["torchvision.datasets.mnist"]
    folder = os.path.join(dataset.root, dataset.processed_folder)  # up to 0.2.1, that one is relative
    os.makedirs(folder)
    for part, file in (("train", dataset.training_file), ("t10k", dataset.test_file)):
        images = mnist.read_image_file(os.path.join(raw, part + "-images-idx3-ubyte"))
        labels = mnist.read_label_file(os.path.join(raw, part + "-labels-idx1-ubyte"))
        torch.save((images, labels), os.path.join(folder, file))


def _load_state_dict(load: Any, model: Any, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
    return load(
        model, model.state_dict() if isinstance(state_dict, _NoWeights) else state_dict, *args, **kwargs
    )


def install(stage: StandInContext) -> None:
    downloads = _Downloads(stage)
    if stage.allows("data"):
        stage.wrap("torchvision.datasets.mnist", "MNIST.__init__", downloads.mnist)
        stage.wrap("torchvision.datasets.cifar", "CIFAR10.__init__", downloads.cifar)
        stage.wrap("torchvision.datasets.utils", "check_integrity", downloads.check_integrity)
    if stage.allows("weights"):
        stage.wrap("torch.hub", "load_state_dict_from_url", downloads.weights)
        stage.wrap("torch.nn.modules.module", "Module.load_state_dict", _load_state_dict)
