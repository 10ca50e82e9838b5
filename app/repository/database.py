"""The connection pool. Its failures are translated here, once."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any, Self
from weakref import WeakValueDictionary

import asyncpg
from pgvector.asyncpg import register_vector

from app.domain.errors import SetupError, UnavailableError
from app.repository.sessions import Layout
from app.repository.store import Connection, Scope, Store
from app.repository.urls import BINDING_REPLACED, read_url
from app.repository.wakeup import Wakeup
from app.repository.watchdog import SERVER_KEEPALIVE, Watchdog

# How long to wait in line while the database is busy. The watchdog ends the wait in an outage.
ACQUIRE_SECONDS = 30
START_SECONDS = 10
PING_SECONDS = 3
CLOSE_SECONDS = 2
# For each owner. The database lets one write at a time; a second is ready, so that it never idles.
WRITERS = 2

_OUTAGES = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.DeadlockDetectedError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.InternalClientError,
)
# As a statement, since that is what Citus passes on to its workers.
_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
# asyncpg raises one class for a connection that is gone and for a call that is wrong.
_GONE = re.compile(r"connection (is closed|has been released)|pool is clos")
_UNCLASSED = "XX000"
# PostgreSQL's own source files whose errors are of the disk. They name a file and quote no row.
_STORAGE = {"md.c", "fd.c", "buffile.c"}

log = logging.getLogger(__name__)


async def connect(url: str) -> "asyncpg.Connection[Any]":
    """One plain connection, for work at start."""
    try:
        target = read_url(url)
        return await asyncpg.connect(
            target.dsn, timeout=target.timeout or START_SECONDS, statement_cache_size=0
        )
    except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        # A parsing error may quote the URL, and so the password. One of TLS is both kinds.
        is_safe = isinstance(error, OSError) or not isinstance(error, ValueError)
        if not is_safe and "certificate file" not in str(error):
            raise SetupError("GAM_DATABASE_URL: cannot connect: the URL is malformed") from None
        cause = f"GAM_DATABASE_URL: cannot connect to PostgreSQL: {str(error) or 'timed out'}"
        if target.binding_replaced:
            cause += f". {BINDING_REPLACED}"
        raise SetupError(cause) from None


class Database:
    def __init__(self, pool: "asyncpg.Pool[Any]", watchdog: Watchdog, layout: Layout) -> None:
        self.layout = layout
        self._pool = pool
        self._watchdog = watchdog
        self._watching = asyncio.create_task(watchdog.run())
        self._gates: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self.work_queued, self.work_done = Wakeup(), Wakeup()
        # The name of the BM25 extension in use, if any.
        self.extension: str | None = None

    @classmethod
    async def open(cls, url: str, size: int) -> Self:
        probe = await connect(url)
        try:
            layout = await Layout.of(probe)
        finally:
            await probe.close()

        target = read_url(url)
        if target.binding_replaced:
            log.warning(BINDING_REPLACED)
        watchdog = Watchdog(target)
        session = {} if layout.pooled else layout.at_login | SERVER_KEEPALIVE
        pool = await asyncpg.create_pool(
            target.dsn,
            # To keep up a minimum, asyncpg reconnects by itself and logs a stack at each failure.
            min_size=0,
            max_size=size,
            connect=watchdog.connect,
            init=partial(_learn_types, layout),
            reset=_keep_session,
            statement_cache_size=0 if layout.pooled else 200,
            max_cached_statement_lifetime=0,
            # A search's statement can pass the default, and would be planned anew each time.
            max_cacheable_statement_size=100_000,
            server_settings={"application_name": "gam", **session},
        )
        return cls(pool, watchdog, layout)

    def connection(self) -> AbstractAsyncContextManager[Connection]:
        """For what belongs to no one owner, such as the list of owners and the to-do list."""
        return self._lease(atomic=False)

    def transaction(self) -> AbstractAsyncContextManager[Connection]:
        return self._lease(atomic=True)

    @asynccontextmanager
    async def store(self, owner_id: str, *, atomic: bool = False) -> AsyncIterator[Store]:
        async with self._lease(atomic=atomic) as connection:
            yield Store(connection, owner_id, self.extension, Scope(self.layout.owner_type))

    @asynccontextmanager
    async def snapshot(self, owner_id: str) -> AsyncIterator[Store]:
        """It sees one moment throughout, and holds up no writer."""
        async with self.store(owner_id, atomic=True) as store:
            await store.connection.execute(_SNAPSHOT)
            yield store

    @asynccontextmanager
    async def writing(self, owner_id: str) -> AsyncIterator[Store]:
        """A transaction that changes an owner's pages."""
        async with self.writing_all([owner_id]) as stores:
            yield stores[owner_id]

    @asynccontextmanager
    async def writing_all(
        self, owner_ids: Iterable[str], *, atomic: bool = True
    ) -> AsyncIterator[dict[str, Store]]:
        """Lock the owners in the order that they come here, so that two batches cannot deadlock."""
        names = sorted(set(owner_ids))
        async with AsyncExitStack() as held:
            # Before the connection, so that one owner's waiting writers cannot take them all.
            for name in names:
                gate = self._gates.setdefault(name, asyncio.Semaphore(WRITERS))
                await held.enter_async_context(gate)
            async with self._lease(atomic=atomic) as connection:
                scope = Scope(self.layout.owner_type)
                yield {name: Store(connection, name, self.extension, scope) for name in names}
        self.work_queued.notify()

    @asynccontextmanager
    async def _lease(self, *, atomic: bool) -> AsyncIterator[Connection]:
        cancellations = _cancellations()
        opening = self.layout.for_each_transaction
        self._watchdog.callers += 1
        try:
            # The pool's own time limit takes a task, so other work would get in before a statement.
            async with asyncio.timeout(ACQUIRE_SECONDS):
                connection = await self._pool.acquire()
            try:
                async with connection.transaction() if atomic or opening else _plain(connection):
                    if opening:
                        await connection.execute(opening)
                    yield connection
            finally:
                await self._pool.release(connection, timeout=ACQUIRE_SECONDS)
            self._watchdog.answered = True
        except (*_OUTAGES, asyncpg.InterfaceError) as error:
            if isinstance(error, asyncpg.InterfaceError) and not _GONE.search(str(error)):
                raise
            # A rollback that fails must not swallow the cancellation that led to it.
            if _cancellations() > cancellations:
                raise asyncio.CancelledError from None
            _raise_if_of_the_disk(error)
            raise UnavailableError(
                f"The database is unavailable ({type(error).__name__}). Try again shortly."
            ) from error
        except asyncpg.PostgresError as error:
            _raise_if_of_the_disk(error)
            if self.layout.sharded and getattr(error, "sqlstate", None) == _UNCLASSED:
                # As when a node goes in the middle of a statement.
                log.exception("Citus failed")
                raise UnavailableError(
                    "A node of the database failed. Try again shortly."
                ) from error
            raise
        finally:
            self._watchdog.callers -= 1

    async def ping(self) -> None:
        async with self.connection() as connection:
            await connection.fetchval("SELECT 1", timeout=PING_SECONDS)

    async def close(self) -> None:
        self._watching.cancel()
        # Once cancelled, the pool drops its connections without a goodbye.
        with suppress(*_OUTAGES, asyncpg.InterfaceError):
            async with asyncio.timeout(CLOSE_SECONDS):
                await self._pool.close()


