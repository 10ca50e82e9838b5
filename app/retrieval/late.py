"""Late interaction: each token of the query is matched with a passage's most similar token."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.providers.base import Vectors
from app.providers.local import Encoded
from app.retrieval.terms import terms

MAX_QUERY_TOKENS = 24
_WORD_BITS = 64


def token_signs(passage: Encoded) -> bytes:
    """One bit for each dimension of each token, stopwords left out."""
    telling = [bool(terms(word)) for word in passage.token_words]
    return _signs(passage.token_vectors[telling]).tobytes()


def late_scores(
    query: Encoded, weight_of: Mapping[str, float], passages: Sequence[bytes | None]
) -> Vectors:
    """From about 0, for unrelated text, to 1. NaN for a passage with no token vectors yet."""
    scores = np.array([np.nan if signs is None else 0 for signs in passages], dtype=np.float32)
    weights = np.array(
        [max((weight_of.get(t, 0) for t in terms(word)), default=0) for word in query.token_words],
        dtype=np.float32,
    )
    heaviest = np.argsort(-weights, kind="stable")[: min(MAX_QUERY_TOKENS, np.sum(weights > 0))]
    if not len(heaviest):
        return np.full_like(scores, np.nan)
    asked = _signs(query.token_vectors[heaviest]).view(np.uint64)
    filled = [at for at, signs in enumerate(passages) if signs]
    if not filled:
        return scores
    stored = np.frombuffer(b"".join(filter(None, passages)), np.uint64).reshape(-1, asked.shape[1])
    sizes = np.array([len(signs) for signs in passages if signs]) // asked[0].nbytes
    distances = np.zeros((len(asked), len(stored)), dtype=np.uint16)
    for asked_word, stored_word in zip(asked.T, np.ascontiguousarray(stored.T), strict=True):
        distances += np.bitwise_count(asked_word[:, None] ^ stored_word)
    closest = np.minimum.reduceat(distances, np.cumsum(sizes) - sizes, axis=1)
    similarity = 1 - 2 * closest.astype(np.float32) / query.token_vectors.shape[1]
    scores[filled] = weights[heaviest] @ similarity / weights[heaviest].sum()
    return scores


def _signs(vectors: Vectors) -> "np.typing.NDArray[np.uint8]":
    signs = np.zeros((len(vectors), -(-vectors.shape[1] // _WORD_BITS) * _WORD_BITS), dtype=bool)
    signs[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(signs, axis=1)
