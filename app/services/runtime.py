"""The shared objects that services work with."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from app.agents.model import Model
from app.config import Settings
from app.models import JobKind
from app.prompts import PromptProvider
from app.providers.base import ChatModel
from app.repository.bm25_extensions import Extension
from app.repository.database import Database
from app.retrieval.encoders import Encoders
from app.retrieval.search import Index
from app.services.owner_gates import OwnerGates


class Bell:
    """Wakes this process's waiters early. Other replicas notice by polling."""

    def __init__(self) -> None:
        self._next = asyncio.Event()

    def ring(self) -> None:
        self._next.set()
        self._next = asyncio.Event()

    def listen(self) -> asyncio.Event:
        """Call before looking for work, so that a ring in between is not missed."""
        return self._next


async def rung(ring: asyncio.Event, poll_seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(poll_seconds):
            await ring.wait()


@dataclass(frozen=True)
class Gam:
    settings: Settings
    database: Database
    encoders: Encoders
    chat: ChatModel | None
    prompts: PromptProvider
    # None for the built-in BM25.
    keyword_extension: Extension | None
    # A guest may have been started without the server's settings, so it keeps the server's choices.
    is_guest: bool
    gates: OwnerGates = field(default_factory=OwnerGates)
    work_queued: Bell = field(default_factory=Bell)
    work_done: Bell = field(default_factory=Bell)

    @property
    def index(self) -> Index:
        makes_vectors = self.settings.enrichment.enabled
        return Index(self.database, self.encoders, self.keyword_extension, makes_vectors)

    @property
    def model(self) -> Model | None:
        return Model(self.chat, self.prompts) if self.chat else None

    @property
    def to_do(self) -> list[JobKind]:
        """The background work that a new page needs."""
        return ["vectors", "abstract"] if self.chat else ["vectors"]
