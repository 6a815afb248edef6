import functools

import pytest

pytest.register_assert_rewrite("tests.probe.harness")

from tests.probe.harness import PYTHONS, run_both_ways  # noqa: E402


@pytest.fixture(params=PYTHONS, ids=range(len(PYTHONS)))
def run(request, tmp_path):
    return functools.partial(run_both_ways, request.param, tmp_path)
