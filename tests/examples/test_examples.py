"""What reprokit says, whole, of made-up runs. After a change of wording, run `make examples` and read the diff.

Each public function of a module here is an example. Its name is its heading in the `.md` beside the module, and it
yields the texts under that heading.
"""

import datetime
import inspect
import os
from pathlib import Path

import pytest

from tests.examples import findings, headlines, imports, replies, verdicts
from tests.reports.made_runs import MadeRun


def examples_in(module):
    for name, member in vars(module).items():
        if inspect.isfunction(member) and member.__module__ == module.__name__ and not name.startswith("_"):
            yield name.replace("_", " "), member


@pytest.mark.parametrize(
    "module", [findings, headlines, imports, replies, verdicts], ids=lambda module: module.__name__
)
def test_the_examples_read_as_they_are_stored(module, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_TEMPLATES", str(tmp_path / "templates"))

    def make(*args, **named):
        made = MadeRun(tmp_path / "runs", *args, **named)
        made.run.created, made.run.reprokit = datetime.datetime(2024, 6, 1, tzinfo=datetime.UTC), "1.0"
        return made

    parts = []
    for heading, example in examples_in(module):
        texts = [text.strip() for text in (example(make) if example.__code__.co_argcount else example())]
        assert texts, heading
        parts += [f"# {heading}", *texts]
    written, stored = "\n\n".join(parts) + "\n", Path(module.__file__).with_suffix(".md")
    if os.environ.get("REPROKIT_WRITE_EXAMPLES"):
        stored.write_text(written, encoding="utf-8")
    assert written == stored.read_text(encoding="utf-8"), "If the change is meant, run `make examples`."
