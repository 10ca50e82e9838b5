"""BM25 over one owner's passages, from that owner's statistics alone."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.providers.base import Vectors
from app.repository.postings import ENTRY, Postings

K1 = 0.9
B = 0.4


@dataclass(frozen=True)
class Scores:
    """The passages that match, in order of number."""

    passages: NDArray[np.int32]
    values: Vectors

    def of(self, passages: NDArray[np.int32]) -> Vectors:
        if not len(self.passages):
            return np.zeros(len(passages), dtype=np.float32)
        at = np.minimum(np.searchsorted(self.passages, passages), len(self.passages) - 1)
        return np.where(self.passages[at] == passages, self.values[at], 0)

    def best(self, limit: int | None) -> list[int]:
        """Of equal scores, the newer passage comes first."""
        keep = np.arange(len(self.values))
        if limit is not None and len(keep) > limit:
            keep = keep[self.values >= np.partition(self.values, -limit)[-limit]]
        order = keep[np.argsort(self.values[keep], kind="stable")[::-1][:limit]]
        best: list[int] = self.passages[order].tolist()
        return best


def idf(postings: Postings, term: str) -> float:
    holding = len(postings.entries.get(term, ()))
    return math.log(1 + (postings.passages - holding + 0.5) / (holding + 0.5))


def bm25(postings: Postings, weights: Mapping[str, float]) -> Scores:
    """`weights` holds each term's IDF, times any emphasis on it."""
    found = [term for term in weights if term in postings.entries]
    entries = np.concatenate([np.empty(0, ENTRY), *(postings.entries[term] for term in found)])
    weight = np.repeat([weights[t] for t in found], [len(postings.entries[t]) for t in found])
    count = entries["count"].astype(np.float32)
    relative_length = entries["length"] * (postings.passages / max(postings.terms, 1))
    gain = weight * count * (K1 + 1) / (count + K1 * (1 - B + B * relative_length))
    passages, places = np.unique(entries["passage"].astype(np.int32), return_inverse=True)
    return Scores(passages, np.bincount(places, gain, len(passages)).astype(np.float32))


def holding_any(postings: Postings, terms: Collection[str]) -> Scores:
    found = [postings.entries[term]["passage"] for term in terms if term in postings.entries]
    passages = np.unique(np.concatenate([np.empty(0, np.int32), *found], dtype=np.int32))
    return Scores(passages, np.ones(len(passages), dtype=np.float32))
