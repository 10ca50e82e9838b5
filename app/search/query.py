"""A text to search with: which of its words count, and for how much."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import reduce

import numpy as np

from app.models.words import framing_terms
from app.repository.index.postings import Postings
from app.search.bm25 import idf
from app.search.long_queries import shortened
from app.text import dates
from app.text.keywords import Keyword, keywords
from app.text.terms import terms

# What stands around the request may weigh this much, against the request's 1.
LEAD_IN_WEIGHT = 0.3
# A date is matched as a date, so its words count for little.
DATE_WORD_WEIGHT = 0.2
# A line whose words come together in so many passages, and seldom apart, is boilerplate.
BOILERPLATE_PASSAGES = 4

_IDENTIFIER = re.compile(r"(?=.{5})(?=.*[^\W\d_]).*[\d_./]")
# A stamp in brackets, or a tag, may share its line with the request.
_LINE_END = re.compile(r"\n|(?<=[\]>])")


@dataclass(frozen=True)
class Query:
    # The part of the text that is read, and within it, the request.
    text: str
    request: str
    # By term.
    keywords: dict[str, Keyword]
    # Date terms, each with how well it fits the time asked about.
    days: dict[str, float] = field(default_factory=dict)
    # False for "what did we talk about?", which no page matches and any may answer.
    has_subject: bool = True

    @property
    def terms(self) -> list[str]:
        """The words, and the stems that find their other forms."""
        return [one for word, keyword in self.keywords.items() for one in (word, *keyword.stems)]

    @property
    def gist(self) -> str:
        """The text without its stopwords, as the encoder's time grows with each word."""
        return " ".join(word for word in self.text.split() if terms(word)) or self.text

    @property
    def identifiers(self) -> dict[str, float]:
        """Words such as `ERR_4012` and `pool.py`, for which only an exact match will do."""
        found = [word for word in terms(self.request) if _IDENTIFIER.match(word)]
        return dict.fromkeys(found, 1 / max(len(set(found)), 1))

    def weights(self, found: Sequence[Postings]) -> dict[str, float]:
        """Each word's IDF, lessened if it is not of the request's subject."""
        weights = {
            word: idf(found, word, stems) * weight
            for word, (weight, stems) in self.keywords.items()
        }
        lines = _LINE_END.split(self.request)
        if len(lines) == 1 and self.request == self.text:
            return weights
        boilerplate = {line: _boilerplate(line, found) for line in lines if len(lines) > 1}
        wrapping = set[str]().union(*boilerplate.values())
        own = (line for line in lines if not boilerplate.get(line))
        asked = weights.keys() & keywords(" ".join(own))
        # A request such as "Why?" has no words of its own, so those around it stand for it.
        if not asked:
            return weights
        around = {
            word: x for word, x in weights.items() if word not in asked and word not in wrapping
        }
        most = LEAD_IN_WEIGHT * sum(weights[word] for word in asked)
        share = most / max(sum(around.values()), most)
        return {x: weights[x] if x in asked else share * around.get(x, 0) for x in weights}


def read_query(text: str, today: date, word_weights: Mapping[str, float]) -> Query:
    text, request = shortened(text.strip())
    days, phrases = dates.asked_about(request, today)
    found, date_words = keywords(text), set(terms(" ".join(phrases)))
    subject = (x for x in found.keys() - date_words - framing_terms() if not found[x].is_common)
    weighed = weighted(weighted(found, word_weights), dict.fromkeys(date_words, DATE_WORD_WEIGHT))
    return Query(text, request, weighed, days, has_subject=any(subject))


def weighted(found: Mapping[str, Keyword], weights: Mapping[str, float]) -> dict[str, Keyword]:
    return {x: one._replace(weight=one.weight * weights.get(x, 1)) for x, one in found.items()}


def _boilerplate(line: str, owners: Sequence[Postings]) -> set[str]:
    """The line's words if it is such as a channel's header or a signature, but not its numbers."""
    words = {word for word in terms(line) if not any(map(str.isdigit, word))}
    for found in owners:
        holders = [found.entries[word]["passage"] for word in words if word in found.entries]
        if len(holders) == len(words) > 1:
            together = len(reduce(np.intersect1d, holders))
            if together >= BOILERPLATE_PASSAGES and 2 * together > max(map(len, holders)):
                return words
    return set()