@asynccontextmanager
async def _plain(connection: Connection) -> AsyncIterator[None]:
    """A statement that is prepared and never run leaves a transaction open. Any query ends it."""
    try:
        yield
    except (asyncio.CancelledError, asyncpg.DataError):
        await connection.execute("SELECT 1")
        raise


def _cancellations() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0


def _raise_if_of_the_disk(error: Any) -> None:
    if getattr(error, "server_source_filename", None) in _STORAGE:
        log.error("PostgreSQL %s", error.message, extra={"fields": {"sqlstate": error.sqlstate}})
        raise UnavailableError(
            f"The database cannot use its disk (SQLSTATE {error.sqlstate}). See GAM's log."
        ) from error


async def _learn_types(layout: Layout, connection: "asyncpg.Connection[Any]") -> None:
    """asyncpg looks up each array type as it first meets it. That is slow, so have it meet all."""
    await register_vector(connection, schema=layout.vector_schema or "public")
    halfvec = f'"{layout.vector_schema}".halfvec'
    kinds = ("int2", "int4", "int8", "bool", "uuid", "timestamptz", "json", "bytea", halfvec)
    arrays = ", ".join(f"NULL::{kind}[]" for kind in kinds)
    await connection.fetch(f"SELECT {arrays}")


async def _keep_session(_: Connection) -> None:
    """GAM leaves no session state behind, so a release needs no round trip."""
