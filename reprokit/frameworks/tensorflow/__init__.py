"""TensorFlow, and the Keras and tensorflow-io that go with it."""

import re
from collections.abc import Iterable, Mapping

from packaging.version import Version

from reprokit.errors import ResolveError
from reprokit.frameworks.base import Buffers, Framework, Remedy, Triaged
from reprokit.frameworks.cures.tensorflow import cures
from reprokit.frameworks.observed import Observed
from reprokit.frameworks.switches import Switch, argument, setting, statement
from reprokit.frameworks.tensorflow.in_reports import TensorFlowInReports

_IO = "tensorflow-io"
_CLEAR_SESSION = Remedy(
    "clear_session", "call `tf.keras.backend.clear_session()` in the loop", call="clear_session"
)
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
    shrink = {"op": op, "line": line, "to": size}
    if op == "cache":
        # In 2.5 to 2.12 a cache in a file can grow just as fast, so its failure clears nothing.
        return [
            Remedy("cache-to-file", f"give the `cache` at `{line}` a file name", shrink=shrink),
            Remedy("without-cache", f"remove the `cache` at `{line}`", shrink=shrink | {"to": 0}),
        ]
    return [Remedy(f"smaller-{op}", f"give the `{op}` at `{line}` a buffer of {size:,}", shrink=shrink)]


class TensorFlow(Framework):
    name = "tensorflow"
    title = "TensorFlow"
    packages = ("tensorflow-cpu", "tensorflow-gpu", "tf-nightly", "tf-nightly-cpu")
    key = "tf"
    modules = ("tensorflow", "keras")
    add_ons = (_IO, "keras", "tensorboard", "tensorflow-estimator", "tensorflow-text", "tf-keras")
    nightly = "tf-nightly"
    nightly_add_ons = {"keras": "keras-nightly", "tensorboard": "tb-nightly", "tf-keras": "tf-keras-nightly"}
    table = "releases.toml"
    cuda_extra = "and-cuda"
    hub_weights = "*.h5"
    gpu_check = (
        "import tensorflow as tf\n"
        "if not tf.test.is_built_with_cuda():\n"
        "    raise SystemExit('This build of TensorFlow has no CUDA in it.')\n"
        "from tensorflow.python.client import device_lib\n"
        "sees_gpu = any(device.device_type == 'GPU' for device in device_lib.list_local_devices())"
    )
    gpu_step = (
        "import numpy, tensorflow as tf\n"
        "layers = tf.keras.layers\n"
        "model = tf.keras.Sequential([layers.Conv2D(4, 3), layers.Flatten(), layers.Dense(1)])\n"
        "model.compile('adam', 'mse')\n"  # from 2.11 on, the optimizer is compiled with XLA
        "model.fit(numpy.ones((8, 8, 8, 3), 'float32'), numpy.ones((8, 1), 'float32'), verbose=0)"
    )
    shown_with = (_IO,)
    allocator_variables = ("TF_GPU_ALLOCATOR", "TF_FORCE_GPU_ALLOW_GROWTH")
    thread_variables = ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS")
    has_mechanisms = True
    in_reports = TensorFlowInReports()
    buffers = Buffers(
        "tf.data", re.compile(rb"\.\s*(shuffle|cache|prefetch)\s*\("), "datasets", _buffer_remedies
    )

    def is_needed(self, imported: Iterable[str], s3: bool) -> bool:
        return s3 or any(name.startswith(("tensorflow", "keras", "tf-")) for name in imported)

    def wanted_by(self, package: str) -> str | None:
        return None if package == "tf-nightly-cpu" else super().wanted_by(package)

    def companions(self, version: str, s3: bool) -> dict[str, str]:
        series = self.series_of(version)
        return {_IO: series.s3} if s3 and series and series.s3 and series.s3 != "built-in" else {}

    def loads_cuda(self, packages: Mapping[str, str]) -> bool:
        return "tensorflow-cpu" not in packages

    def require_s3(self, packages: Mapping[str, str]) -> None:
        if not self._has_s3(packages) and _IO not in packages:
            raise ResolveError(
                f"TensorFlow {self.version_in(packages)} cannot read from S3: it has no matching {_IO}.",
                "Use a release up to 2.16, or a variant with `services = false`.",
            )

    def s3_variables(self, packages: Mapping[str, str], address: str) -> dict[str, str]:
        # The built-in client wants no scheme. tensorflow-io ignores S3_USE_HTTPS, so it needs one.
        return {"S3_ENDPOINT": address} if self._has_s3(packages) else {}

    def _has_s3(self, packages: Mapping[str, str]) -> bool:
        series = self.series_of(self.version_in(packages) or "")
        return series is not None and series.s3 == "built-in"

    def remedies(self, cause: str) -> list[Remedy]:
        return [] if cause in ("allocator", "buffer", "none") else [_CLEAR_SESSION]

    def cures(self, case: Observed) -> Iterable[Remedy]:
        return cures(case, self.version_in(case.packages) or "0")

    def switches(self, source: str, packages: Mapping[str, str]) -> list[Switch]:
        def call(name: str, title: str, code: str) -> Switch:
            return statement(name, title, code, "import tensorflow as tf", self.modules)

        release = Version(self.version_in(packages) or "0").release[:2]
        found = [
            argument("no-jit", "no JIT", "jit_compile", "True", "False"),
            argument("no-jit", "no JIT", "experimental_compile", "True", "False"),
        ]
        if release >= (2, 9):  # before, oneDNN was off unless asked for
            found.append(setting("onednn-off", "oneDNN off", TF_ENABLE_ONEDNN_OPTS="0"))
        if release >= (2, 0) and _MAKES_A_GRAPH.search(source):
            prefix = "" if release >= (2, 3) else "experimental_"
            found.append(call("eager", "eager mode", f"tf.config.{prefix}run_functions_eagerly(True)"))
            options = "tf.config.optimizer.set_experimental_options({'disable_meta_optimizer': True})"
            found.append(call("no-grappler", "Grappler off", options))
        return found

    def labels(self, found: Triaged) -> list[str]:
        labels = [
            "type:performance" if found.is_memory else "type:bug",
            found.version and f"TF {'.'.join(found.version.split('.')[:2])}",
            next((label for label, use in _COMPONENTS.items() if re.search(use, found.source)), None),
            "stat:awaiting response" if found.awaits_reporter else None,
            "stat:awaiting tensorflower" if found.shows_in_newest else None,
        ]
        return [label for label in labels if label]
