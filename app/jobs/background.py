"""Starting and stopping all background work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from app.jobs.ttl import expire
from app.jobs.worker import Worker
from app.repository.spaces import Spaces
from app.services.abstracts import Abstracting
from app.services.embedding import Embedding
from app.services.runtime import Gam

# While one lane saves its batch, the other keeps the encoder busy.
EMBEDDING_LANES = 2
EMBEDDING_BATCH_PAGES = 16


@asynccontextmanager
async def background_work(gam: Gam, spaces: Spaces | None) -> AsyncIterator[None]:
    scheduler = AsyncIOScheduler(timezone=UTC)
    if gam.settings.ttl.enabled:
        scheduler.add_job(
            expire,
            "interval",
            args=[gam],
            hours=gam.settings.ttl.cleanup_interval_hours,
            next_run_time=datetime.now(UTC),
            misfire_grace_time=None,
        )
    scheduler.start()
    tasks = [asyncio.create_task(worker.run()) for worker in _workers(gam, spaces)]
    try:
        yield
    finally:
        scheduler.shutdown(wait=False)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _workers(gam: Gam, spaces: Spaces | None) -> list[Worker]:
    if not gam.settings.enrichment.enabled:
        return []
    embedding = Embedding(gam, spaces)
    vectors = Worker(gam, "vectors", embedding, EMBEDDING_BATCH_PAGES, gam.encoders.dimensions)
    workers = [vectors] * EMBEDDING_LANES
    if model := gam.model:
        # One of the model's slots is left for research, where somebody is waiting.
        lanes = max(1, gam.settings.llm.max_concurrency - 1)
        workers += [Worker(gam, "abstract", Abstracting(gam, model), 1, model.probe)] * lanes
    return workers
