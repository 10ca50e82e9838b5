"""Looking at a database for `gam doctor`, without changing it."""

from dataclasses import dataclass

import asyncpg

from app.domain.errors import SetupError
from app.repository import keys, tables
from app.repository.database import connect
from app.repository.index import bm25_extensions
from app.repository.migrations import Found, known_schemas
from app.repository.privacy import CONFINED_ROLE, POLICY
from app.repository.sessions import Layout

_FACTS = f"""
    SELECT current_setting('server_version') AS server_version, pg_is_in_recovery() AS is_standby,
    current_setting('fsync') = 'on'
        AND current_setting('synchronous_commit') <> 'off' AS is_durable,
    current_setting('is_superuser') = 'on' AS is_superuser,
    coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS may_create,
    ARRAY(
        SELECT name FROM {tables.OWN_TABLES} WHERE owned AND NOT (relrowsecurity AND EXISTS (
            SELECT FROM pg_policy WHERE polrelid = own.oid AND polname = '{POLICY}'
        ))
    ) AS open_tables,
    ARRAY(
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM {tables.OWN_TABLES}, aclexplode(relacl)
        WHERE grantee NOT IN (relowner, '{CONFINED_ROLE}'::regrole) ORDER BY 1
    ) AS grantees
"""


@dataclass(frozen=True)
class Facts:
    found: Found
    server_version: str
    is_standby: bool
    is_durable: bool
    is_superuser: bool
    may_create: bool
    engine_obstacle: str | None
    failed_jobs: int
    has_tenants: bool
    layout: Layout
    # Those of the owners' tables that have no policy in force.
    open_tables: list[str]
    # Other roles that were granted a right to any of GAM's tables.
    grantees: list[str]


async def examine(url: str, keyword_engine: str) -> Facts:
    connection = await connect(url)
    try:
        async with connection.transaction(readonly=True):
            layout = await Layout.of(connection)
            await connection.execute(layout.setting({}))
            found, failed_jobs = await Found.of(connection), 0
            if found.schema in known_schemas():
                failed_jobs = await connection.fetchval("SELECT count(*) - count(due_at) FROM jobs")
            is_current = found.schema == known_schemas()[0]
            has_tenants = is_current and await keys.any_stored(connection)
            [row] = await connection.fetch(_FACTS, tables.names() if found.schema else [])
            obstacle = await bm25_extensions.obstacle(connection, keyword_engine)
            return Facts(
                **row,
                found=found,
                failed_jobs=failed_jobs,
                has_tenants=has_tenants,
                layout=layout,
                engine_obstacle=obstacle,
            )
    except asyncpg.PostgresError as error:
        raise SetupError(
            f"The database cannot be read: {error}. The role in GAM_DATABASE_URL must own GAM's"
            " tables."
        ) from None
    finally:
        await connection.close()
