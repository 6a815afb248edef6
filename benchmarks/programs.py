"""Makes real programs whose memory is known by construction: programs.py SEED prints one.

A seed picks one of each: the shape of the growth, the noise over it, where the loop is, the phases around it,
and the process that it runs in. That may be a server, which has no loop of its own. Some leaks are small.
"""

import random
import sys
import textwrap
from dataclasses import dataclass

MIB = 1024**2
# Each shape is the body of `State.step(self, i)`. A leak keeps SIZE bytes a step, on average.
LEAKS = {
    "steady": "self.kept.append(block(SIZE))",
    "small-objects": "self.kept.extend(map(block, [23] * (SIZE // 72)))",
    "arrays": "self.kept.append(np.ones(SIZE // 8))",
    "native": "ctypes.memset(malloc(SIZE), 1, SIZE)",
    "random-sizes": "self.kept.append(block(self.random.randrange(2 * SIZE)))",
    "stairs": "if i % PERIOD == 0:\n    self.kept.append(block(SIZE * PERIOD))",
    "string": "self.text += block(SIZE)",
    # An entry takes 32 bytes for its key, and from 30 to 60 in a table that doubles: 74 in the long run.
    "dict": "self.seen.update(dict.fromkeys(range(i * (SIZE // 74), (i + 1) * (SIZE // 74))))",
    "behind-a-cache": "self.kept.append(block(SIZE))\nif i < STEPS // 4:\n    self.kept.append(block(2 * SIZE))",
}
LOOK_ALIKES = {
    "flat": "block(SIZE)",
    "early-cache": "self.early(i)",
    "late-cache": "self.late(i)",
    "random-keys": "self.late(self.random.randrange(1 + STEPS // 8))",
    "ring": "self.ring.append(block(SIZE))",
    "sawtooth": "self.kept.append(block(4 * SIZE))\nif i % (4 * PERIOD) == 0:\n    self.kept.clear()",
    "one-jump": "if i == STEPS * 3 // 5:\n    self.kept.append(block(SIZE * STEPS))",
    "first-touch": "self.table[i] = i",
}
NOISES = {
    "quiet": "pass",
    "small-temporaries": "self.scratch = block(self.random.randrange(1, 300_000))",
    "large-temporaries": "self.scratch = np.ones(self.random.randrange(1, NOISE // 8))",
    "garbage": "self.garbage.append(block(NOISE // 20))\nif len(self.garbage) > 20:\n    self.garbage.clear()",
    "cycles": "node = [block(20_000)]\nnode.append(node)\ndel node\nif i % 50 == 0:\n    gc.collect(1)",
}
# Each defines `run(state)`. The loop that makes the steps is on the line that ends in `#`.
LOOPS = {
    "for": "def run(state):\n    for i in range(STEPS):  #\n        state.step(i)",
    "while": "def run(state):\n    i = 0\n    while i < STEPS:  #\n        state.step(i)\n        i += 1",
    "comprehension": "def run(state):\n    [state.step(i) for i in range(STEPS)]  #",
    "generator": """
        def batches():
            for i in range(STEPS):  #
                yield i
        def run(state):
            for i in batches():  #
                state.step(i)""",
    "epochs": """
        def run(state):
            for epoch in range(5):
                for batch in range(STEPS // 5):  #
                    state.step(epoch * (STEPS // 5) + batch)""",
    "inner-work": """
        def run(state):
            for i in range(STEPS):  #
                total = 0
                for j in range(300):
                    total += j
                state.step(i)""",
    "thread": """
        def work(state):
            for i in range(STEPS):  #
                state.step(i)
        def run(state):
            thread = threading.Thread(target=work, args=(state,))
            thread.start()
            while thread.is_alive():
                time.sleep(0.002)""",
    "coroutine": """
        async def beat():
            while True:
                await asyncio.sleep(0.001)
        async def serve(state):
            heart = asyncio.ensure_future(beat())
            for i in range(STEPS):  #
                state.step(i)
                await asyncio.sleep(0)
        def run(state):
            asyncio.run(serve(state))""",
    "marked-callback": """
        def run(state):
            def on_message(i):
                # reprokit: step  #
                state.step(i)
            for i in range(STEPS):
                on_message(i)""",
}
# `run` is the client. The server has the state, and the loop that drives it is in the standard library.
SERVER = """
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.server.state.step(int(self.request.recv(20)))
            self.request.sendall(b"done")
    def serve():
        with socketserver.UnixStreamServer("server", Handler) as server:
            server.state = State()
            server.serve_forever()
    def run(state):
        while not os.path.exists("server"):
            time.sleep(0.05)
        time.sleep(0.1)
        for i in range(STEPS):  {}#
            with socket.socket(socket.AF_UNIX) as client:
                client.connect("server")
                client.sendall(b"%d" % i)
                client.recv(4)"""
SERVED = """
    def start(role):
        return subprocess.Popen([sys.executable, __file__, role])
    if sys.argv[1:]:
        serve() if sys.argv[1] == "server" else main()
    else:
        server = start("server")
        {}
        server.terminate()"""
