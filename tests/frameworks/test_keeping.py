"""What a case's code says of a variable that keeps memory, and the changes that are proposed for it."""

import textwrap

import pytest

from reprokit.frameworks.cures.keeping import cures
from reprokit.frameworks.keeping import KeeperNote, only_grows, placed
from tests.frameworks.test_cures import added


def case(source):
    """The files, and the lines that end in `#`."""
    source = textwrap.dedent(source).lstrip("\n")
    lines = [f"a.py:{number}" for number, line in enumerate(source.splitlines(), 1) if line.endswith("#")]
    return {"a.py": source.encode()}, lines


def cures_of(source, path, container="list", room=50, **facts):
    files, lines = case(source)
    kept = KeeperNote(path, "case", bytes=8, item_bytes=8, lines=lines, container=container, **facts)
    return added(cures([placed(kept, files)], files, room))


@pytest.mark.parametrize(
    ("statement", "path", "container", "cure"),
    [
        ("self.rows.append(x)", "Log.rows", "list", "del self.rows[:-10]"),
        ("rows += [x]", "rows", "list", "del rows[:-10]"),
        ("log['é'].append(x)", "log['é']", "deque", "while len(log['é']) > 10:\nlog['é'].popleft()"),
        ("seen.add(x)", "seen", "set", "while len(seen) > 10:\nseen.pop()"),
        ("memo[x] = f(x)", "memo", "dict", "while len(memo) > 10:\nmemo.pop(next(iter(memo)))"),
        ("groups[x % 9].append(x)", "groups", "dict", "del groups[x % 9][:-10]"),
        ("a = 1; rows.append(x); b = 2", "rows", "list", "del rows[:-10]"),
        ("text += x", "text", None, None),
        ("logger.add(x)", "logger.handlers", "list", None),
    ],
)
def test_a_container_is_bounded(statement, path, container, cure):
    found = cures_of(f"for x in data:\n    {statement} #\n", path, container)
    assert found == ({"bound": cure.split("\n")} if cure else {})


def test_one_change_bounds_several_containers():
    files, lines = case("for x in data:\n    a.append(x) #\n    b.append(x) #\n")
    keepers = [
        KeeperNote(name, "case", lines=[line], container="list")
        for name, line in zip("ab", lines, strict=True)
    ]
    assert added(cures(keepers, files, 5)) == {"bound": ["del a[:-1]", "del b[:-1]"]}


@pytest.mark.parametrize(
    ("decorator", "lines"),
    [
        ("lru_cache(maxsize=None)", ["@lru_cache(maxsize=100)"]),
        ("cache", ["import functools", "@functools.lru_cache(maxsize=100)"]),
    ],
)
def test_a_cache_on_a_method_is_bounded(decorator, lines):
    source = f"from functools import *\nclass Page:\n    @{decorator}\n    def words(self): pass\nPage().words() #\n"
    assert cures_of(source, "Page.words", "dict", room=1000) == {"bound": lines}


@pytest.mark.parametrize("update", ["auc.update(x)", "print(auc(x))"])
def test_a_metric_is_reset_after_it_is_read_or_else_before_each_update(update):
    source = f"for epoch in epochs:\n    for x in data:\n        {update} #\n"
    each_step = {"reset-each-step": ["auc.reset()"]}
    assert cures_of(f"{source}auc.compute()\n", "auc.preds", reset="reset") == each_step
    found = cures_of(f"{source}    print(auc.compute())\n", "auc.preds", reset="reset")
    assert list(found.items()) == [("reset", ["auc.reset()"]), *each_step.items()]
    assert cures_of(source, "auc.preds") == {}


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("app.state.waiting", "app.state._state['waiting']"),
        ("app['waiting']", "web.Application._state['waiting']"),
    ],
)
def test_an_object_that_hangs_on_a_librarys_is_the_cases(target, path):
    files, lines = case(f"{target} = {{}}\ndef handle(request):\n    {target}[request] = 1 #\n")
    kept = placed(KeeperNote(path, "library", "web"), files)
    assert (kept.path, kept.owner, kept.library, kept.lines) == (target, "case", None, lines)


@pytest.mark.parametrize(
    "source",
    [
        "handler.buffer = []",
        "for x in data: handler.buffer.append(x)",
        "buffer = []\nfor x in data: buffer.append(x)",
        "mine.buffer = []\nfor x in data: mine.buffer.append(x)",
    ],
)
def test_to_empty_or_fill_a_librarys_list_does_not_make_it_the_cases(source):
    assert placed(KeeperNote("handler.buffer", "library", "logging"), case(source)[0]).owner == "library"


def test_a_metric_whose_line_was_not_seen_has_that_of_its_update():
    files, lines = case("for x in data:\n    preds.append(x)\n    auc.update(x) #\n")
    assert placed(KeeperNote("auc.preds", "case", reset="reset"), files).lines == lines


def grows(body, before="", after=""):
    files, lines = case(f"rows = []\nfor x in data:\n{textwrap.indent(body, '    ')}\n{after}\n{before}")
    return only_grows(KeeperNote("rows", "case", lines=lines[::-1], container="list"), files, "a.py:2")


def test_a_list_that_every_step_appends_to_only_grows():
    assert grows("rows.append(x) #\nif x: print(len(rows))", after="save(rows)")
    assert grows("keep(x) #", before="def keep(x):\n    rows.append(x) #")


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("rows.append(x) #\ndel rows[:-400]", ""),
        ("rows.append(x) #\nrows = rows[-400:]", ""),
        ("rows.append(x) #\nif x == 999: rows = []", ""),
        ("rows.append(x) #\nflush(rows)", ""),
        ("rows.append(x) #\nrows[x // 2].clear()", ""),
        ("rows.append(x) #\nflush()", "def flush(): rows.clear()"),
        ("rows.append(x) #\nflush()", "def flush():\n    global rows\n    rows = []"),
        ("if x < 400:\n    rows.append(x) #", ""),
        ("if x > 400: continue\nrows.append(x) #", ""),
        ("rows.append(x if x < 400 else None) #", ""),
        ("if x < 400: keep(x) #", "def keep(x):\n    rows.append(x) #"),
        ("keep(x) #", "def keep(x):\n    if x > 400: return\n    rows.append(x) #"),
        ("rows.append(x)", ""),
    ],
)
def test_a_list_that_may_be_a_cache_does_not(body, before):
    assert not grows(body, before)


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        ("memo[n] = x #", True),
        ("memo[n % 9] = x #", False),
        ("memo[x] = n #", False),
        ("n %= 9\n    memo[n] = x #", False),
    ],
)
def test_a_dict_only_grows_by_the_loops_own_number(body, answer):
    files, lines = case(f"memo = {{}}\nfor n in range(99):\n    {body}\n")
    assert only_grows(KeeperNote("memo", "case", lines=lines, container="dict"), files, "a.py:2") is answer


def test_nor_does_a_list_that_has_a_second_name_or_a_new_owner():
    files, lines = case("rows = []\nsame = rows\nfor x in data:\n    rows.append(x) #\n    del same[:-400]\n")
    assert not only_grows(KeeperNote("rows", "case", lines=lines, container="list"), files, "a.py:3")
    files, lines = case("for x in data:\n    if x % 999 == 0: log = Log()\n    log.rows.append(x) #\n")
    assert not only_grows(KeeperNote("log.rows", "case", lines=lines, container="list"), files, "a.py:1")
