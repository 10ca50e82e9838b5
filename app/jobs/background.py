"""Starting and stopping all background work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from app.jobs.abstracts import write_abstracts
from app.jobs.moving import move_owners, resume_moves
from app.jobs.rebuild import rebuild
from app.jobs.ttl import expire, expire_tombstones
from app.jobs.vectors import Embedding
from app.jobs.worker import Lanes, Worker
from app.providers.local.encoder import CALLERS
from app.repository.index.spaces import Spaces
from app.repository.jobs.backfill import queue_rebuilds
from app.services.gam import Gam
from app.text import analyser

# While one of an owner's lanes saves its batch, the other keeps the encoder busy.
EMBEDDING_LANES = Lanes(in_all=CALLERS, for_one_owner=2)
EMBEDDING_BATCH_PAGES = 32
REBUILD_BATCH_PAGES = 64


@asynccontextmanager
async def background_work(gam: Gam, spaces: Spaces | None) -> AsyncIterator[None]:
    async with gam.database.connection() as db:
        await queue_rebuilds(db, analyser.VERSION)
    await resume_moves(gam)
    scheduler = AsyncIOScheduler(timezone=UTC)
    every = partial(
        scheduler.add_job,
        trigger="interval",
        args=[gam],
        next_run_time=datetime.now(UTC),
        misfire_grace_time=None,
    )
    if gam.settings.ttl.enabled:
        every(expire, hours=gam.settings.ttl.cleanup_interval_hours)
    if not gam.is_guest:
        every(expire_tombstones, hours=1)
    scheduler.start()
    tasks = [asyncio.create_task(worker.run()) for worker in _workers(gam, spaces)]
    if gam.readers.follow_languages:
        tasks.append(asyncio.create_task(move_owners(gam)))
    if not gam.is_guest:
        tasks.append(asyncio.create_task(gam.keyring.watch()))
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
    vectors = Worker(
        gam,
        "vectors",
        embedding,
        EMBEDDING_BATCH_PAGES,
        EMBEDDING_LANES,
        gam.encoders.dimensions,
        embedding.is_ready,
    )
    rebuilds = Worker(
        gam, "rebuild", partial(rebuild, gam), REBUILD_BATCH_PAGES, Lanes(), gam.encoders.dimensions
    )
    workers = [vectors, rebuilds]
    if model := gam.model:
        # One of the model's slots is left for research, where somebody is waiting.
        lanes = max(1, gam.settings.llm.max_concurrency - 1)
        write = partial(write_abstracts, gam, model)
        workers.append(Worker(gam, "abstract", write, 1, Lanes(lanes, lanes), model.probe))
    return workers
