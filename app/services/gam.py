"""The shared objects that services work with."""

from dataclasses import dataclass, field
from datetime import timedelta

from app.agents.model import Model
from app.config import Settings
from app.domain.passages import JobKind
from app.models import Ranker
from app.prompts import PromptProvider
from app.providers.calls import ChatModel
from app.repository.database import Database
from app.search.encoders import Encoders
from app.search.index import Index
from app.search.readers import Readers
from app.services.keyring import Keyring


@dataclass(frozen=True)
class Gam:
    settings: Settings
    database: Database
    keyring: Keyring
    readers: Readers
    ranker: Ranker
    chat: ChatModel | None
    prompts: PromptProvider
    # A guest may have been started without the server's settings, so it keeps the server's choices.
    is_guest: bool
    tombstone_key: bytes = field(repr=False)

    @property
    def encoders(self) -> Encoders:
        return self.readers.default.encoders

    @property
    def tombstone_life(self) -> timedelta:
        return timedelta(days=self.settings.forgetting.tombstone_days)

    @property
    def index(self) -> Index:
        awaits_vectors = self.settings.enrichment.enabled
        return Index(self.database, self.readers, self.ranker, awaits_vectors)

    @property
    def model(self) -> Model | None:
        return Model(self.chat, self.prompts) if self.chat else None

    @property
    def to_do(self) -> list[JobKind]:
        """The background work that a new page needs."""
        return ["vectors", "abstract"] if self.chat else ["vectors"]
