"""The models that turn text into vectors: the local encoder, a provider's, or both."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

from app.providers.base import Vectors
from app.providers.embedding import Embedder
from app.providers.local import LocalEncoder
from app.providers.local.files import MULTILINGUAL_MODEL
from app.repository.index.spaces import Space, Spaces
from app.repository.index.vectors import Unembedded
from app.search.late_interaction import token_signs
from app.search.scale import DEFAULT_SCALE, Scale
from app.text.layout import searchable

SAMPLE_CHARS = 1_000
# Of a text's letters. Less than that is a name or a quoted word.
NOTICED_SHARE = 0.3


@dataclass(frozen=True)
class Encoders:
    """Passage vectors come from `remote` if there is one. Token vectors are always local."""

    local: LocalEncoder | None
    remote: Embedder | None
    late_interaction: bool
    scale: Scale = DEFAULT_SCALE

    @property
    def name(self) -> str:
        model = self.remote or self.local
        assert model
        return model.name

    @property
    def token_space(self) -> Space | None:
        if self.local and self.late_interaction:
            return Space(self.local.space_name, self.local.dimensions)
        return None

    def space(self, dimensions: int) -> Space:
        name = self.local.space_name if self.local and not self.remote else self.name
        return Space(name, dimensions)

    def spaces(self, dimensions: int) -> Spaces:
        return Spaces(self.space(dimensions), self.token_space)

    def notices(self, texts: Iterable[str]) -> list[str]:
        """What to tell the user, if any of these texts cannot be searched by meaning."""
        if self.remote:
            waiting = "the last call for vectors failed, and new text is found by its keywords"
            fault = self.remote.fault
            return [f"{waiting} alone until one succeeds: {fault}"] if fault else []
        assert self.local
        unread = (self.local.unreadable(text[:SAMPLE_CHARS], NOTICED_SHARE) for text in texts)
        is_multilingual = self.local.model == MULTILINGUAL_MODEL
        setting = " to an encoder that can" if is_multilingual else "=multilingual"
        return [
            f"the encoder cannot read {what}, so such text is found by its keywords alone;"
            f" to search it by meaning, set GAM_EMBEDDING__MODEL{setting}"
            for what in dict.fromkeys(filter(None, unread))
        ]

    async def dimensions(self) -> int:
        """Asks the provider, since only its answer tells."""
        if self.remote:
            return len(await self.remote.embed_query("hello"))
        assert self.local
        return self.local.dimensions

    async def encode(self, passages: Sequence[Unembedded]) -> tuple[list[Vectors], list[bytes]]:
        """Vectors for the passages that need one, and any token signs for every passage."""
        texts = [searchable(passage.label, passage.text) for passage in passages]
        needed = [passage.needs_vector for passage in passages]
        vectors: list[Vectors] = []
        if self.remote and any(needed):
            vectors += list(await self.remote.embed(list(compress(texts, needed))))
        lead_ins = [searchable("", passage.lead_in) for passage in passages]
        encoded = await self.local.encode(texts, lead_ins) if self.local else []
        if not self.remote:
            vectors += [one.vector for one in compress(encoded, needed)]
        if not self.token_space:
            return vectors, []
        return vectors, await asyncio.to_thread(lambda: [token_signs(one) for one in encoded])

    async def close(self) -> None:
        await asyncio.gather(*(model.close() for model in (self.local, self.remote) if model))
