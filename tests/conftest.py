"""Fixtures for real engines. With REPROKIT_REQUIRE_ENGINES set, as in CI, a skipped test fails.

A trial starts several times sooner on the local engine, so a test runs there unless it asks for `engine` or `docker`,
has the mark `on_docker`, or REPROKIT_ENGINE is set.
"""

import functools
import os

import hypothesis
import pytest

from reprokit import progress
from reprokit.cases.model import EnvironmentSpec
from reprokit.cli.printing import Printer
from reprokit.engines.choose import EngineChoice
from reprokit.environments.downloads import fetch_all
from reprokit.environments.resolve import resolve
from reprokit.environments.tools import tools
from reprokit.errors import ReprokitError
from tests.support.cli import Cli
from tests.support.index import Index

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("seeded")


@functools.cache
def _why_not(name):
    try:
        engine = EngineChoice(name).open()
        engine.build(resolve(EnvironmentSpec(), "python", engine.facts.platform))
        fetch_all(tools(engine.facts.platform).values())  # a test's own index does not have them
    except ReprokitError as error:
        return f"no {name} engine: {error.message}"
    return None


def _need(name):
    if reason := _why_not(name):
        pytest.skip(reason)
    return name


def _named_engine(item):
    if "engine" in item.fixturenames:
        return item.callspec.params["engine"]
    return "docker" if "docker" in item.fixturenames else None


def pytest_itemcollected(item):
    if _named_engine(item):
        item.add_marker("engine")


def pytest_collection_modifyitems(items):
    """Files that need an engine go first, so that the workers end together on quick tests."""
    slow = {item.path for item in items if item.get_closest_marker("engine")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(autouse=True)
def _ready_engine(request, monkeypatch):
    """It comes before other fixtures, which may put an index of their own in place of the real one."""
    item = request.node
    if named := _named_engine(item):
        _need(named)
    elif item.get_closest_marker("engine"):
        usual = "docker" if item.get_closest_marker("on_docker") else "local"
        is_local = os.environ.get("REPROKIT_ENGINE", usual) == "local"
        first, second = ("local", "docker") if is_local else ("docker", "local")
        monkeypatch.setenv("REPROKIT_ENGINE", _need(second if _why_not(first) else first))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("REPROKIT_REQUIRE_ENGINES"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped here. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _printed_progress():
    with progress.listening(Printer()):
        yield


@pytest.fixture(params=["docker", "local"])
def engine(request):
    """The name of each real engine in turn."""
    return request.param


@pytest.fixture
def docker():
    """The Docker SDK's client for the real engine."""
    from reprokit.engines.docker.client import connect

    with connect() as api:
        yield api


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture
def index(monkeypatch):
    """An empty package index on loopback, which reprokit is set to use."""
    with Index() as served:
        monkeypatch.setenv("UV_DEFAULT_INDEX", served.url)
        yield served
