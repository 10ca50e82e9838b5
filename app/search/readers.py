"""The models that read an owner's text: the configured ones, or the multilingual encoder's."""

import asyncio
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from app.config import Settings
from app.domain.owners import OwnerEncoder
from app.profile.judge import Judge, load_judge
from app.providers.local import LocalEncoder
from app.providers.local.files import MULTILINGUAL_MODEL
from app.providers.local.network import is_ready
from app.repository.index.spaces import Space
from app.repository.wakeup import Wakeup
from app.search.encoders import SAMPLE_CHARS, Encoders
from app.search.foreign import fitted, is_foreign
from app.search.scale import measure_scale

# Known before the model is downloaded, so that its indexes are made while they are empty.
MULTILINGUAL_SPACE = Space(f"local/{MULTILINGUAL_MODEL} 79595102", 384)

_LOADING = "is being loaded"
_DOWNLOADING = "is being downloaded"
_FAILED = "could not be downloaded or loaded, and will be tried again"
_ASKED_IN_ANOTHER_LANGUAGE = (
    "the query does not seem to be in English, and an owner that holds only English was searched"
    " with the English encoder; to ask it in other languages, set GAM_EMBEDDING__MODEL=multilingual"
)


@dataclass(frozen=True, eq=False)
class Reader:
    encoders: Encoders
    judge: Judge


class Readers:
    """The multilingual one is loaded by `jobs.moving`, once an owner needs it."""

    def __init__(self, default: Reader, settings: Settings) -> None:
        """Looks at the disk."""
        self.default = default
        self.multilingual: Reader | None = None
        self.follow_languages = settings.embedding.follows_languages
        self.is_wanted = False
        # Notified when it is first wanted, and when an owner's move can go on.
        self.wakeup = Wakeup()
        self._settings = settings
        at_hand = self.follow_languages and is_ready(MULTILINGUAL_MODEL, settings.cache_dir)
        self._status = _LOADING if at_hand else _DOWNLOADING
        if self.follow_languages:
            # Or the first search would read its file.
            fitted()

    @property
    def is_at_hand(self) -> bool:
        """Whether the multilingual one is loaded, or would be within seconds."""
        return bool(self.multilingual) or self._status == _LOADING

    def of(self, encoder: OwnerEncoder) -> Sequence[Reader]:
        """Those that can be used now for such an owner, the preferred first. Never empty."""
        if encoder == OwnerEncoder.DEFAULT or not self.follow_languages:
            return [self.default]
        if not self.multilingual:
            self.is_wanted = True
            return [self.default]
        has_moved = encoder == OwnerEncoder.MULTILINGUAL
        return [self.multilingual] if has_moved else [self.multilingual, self.default]

    def notices(self, query: str, found: Iterable[tuple[OwnerEncoder, Sequence[str]]]) -> list[str]:
        """What a search says in `degraded`, given each owner's encoder and some of its texts."""
        notices, english = list[str](), None
        for encoder, texts in found:
            reader = self.of(encoder)[0]
            may_move = reader is self.default and self.follow_languages
            if may_move and encoder != OwnerEncoder.DEFAULT:
                notices.append(self._missing())
            elif unread := reader.encoders.notices([query, *texts]):
                notices += unread
            elif may_move:
                english = reader.encoders.local
        if english and is_foreign(english, query[:SAMPLE_CHARS]):
            notices.append(_ASKED_IN_ANOTHER_LANGUAGE)
        return notices

    def notices_of_new(self, texts: Iterable[str]) -> list[str]:
        """The same for a write, whose owner will be moved if its texts need that."""
        local = self.default.encoders.local
        if not (self.follow_languages and local):
            return self.default.encoders.notices(texts)
        if self.multilingual:
            return self.multilingual.encoders.notices(texts)
        if self.is_at_hand:
            return []
        # Telling the language takes time, which an install that meets only English is spared.
        samples = (text[:SAMPLE_CHARS] for text in texts if self.is_wanted or not text.isascii())
        return [self._missing()] if any(is_foreign(local, one) for one in samples) else []

    async def load(self) -> None:
        """Download the multilingual one if need be, and load it."""
        loaded = Future[Reader]()
        loaded.set_running_or_notify_cancel()

        def run() -> None:
            try:
                loaded.set_result(asyncio.run(_multilingual(self._settings)))
            except Exception as error:
                loaded.set_exception(error)

        # Unlike a pool's thread, this one does not make a process that stops wait for a download.
        threading.Thread(target=run, daemon=True).start()
        try:
            self.multilingual = await asyncio.wrap_future(loaded)
        except Exception:
            self._status = _FAILED
            raise

    async def close(self) -> None:
        if self.multilingual:
            await self.multilingual.encoders.close()

    def _missing(self) -> str:
        return (
            f"the multilingual encoder {self._status}; until it is ready, this owner's text may be"
            " found by its keywords alone"
        )


async def _multilingual(settings: Settings) -> Reader:
    local = LocalEncoder(MULTILINGUAL_MODEL, settings.cache_dir)
    encoders = Encoders(local, None, settings.search.late_interaction, await measure_scale(local))
    return Reader(encoders, await load_judge(local))
