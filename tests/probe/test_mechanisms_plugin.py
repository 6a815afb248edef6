"""The `mechanisms` plugin, in real processes. The frameworks are stand-ins with the members that it reads."""

import textwrap

import pytest

TORCH = """
import sys, time, types
class Node:
    def __init__(self, *inputs):
        self.next_functions = [(each.node, 0) for each in inputs]
class Tensor:
    __module__ = "torch"
    grad_fn = property(lambda self: self.node if isinstance(self, Tensor) else None)
    def __init__(self, node=None):
        self.node = node
    def __add__(self, other):
        return Tensor((self.node or other.node) and Node(self, other))
    def detach(self):
        return Tensor()
    def dim(self):
        return 0
sys.modules["torch"] = types.SimpleNamespace(Tensor=Tensor)
cuda = sys.modules["torch.cuda"] = types.SimpleNamespace(_initialized=True, taken=0, used=0, device_count=lambda: 1)
cuda.memory_reserved, cuda.memory_allocated = lambda _: cuda.taken, lambda _: cuda.used
state, kept = types.SimpleNamespace(total=Tensor()), []
for step in range(40):
    time.sleep(0.006)
    loss = Tensor(Node())
    {step}
"""
LOOP, STEP = 20, "script.py:23"


def seen(run, source, loop=LOOP, **options):
    options = {"counter": f"loop_{loop}", "start": 4, "stop": 40, **options}
    notes = run(textwrap.dedent(source), {"plugins": {"mechanisms": options}}).notes
    (note,) = [note for note in notes if note["kind"] == "mechanisms"]
    return note["seen"]


@pytest.mark.parametrize(
    ("step", "holder", "nodes"), [("state.total += loss", "state.total", 2), ("kept.append(loss)", "kept", 1)]
)
def test_a_kept_graph_is_named_with_its_variable_and_line(run, step, holder, nodes):
    (found,) = seen(run, TORCH.format(step=step))
    assert (found["mechanism"], found["line"]) == ("autograd-graph", STEP)
    assert (found["holder"], found["owner"], found["calls_backward"]) == (holder, "case", False)
    assert found["rate"] == pytest.approx(nodes, rel=0.25)
    assert found["statements"] == [{"line": STEP, "graphs": {"loss": "scalar"}}]


def test_a_pool_that_grows_beyond_what_is_used(run):
    (found,) = seen(run, TORCH.format(step="cuda.taken += 1 << 20"))
    assert (found["mechanism"], found["line"]) == ("caching-allocator", STEP)


def test_detached_tensors_and_a_pool_in_use_are_no_mechanism(run):
    step = "kept.append(loss.detach()); cuda.taken = cuda.used = step << 20"
    assert seen(run, TORCH.format(step=step)) == []


FORKED = """
    import os, time
    names = ["%01000d" % number for number in range(20_000)]
    if os.fork():
        os.wait()
    else:
        for step in range(40):
            time.sleep(0.006)
            sum(map(len, names[{start} : {start} + 500]))
        os._exit(0)
"""


def test_pages_that_a_forked_process_copies(run):
    (found,) = seen(run, FORKED.format(start="step * 500"), loop=6, in_children=True)
    assert (found["mechanism"], found["line"]) == ("copy-on-write", "script.py:8")
    assert (found["holder"], found["bound"], found["is_plain"]) == ("names", 20_000, True)
    assert seen(run, FORKED.format(start="0"), loop=6, in_children=True) == []


LOADER = """
    import os, sys, time, types
    names = ["%01000d" % number for number in range(20_000)]
    def item(step):
        return sum(map(len, names[step * 300 : step * 300 + 300]))
    library = {"item": item, "time": time, "own": ["%01000d" % number for number in range(40_000)]}
    exec("def collate(step): sum(map(len, own[step * 900 : step * 900 + 900]))", library)
    exec("def _worker_loop(step): time.sleep(0.006); item(step); collate(step); item(step)", library)
    if os.fork():
        os.wait()
    else:
        sys.modules["torch.utils.data._utils.worker"] = types.SimpleNamespace(_worker_info=True)
        for step in range(40):
            library["_worker_loop"](step)
        os._exit(0)
"""


def test_a_loaders_own_copying_is_not_put_on_the_line_that_iterates_over_it(run):
    (found,) = seen(run, LOADER, loop=12, in_children=True)
    assert (found["line"], found["holder"]) == ("script.py:4", "names")


COMPILING = """
    import time
    jax = {}
    exec(compile("def backend_compile(f=int, *x): f(*x)", "/jax/compiler.py", "exec"), jax)
    def score(rate):
        return rate
    for step in range(40):
        time.sleep(0.006)
        jax["backend_compile"](); jax["backend_compile"](); jax["backend_compile"](score, step)
"""


def test_a_function_is_not_given_the_other_compilations_of_its_line(run):
    (found,) = seen(run, COMPILING, loop=6)
    assert (found["mechanism"], found["function"]) == ("recompilation", "score")
    assert found["rate"] == pytest.approx(1, rel=0.25)
