"""Peak held memory against planted sizes. The interpreter itself holds up to 15 MiB."""

import pytest

from reprokit.units import MIB

pytestmark = pytest.mark.engine


def peak_mib(cli, engine, script):
    trial = cli.trial(engine, script, "--memory", "400m")
    assert trial["outcome"] == "completed"
    return trial["peak_bytes"] / MIB


def test_a_spike_between_samples_counts(cli, engine):
    # One call faults the pages in and the next frees them.
    script = """
        import mmap, time
        time.sleep(0.5)
        mmap.mmap(-1, 150 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()
        time.sleep(0.5)
    """
    assert 148 < peak_mib(cli, engine, script) < 170


def test_forked_processes_share_their_pages(cli, engine):
    script = """
        import os, time
        kept = b"x" * (150 << 20)
        for _ in range(4):
            if not os.fork():
                time.sleep(1)
                os._exit(0)
        time.sleep(1.2)
    """
    assert 148 < peak_mib(cli, engine, script) < 180


def test_shared_memory_counts(cli, engine):
    script = """
        import time
        with open("/dev/shm/block", "wb") as file:
            for _ in range(100):
                file.write(bytes(1 << 20))
        time.sleep(0.3)
    """
    assert 98 < peak_mib(cli, engine, script) < 120


def test_page_cache_does_not_count(cli, engine):
    script = """
        import mmap, os, time
        with open("/tmp/large", "wb") as file:
            for _ in range(450):
                file.write(bytes(1 << 20))
        with open("/tmp/large", "rb") as file:
            mmap.mmap(file.fileno(), 100 << 20, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ).close()
        time.sleep(0.3)
    """
    assert peak_mib(cli, engine, script) < 25
