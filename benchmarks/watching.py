"""Whether `watch` is right on ten running programs, half of them flat, and what it costs them.

    python benchmarks/watching.py [--seconds 30] [--at-once 5]

The cost is the processor time that `watch` takes between its first sample and its last, as a share of one core.
That is the most that it can take from a program that wants the whole machine.
"""

import argparse
import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import reprokit
from reprokit.progress import TrialSampled

PRELUDE = """
import collections, os, random, signal, threading, time
signal.alarm({seconds})
def forever(step):
    while True:
        step(); sum(range(20_000)); time.sleep(0.01)
def workers(*steps):
    model = b"m" * (200 << 20)
    for step in steps:
        if not os.fork():
            signal.alarm({seconds}); forever(step)
    signal.pause()
kept, recent = [], collections.deque(maxlen=100)
leak = lambda size=20_000: kept.append(b"x" * size)
cache = lambda: recent.append(b"x" * 200_000)
temporary = lambda: len(b"x" * random.randrange(20 << 20))
"""
# What grows in each, if anything.
PROGRAMS = {
    "a list": ("forever(leak)", "memory"),
    "a slow leak among temporaries": ("forever(lambda: (leak(4000), len(b'x' * 500_000)))", "memory"),
    "one worker of three": ("workers(cache, leak, cache)", "memory"),
    "open files": ("forever(lambda: random.random() < 0.2 and os.open('/', 0))", "descriptors"),
    "threads": (
        "forever(lambda: random.random() < 0.05 and threading.Thread(target=time.sleep, args=[999]).start())",
        "threads",
    ),
    "arithmetic": ("forever(int)", None),
    "a full cache": ("forever(cache)", None),
    "a sawtooth": ("forever(lambda: leak(200_000) if len(kept) < 150 else kept.clear())", None),
    "large temporaries": ("forever(temporary)", None),
    "workers that share a model": ("workers(cache, cache, int)", None),
}


def judge(name, seconds):
    code, expected = PROGRAMS[name]
    source = PRELUDE.format(seconds=seconds + 60) + code
    program = subprocess.Popen([sys.executable, "-c", source], start_new_session=True)
    clocks = []

    def listen(event):
        if isinstance(event, TrialSampled):
            clocks.append((time.monotonic(), time.process_time()))

    try:
        resource.prlimit(program.pid, resource.RLIMIT_AS, (4 << 30, 4 << 30))
        time.sleep(2)
        run = reprokit.watch(program.pid, for_=seconds, listener=listen)
    finally:
        os.killpg(program.pid, signal.SIGKILL)
        program.wait()
    (trial,), (first, *_, last) = run.trials, clocks
    growth = {"memory": trial, "descriptors": trial.descriptors, "threads": trial.thread_count}
    is_right = run.reproduced is bool(expected) and (not expected or growth[expected].verdict == "growing")
    return is_right, (last[1] - first[1]) / (last[0] - first[0]), run.headline


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--at-once", type=int, default=5)
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does
    with ProcessPoolExecutor(options.at_once) as pool:
        results = list(pool.map(judge, PROGRAMS, [options.seconds] * len(PROGRAMS)))
    for name, (is_right, cost, headline) in zip(PROGRAMS, results, strict=True):
        print(f"{name}: {'right' if is_right else 'WRONG'}, {cost:.2%} of a core. {headline}")
    right, most = sum(each[0] for each in results), max(each[1] for each in results)
    print(f"{right} of {len(results)} right, with at most {most:.2%} of a core")


if __name__ == "__main__":
    main()
