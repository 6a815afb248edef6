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
from reprokit.engines.cache import ceiling, holds
from reprokit.engines.cache.store import Store
from reprokit.errors import BuildError, InputError
from reprokit.units import KIB, MIB
from tests.support.store import add_environment, add_part, has

A, B, C, LARGE, SMALL, SPARE, OTHER = (letter * 16 for letter in "abcdef0")
ROOM = 64 * KIB
"""For the folders."""


@pytest.fixture
def store(tmp_path, monkeypatch):
    """From the oldest: A and B, which share a large part, and C, which shares nothing."""
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    store = Store()
    for key, size in (LARGE, 4), (SMALL, 1), (OTHER, 2):
        add_part(store, key, {key: os.urandom(size * MIB - ROOM)})
    for days, identity, keys in (9, A, [LARGE, SMALL]), (5, B, [LARGE]), (1, C, [OTHER]):
        add_environment(store, identity, keys)
        os.utime(paths.cache("used") / identity, (time.time() - days * 86400,) * 2)
    return store


def ids(entries):
    return [entry.id for entry in entries]


def test_what_is_shared_is_counted_once(store):
    kept = ceiling.survey([store])
    assert [(round(entry.size_bytes / MIB), round(entry.shared_bytes / MIB)) for entry in kept] == [
        (2, 0),
        (4, 4),
        (5, 4),
    ]
    assert round(ceiling.total(kept) / MIB) == 7
    assert [ids(ceiling.due(kept, None, size * MIB)) for size in (7, 6, 5)] == [[], [A], [B, A]]
    assert ids(ceiling.due(kept, datetime.timedelta(3).total_seconds(), None)) == [B, A]
    assert ceiling.due(kept, None, None) == kept


def test_the_least_recently_used_goes_with_the_parts_that_only_it_has(store):
    store.use(A)
    ceiling.enforce(5 * MIB)
    assert sorted(ids(store.built())) == [A]
    assert (has(store, LARGE), has(store, SMALL)) == (True, True)
    ceiling.enforce(0)
    assert [
        *paths.cache("store").iterdir(),
        *paths.cache("environments").iterdir(),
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
        assert (ids(store.built()), store.remove(A), has(store, LARGE)) == ([A], [], True)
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
    add_part(store, SPARE, {"file": b"x"})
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


def test_linking_follows_no_symlink(store, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "file").write_text("kept")
    links, file, folder = (letter * 16 for letter in "123")
    add_part(store, links, {"folder": outside, "file": outside / "file", "env": outside})
    add_part(store, file, {"file": b"planted"})
    add_part(store, folder, {"folder/file": b"planted"})
    add_environment(store, SPARE, [links, file])
    prefix = paths.cache("environments") / SPARE / "prefix"
    assert ((prefix / "file").read_text(), (prefix / "env").exists()) == ("planted", False)
    for keys in [links, folder], [folder, links]:
        with pytest.raises(BuildError, match="where another has a folder"):
            add_environment(store, SPARE, keys)
    assert [path.read_text() for path in outside.iterdir()] == ["kept"]


def test_what_an_earlier_release_built_is_counted_and_goes_first(store):
    old, foreign = paths.cache("environments") / SPARE, paths.cache("environments") / "mine"
    for folder in old, foreign:
        (folder / "prefix").mkdir(parents=True)
        (folder / "prefix/file").write_bytes(os.urandom(MIB))
        (folder / "description").write_text("1048576 Python 3.9.23")
    ceiling.enforce(7 * MIB)
    assert (sorted(ids(store.built())), foreign.exists()) == ([A, B, C], True)
