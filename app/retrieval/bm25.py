"""BM25 over one owner's passages, from that owner's statistics alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.models import Lane
from app.providers.base import Vectors
from app.repository.postings import ENTRY, Postings

K1 = 0.9
B = 0.4
# With fewer passages, a word in one of them would count as a common one.
_FEWEST_PASSAGES = 100


@dataclass(frozen=True)
class Scores:
    """The passages that match, in order of number."""

    passages: NDArray[np.int64]
    roles: NDArray[np.uint8]
    values: NDArray[np.float64]

    @classmethod
    def summed(cls, passages: NDArray[Any], roles: NDArray[Any], gains: NDArray[Any]) -> Self:
        """From entries in any order, of which several may be about one passage."""
        lowest = int(passages.min()) if len(passages) else 0
        places = passages.astype(np.int64) - lowest
        totals = np.bincount(places, gains).astype(np.float64, copy=False)
        role_at = np.zeros(len(totals), dtype=np.uint8)
        role_at[places] = roles
        matched = np.flatnonzero(totals)
        return cls(matched + lowest, role_at[matched], totals[matched])

    def plus(self, other: "Scores") -> "Scores":
        if not len(other.passages):
            return self
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return self.summed(*map(np.concatenate, columns))

    def of(self, passages: NDArray[Any]) -> Vectors:
        if not len(self.passages):
            return np.zeros(len(passages), dtype=np.float32)
        at = np.minimum(np.searchsorted(self.passages, passages), len(self.passages) - 1)
        return np.where(self.passages[at] == passages, self.values[at], 0)

    def best(self, lane: Lane, limit: int | None) -> list[int]:
        """Of equal scores, the newer passage comes first."""
        kept = np.flatnonzero(Lane.of(self.roles) == lane)
        if not len(kept):
            return []
        if limit is not None and len(kept) > limit:
            values = self.values[kept]
            kept = kept[values >= np.partition(values, -limit)[-limit]]
        order = kept[np.argsort(self.values[kept], kind="stable")[::-1][:limit]]
        best: list[int] = self.passages[order].tolist()
        return best


_NO_SCORES = Scores(np.empty(0, np.int64), np.empty(0, np.uint8), np.empty(0))


def idf(postings: Postings, term: str) -> float:
    holding = len(postings.entries.get(term, ()))
    return math.log(
        1 + (max(postings.passages, _FEWEST_PASSAGES) - holding + 0.5) / (holding + 0.5)
    )


def bm25(postings: Postings, weights: Mapping[str, float]) -> Scores:
    """`weights` stand where the formula has each term's IDF."""
    entries, weight = _entries(postings, weights)
    count = entries["count"].astype(np.float32)
    relative_length = entries["length"] * (postings.passages / max(postings.terms, 1))
    gain = weight * count * (K1 + 1) / (count + K1 * (1 - B + B * relative_length))
    return Scores.summed(entries["passage"], entries["role"], gain)


def holding(postings: Postings, weights: Mapping[str, float]) -> Scores:
    """For each passage, the sum of the weights of the terms that it holds."""
    if not weights:
        return _NO_SCORES
    entries, weight = _entries(postings, weights)
    return Scores.summed(entries["passage"], entries["role"], weight)


def _entries(postings: Postings, weights: Mapping[str, float]) -> tuple[NDArray[Any], NDArray[Any]]:
    found = {term: postings.entries[term] for term in weights if term in postings.entries}
    entries = np.frombuffer(b"".join(one.data for one in found.values()), ENTRY)
    sizes = np.array([len(one) for one in found.values()], dtype=np.int64)
    return entries, np.repeat([weights[term] for term in found], sizes)
