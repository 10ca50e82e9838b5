"""What all remote embedders share: batches, splitting long texts, and checking the vectors."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from app.providers.base import Vectors
from app.providers.endpoints import Endpoint
from app.providers.failures import TooLongError, failure
from app.providers.throttle import Throttle

# A token is at least a byte, so these hold OpenAI's limits in any script and with any tokenizer:
# 8,192 tokens an input and 300,000 a request. Smaller limits are found from the server's refusals.
MAX_PART_BYTES = 8_000
MAX_BATCH_BYTES = 100_000

# No model's window is this small, so a refusal of such a text has another cause.
_MIN_SPLIT_CHARS = 32
_SPACE = re.compile(r"\s")


class BatchingEmbedder(ABC):
    max_batch_texts: int

    def __init__(self, endpoint: Endpoint, dimensions: int | None) -> None:
        self._endpoint = endpoint
        self._dimensions = dimensions
        self._width = dimensions
        self._throttle = Throttle(endpoint)

    @property
    def name(self) -> str:
        return self._endpoint.name + (f"@{self._dimensions}" if self._dimensions else "")

    async def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self._width or 0), np.float32)
        return await self._embed_split([_parts(text) for text in texts], urgent=False)

    async def embed_query(self, text: str) -> Vectors:
        [vector] = await self._embed_split([_parts(text)], urgent=True)
        return np.asarray(vector)

    @abstractmethod
    async def _request(self, texts: list[str]) -> Sequence[Sequence[float]]:
        """One call to the server, and its rows in the order of the texts."""

    async def _embed_split(self, texts: list[list[str]], urgent: bool) -> Vectors:
        """For each text, the mean of its parts' vectors, weighted by their lengths."""
        parts = [part for text in texts for part in text]
        rows = np.vstack([await self._embed_batch(batch, urgent) for batch in self._batches(parts)])
        weights = np.array([[len(part)] for part in parts], np.float32)
        starts = np.cumsum([0, *map(len, texts[:-1])])
        return self._unit(np.add.reduceat(rows * weights, starts))

    async def _embed_batch(self, batch: list[str], urgent: bool) -> Vectors:
        try:
            async with self._throttle.call(urgent=urgent):
                return self._checked(await self._request(batch), len(batch))
        except TooLongError:
            if len(batch) == 1 and len(batch[0]) < _MIN_SPLIT_CHARS:
                raise
        if len(batch) == 1:
            return await self._embed_split([_halves(batch[0])], urgent)
        halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
        return np.vstack([await self._embed_batch(half, urgent) for half in halves])

    def _batches(self, parts: list[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        size = 0
        for part in parts:
            part_size = len(part.encode())
            if len(batch) == self.max_batch_texts or size + part_size > MAX_BATCH_BYTES:
                yield batch
                batch, size = [], 0
            batch.append(part)
            size += part_size
        yield batch

    def _checked(self, rows: Sequence[Sequence[float]], count: int) -> Vectors:
        if len(rows) != count:
            raise failure(self._endpoint, f"sent {len(rows)} vectors for {count} texts")
        width = self._width or len(rows[0])
        if other := {len(row) for row in rows} - {width}:
            cause = f"sent a vector of {other.pop()} dimensions, not {width}"
            if self._dimensions:
                cause += "; change or unset GAM_EMBEDDING__DIMENSIONS"
            raise failure(self._endpoint, cause, misconfigured=bool(self._dimensions))
        vectors = self._unit(rows)
        self._width = width
        return vectors

    def _unit(self, rows: Sequence[Sequence[float]] | Vectors) -> Vectors:
        with np.errstate(all="ignore"):
            vectors = np.array(rows, np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise failure(self._endpoint, "sent a vector that is zero or not finite")
        vectors /= lengths
        return vectors


def _parts(text: str) -> list[str]:
    if len(text) <= MAX_PART_BYTES and len(text.encode()) <= MAX_PART_BYTES:
        # Servers refuse an empty input, or answer it with no vector.
        return [text if text.strip() else "."]
    return [part for half in _halves(text) for part in _parts(half)]


def _halves(text: str) -> list[str]:
    """Cut near the middle, between words if there are any. A blank half says nothing."""
    middle = len(text) // 2
    space = _SPACE.search(text, middle, middle + middle // 4)
    cut = space.start() if space else middle
    return [half for half in (text[:cut], text[cut:]) if half.strip()] or ["."]
