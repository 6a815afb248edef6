"""Makes programs whose output shows every call, error and freeing that their loops cause. They run on Python 3.6."""

import random
from textwrap import indent

PRELUDE = """\
import gc, sys
gc.disable()  # it runs after so many allocations, of which the agent makes some
class Item:
    def __init__(self, n): self.n = n
    def __repr__(self): return "item %d" % self.n
    def __del__(self): print("freed", self)
class Loud:
    def __init__(self, size): self.size, self.n = size, 0
    def __del__(self): print("freed", type(self).__name__, "at", self.n)
    def take(self, end=StopIteration):
        self.n += 1
        if self.n > self.size: raise end
        return Item(self.n)
class OnlyNext(Loud):
    def __next__(self): return self.take()
class Resets(OnlyNext):
    def __iter__(self):
        print("iter"); self.n = 0
        return self
class Wraps(Loud):
    def __iter__(self): return OnlyNext(self.size)
class Revives(Resets):
    def __next__(self):
        if self.n == self.size: self.n += 1; raise StopIteration
        return Item(self.n) if self.n > self.size else self.take()
class Fails(Resets):
    def __next__(self): return self.take(KeyError)
class Indexed(Loud):
    def __getitem__(self, place): return self.take(IndexError)
class Sized(Resets):
    def __len__(self): print("len"); return self.size
    def __length_hint__(self): print("hint"); return 0
    def __bool__(self): print("bool"); return False
class NoIterator(Loud):
    def __iter__(self): return self.size
class Stream(Loud):
    def __aiter__(self): print("aiter"); return self
    async def __anext__(self): return self.take(StopAsyncIteration)
class Turn:
    def __await__(self): yield
def generate(size):
    try:
        for n in range(size): yield Item(n)
    finally: print("closed")
async def stream(size):
    for n in range(size):
        await Turn()
        yield n
def drive(coroutine):
    print("turns", len(list(coroutine.__await__())))
def show(error):
    trace, places = error.__traceback__, []
    while trace:
        places.append((trace.tb_frame.f_code.co_name, trace.tb_lineno)); trace = trace.tb_next
    print(repr(error), repr(error.__context__), places)
"""
SOURCES = [
    *(kind + "(SIZE)" for kind in ["Resets", "Wraps", "Revives", "Fails", "Indexed", "Sized", "NoIterator"]),
    "OnlyNext(SIZE)",
    *["generate(SIZE)", "range(SIZE)", "(Item(n) for n in range(SIZE))", "zip(Resets(SIZE), generate(5))"],
    *["rows", "rows", "table", "shared", "shared", "[Item(1), Item(2)]", "{8, 0, 16, 3, 24}", "SIZE"],
]
ACTIONS = [
    *["print(x)", "x = None", "del x; x = 0", "print(next(shared, None))", "print(sorted(locals())[:9])"],
    *["len(rows) < 90 and rows.append(0)", "rows and rows.pop(0)", "rows.reverse()", "table[len(table)] = 0"],
    *["if passes % 2: continue", "if passes == 3: break", "if passes == 70: break", "1 / (4 - passes)"],
    "try:\n    if passes == 2: break\nfinally: print('left')",
]
PLACES = {
    "module": "BODY",
    "function": "def work():\n    BODY\n    print(list(locals()))\nprint(work())",
    "helper": "def work():\n    BODY\nfor again in range(40): work()",
    "method": "class Box:\n    def work(self):\n        BODY\nBox().work()",
    "class": "class Box:\n    BODY\nprint(sorted(vars(Box)))",
    "generator": "def work():\n    BODY\nfor got in work():\n    if got == 2: break\nprint('after')",
    "coroutine": "async def work():\n    BODY\ndrive(work())",
}
ENDINGS = [
    "for x in Fails(2): pass",
    "for x in (\n    5\n): pass",
    "print([1 / x for x in (2, 1, 0)])",
    "for x in generate(3): sys.exit(7)",
    "kept = generate(3); next(kept)",
    "def down(n):\n    for x in [n]: down(n + 1)\ndown(0)",
    "for x in range(2): assert (x, 'always true'); x is 1; '\\d'",
    "for x in range(3): raise KeyboardInterrupt",
]
VIEW = """\
print([(f.__code__.co_code, f.__code__.co_names) for f in (generate, stream, show)])
print(sorted(sys.modules), sorted(vars(__builtins__)), list(globals()), sys.path, sys.argv)
print([getattr(each, "__name__", type(each)) for each in sys.meta_path], sys.gettrace(), sys.getprofile())
print(len(sys._current_frames()), sys.getrecursionlimit(), sorted(sys.path_importer_cache))
"""


def program(seed, pieces=40):
    chance = random.Random(seed)
    parts = [PRELUDE, *(_piece(chance) for _ in range(pieces)), VIEW, ENDINGS[seed % len(ENDINGS)]]
    return "\n".join(parts) + "\n"


def _piece(chance):
    place = chance.choice(list(PLACES))
    before, _, after = PLACES[place].partition("BODY")
    head, _, margin = before.rpartition("\n")
    body = "passes = 0\n" + _loop(chance, place, depth=chance.randrange(3))
    if place == "generator":
        body += "\nyield 0"
    data = "rows, table, shared = list(range(6)), {0: 0, 1: 1}, generate(9)\n"
    text = indent(f"{head}\n{indent(body, margin)}{after}", "    ")
    return f"{data}try:\n{text}\nexcept Exception as error: show(error)"


def _loop(chance, place, depth):
    size = str(chance.choice([0, 1, 5, 5, 80 if depth == 0 else 4]))
    source, is_async = chance.choice(SOURCES), place == "coroutine" and chance.random() < 0.6
    if is_async:
        source = chance.choice(["Stream(SIZE)", "stream(SIZE)"])
    head = f"{'async ' * is_async}for x in {source}".replace("SIZE", size)
    if chance.random() < 0.25:
        form = chance.choice(["[x HEAD]", "{str(x): 1 HEAD if x}", "len({str(x) HEAD for y in 'ab'})"])
        return f"print({form})".replace("HEAD", head)
    extra = {"generator": ["yield passes"] * 4, "coroutine": ["await Turn()"] * 4}.get(place, [])
    extra += [] if place in ("module", "class") else ["if passes == 4: return Item(-1)"]
    actions = ["passes += 1", *chance.sample(ACTIONS + extra, chance.randrange(4))]
    if chance.random() < 0.2:
        head, actions = f"while print('test') or passes < {size}", ["x = 0", *actions]
    if depth:
        actions.append(_loop(chance, place, depth - 1))
    otherwise = chance.choice(["", "\nelse: print('else')"])
    return f"{head}:\n" + indent("\n".join(actions), "    ") + otherwise
