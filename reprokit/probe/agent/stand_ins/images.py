"""A reader that is given the path of a picture which is not there gets a made-up one."""

import builtins
import functools
import glob
import io
import os
import sys
from typing import Any, Optional

from . import pictures
from .stage import StandInContext, as_path, with_other_path

_KERAS = ("keras", "keras.src", "tf_keras.src", "tensorflow.python.keras")
# These take only pictures, so any missing path will do.
_READERS = [
    ("PIL.Image", "open"),
    ("cv2", "imread"),
    ("imageio.core.functions", "imread"),
    ("imageio.v2", "imread"),
    ("imageio.v3", "imread"),
    ("skimage.io._io", "imread"),
    ("torchvision.io.image", "read_image"),
    ("keras_preprocessing.image.utils", "load_img"),
    *((root + ".utils.image_utils", "load_img") for root in _KERAS),
]
# These take any file, so its name must be a picture's.
_FILE_READERS = [("tensorflow.python.ops.gen_io_ops", "read_file"), ("torchvision.io.image", "read_file")]
_FOLDER_READERS = [
    ("torchvision.datasets.folder", "ImageFolder.__init__"),
    *(
        (root + module, name)
        for root in _KERAS
        for module, name in (
            (".preprocessing.image_dataset", "image_dataset_from_directory"),
            (".utils.image_dataset", "image_dataset_from_directory"),
            (".utils.image_dataset_utils", "image_dataset_from_directory"),
            (".preprocessing.image", "ImageDataGenerator.flow_from_directory"),
            (".legacy.preprocessing.image", "ImageDataGenerator.flow_from_directory"),
        )
    ),
]


class _Missing:
    def __init__(self, stage: StandInContext) -> None:
        self._stage = stage
        self._case = os.path.join(os.getcwd(), "")

    def picture(self, path: str) -> Optional[str]:
        is_there = os.path.exists(path) or path.startswith(("imageio:", "<"))
        return None if is_there else pictures.picture(self._stage, path)

    def file(self, path: str) -> Optional[str]:
        return self.picture(path) if pictures.is_named_as_one(path) else None

    def folder(self, path: str) -> Optional[str]:
        return None if os.path.exists(path) else pictures.folder_of_classes(self._stage, path)

    def pattern(self, pattern: str) -> Optional[str]:
        if not pictures.is_named_as_one(pattern) or any(glob.iglob(pattern, recursive=True)):
            return None
        return os.path.join(pictures.folder_of_classes(self._stage, pattern), "*", "*")

    def listdir(self, plain: Any, *args: Any, **kwargs: Any) -> Any:
        """Names that a reader will then be given. Only for the case's own code: libraries probe for folders."""
        path, caller = as_path(args[0]) if args else None, sys._getframe(2).f_code.co_filename
        if not path or os.path.exists(path) or not os.path.abspath(caller).startswith(self._case):
            return plain(*args, **kwargs)
        return pictures.names(self._stage, path)

    def open(self, plain: Any, *args: Any, **kwargs: Any) -> Any:
        if (args[1] if len(args) > 1 else kwargs.get("mode")) == "rb":
            args, kwargs = with_other_path(plain, 0, args, kwargs, self.file)
        return plain(*args, **kwargs)

    def _at(self, url: object) -> Optional[str]:
        """The picture for an address. A server of the script's own has its own pictures."""
        address = (as_path(getattr(url, "full_url", url)) or "").partition("?")[0]
        is_remote = address.startswith("http") and "//localhost" not in address and "//127." not in address
        return self.file(address) if is_remote else None

    def urlopen(self, plain: Any, url: Any, *args: Any, **kwargs: Any) -> Any:
        path = self._at(url)
        return plain("file://" + path if path else url, *args, **kwargs)

    def send(self, plain: Any, adapter: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        path = self._at(request.url)
        if not path:
            return plain(adapter, request, *args, **kwargs)
        import urllib3

        with open(path, "rb") as file:
            body = urllib3.HTTPResponse(io.BytesIO(file.read()), status=200, preload_content=False)
        return adapter.build_response(request, body)


def install(stage: StandInContext) -> None:
    missing = _Missing(stage)
    for readers, other in (
        (_READERS, missing.picture),
        (_FILE_READERS, missing.file),
        (_FOLDER_READERS, missing.folder),
        (
            [("glob", "glob"), ("tensorflow.python.data.ops.dataset_ops", "DatasetV2.list_files")],
            missing.pattern,
        ),
    ):
        for module, name in readers:
            stage.redirect(module, name, other)
    stage.wrap("os", "listdir", missing.listdir)
    stage.wrap("urllib.request", "urlopen", missing.urlopen)
    stage.wrap("requests.adapters", "HTTPAdapter.send", missing.send)
    # Unlike a function, this does not become a method where a class keeps it, and nor does the real `open`.
    vars(builtins)["open"] = vars(io)["open"] = functools.update_wrapper(
        functools.partial(missing.open, open), open
    )
