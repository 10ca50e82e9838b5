"""The one place where shared objects are built."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import TypeVar

from pydantic import SecretStr
from threadpoolctl import threadpool_limits

from app.config import Settings
from app.domain.errors import ProviderError, SetupError
from app.domain.pages import now
from app.jobs.background import background_work
from app.jobs.vectors import adopt_models
from app.models import load_models
from app.profile.judge import load_judge
from app.prompts import load_prompts
from app.providers.local import DEFAULT_MODEL, LocalEncoder
from app.providers.remote import chat_model, remote_embedder
from app.repository import tombstones
from app.repository.database import Database
from app.repository.index import bm25_extensions
from app.repository.index.spaces import Spaces, are_current
from app.repository.migrations import migrate
from app.runtime.postgres import as_service, private_postgres
from app.search.encoders import Encoders
from app.search.readers import Reader, Readers
from app.search.scale import DEFAULT_SCALE, PROBES, measure_scale
from app.services.gam import Gam
from app.services.keyring import Keyring
from app.text import dates
from app.text.tokens import count_tokens

PROVIDER_CHECK_SECONDS = 10

_T = TypeVar("_T")

log = logging.getLogger(__name__)


@contextmanager
def with_database(settings: Settings) -> Iterator[Settings]:
    """Settings that name a database: the user's, or a private one that runs meanwhile."""
    if settings.database_url:
        yield settings
        return
    with private_postgres(settings.data_dir, settings.cache_dir) as url:
        yield settings.model_copy(update={"database_url": SecretStr(as_service(url))})


@asynccontextmanager
async def running(settings: Settings, *, as_guest: bool = False) -> AsyncIterator[Gam]:
    """GAM, migrated and with its background work going. The settings must name a database."""
    assert settings.database_url
    url = settings.database_url.get_secret_value()
    async with AsyncExitStack() as stack:
        prompts = await asyncio.to_thread(load_prompts, settings.prompts)
        chat = chat_model(settings.llm)
        if chat:
            stack.push_async_callback(chat.close)
            await _check("the LLM", chat.check())
        await migrate(url)
        encoders = await asyncio.to_thread(build_encoders, settings)
        stack.push_async_callback(encoders.close)
        judge = await load_judge(encoders.local, [*PROBES, *PROBES.values()])
        readers = await asyncio.to_thread(Readers, Reader(encoders, judge), settings)
        stack.push_async_callback(readers.close)
        # These load tables, which would hold up the first request.
        await asyncio.to_thread(count_tokens, "")
        await asyncio.to_thread(dates.told_of, "yesterday", now().date())
        # A search's products are small. Threads for them would spin, and starve PostgreSQL.
        threadpool_limits(1, "blas")
        ranker = await asyncio.to_thread(load_models)
        database = await Database.open(url, settings.database_pool_size)
        stack.push_async_callback(database.close)
        dimensions = await _check("the embedding provider", encoders.dimensions())
        async with database.transaction() as db:
            if as_guest:
                database.extension = await bm25_extensions.in_use(db)
            else:
                database.extension = await bm25_extensions.adopt(db, settings.search.keyword_engine)
            secret = settings.forgetting.secret
            key = await tombstones.stored_key(db) + (secret.get_secret_value() if secret else "")
        keyring = Keyring(settings, database)
        gam = Gam(
            settings,
            database,
            keyring,
            readers,
            ranker,
            chat,
            prompts,
            as_guest,
            key.encode(),
        )
        spaces = await adopt_models(gam, dimensions) if dimensions else None
        if as_guest and spaces:
            await _require_current(database, spaces)
        await stack.enter_async_context(background_work(gam, spaces))
        yield gam


async def _require_current(database: Database, spaces: Spaces) -> None:
    async with database.connection() as db:
        are_ours = await are_current(db, spaces)
    if not are_ours:
        raise SetupError(
            "The database's vectors were made under other GAM_EMBEDDING__ or"
            " GAM_SEARCH__LATE_INTERACTION settings. Give this command the same ones, or change"
            " models by running `gam serve` once with these."
        )


def build_encoders(settings: Settings) -> Encoders:
    embedding, late = settings.embedding, settings.search.late_interaction
    if embedding.provider != "local":
        remote = remote_embedder(embedding)
        return Encoders(
            LocalEncoder(DEFAULT_MODEL, settings.cache_dir) if late else None, remote, late
        )
    local = LocalEncoder(embedding.model or DEFAULT_MODEL, settings.cache_dir)
    if embedding.dimensions not in (None, local.dimensions):
        raise SetupError(f"GAM_EMBEDDING__DIMENSIONS: {local.name} has {local.dimensions}")
    scale = DEFAULT_SCALE if local.model == DEFAULT_MODEL else asyncio.run(measure_scale(local))
    return Encoders(local, None, late, scale)


async def _check(what: str, probe: Awaitable[_T]) -> _T | None:
    """No failure of a provider stops the start, since what is stored can be served without it."""
    try:
        async with asyncio.timeout(PROVIDER_CHECK_SECONDS):
            return await probe
    except TimeoutError:
        cause = f"it gave no answer in {PROVIDER_CHECK_SECONDS} seconds"
    except ProviderError as error:
        cause = str(error)
    log.warning("GAM goes on without %s until it works: %s", what, cause)
    return None
