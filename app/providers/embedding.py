"""What all remote embedders share: batches, splitting long texts, and checking the vectors."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from app.domain.errors import ProviderError
from app.providers.base import Vectors
from app.providers.calls import RemoteModel
from app.providers.endpoints import Endpoint
from app.providers.failures import RejectedError, failure

# A token is at least a byte, so these hold OpenAI's limits in any script and with any tokenizer:
# 8,192 tokens an input and 300,000 a request. Smaller limits are found from the server's refusals.
MAX_PART_BYTES = 8_000
MAX_BATCH_BYTES = 100_000

# No model's window is this small, so a refusal of such a text has another cause.
_MIN_SPLIT_CHARS = 32
# A rejection may have been chance, so full batches are tried again after so many calls.
CALLS_AT_SMALLER_SIZE = 200
_SPACE = re.compile(r"\s")

log = logging.getLogger(__name__)


class Embedder(RemoteModel, ABC):
    max_batch_texts: int

    def __init__(self, endpoint: Endpoint, client: Any, dimensions: int | None) -> None:
        super().__init__(endpoint, client)
        # Vectors of two names are never compared.
        self.name += f"@{dimensions}" if dimensions else ""
        self._dimensions = dimensions
        self._width = dimensions
        self._batch_texts = self.max_batch_texts
        self._calls_at_size = 0
        self._texts_split = 0
        # Why the last call failed. None if it did not.
        self.fault: str | None = None

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each text. A text past the model's window is split, never cut."""
        if not texts:
            return np.empty((0, self._width or 0), np.float32)
        return await self._embed(texts, urgent=False)

    async def embed_query(self, text: str) -> Vectors:
        """One unit vector, not queued behind background work."""
        [vector] = await self._embed([text], urgent=True)
        return np.asarray(vector)

    @abstractmethod
    async def _request(self, texts: list[str]) -> Sequence[Sequence[float]]:
        """One call to the server, and its rows in the order of the texts."""

    async def _embed(self, texts: Sequence[str], urgent: bool) -> Vectors:
        try:
            vectors = await self._embed_split([_parts(text) for text in texts], urgent)
        except ProviderError as error:
            # Once, since every search meets an outage.
            if not self.fault:
                log.warning("%s", error)
            self.fault = str(error)
            raise
        if self.fault:
            log.info("%s answers again", self.name)
        self.fault = None
        return vectors

    async def _embed_split(self, texts: list[list[str]], urgent: bool) -> Vectors:
        """For each text, the mean of its parts' vectors, weighted by their lengths."""
        parts = [part for text in texts for part in text]
        rows = await self._embed_parts(parts, urgent)
        weights = np.array([[len(part)] for part in parts], np.float32)
        starts = np.cumsum([0, *map(len, texts[:-1])])
        return self._unit(np.add.reduceat(rows * weights, starts))

    async def _embed_parts(self, parts: list[str], urgent: bool) -> Vectors:
        return np.vstack([await self._embed_batch(batch, urgent) for batch in self._batches(parts)])

    async def _embed_batch(self, batch: list[str], urgent: bool) -> Vectors:
        """Whatever is rejected is halved: first the batch, and then the text."""
        self._calls_at_size += 1
        if self._calls_at_size > CALLS_AT_SMALLER_SIZE:
            self._batch_texts = self.max_batch_texts
        try:
            async with self._call(urgent=urgent):
                return self._checked(await self._request(batch), len(batch))
        except RejectedError as error:
            if len(batch) == 1 and (error.forbidden or len(batch[0]) < _MIN_SPLIT_CHARS):
                raise
        if len(batch) == 1:
            self._texts_split += 1
            return await self._embed_split([_halves(batch[0])], urgent)
        half, split_before = (len(batch) + 1) // 2, self._texts_split
        rows = [await self._embed_parts(part, urgent) for part in (batch[:half], batch[half:])]
        # If every text was taken whole, the batch's size was the cause.
        if self._texts_split == split_before and half < self._batch_texts:
            self._batch_texts, self._calls_at_size = half, 0
        return np.vstack(rows)

    def _batches(self, parts: list[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        size = 0
        for part in parts:
            part_size = len(part.encode())
            if len(batch) >= self._batch_texts or size + part_size > MAX_BATCH_BYTES:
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
            raise failure(self._endpoint, cause, refused=bool(self._dimensions))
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
