"""Real crashes and errors, and where each is said to have happened."""

import pytest

pytestmark = pytest.mark.engine


def test_a_segmentation_fault_has_its_python_line_and_native_frames(cli, engine):
    trial = cli.trial(engine, "import ctypes\ndef read():\n    ctypes.string_at(0)\nread()\n")
    assert (trial["outcome"], trial["signal"]) == ("crashed", 11)
    assert trial["stack"]["python"][-2:] == ["case.py:3", "case.py:4"]
    assert trial["crash"]["frames"] == ["string_at"]
    assert any(frame.startswith("string_at (_ctypes") for frame in trial["stack"]["native"])


def test_a_crash_in_a_thread_that_python_does_not_know_has_that_threads_frames(cli, engine):
    script = """\
        import ctypes, time
        libc = ctypes.CDLL(None)
        libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.atoi, None)
        time.sleep(20)
    """
    trial = cli.trial(engine, script)
    assert trial["signal"] == 11
    assert "atoi (libc.so.6)" in trial["stack"]["native"]


def test_an_error_has_its_frames_and_its_cause(cli):
    script = """\
        def look_up():
            try:
                {}["key"]
            except KeyError as error:
                raise ValueError("no such\\nlayer") from error
        look_up()
    """
    cli.write("case.py", script)
    (trial,) = cli.json("run", "case.py")["trials"]
    assert (trial["error"]["type"], trial["error"]["message"]) == ("ValueError", "no such\nlayer")
    assert [cause["type"] for cause in trial["error"]["causes"]] == ["KeyError"]
    assert trial["stack"] == {"python": ["case.py:5", "case.py:6"], "native": []}
