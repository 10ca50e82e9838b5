"""The connection pool. Its failures are translated here, once."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias
from uuid import UUID

import asyncpg
import numpy as np
from numpy.typing import NDArray

from app.errors import SetupError, UnavailableError
from app.repository.watchdog import SERVER_KEEPALIVE, Watchdog

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[Any] | asyncpg.Connection[Any]
else:
    Connection = asyncpg.Connection

# How long to wait in line while the database is busy. The watchdog ends the wait in an outage.
ACQUIRE_SECONDS = 30
PING_SECONDS = 3
CLOSE_SECONDS = 2

_OUTAGES = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.DeadlockDetectedError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)

to_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))


def owner_key(owner_id: str) -> UUID:
    """What every table of owner data is keyed by."""
    return UUID(bytes=hashlib.sha256(owner_id.encode()).digest()[:16])


def to_halfvec(vector: NDArray[np.float32]) -> bytes:
    """pgvector's binary form: the size, two spare bytes, then big-endian half floats."""
    return len(vector).to_bytes(2, "big") + b"\0\0" + vector.astype(">f2").tobytes()


async def connect(url: str) -> "asyncpg.Connection[Any]":
    """One plain connection, for work at start."""
    try:
        return await asyncpg.connect(url, timeout=10, statement_cache_size=0)
    except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        # A parsing error may quote the URL, and so the password.
        cause = "the URL is malformed" if isinstance(error, ValueError) else error
        raise SetupError(
            f"GAM_DATABASE_URL: cannot connect to PostgreSQL: {str(cause) or 'timed out'}"
        ) from None


class Database:
    def __init__(self, pool: "asyncpg.Pool[Any]", watchdog: Watchdog) -> None:
        self._pool = pool
        self._watchdog = watchdog
        self._watching = asyncio.create_task(watchdog.run())

    @classmethod
    async def open(cls, url: str, size: int) -> Self:
        probe = await connect(url)
        try:
            # A pooler makes up the process id that it reports at login.
            direct = probe.get_server_pid() == await probe.fetchval("SELECT pg_backend_pid()")
            vector_schema = await probe.fetchval(
                "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace"
                " WHERE extname = 'vector'"
            )
        finally:
            await probe.close()

        async def prepare(connection: Connection) -> None:
            await connection.set_type_codec(
                "halfvec", schema=vector_schema, encoder=bytes, decoder=bytes, format="binary"
            )

        watchdog = Watchdog(url)
        pool = await asyncpg.create_pool(
            url,
            # To keep up a minimum, asyncpg reconnects by itself and logs a stack at each failure.
            min_size=0,
            max_size=size,
            connect=watchdog.connect,
            init=prepare,
            reset=_keep_session,
            statement_cache_size=200 if direct else 0,
            max_cached_statement_lifetime=0,
            server_settings={"application_name": "gam", **(_SESSION if direct else {})},
        )
        return cls(pool, watchdog)

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        cancellations = _cancellations()
        self._watchdog.callers += 1
        try:
            async with self._pool.acquire(timeout=ACQUIRE_SECONDS) as connection:
                yield connection
            self._watchdog.answered = True
        except asyncpg.DataError:
            raise
        except _OUTAGES as error:
            # A rollback that fails must not swallow the cancellation that led to it.
            if _cancellations() > cancellations:
                raise asyncio.CancelledError from None
            raise UnavailableError(
                f"The database is unavailable ({type(error).__name__}). Try again shortly."
            ) from error
        finally:
            self._watchdog.callers -= 1

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self.connection() as connection, connection.transaction():
            yield connection

    async def ping(self) -> None:
        async with self.connection() as connection:
            await connection.fetchval("SELECT 1", timeout=PING_SECONDS)

    async def close(self) -> None:
        self._watching.cancel()
        # Once cancelled, the pool drops its connections without a goodbye.
        with suppress(*_OUTAGES):
            async with asyncio.timeout(CLOSE_SECONDS):
                await self._pool.close()


def _cancellations() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0


# Every statement is written for index lookups under one owner. A plan made while the tables were
# small would scan them instead, and be kept as they grow.
_PLANNING = {
    "jit": "off",
    "enable_memoize": "off",
    "enable_seqscan": "off",
    "max_parallel_workers_per_gather": "0",
    "plan_cache_mode": "force_generic_plan",
}
_SESSION = _PLANNING | SERVER_KEEPALIVE


async def _keep_session(_: Connection) -> None:
    """GAM leaves no session state behind, so a release needs no round trip."""
