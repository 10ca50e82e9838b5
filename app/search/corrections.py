"""Finding the later messages that change or take back what an earlier one says.

A message's wording tells whether it corrects anything, which is worked out when it is stored. What
it corrects is told here, by the rare words that two messages share, or by one following the other.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice

import numpy as np

from app.models.network import Column, Network
from app.repository.index.excerpts import Excerpt, PageKey
from app.search.candidates import Candidate, messages_of
from app.text.spelling import fold, stem_start
from app.text.terms import terms

# A message with less chance of correcting anything is not compared.
LEAST_CORRECTION = 0.15
# A word that the messages have more often than this ties none of them together.
RARE_TIMES = 10
# A fact may change again. So many of its latest changes come with it.
MAX_CORRECTIONS = 2
FEATURES = ["correction", "overlap", "rarest", "share", "next_turn", "same_thread", "tokens"]


def corrections_among(
    model: Network, candidates: Sequence[Candidate], following: Mapping[PageKey, Excerpt]
) -> dict[PageKey, list[Candidate]]:
    """By page, its likeliest correction and that one's, in the order said."""
    found, table = pairs(candidates, following)
    chances = model.chances(table)
    likely = (found[at] for at in np.argsort(chances).tolist() if chances[at] >= model.cut)
    likeliest = {earlier.source.page_key: later for earlier, later in likely}

    def chain(page: PageKey) -> Iterator[Candidate]:
        while later := likeliest.get(page):
            yield later
            page = later.source.page_key

    return {page: list(chain(page))[-MAX_CORRECTIONS:] for page in likeliest}


def pairs(
    candidates: Sequence[Candidate], following: Mapping[PageKey, Excerpt]
) -> tuple[list[tuple[Candidate, Candidate]], Column]:
    """Messages of the user, each with a later one that may correct it, and their `FEATURES`."""
    every = (*(messages_of(one)[0] for one in following.values()), *candidates)
    said = list({x.key: x for x in every if x.is_users and x.is_whole}.values())
    corrections = [one for one in said if one.source.correction >= LEAST_CORRECTION]
    texts = [fold(one.text) + "\n" for one in said] if corrections else []
    text, ends = "".join(texts), list(accumulate(map(len, texts)))
    after = {
        following[one.source.page_key].page_key: at
        for at, one in enumerate(said)
        if one.source.page_key in following
    }
    found, table = [], []
    for later in corrections:
        source, words = later.source, set(terms(later.text))
        shared = defaultdict[int, list[float]](list)
        for word in sorted(words):
            places = list(islice(_places(text, stem_start(word)), RARE_TIMES + 1))
            holders = {bisect(ends, place) for place in places}
            for at in holders if len(places) <= RARE_TIMES else ():
                shared[at].append(2 / max(len(holders), 2))
        if (previous := after.get(source.page_key)) is not None:
            shared.setdefault(previous, [])
        for at, rarities in shared.items():
            one = said[at]
            is_earlier = one.source.when < source.when and one.source.owner_id == source.owner_id
            # One person's words do not take back another's.
            if is_earlier and one.speaker == later.speaker:
                found.append((one, later))
                overlap = sum(rarities) ** 0.5, max(rarities, default=0)
                place = at == previous, one.source.thread == source.thread
                share = len(rarities) / (len(words) + 1)
                table.append((source.correction, *overlap, share, *place, one.tokens**0.5))
    return found, np.array(table, np.float32).reshape(-1, len(FEATURES)).T


def _places(text: str, word: str) -> Iterator[int]:
    at = -1
    while (at := text.find(word, at + 1)) >= 0:
        yield at
