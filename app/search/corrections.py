"""Finding the later messages that change or take back what an earlier one says.

A message's wording tells whether it corrects anything, which is worked out when it is stored. What
it corrects is told here, by the rare words that two messages share, or by one following the other.
"""

import math
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from app.models import Ranker
from app.models.network import Column
from app.repository.index.excerpts import Excerpt, PageKey
from app.repository.index.links import LEAST_CORRECTION
from app.search.candidates import Candidate, messages_of
from app.text.spelling import has_unspaced
from app.text.stopwords import STOPWORDS
from app.text.terms import terms

# A word in more of the messages than this ties none of them together.
RARE_MESSAGES = 8
# A word that only the two messages have counts 1, and one that four have counts half.
LEAST_OVERLAP = 0.4
# The most messages that are taken to correct one page.
DIRECT_CORRECTIONS = 2
FEATURES = [
    "correction",
    "overlap",
    "rarest",
    "share",
    "next_turn",
    "corrects_last_turn",
    "same_thread",
    "tokens",
    "later_tokens",
]
_SIGNS = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_WIDE_SIGNS = re.compile("[‘’“”«»„¿¡…–—]")


class Pairs:
    """The user's messages among some candidates, to be paired with those that may correct them."""

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        said = [one for one in candidates if one.is_users and one.is_whole]
        self._corrections = [one for one in said if one.source.correction >= LEAST_CORRECTION]
        # With no correction, no word can tie two messages.
        words = _words([one.text for one in said]) if self._corrections else []
        self._words = dict(zip([one.key for one in said], words, strict=False))
        # By a word, the places of the corrections that have it.
        holders = defaultdict(list)
        for at, one in enumerate(self._corrections):
            for word in set(self._words[one.key]) - STOPWORDS:
                holders[word].append(at)
        named = set(holders)
        counts = Counter(chain(*map(named.intersection, words)))
        self._rarity = {x: 2 / max(n, 2) for x, n in counts.items() if n <= RARE_MESSAGES}
        self._rare, self._holders = set(self._rarity), holders

    def of(
        self, earlier: Iterable[Candidate], following: Mapping[PageKey, Excerpt]
    ) -> tuple[list[tuple[Candidate, Candidate]], Column]:
        """The pairs for these messages, and their `FEATURES`. `following` has next turns."""
        found, table = [], []
        for one in earlier:
            after = following.get(one.source.page_key)
            sharing = self._sharing(one)
            if after and after.correction >= LEAST_CORRECTION:
                drawn = (x for x in self._corrections if x.source.page_key == after.page_key)
                sharing.setdefault(next(drawn, None) or messages_of(after)[0], [])
            for later, rarities in sharing.items():
                is_next = after is not None and after.page_key == later.source.page_key
                if (is_next or sum(rarities) >= LEAST_OVERLAP) and _may_correct(later, one):
                    found.append((one, later))
                    table.append(_features(one, later, rarities, is_next))
        return found, np.array(table, np.float32).reshape(-1, len(FEATURES)).T

    def _sharing(self, one: Candidate) -> dict[Candidate, list[float]]:
        """The corrections that share rare words with it, each with those words' rarities."""
        if not self._rare:
            return {}
        found = defaultdict(list)
        for word in self._rare.intersection(self._words.get(one.key) or _words([one.message])[0]):
            for at in self._holders[word]:
                found[at].append(self._rarity[word])
        return {self._corrections[at]: sorted(found[at]) for at in sorted(found)}


def _may_correct(later: Candidate, one: Candidate) -> bool:
    """One person's words do not take back another's."""
    is_later = later.source.when > one.source.when and later.source.owner_id == one.source.owner_id
    return is_later and later.speaker == one.speaker


def _features(
    one: Candidate, later: Candidate, rarities: list[float], is_next: bool
) -> list[float]:
    correction, overlap = later.source.correction, sum(rarities)
    return [
        correction,
        math.sqrt(overlap),
        max(rarities, default=0),
        overlap / math.sqrt(one.tokens * later.tokens),
        is_next,
        is_next * correction,
        one.source.thread == later.source.thread,
        math.log(one.tokens),
        math.log(later.tokens),
    ]


class Corrections:
    """What corrects each page, as far as that has been looked for."""

    def __init__(self, ranker: Ranker, candidates: Sequence[Candidate]) -> None:
        self._ranker, self._pairs = ranker, Pairs(candidates)
        self._openings = {x.source.page_key: x for x in reversed(candidates) if x.is_users}
        self._direct: dict[PageKey, list[Candidate]] = {}

    def add(self, candidates: Iterable[Candidate], following: Mapping[PageKey, Excerpt]) -> None:
        """Look for those of these candidates, and then for those of their corrections."""
        # A reply repeats the claim that it answers, so it goes by the user's side of its turn.
        claims = (x if x.is_users else self._openings.get(x.source.page_key) for x in candidates)
        waiting = {one.key: one for one in claims if one}
        while waiting:
            pairs, table = self._pairs.of(waiting.values(), following)
            chances, likely = self._ranker.superseded.chances(table), defaultdict(list)
            for at in np.argsort(-chances)[: (chances >= self._ranker.cuts.superseded).sum()]:
                likely[pairs[at][0].source.page_key].append(pairs[at][1])
            found = {page: own[:DIRECT_CORRECTIONS] for page, own in likely.items()}
            self._direct |= {x.source.page_key: [] for x in waiting.values()} | found
            later = chain(*found.values())
            waiting = {x.key: x for x in later if x.source.page_key not in self._direct}

    def of(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """All that correct these, and all that correct those."""
        found: dict[PageKey, Candidate] = {}
        waiting = list(candidates)
        while waiting:
            for later in self._direct.get(waiting.pop().source.page_key, ()):
                if later.source.page_key not in found:
                    waiting.append(found.setdefault(later.source.page_key, later))
        return list(found.values())


def _words(texts: Sequence[str]) -> list[list[str]]:
    """As they are written, since terms take ten times as long. Only unspaced scripts need those."""
    # Bytes are translated many times quicker than text is. No stored text has a NUL.
    plain = _WIDE_SIGNS.sub(" ", "\0".join(texts).lower()).encode().translate(_SIGNS).decode()
    return [
        terms(text) if has_unspaced(text) else own.split()
        for text, own in zip(texts, plain.split("\0"), strict=True)
    ]
