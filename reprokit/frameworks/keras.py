"""Keras 3, which runs on TensorFlow, JAX or PyTorch."""

import re
from collections.abc import Mapping

_BACK_END = "(jax|torch|tensorflow)"
# As a shell command, a line of keras.json, or what Keras prints as it starts.
_SET = re.compile(rf"keras_backend\W{{1,8}}{_BACK_END}|[\"']backend[\"']\W{{1,4}}{_BACK_END}")


def variables(packages: Mapping[str, str]) -> dict[str, str]:
    """Those that these packages need. Keras imports TensorFlow unless told otherwise, even where it is missing."""
    installed = [name for name in ("jax", "torch") if name in packages]
    has_tensorflow = any(re.fullmatch(r"(tensorflow|tf-nightly)(-[cg]pu)?", name) for name in packages)
    is_the_only_one = len(installed) == 1 and not has_tensorflow
    return {"KERAS_BACKEND": installed[0]} if is_the_only_one and "keras" in packages else {}


def named_back_end(code: str, clauses: list[str]) -> str | None:
    """The back end that a report names as failing, if its script leaves that open. The title is the first clause."""
    if not re.search(r"(?<![\w.])keras\b", code) or "KERAS_BACKEND" in code:
        return None
    title, *rest = (clause.lower().replace("pytorch", "torch") for clause in clauses)
    if found := next(filter(None, map(_SET.search, [title, *rest])), None):
        return found[1] or found[2]
    worded = [each for each in [title, *rest] if re.search(r"back.?end", each)]
    # A script on any back end may import TensorFlow for its data. Then only the word "backend" says which.
    if re.search(r"\btensorflow\b", code):
        if re.search(r"\b(?:tf|tensorflow)\.keras\b|from tensorflow import keras", code):
            return None
        named = (re.search(rf"\b{_BACK_END} (?:as (?:\w+ )?)?back.?end", each) for each in worded)
    else:
        named = (re.search(rf"\b{_BACK_END}\b", each) for each in [title, *worded])
    return next((found[1] for found in named if found), None)
