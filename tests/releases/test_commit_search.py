"""The choice of commits, on made-up histories. Nothing is run."""

import math
import random

import pytest

from reprokit.experiments.bisect.search import Answers, Search


def line(count):
    return [[], *([place] for place in range(count))]


def branching(count, seed):
    """A history with merges, whose last commit has all the others."""
    dice, parents, tips = random.Random(seed), [[]], [0]
    while len(parents) <= count - len(tips) + 1 or len(tips) > 1:
        is_late = len(parents) > count - len(tips)
        dice.shuffle(tips)
        if len(tips) > 1 and (is_late or dice.random() < 0.2):
            parents.append([tips.pop(), tips.pop()])
        else:
            parents.append([tips[-1] if not is_late and dice.random() < 0.25 else tips.pop()])
        tips.append(len(parents) - 1)
    return parents


def searched(parents, guilty, broken=()):
    def has_the_change(place):
        return None if place in broken else search.descends(place, guilty)

    answers = Answers({len(parents) - 1: True}, has_the_change, has_the_change)
    search = Search(dict(enumerate(parents)), answers, trusted=[0])
    assert search.run()
    return search


def test_thirty_commits_with_a_broken_one_take_at_most_eight_builds():
    for guilty in range(1, 31):
        for broken in set(range(1, 30)) - {guilty}:
            search = searched(line(30), guilty, {broken})
            assert search.suspects() == ([broken, guilty] if broken == guilty - 1 else [guilty])
            assert len(search.answers) <= 8


@pytest.mark.parametrize("seed", range(5))
def test_every_commit_of_a_history_with_merges_can_be_found(seed):
    parents = branching(60, seed)
    assert sum(len(each) > 1 for each in parents) > 3
    for guilty in range(1, len(parents)):
        search = searched(parents, guilty)
        assert search.suspects() == [guilty]
        assert all(search.answers[parent] is False for parent in parents[guilty])
        assert len(search.answers) <= math.log2(len(parents)) + 6


def test_a_long_broken_stretch_is_not_tried_commit_by_commit():
    broken = range(300, 700)
    assert searched(line(1000), 702, broken).suspects() == [702]
    inside = searched(line(1000), 500, broken)
    assert inside.suspects() == [*range(300, 701)]
    assert len(inside.answers) < 35


def test_a_parent_that_cannot_be_tested_stays_a_suspect_though_another_branch_is_good():
    known = {4: True, 3: True, 2: False, 1: None}
    search = Search({0: [], 1: [0], 2: [1], 3: [1], 4: [2, 3]}, Answers(known, known.get, known.get), [0])
    assert search.suspects() == [1, 3]
    assert not search.is_sharp


def test_a_change_that_does_not_show_again_is_not_found():
    answers = Answers({8: True}, lambda place: False, lambda place: False)
    assert not Search(dict(enumerate(line(8))), answers, trusted=[0]).run()
