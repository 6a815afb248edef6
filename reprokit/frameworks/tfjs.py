"""TensorFlow.js: several npm packages that only work at one version."""

from reprokit.frameworks.base import Framework
from reprokit.frameworks.in_reports import InReports

_CORE = "@tensorflow/tfjs"
_NODE = "@tensorflow/tfjs-node"

TENSORFLOW_JS = Framework(
    name=_CORE,
    title="TensorFlow.js",
    runtime="node",
    key="tf",
    leads=False,
    # tfjs-node's own download is 2.9.1. Its C interface is the same, and conda-forge's 2.8.0 has the headers.
    native={_NODE: 'libtensorflow[version="==2.8.0",build="cpu*"]'},
    in_reports=InReports(
        aliases=r"(?:@tensorflow/)?tfjs(?:-node(?:-gpu)?)?|(?:tensorflow|tf)-?js",
        usual_imports={
            "tf": f"const tf = require('{_CORE}');",
            "tf.node.": f"const tf = require('{_NODE}');",
        },
        for_the_cpu={f"{_NODE}-gpu": _NODE},
        official=rf"{_CORE}(?:-(?:node(?:-gpu)?|core|layers|data|converter|backend-(?:cpu|wasm|webgl)))?",
        version_part=r"\btfjs[\"']? ?: ?(.*)",
    ),
)
