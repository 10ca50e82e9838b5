"""The models that turn text into vectors: the local encoder, a provider's, or both."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from app.providers.base import Embedder, Vectors
from app.providers.local import LocalEncoder
from app.repository.spaces import Space, Spaces
from app.repository.vectors import Unembedded
from app.retrieval.labels import unlabelled
from app.retrieval.late import token_signs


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

    async def encode(self, passages: Sequence[Unembedded]) -> tuple[list[Vectors], list[bytes]]:
        """Vectors for the passages that need one, and any token signs for every passage."""
        texts = [unlabelled(passage.text) for passage in passages]
        needed = [passage.needs_vector for passage in passages]
        vectors: list[Vectors] = []
        if self.remote and any(needed):
            vectors += list(await self.remote.embed(list(compress(texts, needed))))
        lead_ins = [unlabelled(passage.lead_in) for passage in passages]
        encoded = await self.local.encode(texts, lead_ins) if self.local else []
        if not self.remote:
            vectors += [one.vector for one in compress(encoded, needed)]
        if not self.token_space:
            return vectors, []
        return vectors, await asyncio.to_thread(lambda: [token_signs(one) for one in encoded])

    async def close(self) -> None:
        await asyncio.gather(*(model.close() for model in (self.local, self.remote) if model))
