"""The made-up picture, and a folder of them."""

import functools
import importlib.util
import os
import random
import re
import struct
import zlib
from typing import List

from .stage import StandInContext

_WIDTH, _HEIGHT = 640, 480
_CLASSES, _IN_A_CLASS = 2, 64
_SUFFIX = re.compile(r"\.(?:png|jpe?g|bmp|gif|tiff?|webp)$", re.IGNORECASE)


def is_named_as_one(path: str) -> bool:
    return bool(_SUFFIX.search(path))


def picture(stage: StandInContext, path: str) -> str:
    """A file in the format that the path's suffix names."""
    name = "picture" + _suffix(path)
    # A script may ask for thousands of numbered files, which are one stand-in.
    shown = re.sub(r"\d+", "N", re.split(r"[/\\]", path)[-1])
    stage.declare("images", "a made-up %dx%d RGB picture for `%s`" % (_WIDTH, _HEIGHT, shown))
    return os.path.join(stage.made(name, lambda folder: _write(os.path.join(folder, name))), name)


def folder_of_classes(stage: StandInContext, path: str) -> str:
    """A folder with a folder of pictures for each class."""
    suffix = _suffix(path if is_named_as_one(path) else ".jpg")

    def write(folder: str) -> None:
        first = os.path.join(folder, "first" + suffix)
        _write(first)
        for kind in range(_CLASSES):
            inner = os.path.join(folder, "class_%d" % kind)
            os.mkdir(inner)
            for number in range(_IN_A_CLASS):
                os.link(first, os.path.join(inner, "%d%s" % (number, suffix)))
        os.unlink(first)

    stage.declare(
        "images", "%d made-up pictures in %d classes for `%s`" % (_CLASSES * _IN_A_CLASS, _CLASSES, path)
    )
    return stage.made("pictures" + suffix, write)


def names(stage: StandInContext, folder: str) -> List[str]:
    stage.declare("images", "%d made-up pictures for `%s`" % (_CLASSES * _IN_A_CLASS, folder))
    return ["%d.jpg" % number for number in range(_CLASSES * _IN_A_CLASS)]


def _suffix(path: str) -> str:
    found = _SUFFIX.search(path)
    return found.group().lower() if found else ".png"


def _write(path: str) -> None:
    """With no Pillow it is a PNG whatever its name. OpenCV and TensorFlow go by the content."""
    if path.endswith(".png") or not importlib.util.find_spec("PIL"):
        rows = _pixels()
        lines = b"".join(b"\0" + rows[at : at + 3 * _WIDTH] for at in range(0, len(rows), 3 * _WIDTH))
        header = struct.pack(">IIBBBBB", _WIDTH, _HEIGHT, 8, 2, 0, 0, 0)
        with open(path, "wb") as file:
            file.write(b"\x89PNG\r\n\x1a\n")
            for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(lines, 1), b"IEND"):
                file.write(struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))
    else:
        importlib.import_module("PIL.Image").frombytes("RGB", (_WIDTH, _HEIGHT), _pixels()).save(path)


def _pixels() -> bytes:
    """Squares of random colours, which have edges and are quick to decode."""
    draw, side = functools.partial(random.Random(0).randrange, 256), 16
    bands = (
        b"".join(bytes([draw(), draw(), draw()]) * side for _ in range(_WIDTH // side)) * side
        for _ in range(_HEIGHT // side)
    )
    return b"".join(bands)
