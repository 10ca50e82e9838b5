"""Fusing the signals of each candidate into one relevance score."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from app.models import Role
from app.providers.base import Vectors
from app.repository.candidates import Candidate

WEIGHTS = {"keyword": 0.5, "vector": 0.3, "late_interaction": 1.0}


class Hit(NamedTuple):
    """A passage of a page, ranked. `signals` are what its score is made of."""

    passage: int
    tokens: int
    page: int
    page_passages: int
    page_tokens: int
    score: float
    signals: Mapping[str, float]


def rank(candidates: Sequence[Candidate], signals: Mapping[str, Vectors]) -> list[Hit]:
    parts = {}
    for name, weight in WEIGHTS.items():
        values = signals[name]
        if not np.isnan(values).all():
            z = (values - np.nanmin(values)) / (np.nanstd(values) + 0.02)
            parts[name] = weight * np.nan_to_num(z)
    parts["date"] = signals["date"]
    parts["speaker"] = np.array([c.role == Role.USER for c in candidates]) * 1.5
    total = sum(parts.values())
    rows = np.array(list(parts.values())).T.tolist()
    scores = (total / max(total.max(), 1e-6) * 0.6 + 0.4).tolist()
    hits = [
        Hit(c.number, c.tokens, c.page, c.page_passages, c.page_tokens, s, dict(zip(parts, row)))
        for c, s, row in zip(candidates, scores, rows, strict=True)
        if c.role < Role.SUMMARY
    ]
    return sorted(hits, key=lambda hit: (-hit.score, -hit.passage))
