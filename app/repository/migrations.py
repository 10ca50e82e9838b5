"""Bringing a database's schema up to date."""

from collections.abc import Callable

import asyncpg
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from app.errors import SetupError
from app.repository import pgvector
from app.repository.database import connect
from app.resources import MIGRATIONS

VERSION_TABLE = "gam_schema_version"
_MIGRATION_LOCK = 0x67616D01


async def migrate(url: str) -> None:
    """Apply what is missing, in one transaction. Replicas that start together take turns."""
    try:
        await on_connection(url, _upgrade)
    except sqlalchemy.exc.DBAPIError as error:
        cause = error.orig.__cause__ if error.orig else None
        if isinstance(cause, asyncpg.InsufficientPrivilegeError | asyncpg.InvalidSchemaNameError):
            raise SetupError(
                f"The database role lacks a right: {cause.args[0]}. It must own GAM's tables, and"
                " be able to create them: GRANT CREATE, USAGE ON SCHEMA public TO the role."
            ) from None
        if isinstance(cause, asyncpg.DuplicateTableError):
            raise SetupError(
                f"The database holds another program's tables: {cause.args[0]}."
                " Give GAM a database of its own in GAM_DATABASE_URL."
            ) from None
        raise SetupError(f"The database could not be migrated: {cause}") from None


async def on_connection(url: str, work: Callable[[sqlalchemy.Connection], None]) -> None:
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
        await connection.run_sync(work)


def _upgrade(connection: sqlalchemy.Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
    _refuse_newer_schema(connection, config)
    _require_utf8(connection)
    _require_pgvector(connection)
    command.upgrade(config, "head")


def _refuse_newer_schema(connection: sqlalchemy.Connection, config: Config) -> None:
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    stored = context.get_current_revision()
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if stored is not None and stored not in known:
        raise SetupError(
            f"The database was written by a newer GAM (schema {stored}), and is left untouched."
            " Upgrade GAM to open it."
        )


def _require_utf8(connection: sqlalchemy.Connection) -> None:
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding != "UTF8":
        raise SetupError(
            f"The database's encoding is {encoding}. GAM needs one made with ENCODING 'UTF8'."
        )


def _require_pgvector(connection: sqlalchemy.Connection) -> None:
    row = connection.exec_driver_sql(
        "SELECT installed_version, default_version FROM pg_available_extensions"
        " WHERE name = 'vector'"
    ).first()
    if row is None:
        raise SetupError(
            "pgvector is not installed on this PostgreSQL server. Install it there,"
            " or unset GAM_DATABASE_URL to use a private server."
        )
    version = row.installed_version or row.default_version
    if pgvector.is_too_old(version):
        raise SetupError(
            f"pgvector {version} is too old. Install {pgvector.OLDEST} or later, then:"
            " ALTER EXTENSION vector UPDATE"
        )
    if row.installed_version is None:
        try:
            connection.exec_driver_sql("CREATE EXTENSION vector")
        except sqlalchemy.exc.DBAPIError:
            raise SetupError(
                "The database role may not enable pgvector. As a superuser, run this in GAM's"
                " database: CREATE EXTENSION vector"
            ) from None