SERVERS = {
    "server-and-client": SERVED.format('start("client").wait()'),
    "server-under-client": SERVED.format("main()"),
}
FLAT_LOOP = "for _ in range(OTHER):\n    block(50_000)\n    time.sleep(0.004)"
BEFORE = {
    "nothing": "pass",
    "one-allocation": "weights = block(30_000_000)",
    "quick-loading": "rows = [block(20_000) for _ in range(1000)]\nprint(rows[0][0])",
    "flat-loop": FLAT_LOOP,
    "monitor": "threading.Thread(target=monitor, daemon=True).start()",
}
AFTER = {
    "nothing": "pass",
    "flat-loop": FLAT_LOOP,
    "idle": "time.sleep(OTHER * 0.004)",
    "clear": "del state\ngc.collect()\ntime.sleep(0.7)",
    "clear-and-loop": f"del state\ngc.collect()\n{FLAT_LOOP}",
}
WORKERS = """
    workers = [multiprocessing.get_context({0!r}).Process(target=main) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()"""
PROCESSES = {
    "main": "main()",
    "forked": WORKERS.format("fork"),
    "spawned": WORKERS.format("spawn"),
    "subprocess": "main() if sys.argv[1:] else subprocess.run([sys.executable, __file__, 'child'], check=True)",
}
LIBRARY = """\
import asyncio, collections, ctypes, functools, gc, multiprocessing, os, random, resource, socket, socketserver
import subprocess, sys, threading, time
import numpy as np
{constants}
malloc = ctypes.CDLL(None).malloc
malloc.restype = ctypes.c_void_p
def block(size):
    return b"x" * size
def monitor():
    while True:
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        time.sleep(0.05)
class State:
    def __init__(self):
        self.kept, self.garbage, self.seen, self.text = [], [], {{}}, bytearray()
        self.random = random.Random(SEED)
        self.ring = collections.deque(maxlen=STEPS // 3)
        self.early = functools.lru_cache(int(STEPS * EARLY))(lambda key: block(SIZE))
        self.late = functools.lru_cache(int(STEPS * LATE))(lambda key: block(SIZE))
        self.table = np.empty((STEPS, SIZE // 8 if FILLS else 1))
    def step(self, i):
{step}
        time.sleep(PAUSE)
{loop}
"""
MAIN = """\
def main():
{before}
    state = State()
    run(state)
{after}
if __name__ == "__main__":
{process}
"""


@dataclass(frozen=True)
class Program:
    traits: tuple[str, ...]
    files: dict[str, str]
    leak: int
    """Bytes a step; 0 for a program that is bounded."""
    step_lines: list[str]
    """`FILE:LINE` of each loop that can be said to make the steps."""
    steps: int
    is_small: bool
    """The leak adds 2 MiB at most, which a trial may be too short to see."""


def generate(seed: int) -> Program:
    dice = random.Random(seed)
    leaks = dice.random() < 0.55
    shapes = LEAKS if leaks else LOOK_ALIKES
    shape, noise, loop, before, after = (
        dice.choice(list(each)) for each in (shapes, NOISES, LOOPS, BEFORE, AFTER)
    )
    process = dice.choice(["main", "main", *PROCESSES, *SERVERS])
    if process in SERVERS:
        loop = dice.choice(["client", "marked-client"])
    loops = LOOPS | {"client": SERVER.format(""), "marked-client": SERVER.format("# reprokit: step  ")}
    in_module = dice.random() < 0.5
    pace = dice.choices(["steady", "few-steps", "quick"], [8, 1, 1])[0]
    steps = dice.choice([10, 15]) if pace == "few-steps" else 5 * round(10 ** dice.uniform(1.5, 2.5))
    total = 2 ** dice.uniform(2.5, 6) * MIB / (8 if pace == "few-steps" else 1)
    is_small = leaks and dice.random() < 0.25
    if is_small:
        total = max(2 ** dice.uniform(-3, 1) * MIB, 300 * steps)
    constants = {
        "SEED": seed,
        "STEPS": steps,
        "SIZE": int(total / steps),
        "PERIOD": max(1, steps // dice.randint(20, 40)),
        "NOISE": int(dice.uniform(2, 12) * MIB),
        "EARLY": round(dice.uniform(0.1, 0.7), 2),
        "LATE": round(dice.uniform(1.1, 2.6), 2),
        "FILLS": shape == "first-touch",
        "OTHER": dice.randint(150, 600),
        "PAUSE": round(dice.uniform(1.2, 2.5) / steps, 5) if pace == "steady" else 0,
    }
    library = LIBRARY.format(
        constants="\n".join(f"{name} = {value}" for name, value in constants.items()),
        step=_indented(f"{shapes[shape]}\n{NOISES[noise]}", 2),
        loop=_indented(loops[loop], 0),
    )
    main = MAIN.format(
        before=_indented(BEFORE[before]),
        after=_indented(AFTER[after]),
        process=_indented((PROCESSES | SERVERS)[process]),
    )
    files = (
        {"lib.py": library, "repro.py": f"from lib import *\n{main}"}
        if in_module
        else {"repro.py": library + main}
    )
    lines = [
        f"{name}:{number}"
        for name, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if line.endswith("#")
    ]
    traits = (
        "small-" * is_small + shape,
        noise,
        pace,
        loop,
        "module" if in_module else "script",
        before,
        after,
        process,
    )
    return Program(traits, files, int(total / steps) if leaks else 0, lines, steps, is_small)


def _indented(code: str, depth: int = 1) -> str:
    return textwrap.indent(textwrap.dedent(code).strip("\n"), "    " * depth)


if __name__ == "__main__":
    program = generate(int(sys.argv[1]))
    print(f"# {', '.join(program.traits)}: {program.leak} bytes a step")
    for name, text in program.files.items():
        print(f"# {name}\n{text}")
