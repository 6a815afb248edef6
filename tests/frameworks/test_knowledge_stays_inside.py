"""Outside `frameworks/` and the probe, no code names a framework. Comments and docstrings may give examples."""

import ast
import re
from pathlib import Path

import reprokit

SOURCE = Path(reprokit.__file__).parent
NAMES = re.compile(r"tensorflow|tfjs|tfds|keras|torch|jax|(?<![a-z])tf(?![a-z])", re.IGNORECASE)
RELEASED = {
    "cases/model.py": {"tf", "torch", "jax"},  # the keys in case.toml
    "cases/config.py": {"tf"},  # that key, as the example in an error
    "cases/overrides.py": {"tf", "torch", "jax"},  # the options
    "options.py": {"tf", "tensorflow", "torch", "jax"},  # the options and their help
    "cli/runs.py": {"tensorflow", "torch", "jax"},  # the templates' names
    "runs/findings/explanation.py": {"tensorflow"},  # the JSON field `explanation.tensorflow`
    "analysis/plugin_notes.py": {"tensorflow"},  # the probe's note that fills that field
    "bugs/memory/explaining/keepers.py": {"tensorflow"},  # fills it
    "bugs/memory/explaining/wording.py": {"tensorflow"},  # reads it
}


def named_in(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    # An escape is blanked so that the `b` of a pattern's `\btf` does not hide the name.
    return {name.lower() for name in NAMES.findall(re.sub(r"\\\w", " ", ast.unparse(tree)))}


def test_the_scan_sees_code_and_not_prose():
    assert named_in('"""TensorFlow."""\nplatform = 1  # Keras') == set()
    assert named_in('has_tensorflow = re.search(r"\\btf\\.data", f"{x} PyTorch")') == {
        "tensorflow",
        "tf",
        "torch",
    }


def test_only_released_names_are_outside():
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    found = {
        name: named_in(path.read_text()) - RELEASED.get(name, set())
        for name, path in files.items()
        if not name.startswith(("frameworks/", "probe/"))
    }
    assert {name: words for name, words in found.items() if words} == {}
