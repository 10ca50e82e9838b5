"""Bringing a database's schema up to date."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from typing import NamedTuple, Self

import asyncpg
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from app.domain.errors import SetupError
from app.repository import pgvector, privacy, sampling, sharding
from app.repository.database import connect
from app.repository.index import bm25_extensions
from app.repository.sessions import Layout
from app.repository.store import Connection
from app.repository.tables import VERSION_TABLE
from app.resources import MIGRATIONS

_MIGRATION_LOCK = 0x67616D01
_FOR_CITUS = {
    # It changes tables that refer to each other over one connection to each node.
    "citus.multi_shard_modify_mode": "sequential",
    # It would write GAM's role anew on each worker. Roles are shared by all databases and no lock
    # guards them, so two writers at once fail with "tuple concurrently updated".
    "citus.enable_alter_role_propagation": "off",
    "citus.enable_alter_role_set_propagation": "off",
}

ENABLE_PGVECTOR = "As a superuser, run this in GAM's database: CREATE EXTENSION vector"
GRANT_CREATE = "GRANT CREATE, USAGE ON SCHEMA public TO the role."


def known_schemas() -> list[str]:
    """The newest first."""
    return [script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions()]


class Found(NamedTuple):
    """What a migration starts from."""

    schema: str | None
    encoding: str
    # The version that is enabled, or else the one on offer.
    pgvector: str | None
    is_enabled: bool

    @classmethod
    async def of(cls, db: Connection) -> Self:
        schema = None
        if await db.fetchval("SELECT to_regclass($1) IS NOT NULL", VERSION_TABLE):
            schema = await db.fetchval(f"SELECT version_num FROM {VERSION_TABLE}")
        [row] = await db.fetch(
            """
            SELECT current_setting('server_encoding'), coalesce(installed_version, default_version),
                   installed_version IS NOT NULL
            FROM (SELECT) AS one LEFT JOIN pg_available_extensions ON name = 'vector'
            """
        )
        return cls(schema, *row)

    def obstacles(self) -> Iterator[str]:
        """A start stops at the first, and `gam doctor` tells them all."""
        if self.schema and self.schema not in known_schemas():
            yield (
                f"The database was written by a newer GAM (schema {self.schema}), and is left"
                " untouched. Upgrade GAM to open it."
            )
        if self.encoding != "UTF8":
            yield f"The database's encoding is {self.encoding}. Make one with ENCODING 'UTF8'."
        if self.pgvector is None:
            yield (
                "pgvector is not installed on this PostgreSQL server. Install it there,"
                " or unset GAM_DATABASE_URL to use a private server."
            )
        elif pgvector.is_too_old(self.pgvector):
            yield (
                f"pgvector {self.pgvector} is too old. Install {pgvector.OLDEST} or later, then:"
                " ALTER EXTENSION vector UPDATE"
            )


async def migrate(url: str, *, shards: int | None = None) -> None:
    """Apply what is missing, in one transaction. Replicas that start together take turns.

    With `shards`, a database on Citus that is not distributed yet is cut into so many.
    """
    try:
        async with _transaction(url) as (connection, db):
            await _prepare(db)
            await connection.run_sync(_upgrade)
            if not (was_sharded := await sharding.is_sharded(db)):
                await sampling.stop(db)
                if shards:
                    await _begin_sharding(db, shards)
            if sharded := was_sharded or bool(shards):
                await sharding.follow_owners(db)
            await privacy.enforce(db, sharded=sharded)
        if was_sharded:
            async with _transaction(url) as (_, db):
                await sampling.stop_in_shards(db)
    except (sqlalchemy.exc.DBAPIError, asyncpg.PostgresError) as error:
        cause = getattr(error, "orig", error).__cause__ or error
        if isinstance(cause, asyncpg.InsufficientPrivilegeError | asyncpg.InvalidSchemaNameError):
            raise SetupError(
                f"The database role lacks a right: {cause.args[0]}. It must own GAM's tables, and"
                f" be able to create them: {GRANT_CREATE}"
            ) from None
        if isinstance(cause, asyncpg.DuplicateTableError):
            raise SetupError(
                f"The database holds another program's tables: {cause.args[0]}."
                " Give GAM a database of its own in GAM_DATABASE_URL."
            ) from None
        raise SetupError(f"The database could not be migrated: {cause}") from None


async def on_connection(url: str, work: Callable[[sqlalchemy.Connection], None]) -> None:
    async with _transaction(url) as (connection, _):
        await connection.run_sync(work)


@asynccontextmanager
async def _transaction(url: str) -> AsyncIterator[tuple[AsyncConnection, Connection]]:
    """One connection, as SQLAlchemy has it and as asyncpg does. It sees every owner's rows."""
    engine: AsyncEngine = create_async_engine(
        "postgresql+asyncpg://",
        poolclass=sqlalchemy.NullPool,
        # Unnamed statements, since a pooler in transaction mode shares its sessions.
        creator=lambda: engine.dialect.loaded_dbapi.connect(
            async_creator_fn=lambda: connect(url),
            prepared_statement_cache_size=0,
            prepared_statement_name_func=str,
        ),
    )
    async with engine.begin() as connection:
        await connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        db = (await connection.get_raw_connection()).driver_connection
        assert db
        await db.execute((await Layout.of(db)).setting(_FOR_CITUS))
        yield connection, db


async def _prepare(db: Connection) -> None:
    found = await Found.of(db)
    if obstacle := next(found.obstacles(), None):
        raise SetupError(obstacle)
    if not found.is_enabled:
        try:
            await db.execute("CREATE EXTENSION vector")
        except asyncpg.PostgresError:
            raise SetupError(f"This role may not enable pgvector. {ENABLE_PGVECTOR}") from None


async def _begin_sharding(db: Connection, shards: int) -> None:
    if await bm25_extensions.in_use(db):
        raise SetupError(
            "A cluster needs the built-in keyword engine. Start GAM once without"
            " GAM_SEARCH__KEYWORD_ENGINE, then run this again."
        )
    await sharding.begin(db, shards)


def _upgrade(connection: sqlalchemy.Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
