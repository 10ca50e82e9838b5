"""The models that turn text into vectors: the local encoder, a provider's, or both."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.providers.base import Embedder, Vectors
from app.providers.local import Encoded, LocalEncoder
from app.repository.vectors import Space, Spaces


@dataclass(frozen=True)
class Encoders:
    """Passage vectors come from `remote` if there is one. Token vectors are always local."""

    local: LocalEncoder | None
    remote: Embedder | None
    late_interaction: bool

    @property
    def name(self) -> str:
        model = self.remote or self.local
        assert model
        return model.name

    @property
    def token_space(self) -> Space | None:
        if self.local and self.late_interaction:
            return Space(self.local.name, self.local.dimensions)
        return None

    def spaces(self, dimensions: int) -> Spaces:
        return Spaces(Space(self.name, dimensions), self.token_space)

    async def dimensions(self) -> int:
        """Asks the provider, since only its answer tells."""
        if self.remote:
            return len(await self.remote.embed_query("hello"))
        assert self.local
        return self.local.dimensions

    async def encode(
        self, texts: Sequence[str], need_vectors: Sequence[bool]
    ) -> tuple[list[Vectors], list[Encoded]]:
        """Passage vectors for the texts that need one, and the local encoding of every text."""
        vectors = None
        if self.remote:
            wanted = [text for text, needed in zip(texts, need_vectors, strict=True) if needed]
            vectors = list(await self.remote.embed(wanted)) if wanted else []
        encoded = await self.local.encode(texts) if self.local else []
        if vectors is None:
            vectors = [e.vector for e, needed in zip(encoded, need_vectors, strict=True) if needed]
        return vectors, encoded

    async def close(self) -> None:
        await asyncio.gather(*(model.close() for model in (self.local, self.remote) if model))
