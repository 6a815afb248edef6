import threading

import pytest

from tests.trackers.fake_github import TOKEN, FakeGitHub


@pytest.fixture
def github(monkeypatch):
    """A stand-in for GitHub on loopback. Every request of the test goes to it."""
    with FakeGitHub() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        monkeypatch.setenv("GITHUB_API_URL", server.api)
        monkeypatch.setenv("GH_TOKEN", TOKEN)
        monkeypatch.delenv("GITHUB_TOKEN", raising=False)
        yield server
        server.shutdown()
        thread.join()
