"""BM25 over one owner's passages, from no other owner's statistics."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.domain.passages import LANES, Lane, Part
from app.providers.base import Vectors
from app.repository.index.postings import ENTRY, Postings

K1 = 0.9
B = 0.4
# With fewer passages, a word in one of them would count as a common one.
_FEWEST_PASSAGES = 100
LANE_OF = np.array([LANES[part] for part in Part])


@dataclass(frozen=True)
class Scores:
    """The passages that match, in order of number."""

    passages: NDArray[np.int64]
    parts: NDArray[np.uint8]
    values: NDArray[np.float64]

    @classmethod
    def summed(cls, passages: NDArray[Any], parts: NDArray[Any], gains: NDArray[Any]) -> Self:
        """From entries in any order, of which several may be about one passage."""
        numbers = passages.astype(np.int64)
        # Each term's entries are nearly in order, and a stable sort only merges such runs.
        order = np.argsort(numbers, kind="stable")
        starts = np.flatnonzero(np.diff(numbers[order], prepend=-1) > 0)
        totals = np.add.reduceat(gains[order], starts, dtype=np.float64)
        firsts = order[starts[totals != 0]]
        return cls(numbers[firsts], parts[firsts], totals[totals != 0])

    def plus(self, other: "Scores") -> "Scores":
        if not len(other.passages):
            return self
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return self.summed(*map(np.concatenate, columns))

    def where(self, kept: NDArray[np.bool_]) -> "Scores":
        return Scores(self.passages[kept], self.parts[kept], self.values[kept])

    def of(self, passages: NDArray[Any]) -> Vectors:
        if not len(self.passages):
            return np.zeros(len(passages), dtype=np.float32)
        at = np.minimum(np.searchsorted(self.passages, passages), len(self.passages) - 1)
        return np.where(self.passages[at] == passages, self.values[at], 0)

    def best(self, lane: Lane, limit: int) -> list[int]:
        """Of equal scores, the newer passage comes first."""
        kept = np.flatnonzero(LANE_OF.take(self.parts) == lane)
        if not len(kept):
            return []
        if len(kept) > limit:
            values = self.values[kept]
            kept = kept[values >= np.partition(values, -limit)[-limit]]
        order = kept[np.argsort(self.values[kept], kind="stable")[::-1][:limit]]
        best: list[int] = self.passages[order].tolist()
        return best


_NO_ENTRIES = np.empty(0, ENTRY)
_NO_SCORES = Scores(np.empty(0, np.int64), np.empty(0, np.uint8), np.empty(0))


def idf(owners: Sequence[Postings], term: str, stems: Sequence[str] = ()) -> float:
    """A word is as common as all its forms together."""
    holding = sum(
        len(found.entries.get(term, ())) + len(other_forms(found, term, stems)) for found in owners
    )
    passages = max(sum(found.passages for found in owners), _FEWEST_PASSAGES)
    return math.log(1 + (passages - holding + 0.5) / (holding + 0.5))


def other_forms(postings: Postings, term: str, stems: Sequence[str]) -> NDArray[Any]:
    """An entry for each passage that has one of a word's stems, but not the word as typed."""
    held = [postings.entries[stem].data for stem in stems if stem in postings.entries]
    if not held:
        return _NO_ENTRIES
    entries = np.frombuffer(b"".join(held), ENTRY)
    passages, first = np.unique(entries["passage"], return_index=True)
    as_typed = postings.entries.get(term, _NO_ENTRIES)["passage"]
    return entries[first[~np.isin(passages, as_typed)]]


def bm25(postings: Postings, weights: Mapping[str, float]) -> Scores:
    """`weights` stand where the formula has each term's IDF."""
    if not weights:
        return _NO_SCORES
    entries, weight = _entries(postings, weights)
    count = entries["count"].astype(np.float32)
    relative_length = entries["length"] * (postings.passages / max(postings.terms, 1))
    gain = weight * count * (K1 + 1) / (count + K1 * (1 - B + B * relative_length))
    return Scores.summed(entries["passage"], entries["part"], gain)


def holding(postings: Postings, weights: Mapping[str, float]) -> Scores:
    """For each passage, the sum of the weights of the terms that it holds."""
    if not weights:
        return _NO_SCORES
    entries, weight = _entries(postings, weights)
    return Scores.summed(entries["passage"], entries["part"], weight)


def _entries(postings: Postings, weights: Mapping[str, float]) -> tuple[NDArray[Any], NDArray[Any]]:
    found = {term: postings.entries[term] for term in weights if term in postings.entries}
    entries = np.frombuffer(b"".join(one.data for one in found.values()), ENTRY)
    sizes = np.array([len(one) for one in found.values()], dtype=np.int64)
    return entries, np.repeat([weights[term] for term in found], sizes)
