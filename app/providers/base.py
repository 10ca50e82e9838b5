"""What the rest of GAM asks of a model. Every failure is a `ProviderError`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Completion:
    text: str
    prompt_tokens: int
    completion_tokens: int


class ChatModel(Protocol):
    @property
    def name(self) -> str:
        """Provider and model, such as `openai/gpt-4o-mini`."""

    async def complete(self, system: str, user: str, schema: dict[str, Any]) -> Completion:
        """Ask for one JSON object of this schema. The reply may still be anything."""

    async def check(self) -> None:
        """Raise if the address, key or model name is wrong."""

    async def close(self) -> None: ...


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Provider, model and any requested size. Vectors of two names are never compared."""

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each text. A text past the model's window is split, never cut."""

    async def embed_query(self, text: str) -> Vectors:
        """One unit vector, not queued behind background work."""

    async def close(self) -> None: ...
