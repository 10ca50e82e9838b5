"""Late interaction: each token of the query is matched with a passage's most similar token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.providers.base import Vectors, unit
from app.providers.local import Encoded
from app.text.spelling import is_unspaced
from app.text.stopwords import STOPWORDS
from app.text.terms import terms, words

MAX_QUERY_TOKENS = 24
_WORD_BITS = 64


@dataclass(frozen=True)
class QueryTokens:
    """The query's tokens but for stopwords, weightiest first. The weights sum to 1."""

    vectors: Vectors
    weights: Vectors


def query_vector(query: Encoded, tokens: QueryTokens | None) -> Vectors:
    """It leans towards the query's rare words, if the encoder's vectors are means of tokens."""
    if not (tokens and query.is_mean):
        return query.vector
    return unit(tokens.weights @ tokens.vectors)


def token_signs(passage: Encoded) -> bytes:
    """One bit for each dimension of each token, stopwords left out."""
    telling = [bool(own) for own in _terms_by_token(passage.tokens)]
    return _signs(passage.token_vectors[telling]).tobytes()


def weigh(query: Encoded, term_weights: Mapping[str, float]) -> QueryTokens | None:
    """None if the query has no telling token."""
    asked = _terms_by_token([(piece, _own_word(piece, run)) for piece, run in query.tokens])
    weights = np.array(
        [max(term_weights.get(t, 0) for t in own or [""]) for own in asked], np.float32
    )
    kept = np.argsort(-weights, kind="stable")[: min(MAX_QUERY_TOKENS, np.count_nonzero(weights))]
    if not len(kept):
        return None
    return QueryTokens(query.token_vectors[kept], weights[kept] / weights[kept].sum())


def token_matches(
    query: QueryTokens, passages: Sequence[bytes | None], shares: NDArray[np.float64]
) -> Vectors:
    """For each of the query's tokens, its best cosine in each passage, or NaN if that has none.

    `shares` has two rows: where the stretch of each passage that is read starts, and where it ends.
    """
    matches = np.full((len(query.weights), len(passages)), np.nan, dtype=np.float32)
    asked = _signs(query.vectors).view(np.uint64)
    width = asked[0].nbytes
    counts = np.array([len(signs or b"") // width for signs in passages])
    starts = np.minimum((shares[0] * counts).round(), counts - 1).astype(int)
    ends = np.clip((shares[1] * counts).round(), starts + 1, counts).astype(int)
    spans = zip(passages, (starts * width).tolist(), (ends * width).tolist(), strict=True)
    read = b"".join(signs[start:end] for signs, start, end in spans if signs)
    stored, sizes = (
        np.frombuffer(read, np.uint64).reshape(-1, asked.shape[1]),
        (ends - starts)[counts > 0],
    )
    distances = np.zeros((len(asked), len(stored)), dtype=np.uint16)
    for asked_word, stored_word in zip(asked.T, np.ascontiguousarray(stored.T), strict=True):
        distances += np.bitwise_count(asked_word[:, None] ^ stored_word)
    closest = np.minimum.reduceat(distances, np.cumsum(sizes) - sizes, axis=1)
    # The share of signs that differ is about the angle's share of a half turn.
    matches[:, counts > 0] = np.cos(closest * (np.pi / query.vectors.shape[1]))
    return matches


def _terms_by_token(tokens: list[tuple[str, str]]) -> list[list[str]]:
    # Once for each word: in Chinese or base64, one "word" has hundreds of tokens.
    of_word = {word: terms(word) for word in {word for _, word in tokens}}
    # The piece may be a stopword where its word is not, as the "s" of "Zoe's".
    return [[] if piece in STOPWORDS else of_word[word] for piece, word in tokens]


def _own_word(piece: str, run: str) -> str:
    """In a script without spaces, a run is a whole clause, and the encoder's pieces are words."""
    if run.isascii():
        return run
    word = next((word for word in words(run) if piece in word), run)
    return piece if is_unspaced(word) else word


def _signs(vectors: Vectors) -> NDArray[np.uint8]:
    signs = np.zeros((len(vectors), -(-vectors.shape[1] // _WORD_BITS) * _WORD_BITS), dtype=bool)
    signs[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(signs, axis=1)
