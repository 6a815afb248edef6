"""scikit-learn's `fetch_*` functions get made-up archives, which they then read as they would the real ones."""

import inspect
import io
import os
import tarfile
from typing import Any, Callable, Dict, Tuple

from . import well_known
from .stage import StandInContext

_NEWSGROUPS = """
    alt.atheism comp.graphics comp.os.ms-windows.misc comp.sys.ibm.pc.hardware comp.sys.mac.hardware
    comp.windows.x misc.forsale rec.autos rec.motorcycles rec.sport.baseball rec.sport.hockey sci.crypt
    sci.electronics sci.med sci.space soc.religion.christian talk.politics.guns talk.politics.mideast
    talk.politics.misc talk.religion.misc
"""
_NEWS_WORDS = 130_000
_ON_OPENML = {"mnist_784": "MNIST", 554: "MNIST", "fashion-mnist": "Fashion-MNIST", 40996: "Fashion-MNIST"}


def _add(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    archive.addfile(entry, io.BytesIO(content))


def _csv(table: Any, form: str) -> bytes:
    import numpy

    text = io.BytesIO()
    numpy.savetxt(text, table, form, ",")
    return text.getvalue()


def _california(path: str) -> None:
    # The longitude, latitude, age, rooms, bedrooms, people, households, income and price.
    table = well_known.housing("housing", 20_640, 9) * [1, 1, 5, 500, 100, 300, 100, 1, 40_000]
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        _add(archive, "CaliforniaHousing/cal_housing.data", _csv(table + [-125, 32, *[0] * 7], "%.4f"))  # noqa: RUF005


def _olivetti(path: str) -> None:
    from scipy.io import savemat

    savemat(path, {"faces": well_known.pixels("faces", 4096, 400)})


def _newsgroups(path: str) -> None:
    groups, words = _NEWSGROUPS.split(), well_known.words(_NEWS_WORDS)
    random = well_known.generator("news")
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for part, count in (("train", 11_314), ("test", 7532)):
            for number in range(count):
                ranks = well_known.ranks(random, random.randint(30, 500), _NEWS_WORDS)
                text = "From: someone\nSubject: %d\n\n%s\n" % (number, " ".join(words[n] for n in ranks))
                _add(archive, "20news-bydate-%s/%s/%d" % (part, groups[number % 20], number), text.encode())


_ARCHIVES: Dict[str, Tuple[str, Callable[[str], None]]] = {
    "cal_housing.tgz": ("California Housing", _california),
    "olivettifaces.mat": ("the Olivetti faces", _olivetti),
    "20news-bydate.tar.gz": ("20 Newsgroups", _newsgroups),
}


class _Downloads:
    def __init__(self, stage: StandInContext) -> None:
        self._stage = stage

    def fetch_remote(self, fetch: Any, remote: Any, dirname: Any = None, *args: Any, **kwargs: Any) -> Any:
        if remote.filename not in _ARCHIVES:
            return fetch(remote, dirname, *args, **kwargs)
        title, write = _ARCHIVES[remote.filename]
        path = os.path.join(dirname or ".", remote.filename)
        write(path)
        self._stage.declare("data", "made-up data for " + title)
        return path

    def fetch_openml(self, fetch: Any, *args: Any, **kwargs: Any) -> Any:
        """OpenML is a dialogue with a server, so here the result is made and not the download."""
        call = inspect.signature(fetch).bind(*args, **kwargs)
        call.apply_defaults()
        asked = call.arguments
        title = _ON_OPENML.get(asked["data_id"] or str(asked["name"]).lower())
        if not title:
            return fetch(*args, **kwargs)
        from sklearn.utils import Bunch

        self._stage.declare("data", "made-up data for " + title)
        # From 1.4 the default parser is pandas's, which keeps whole numbers whole.
        dtype = "int64" if asked.get("parser") in ("auto", "pandas") else "float64"
        data = well_known.pixels("openml", 70_000, 784).astype(dtype)
        target = well_known.labels("openml", 70_000, 10).astype(str).astype(object)
        names, frame = ["pixel%d" % number for number in range(1, 785)], None
        if asked.get("as_frame"):
            import pandas

            frame = pandas.DataFrame(data, columns=names, copy=False)
            frame["class"] = pandas.Categorical(target)
            data, target = frame[names], frame["class"]
        if asked.get("return_X_y"):
            return data, target
        about: Dict[str, Any] = {"DESCR": "Made-up data.", "details": {}, "categories": None, "url": ""}
        return Bunch(
            data=data, target=target, frame=frame, feature_names=names, target_names=["class"], **about
        )


def install(stage: StandInContext) -> None:
    downloads = _Downloads(stage)
    for private in ("_", ""):  # the modules were public before 0.22
        stage.wrap("sklearn.datasets.%sbase" % private, "_fetch_remote", downloads.fetch_remote)
        stage.wrap("sklearn.datasets.%sopenml" % private, "fetch_openml", downloads.fetch_openml)
