"""The search alone, against histories whose answers are given."""

import datetime
import math
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprokit.axes.projects import release
from reprokit.experiments.bisect.search import Answers
from reprokit.experiments.bisect.series import NEWER, OLDER, Guide

DAY_ONE = datetime.date(2020, 1, 1)
ANSWERS = {"B": True, "g": False, "?": None}


class Edge(NamedTuple):
    bad: int
    good: int | None


def narrow(guide, direction):
    search = guide.searches[direction]
    assert search.run()
    assert search.is_sharp == (search.last_without == search.first_with + direction)
    return Edge(search.first_with, search.last_without)


def backports(guide):
    guide.look_for_backports()
    return [Edge(bad, bad + 1) for bad in guide.backports()]


def history(sizes, patch_days=1):
    """Series 100 days apart. With a large `patch_days`, a series still gets patches after the next is out."""
    return [
        release(f"1.{series}.{patch}", DAY_ONE + datetime.timedelta(100 * series + patch_days * patch))
        for series, size in enumerate(sizes)
        for patch in range(size)
    ]


def searcher(releases, truth, start, built=(), nearby=False):
    asked = []

    def test(place):
        asked.append(place)
        return ANSWERS[truth[place]]

    answers = Answers({start: True}, test, lambda place: ANSWERS[truth[place]])
    return Guide(releases, answers, lambda place: place in built, nearby), asked


@st.composite
def plain_histories(draw):
    releases = history(draw(st.lists(st.integers(1, 12), min_size=1, max_size=25)))
    places = st.integers(0, len(releases) - 1)
    first, start, last = sorted(draw(places) for _ in range(3))
    return releases, first, start, last, draw(st.sets(places))


@settings(max_examples=150, deadline=None)
@given(plain_histories())
def test_it_finds_both_ends_within_the_bound_whatever_is_built(drawn):
    releases, first, start, last, built = drawn
    count = len(releases)
    truth = "g" * first + "B" * (last - first + 1) + "g" * (count - last - 1)
    search, asked = searcher(releases, truth, start, built)

    assert narrow(search, NEWER) == Edge(last, last + 1 if last + 1 < count else None)
    for_the_fix = len(asked)
    assert narrow(search, OLDER) == Edge(first, first - 1 if first else None)

    # One more is kept for telling a change of Python from a change of release.
    assert max(for_the_fix, len(asked) - for_the_fix) <= math.log2(count) + 2
    assert len(asked) == len(set(asked))


@settings(max_examples=150, deadline=None)
@given(plain_histories(), st.data())
def test_untestable_releases_never_give_a_wrong_edge(drawn, data):
    releases, first, start, last, _ = drawn
    broken = data.draw(st.sets(st.integers(0, len(releases) - 1))) - {start}
    truth = ["?" if p in broken else "B" if first <= p <= last else "g" for p in range(len(releases))]
    edge = narrow(searcher(releases, truth, start)[0], NEWER)
    assert start <= edge.bad <= last
    assert edge.good is None or edge.good > last
    assert edge.good != edge.bad + 1 or edge.bad == last


@settings(max_examples=100, deadline=None)
@given(plain_histories())
def test_looking_nearby_first_finds_the_same_ends_within_the_bound(drawn):
    releases, first, start, last, built = drawn
    count = len(releases)
    truth = "g" * first + "B" * (last - first + 1) + "g" * (count - last - 1)
    search, asked = searcher(releases, truth, start, built, nearby=True)

    assert narrow(search, NEWER) == Edge(last, last + 1 if last + 1 < count else None)
    for_the_fix = len(asked)
    assert narrow(search, OLDER) == Edge(first, first - 1 if first else None)
    assert max(for_the_fix, len(asked) - for_the_fix) <= math.log2(count) + 3


def test_a_bug_of_one_release_takes_three_tests():
    search, asked = searcher(history([3] * 20), "g" * 30 + "B" + "g" * 29, 30, nearby=True)
    assert (narrow(search, NEWER), narrow(search, OLDER)) == (Edge(30, 31), Edge(30, 29))
    assert asked == [59, 31, 29]


def test_the_newest_release_comes_first_and_can_be_all_that_it_takes():
    search, asked = searcher(history([3, 3, 3]), "ggBBBBBBB", 3)
    assert narrow(search, NEWER) == Edge(8, None)
    assert asked == [8]


def test_one_untestable_release_is_stepped_around():
    for place in (4, 5, 6, 7, 10, 11, 15):
        truth = list("BBBBBBBBBggggggg")
        truth[place] = "?"
        assert narrow(searcher(history([1] * 16), truth, 0)[0], NEWER) == Edge(8, 9)


def test_a_long_untestable_stretch_is_not_walked():
    search, asked = searcher(history([1] * 100), "?" * 60 + "B" * 40, 99)
    assert narrow(search, OLDER) == Edge(60, None)
    assert 59 in asked
    assert len(asked) <= 11


@pytest.mark.parametrize(("built", "second"), [((), 6), ((4,), 4), ((1,), 6)])
def test_a_built_release_is_taken_unless_that_could_cost_a_test(built, second):
    search, asked = searcher(history([1] * 12), "BBBBBggggggg", 0, built)
    assert narrow(search, NEWER) == Edge(4, 5)
    assert asked[:2] == [11, second]


@pytest.mark.parametrize("start", [0, 1, 5, 6])
@pytest.mark.parametrize("built", [(), (7, 8), (3, 4), (11,)])
def test_backports_are_told_from_the_fix(start, built):
    releases = history([5, 4, 3, 2], patch_days=0)
    fixed_on = DAY_ONE + datetime.timedelta(300)
    truth = "BBBBg" + "BBgg" + "Bgg" + "gg"
    releases = [
        release(each.name, fixed_on if truth[place] == "g" else each.date)
        for place, each in enumerate(releases)
    ]
    search, _ = searcher(releases, truth, start, built)
    assert narrow(search, NEWER) == Edge(9, 10)
    assert narrow(search, OLDER) == Edge(0, None)
    assert backports(search) == [Edge(3, 4), Edge(6, 7)]


def test_a_backport_to_an_older_series_is_not_taken_for_the_release_before_the_bug():
    search, _ = searcher(history([1, 4, 2], patch_days=50), "g" + "BBBg" + "BB", 5, built={4})
    assert narrow(search, OLDER) == Edge(1, 0)
    assert backports(search) == [Edge(3, 4)]


def test_series_that_ended_long_before_the_fix_are_not_searched_for_backports():
    search, asked = searcher(history([3, 3, 3, 3]), "BBBBBBBBBggg", 0)
    narrow(search, NEWER)
    before = list(asked)
    assert backports(search) == []
    assert asked == before


def test_a_corrected_answer_moves_the_edge():
    search, _ = searcher(history([1] * 8), "BBBBBBgg", 0)
    search.searches[NEWER].answers.update({3: False})
    assert search.searches[NEWER].last_without == 3
    assert narrow(search, NEWER) == Edge(5, 6)
