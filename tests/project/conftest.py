import pytest

from reprokit import progress


@pytest.fixture
def said():
    """The texts of the progress and the warnings so far."""
    texts = []
    with progress.listening(lambda event: texts.append(event.text)):
        yield texts
