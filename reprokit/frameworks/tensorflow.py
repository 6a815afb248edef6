"""TensorFlow, and the Keras and tensorflow-io that go with it."""

import re
from collections.abc import Iterator, Mapping

from packaging.version import Version

from reprokit.frameworks.base import Buffers, Framework, Gpu, Triaged
from reprokit.frameworks.cures.tensorflow import cures
from reprokit.frameworks.in_reports import InReports
from reprokit.frameworks.keras import named_back_end
from reprokit.frameworks.remedies import Remedy, argument, between_steps, setting, statement

_IO = "tensorflow-io"
_FAMILY = (
        "keras", "keras-cv", "keras-hub", "keras-nlp", "keras-tuner", "tensorboard", "tensorflow-addons",
        "tensorflow-datasets", "tensorflow-hub", "tensorflow-io", "tensorflow-probability", "tensorflow-text",
        "tf-agents", "tf-keras",
    )  # fmt: skip
_MAKES_A_GRAPH = re.compile(r"\.function\b|\.(?:fit|predict|evaluate|(?:train|test|predict)_on_batch)\(")
# The tracker's labels, by what the script uses. The first that fits is suggested.
_COMPONENTS = {
    "comp:lite": r"\btf\.lite\b",
    "comp:dist-strat": r"\btf\.distribute\b",
    "comp:data": r"\btf\.data\b",
    "comp:keras": r"\bkeras\b",
    "comp:tf.function": r"\btf\.function\b",
}


def _buffer_remedies(op: str, line: str, size: int) -> list[Remedy]:
    def shrunk(name: str, how: str, to: int) -> Remedy:
        return Remedy(name, how, plugins={"datasets": {"shrink": {"op": op, "line": line, "to": to}}})

    if op == "cache":
        # In 2.5 to 2.12 a cache in a file can grow just as fast, so its failure clears nothing.
        return [
            shrunk("cache-to-file", f"give the `cache` at `{line}` a file name", size),
            shrunk("without-cache", f"remove the `cache` at `{line}`", 0),
        ]
    return [shrunk(f"smaller-{op}", f"give the `{op}` at `{line}` a buffer of {size:,}", size)]


def _companions(version: str, s3: bool) -> dict[str, str]:
    series = TENSORFLOW.series_of(version)
    return {_IO: series.s3} if s3 and series and series.s3 and series.s3 != "built-in" else {}


def _release(packages: Mapping[str, str]) -> tuple[int, ...]:
    return Version(TENSORFLOW.version_in(packages) or "0").release[:2]


def _switches(source: str, packages: Mapping[str, str]) -> Iterator[Remedy]:
    def call(name: str, title: str, code: str) -> Iterator[Remedy]:
        return statement(name, title, source, code, "import tensorflow as tf", TENSORFLOW.modules)

    for keyword in ("jit_compile", "experimental_compile"):
        yield from argument("no-jit", "no JIT", source, keyword, "True", "False")
    release = _release(packages)
    if release >= (2, 9):  # before, oneDNN was off unless asked for
        yield setting("onednn-off", "oneDNN off", TF_ENABLE_ONEDNN_OPTS="0")
    if release >= (2, 0) and _MAKES_A_GRAPH.search(source):
        prefix = "" if release >= (2, 3) else "experimental_"
        yield from call("eager", "eager mode", f"tf.config.{prefix}run_functions_eagerly(True)")
        options = "tf.config.optimizer.set_experimental_options({'disable_meta_optimizer': True})"
        yield from call("no-grappler", "Grappler off", options)


def _labels(found: Triaged) -> list[str]:
    labels = [
        "type:performance" if found.is_about_resources else "type:bug",
        found.version and f"TF {'.'.join(found.version.split('.')[:2])}",
        next((label for label, use in _COMPONENTS.items() if re.search(use, found.source)), None),
        "stat:awaiting response" if found.awaits_reporter else None,
        "stat:awaiting tensorflower" if found.shows_in_newest else None,
    ]
    return [label for label in labels if label]


def _variables(code: str, clauses: list[str]) -> dict[str, str]:
    """Keras 3 runs on the back end that the report names as failing."""
    backend = named_back_end(code, clauses)
    return {"KERAS_BACKEND": backend} if backend in ("jax", "torch") else {}


