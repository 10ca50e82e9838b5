import threading
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.search import keywords
from app.search.bm25 import Scores
from tests.calls import memorize_all, research

NUMBERS = st.sampled_from([0, 1, 2, 255, 256, 10**6, 2**31 - 1])


@given(st.lists(st.tuples(NUMBERS, st.integers(0, 3))))
def test_each_passage_gets_the_sum_of_its_entries(entries):
    passages = np.array([number for number, _ in entries], ">i4")
    gains = np.array([gain for _, gain in entries], float)
    expected = Counter()
    for number, gain in entries:
        expected[number] += gain

    scores = Scores.summed(passages, (passages % 5).astype(np.uint8), gains)

    assert list(zip(scores.passages, scores.values, strict=True)) == sorted((+expected).items())
    assert scores.parts.tolist() == (scores.passages % 5).tolist()


async def test_many_entries_are_scored_alike_off_the_event_loop(api, owner, monkeypatch):
    await memorize_all(api, owner, ["I planted a fig.", "The fig has fruit.", "It rained."])
    threads, bm25 = [], keywords.bm25

    def watched(*arguments):
        threads.append(threading.current_thread())
        return bm25(*arguments)

    monkeypatch.setattr(keywords, "bm25", watched)
    on_the_loop = await research(api, owner, "fig fruit")
    monkeypatch.setattr(keywords, "_FEW_ENTRIES", 1)
    beside_it = await research(api, owner, "fig fruit")

    assert beside_it["pages"] == on_the_loop["pages"] != []
    assert threads[0] is not threads[-1]
