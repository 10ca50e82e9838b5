"""Each signal, by itself, decides between passages that are otherwise alike."""

import numpy as np
import pytest

from app.domain.passages import PageRef, Part
from app.repository.index.candidates import Candidate
from app.search.ranking import Matches, rank

USUAL = {"vector": 0.4, "late_interaction": 0.4, "keyword": 0.1}


def passage(number, *, page=None, owner="ann", **changes):
    measured = {name: changes.pop(name, USUAL.get(name, 0)) for name in Matches._fields}
    page = number if page is None else page
    fields = {"part": Part.TURN, "tokens": 70, "conversation_id": f"chat {page}"} | changes
    blank = dict.fromkeys(Candidate._fields)
    ref = PageRef(owner, page, page, 1, 70)
    return Candidate(**blank | fields | {"page": ref, "number": number}), measured


def ranked(*passages, searched=100):
    columns = (np.array([one[name] for _, one in passages], float) for name in Matches._fields)
    return rank([candidate for candidate, _ in passages], Matches(*columns), searched)


def order(*passages):
    return [hit.passage for hit in ranked(*passages)]


def test_of_two_alike_the_newer_comes_first():
    assert order(passage(1), passage(2)) == [2, 1]


@pytest.mark.parametrize(
    "better",
    [
        {"vector": 0.5},
        {"keyword": 0.2},
        {"late_interaction": 0.5},
        {"identifier": 1},
        {"date": 1},
        {"speaker": 1},
        {"tokens": 30},
    ],
    ids=str,
)
def test_one_better_signal_wins(better):
    assert order(passage(1, **better), passage(2)) == [1, 2]


def test_a_good_match_lifts_its_neighbour_and_less_so_its_conversation():
    best = passage(1, vector=0.9, conversation_id="a")
    others = (
        passage(2, conversation_id="a", previous_page=1),
        passage(3, conversation_id="a"),
        passage(4),
    )
    assert order(best, *others) == [1, 2, 3, 4]


def test_another_owners_page_of_the_same_number_is_no_neighbour():
    best = passage(1, vector=0.9, conversation_id="a")
    assert order(
        best, passage(2, owner="bob", conversation_id="a", previous_page=1), passage(3)
    ) == [
        1,
        3,
        2,
    ]


def test_only_the_best_reply_competes_with_the_users_words():
    replies = (passage(n, part=Part.ASSISTANT, vector=0.7 - n / 100) for n in (1, 2))
    assert order(*replies, passage(3)) == [1, 3, 2]


def test_an_abstract_lifts_its_page_and_is_no_hit():
    assert order(passage(1), passage(2), passage(9, page=1, part=Part.SUMMARY, vector=0.8)) == [
        1,
        2,
    ]


def test_a_page_that_waits_for_its_vectors_is_not_ranked_down():
    waiting = passage(1, keyword=0.9, vector=None, late_interaction=np.nan)
    assert order(waiting, passage(2, keyword=0.3)) == [1, 2]


def test_the_scale_is_fixed():
    [poor] = ranked(passage(1, vector=0.1, late_interaction=0.15, keyword=0))
    [good] = ranked(passage(1, vector=0.7, late_interaction=0.7, keyword=0.8))
    assert poor.score < 0.1 < 0.95 < good.score <= 1
