"""Counting, choosing and removing, on a real store of tiny parts."""

import datetime
import os
import shutil
import subprocess
import sys
import time
import types

import pytest

from reprokit import paths
from reprokit.engines.cache import ceiling, holds, trees
from reprokit.engines.cache.store import Store
from reprokit.errors import BuildError, InputError
from reprokit.units import MIB

A, B, C, LARGE, SMALL, SPARE = (letter * 16 for letter in "abcdef")


@pytest.fixture
def store(tmp_path, monkeypatch):
    """From the oldest: A and B, which share a large part, and C, which has no parts."""
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    store = Store()
    for key, size in (LARGE, 4 * MIB), (SMALL, MIB):
        add_part(store, key, size)
    for identity, keys in (A, [LARGE, SMALL]), (B, [LARGE]):
        prefix = store.environments / identity / "prefix"
        prefix.mkdir(parents=True)
        store.finish(identity, "new", trees.link([store.tree(key) for key in keys], prefix), keys)
    (store.environments / C / "prefix").mkdir(parents=True)
    store.finish(C, "own", 2 * MIB, [])
    for days, identity in (9, A), (5, B), (1, C):
        os.utime(store.environments / identity / "description", (time.time() - days * 86400,) * 2)
    return store


def add_part(store, key, size):
    with trees.scratch() as scratch:
        (scratch / "draft/tree").mkdir(parents=True)
        (scratch / "draft/tree" / key).write_bytes(bytes(size))
        store.add(key, "part", scratch / "draft")


def ids(entries):
    return [entry.id for entry in entries]


def test_what_is_shared_is_counted_once(store):
    kept = ceiling.survey([store])
    assert [(entry.size_bytes // MIB, entry.shared_bytes // MIB) for entry in kept] == [
        (2, 0),
        (4, 4),
        (5, 4),
    ]
    assert ceiling.total(kept) == 7 * MIB
    assert [ids(ceiling.due(kept, None, size * MIB)) for size in (7, 6, 5)] == [[], [A], [B, A]]
    assert ids(ceiling.due(kept, datetime.timedelta(3).total_seconds(), None)) == [B, A]
    assert ceiling.due(kept, None, None) == kept


def test_the_least_recently_used_goes_with_the_parts_that_only_it_has(store):
    store.use(A)
    ceiling.enforce(5 * MIB)
    assert sorted(ids(store.built())) == [A]
    assert (store.has(LARGE), store.has(SMALL)) == (True, True)
    ceiling.enforce(0)
    assert [
        *paths.cache("store").iterdir(),
        *store.environments.iterdir(),
        *paths.cache("jobs").iterdir(),
    ] == []


@pytest.mark.parametrize(
    ("stated", "free", "left"), [("", 8, [A, B, C]), ("", 6, [B, C]), ("", 1, [C]), ("1g", 1, [A, B, C])]
)
def test_the_default_ceiling_leaves_as_much_of_the_disk_free_as_it_takes(
    store, monkeypatch, stated, free, left
):
    monkeypatch.setenv(ceiling.VARIABLE, stated)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=free * MIB))
    ceiling.enforce(ceiling.limit())
    assert sorted(ids(store.built())) == left


def test_a_hold_lasts_as_long_as_its_process(store):
    code = f"from reprokit.engines.cache.holds import Hold; hold = Hold('{A}'); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        ceiling.enforce(0)
        assert (ids(store.built()), store.remove(A), store.has(LARGE)) == ([A], [], True)
        other.kill()
    assert store.remove(A) == [A]


def test_a_part_that_a_build_is_about_to_link_stays(store):
    with holds.Hold(LARGE):
        ceiling.enforce(0)
    assert [(built.id, built.is_environment) for built in store.built()] == [(LARGE, False)]


def test_a_download_stays_while_it_is_held_or_fresh(store):
    held, fresh, idle = (paths.cache("downloads") / (letter * 64) for letter in "abc")
    for folder in held, fresh, idle:
        folder.mkdir()
        (folder / "file").write_text("x")
        for path in [] if folder == fresh else [folder / "file", folder]:
            os.utime(path, (0, 0))
    with holds.Hold(held.name):
        ceiling.enforce(0)
    assert [folder.exists() for folder in (held, fresh, idle)] == [True, True, False]


def test_a_dry_run_lists_what_clean_removes(store, cli):
    add_part(store, SPARE, MIB)
    with holds.Hold(B):
        planned = cli("clean", "--dry-run", "--engine", "local")
        assert len(store.built()) == 4
        done = cli("clean", "--engine", "local")
    assert done.stdout == planned.stdout.replace("Would remove", "Removed")
    assert [line.split()[1] for line in done.stdout.splitlines()] == [SPARE, C, A, "0"]
    assert f"Kept {B}, which is in use" in planned.stderr
    assert [path.name for path in paths.cache("store").iterdir()] == [LARGE]


def test_a_bad_ceiling_is_named(monkeypatch):
    for text, most in ("", ceiling.DEFAULT_BYTES), ("None", None), ("3m", 3 * MIB):
        monkeypatch.setenv(ceiling.VARIABLE, text)
        assert ceiling.limit() == most
    for text, problem in ("lots", "is not a size"), ("40", "is only 40 B"), ("0", "is only 0 B"):
        monkeypatch.setenv(ceiling.VARIABLE, text)
        with pytest.raises(InputError, match=f"REPROKIT_CACHE_LIMIT: '{text}' {problem}"):
            ceiling.limit()


def test_linking_follows_no_symlink(tmp_path):
    outside, first, second, target = (tmp_path / name for name in ("outside", "first", "second", "target"))
    for folder in outside, first, second / "folder", target:
        folder.mkdir(parents=True)
    (outside / "file").write_text("kept")
    (first / "folder").symlink_to(outside)
    (first / "file").symlink_to(outside / "file")
    for name in "file", "folder/file":
        (second / name).write_text("planted")
    trees.link([first, second], target)
    assert [(folder / "file").read_text() for folder in (outside, target, target / "folder")] == [
        "kept",
        "planted",
        "planted",
    ]
    with pytest.raises(BuildError, match="where another has a folder"):
        trees.link([second, first], outside)
