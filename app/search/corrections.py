"""Finding the later messages that change or take back what an earlier one says.

A message's wording tells whether it corrects anything, which is worked out when it is stored. What
it corrects is told here, by the rare words that two messages share, or by one following the other.
"""

import string
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from app.domain.passages import Part
from app.models import Ranker
from app.models.network import Column
from app.repository.index.excerpts import Excerpt, PageKey
from app.search.candidates import Candidate, messages_of
from app.text.spelling import has_unspaced
from app.text.terms import terms

# A message with less chance of correcting anything is not compared.
LEAST_CORRECTION = 0.15
# A word in more of the messages than this ties none of them together.
RARE_MESSAGES = 8
# A word that only the two messages have counts 1, and one that four have counts half.
LEAST_OVERLAP = 0.4
# A fact may change again. So many of its latest changes come with it.
MAX_CORRECTIONS = 2
FEATURES = ["correction", "overlap", "rarest", "share", "next_turn", "same_thread", "tokens"]
_SIGNS = str.maketrans(dict.fromkeys(f"{string.punctuation}‘’“”«»„¿¡…–—", " "))


class Pairs:
    """The user's messages among some candidates, to be paired with those that may correct them."""

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self._said = [one for one in candidates if one.is_whole and one.is_users]
        self._words = {one.key: _words(one.text) for one in self._said}
        counts = Counter(chain(*self._words.values()))
        self._rarity = {
            x: 2 / max(count, 2) for x, count in counts.items() if count <= RARE_MESSAGES
        }

    def of(
        self, earlier: Iterable[Candidate], following: Mapping[PageKey, Excerpt]
    ) -> tuple[list[tuple[Candidate, Candidate]], Column]:
        """The pairs for these messages, and their `FEATURES`. `following` has next turns."""
        found, table = [], []
        for one in earlier:
            after, rare = following.get(one.source.page_key), self._rare(one)
            sharing = {x: shared for x, own in self._corrections if (shared := rare & own)}
            if after and after.correction >= LEAST_CORRECTION:
                is_drawn = (x for x, _ in self._corrections if x.source.page_key == after.page_key)
                sharing.setdefault(next(is_drawn, None) or messages_of(after)[0], set())
            for later, shared in sharing.items():
                source, rarities = later.source, [self._rarity[word] for word in sorted(shared)]
                is_next = after is not None and after.page_key == source.page_key
                is_later = source.when > one.source.when and source.owner_id == one.source.owner_id
                # One person's words do not take back another's.
                if (
                    is_later
                    and (is_next or sum(rarities) >= LEAST_OVERLAP)
                    and one.speaker == later.speaker
                ):
                    found.append((one, later))
                    overlap = (
                        sum(rarities) ** 0.5,
                        max(rarities, default=0),
                        len(shared) / later.tokens,
                    )
                    place = is_next, one.source.thread == source.thread
                    table.append((source.correction, *overlap, *place, one.tokens**0.5))
        return found, np.array(table, np.float32).reshape(-1, len(FEATURES)).T

    def _rare(self, one: Candidate) -> set[str]:
        return (self._words.get(one.key) or _words(one.message)) & self._rarity.keys()

    @cached_property
    def _corrections(self) -> list[tuple[Candidate, set[str]]]:
        return [(x, self._rare(x)) for x in self._said if x.source.correction >= LEAST_CORRECTION]


def corrections_of(
    ranker: Ranker, pairs: Pairs, shown: Sequence[Candidate], following: Mapping[PageKey, Excerpt]
) -> dict[PageKey, list[Candidate]]:
    """By page, its likeliest correction and that one's, in the order said."""
    likeliest: dict[PageKey, Candidate] = {}
    waiting = {one.key: one for one in shown if one.is_users or one.source.part == Part.TURN}
    # A reply repeats the claim that it answers, so it goes by the user's side of its turn.
    earlier = [messages_of(x.source)[0] if x.offset else x for x in waiting.values()]
    for _ in range(MAX_CORRECTIONS):
        found, table = pairs.of(earlier, following)
        chances = ranker.superseded.chances(table)
        likely = (
            found[at]
            for at in np.argsort(chances).tolist()
            if chances[at] >= ranker.cuts.superseded
        )
        new = {one.source.page_key: later for one, later in likely}
        likeliest |= new
        earlier = [
            one for one in dict.fromkeys(new.values()) if one.source.page_key not in likeliest
        ]

    def chain_from(page: PageKey) -> Iterator[Candidate]:
        while later := likeliest.get(page):
            yield later
            page = later.source.page_key

    return {page: list(chain_from(page))[-MAX_CORRECTIONS:] for page in likeliest}


def _words(text: str) -> set[str]:
    """As they are written, since terms take ten times as long. Only unspaced scripts need those."""
    return set(terms(text) if has_unspaced(text) else text.lower().translate(_SIGNS).split())
