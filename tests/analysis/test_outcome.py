from reprokit.analysis.outcome import Ending, classify
from reprokit.cases.model import Limits


def test_a_kill_for_the_machines_own_lack_of_memory_is_not_the_cases():
    outcome, reason = classify(Ending(1, signal=9, oom_kills=1, reached_limit=False), Limits(), "")
    assert outcome == "interrupted"
    assert "2 GiB" in reason


def test_the_error_is_found_above_what_node_prints_after_it():
    stderr = "TypeError: x is not a function\n    at main (case.js:3:1)\n\nNode.js v20.20.2\n"
    assert classify(Ending(1, exit_code=1), Limits(), stderr)[1].endswith(": TypeError: x is not a function")


def test_the_reason_is_the_error_inside_autographs():
    stderr = """Traceback (most recent call last):
ValueError: in user code:

    File "training.py", line 1284, in train_function  *

    ValueError: Cannot take the length of shape with unknown rank.

    Call arguments received by layer 'pool':
"""
    assert classify(Ending(1, exit_code=1), Limits(), stderr) == (
        "failed",
        "It exited with code 1: ValueError: Cannot take the length of shape with unknown rank.",
    )