def _add_needs(packages: list[str], versions: Mapping[str, str], code: str, files: str) -> list[str]:
    guesses = []
    backend = re.search(r"KERAS_BACKEND\W{1,8}(jax|torch|tensorflow)", code)
    if "keras" in packages and not ({backend[1]} if backend else {"tensorflow", "torch", "jax"}) & {
        *packages
    }:
        packages.append(backend[1] if backend else "tensorflow")
        guesses.append(f"Took {packages[-1]} for Keras's back end.")
    if "tensorflow" in packages:
        # These decide whether TensorFlow imports at all, so the reporter's own are worth keeping.
        packages += [name for name in ("numpy", "protobuf") if name in versions]
        # From Keras 3 on, TensorFlow no longer pins the Keras behind tf.keras.
        if versions.get("keras", "").startswith("3.") and "keras" in files:
            packages.append("keras")
    return guesses


TENSORFLOW: Framework = Framework(
    name="tensorflow",
    title="TensorFlow",
    packages=("tensorflow-cpu", "tensorflow-gpu", "tf-nightly", "tf-nightly-cpu"),
    key="tf",
    modules=("tensorflow", "keras"),
    add_ons=(_IO, "keras", "tensorboard", "tensorflow-estimator", "tensorflow-text", "tf-keras"),
    nightly="tf-nightly",
    nightly_add_ons={"keras": "keras-nightly", "tensorboard": "tb-nightly", "tf-keras": "tf-keras-nightly"},
    table="releases.toml",
    hub_weights="*.h5",
    shown_with=(_IO,),
    allocator_variables=("TF_GPU_ALLOCATOR", "TF_FORCE_GPU_ALLOW_GROWTH"),
    thread_variables=("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"),
    buffers=Buffers(
        "tf.data", re.compile(rb"\.\s*(shuffle|cache|prefetch)\s*\("), "datasets", _buffer_remedies
    ),
    needed_by=("tensorflow", "keras", "tf-"),
    s3_package=_IO,
    cuda_extra="and-cuda",
    gpu=Gpu(
        check=(
            "import tensorflow as tf\n"
            "if not tf.test.is_built_with_cuda():\n"
            "    raise SystemExit('This build of TensorFlow has no CUDA in it.')\n"
            "from tensorflow.python.client import device_lib\n"
            "sees_gpu = any(device.device_type == 'GPU' for device in device_lib.list_local_devices())"
        ),
        step=(
            "import numpy, tensorflow as tf\n"
            "layers = tf.keras.layers\n"
            "model = tf.keras.Sequential([layers.Conv2D(4, 3), layers.Flatten(), layers.Dense(1)])\n"
            "model.compile('adam', 'mse')\n"  # from 2.11 on, the optimizer is compiled with XLA
            "model.fit(numpy.ones((8, 8, 8, 3), 'float32'), numpy.ones((8, 1), 'float32'), verbose=0)"
        ),
    ),
    remedies=(between_steps("clear_session", "tf.keras.backend.clear_session()"),),
    companions=_companions,
    cures=lambda case: cures(case, _release(case.packages)),
    switches=_switches,
    labels=_labels,
    in_reports=InReports(
        family=_FAMILY,
        aliases=r"tf|tensor ?flow(?:-(?:cpu|gpu|macos|intel|rocm))?|tf-(?:gpu|cpu|nightly(?:-.*)?)",
        words={"tensorflow": "tensorflow", "tf": "tensorflow", "keras": "keras"},
        repositories={
            f"tensorflow/{name}": f"tensorflow-{name}" for name in ("addons", "datasets", "probability")
        },
        boilerplate=(
            r"tf\s[12]\.0:\s{0,4}`?python3?\s-c\s[\"\u201c]import\s[\s\S]{0,140}?version\)[\"\u201d]`?",
            r"please make sure that this is (?:a bug|an issue related)[^<]{0,400}?tag: ?\w+_template",
            r"\be\.g\.,? tf 2\.8\b",
        ),
        downloads=(r"\b(?:tfds|hub)\.load\(|\bread_data_sets\(",),
        stand_ins={
            "data": r"\bload_data\b|\bget_(?:file|word_index)\b|\bdecode_predictions\b",
            "weights": r"\bapplications\b",
        },
        uses_gpu=(r"['\"]/?(?:device:)?gpu:\d",),
        majors=(0, 1, 2),
        main_branch_tag="1.12.1",
        usual_imports={"tf": "import tensorflow as tf", "tfds": "import tensorflow_datasets as tfds"},
        namespaces=("keras", "tensorflow.keras"),
        unpublished={"keras": "-tf"},  # tf.keras numbers itself
        may_lose_a_dot=True,
        variables=_variables,
        add_needs=_add_needs,
    ),
)
