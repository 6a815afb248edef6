"""How bug reports write about TensorFlow and Keras."""

import re
from collections.abc import Collection, Mapping

from reprokit.frameworks.in_reports import InReports
from reprokit.frameworks.keras import named_back_end


class TensorFlowInReports(InReports):
    aliases = r"tf|tensor ?flow(?:-(?:cpu|gpu|macos|intel|rocm))?|tf-(?:gpu|cpu|nightly(?:-.*)?)"
    words = {"tensorflow": "tensorflow", "tf": "tensorflow", "keras": "keras"}
    family = (
        "keras", "keras-cv", "keras-hub", "keras-nlp", "keras-tuner", "tensorboard", "tensorflow-addons",
        "tensorflow-datasets", "tensorflow-hub", "tensorflow-io", "tensorflow-probability", "tensorflow-text",
        "tf-agents", "tf-keras",
    )  # fmt: skip
    repositories = {
        f"tensorflow/{name}": f"tensorflow-{name}" for name in ("addons", "datasets", "probability")
    }
    boilerplate = (
        r"tf\s[12]\.0:\s{0,4}`?python3?\s-c\s[\"\u201c]import\s[\s\S]{0,140}?version\)[\"\u201d]`?",
        r"please make sure that this is (?:a bug|an issue related)[^<]{0,400}?tag: ?\w+_template",
        r"\be\.g\.,? tf 2\.8\b",
    )
    downloads = (r"\b(?:tfds|hub)\.load\(|\bread_data_sets\(",)
    stand_ins = {
        "data": r"\bload_data\b|\bget_(?:file|word_index)\b|\bdecode_predictions\b",
        "weights": r"\bapplications\b",
    }
    uses_gpu = (r"['\"]/?(?:device:)?gpu:\d",)
    majors = (0, 1, 2)
    main_branch_tag = "1.12.1"

    def usual_imports(self, code: str) -> dict[str, str]:
        return {"tf": "import tensorflow as tf", "tfds": "import tensorflow_datasets as tfds"}

    def namespaces(self, imports: Collection[str]) -> list[str]:
        return ["keras" if "keras" in imports else "tensorflow.keras"]

    def variables(self, code: str, clauses: list[str]) -> dict[str, str]:
        """Keras 3 runs on the back end that the report names as failing."""
        backend = named_back_end(code, clauses)
        return {"KERAS_BACKEND": backend} if backend in ("jax", "torch") else {}

    def is_unpublished(self, name: str, words: str) -> bool:
        return name == "keras" and "-tf" in words.lower()  # tf.keras numbers itself

    def may_lose_a_dot(self, name: str) -> bool:
        return "tensorflow" in name

    def add_needs(self, packages: list[str], versions: Mapping[str, str], code: str, files: str) -> list[str]:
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
