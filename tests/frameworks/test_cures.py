"""The changes to a script that are proposed for a mechanism. Whether one works is for a trial to say."""

import textwrap

import pytest

from reprokit.frameworks import owner
from reprokit.frameworks.cures.common import keep_less
from reprokit.frameworks.sighting import ArgumentChange, MechanismSeen, Observed, RanLine


def observed(source, mechanism, package="torch", version="2.8.4", **seen):
    """The line that ends in `#` is the one that was seen."""
    source = textwrap.dedent(source).lstrip("\n")
    (number,) = [number for number, line in enumerate(source.splitlines(), 1) if line.endswith("#")]
    line = f"a.py:{number}"
    if "graphs" in seen:
        seen["statements"] = [RanLine(line, seen.pop("graphs"))]
    sighting = MechanismSeen(mechanism, package, line=line, **seen)
    return Observed(sighting, {"a.py": source.encode()}, {package: version}, None)


def added(remedies):
    """By each remedy's name, the lines that it adds."""
    return {
        each.name: [line[1:].strip(" #") for line in each.edit.diff.splitlines()[2:] if line.startswith("+")]
        for each in remedies
    }


def cures(source, mechanism, package="torch", **seen):
    return added(owner(package).cures(observed(source, mechanism, package, **seen)))


@pytest.mark.parametrize(
    ("statement", "item", "detach"),
    [
        ("total += loss", "total += loss.item()", "total += loss.detach()"),
        ("total = total + loss * n", "total = total + loss.item() * n", "total = total + loss.detach() * n"),
        (
            "total += loss * out.size(0)",
            "total += loss.item() * out.size(0)",
            "total += loss.detach() * out.size(0)",
        ),
        ("log['é'].append(loss)", "log['é'].append(loss.item())", "log['é'].append(loss.detach())"),
        ("kept.append((out, loss))", None, "kept.append((out.detach(), loss.detach()))"),
        ("total += f(x) / 2", "total += (f(x) / 2).item()", "total += (f(x) / 2).detach()"),
        ("y, out = rnn(x, out)", None, "out = None if out is None else out.detach()"),
        (
            "y, pair = rnn(x, pair)",
            None,
            "pair = None if pair is None else tuple(each.detach() for each in pair)",
        ),
    ],
)
def test_the_graph_is_cut_off_what_is_kept(statement, item, detach):
    graphs = {"loss": "scalar", "total": "scalar", "out": "tensor", "pair": "tuple"}
    found = cures(f"for x in data:\n    {statement} #\n", "autograd-graph", graphs=graphs)
    assert found == {name: [line] for name, line in {"item": item, "detach": detach}.items() if line}


def test_no_grad_is_only_for_a_loop_that_never_calls_backward():
    source = "from torch import nn\nfor x in data:\n\ttotal += model(x) #\n"
    case = observed(source, "autograd-graph", graphs={}, calls_backward=False)
    edit = next(iter(owner("torch").cures(case))).edit
    assert edit.after == (
        "import torch\nfrom torch import nn\nwith torch.no_grad():\n\tfor x in data:\n\t\ttotal += model(x) #\n"
    )
    assert "no_grad" not in cures(source, "autograd-graph", graphs={})


def test_a_line_that_is_not_in_the_case_gets_no_cure():
    case = observed("total += loss #", "autograd-graph", graphs={})
    for files in ({}, {"a.py": b"\xff"}, {"a.py": b"def ("}, {"a.py": b""}):
        assert not list(owner("torch").cures(Observed(case.seen, files, case.packages, "b.py:x")))


@pytest.mark.parametrize(
    ("body", "after"),
    [
        ("seen.append(x) #\n    use(x)", "use(x)"),
        ("seen.append(x) #", "pass #"),
        ("if x: seen.append(x) #", "if x: pass #"),
        ("memo[x] = load(x) #", "memo.clear()\n    memo[x] = load(x) #"),
    ],
)
def test_a_collection_is_no_longer_filled(body, after):
    (remedy,) = keep_less(observed(f"for x in data:\n    {body}\n", "worker-cache"))
    assert remedy.edit.after == f"for x in data:\n    {after}\n"


RETRACED = """
    import tensorflow as tf
    @tf.function(jit_compile=False)
    def step(x, rate):
        return x * rate
    for n in range(9):
        print(step(data[:n], 1 / n)) #
"""


@pytest.mark.parametrize(
    ("change", "version", "line"),
    [
        (ArgumentChange("number", [], "rate", 1), "2.8.4", "print(step(data[:n], tf.constant(1 / n)))"),
        (
            ArgumentChange("shape", [], "x", 0),
            "2.8.4",
            "@tf.function(jit_compile=False, experimental_relax_shapes=True)",
        ),
        (
            ArgumentChange("shape", [], "x", 0),
            "2.9.0",
            "@tf.function(jit_compile=False, reduce_retracing=True)",
        ),
    ],
)
def test_retracing_is_cured_by_what_changes(change, version, line):
    found = cures(RETRACED, "recompilation", "tensorflow", version=version, function="step", change=change)
    assert list(found.values()) == [[line]]


@pytest.mark.parametrize(("body", "is_moved"), [("x * 2", True), ("x * n", False)])
def test_a_function_leaves_its_loop_only_if_it_reads_nothing_of_the_loop(body, is_moved):
    source = f"import jax\nfor n in range(9):\n    @jax.jit\n    def f(x):\n        return {body}\n    x = f(x) #\n"
    found = cures(source, "recompilation", "jax", function="f", defined_at="a.py:3")
    assert list(found) == ["define-once"] * is_moved + ["clear_caches"]


def test_caches_that_the_loop_clears_already_are_not_cleared_again():
    source = "import jax\nfor n in range(9):\n    f(n) #\n    jax.clear_caches()\n"
    assert cures(source, "recompilation", "jax", function="f") == {}


@pytest.mark.parametrize(
    ("line", "moved"),
    [
        ("best = tf.argmax(y)", ["best = tf.argmax(y)"]),
        (
            "best = session.run(tf.argmax(y), {x: n})",
            ["built_once = tf.argmax(y)", "best = session.run(built_once, {x: n})"],
        ),
        ("y = y + 1", None),
        ("best = tf.argmax(y).eval()", None),
    ],
)
def test_an_operation_leaves_its_loop_but_its_run_does_not(line, moved):
    source = f"import tensorflow as tf\nfor n in range(9):\n    {line} #\n    use(n)\n    use(best)\n"
    found = cures(source, "graph-growth", "tensorflow").get("build-once")
    assert (found and [each for each in found if not each.startswith("for")]) == moved


def test_only_the_changing_argument_stops_being_static():
    source = "import jax\nf = jax.jit(g, static_argnums=(0, 2))\nfor n in ns:\n    f(4, x, n) #\n"
    found = cures(source, "recompilation", "jax", function="g", change=ArgumentChange("number", [], "n", 2))
    assert found["not-static"] == ["f = jax.jit(g, static_argnums=(0,))"]
