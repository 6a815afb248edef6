"""The well-known packages: the only ones that an import alone may install."""

import re

from packaging.utils import canonicalize_name

from reprokit import frameworks

_SAME_NAME = """
    aiohttp albumentations anyio astropy attrs boto3 cffi click cloudpickle cryptography cython dask
    datasets dill distributed django duckdb einops fastapi fastparquet flask fsspec geopandas gevent
    guppy3 gym gymnasium h5py httpx humanize imageio jinja2 joblib librosa lightgbm lightning
    loguru lxml matplotlib memory-profiler ml-dtypes mpmath msgpack netcdf4 networkx nltk numba numexpr numpy
    objgraph onnx onnxruntime openpyxl orjson packaging pandas plotly polars psutil pyarrow pydantic
    pydantic-core pympler pytest pytz ray requests rich scipy seaborn shapely six soundfile spacy sqlalchemy
    statsmodels sympy tabulate timm tokenizers tornado tqdm transformers typing-extensions ujson urllib3
    uvicorn xarray xgboost zarr
"""
_OTHER_NAME = """
    PIL=pillow IPython=ipython absl=absl-py attr=attrs bs4=beautifulsoup4 cv2=opencv-python-headless
    dateutil=python-dateutil distutils=setuptools grpc=grpcio guppy=guppy3 mpl_toolkits=matplotlib netCDF4=netcdf4
    pkg_resources=setuptools pylab=matplotlib skimage=scikit-image sklearn=scikit-learn yaml=pyyaml
"""
PACKAGE_OF_MODULE = {name.replace("-", "_"): name for name in _SAME_NAME.split()} | {
    module: package for module, _, package in (pair.partition("=") for pair in _OTHER_NAME.split())
}

MEASURING_TOOLS = frozenset(
    {"guppy3", "humanize", "memory-profiler", "objgraph", "psutil", "pympler", "tqdm"}
)
"""A script imports these to watch the bug. They are not what it is about."""

NODE_MODULES = frozenset(
    "assert buffer child_process crypto events fs http https os path perf_hooks process readline stream "  # noqa: SIM905
    "timers url util v8 vm worker_threads zlib".split()
)

_ALIASES = {str(canonicalize_name(module)): name for module, name in PACKAGE_OF_MODULE.items()} | {
    **dict.fromkeys(("opencv", "opencv-python"), "opencv-python-headless"),
    **dict.fromkeys(("python3", "cpython", "cpython3", "py"), "python"),
    **dict.fromkeys(("nodejs", "node-js"), "node"),
    "mpl": "matplotlib",
}
_AT_HOME = {"apache/arrow": "pyarrow"}


def known_modules() -> dict[str, str]:
    """The well-known Python packages, the frameworks' included, by the module that each installs."""
    names = (
        name for each in frameworks.of_runtime("python") for name in (each.name, *each.in_reports.family)
    )
    return PACKAGE_OF_MODULE | {name.replace("-", "_"): name for name in names}


def of_repository(repository: str) -> str:
    """The package that `owner/name` is the home of."""
    at_home = _AT_HOME | {
        place: name for each in frameworks.spellings() for place, name in each.repositories.items()
    }
    return at_home.get(repository.lower()) or canonical(repository.partition("/")[2])


def canonical(name: str) -> str:
    """One name for each library, however a report or a repository spells it."""
    name = canonicalize_name(name)
    owners = (each for each in frameworks.FRAMEWORKS if re.fullmatch(each.in_reports.aliases or "-", name))
    return next((each.name for each in owners), _ALIASES.get(name, name))


def packages_behind(module: str) -> list[str]:
    """The names that its package may have. Install one only if the report or the library names it too."""
    name = known_modules().get(module) or canonical(module)
    forms = ("{}", "py{}", "python-{}", "{}py", "{}-py", "{}-python")
    return [form.format(name) for form in forms] + [f"scikit-{name[2:]}"] * name.startswith("sk")
