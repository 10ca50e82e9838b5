"""Looking at a database for `gam doctor`, without changing it."""

from dataclasses import dataclass

import asyncpg
from alembic.script import ScriptDirectory

from app.errors import SetupError
from app.repository.database import connect
from app.repository.migrations import VERSION_TABLE
from app.resources import MIGRATIONS


@dataclass(frozen=True)
class Facts:
    server_version: str
    encoding: str
    is_standby: bool
    is_durable: bool
    is_superuser: bool
    may_create: bool
    pgvector_enabled: str | None
    pgvector_offered: str | None
    extensions_offered: list[str]
    schema: str | None
    failed_jobs: int


def known_schemas() -> list[str]:
    """The newest first."""
    return [script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions()]


async def examine(url: str) -> Facts:
    connection = await connect(url)
    try:
        async with connection.transaction(readonly=True):
            [row] = await connection.fetch(
                """
                SELECT current_setting('server_version') AS server_version,
                       current_setting('server_encoding') AS encoding,
                       pg_is_in_recovery() AS is_standby,
                       current_setting('fsync') = 'on'
                           AND current_setting('synchronous_commit') <> 'off' AS is_durable,
                       current_setting('is_superuser') = 'on' AS is_superuser,
                       coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)
                           AS may_create,
                       installed_version AS pgvector_enabled, default_version AS pgvector_offered,
                       ARRAY(SELECT name::text FROM pg_available_extensions) AS extensions_offered
                FROM (SELECT) AS one LEFT JOIN pg_available_extensions ON name = 'vector'
                """
            )
            schema, failed_jobs = None, 0
            if await connection.fetchval("SELECT to_regclass($1) IS NOT NULL", VERSION_TABLE):
                schema = await connection.fetchval(f"SELECT version_num FROM {VERSION_TABLE}")
            if schema in known_schemas():
                failed_jobs = await connection.fetchval("SELECT count(*) - count(due_at) FROM jobs")
            return Facts(**row, schema=schema, failed_jobs=failed_jobs)
    except asyncpg.PostgresError as error:
        raise SetupError(
            f"The database cannot be read: {error}. The role in GAM_DATABASE_URL must own GAM's"
            " tables."
        ) from None
    finally:
        await connection.close()
