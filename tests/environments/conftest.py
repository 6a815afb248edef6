import contextvars

import pytest

from reprokit.cases.model import EnvironmentSpec
from reprokit.environments import python_indexes, target
from reprokit.environments.resolve import resolve


@pytest.fixture
def locked(tmp_path, monkeypatch):
    """Resolves with an empty cache. Its interpreters are those of the shipped locks."""
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))

    def make(*requirements, indexes=(), glibc=28, python="3.12", **spec):
        def work():
            python_indexes.put_first(map(python_indexes.parse_index, indexes))
            target.use_glibc(lambda: f"glibc 2.{glibc}")
            wanted = EnvironmentSpec(requirements=list(requirements), python=python, **spec)
            return resolve(wanted, "python", "linux-64")

        return contextvars.copy_context().run(work)

    return make
