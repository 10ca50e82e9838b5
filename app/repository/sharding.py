"""Spreading the owners' tables over the nodes of a Citus cluster."""

from app.domain.errors import SetupError
from app.repository import tables
from app.repository.privacy import POLICY
from app.repository.store import Connection


async def is_sharded(connection: Connection) -> bool:
    return await _has_citus(connection) and "owners" in await _distributed(connection)


async def begin(connection: Connection, shards: int) -> None:
    """Distribute `owners`, which `follow_owners` must follow in the same transaction."""
    if not await _has_citus(connection):
        raise SetupError(
            "Citus is not enabled in this database. As a superuser, run CREATE EXTENSION citus on"
            " each node, and add the workers: see docs/scaling.md."
        )
    if await connection.fetchval(
        "SELECT true FROM pg_stat_activity"
        " WHERE application_name = 'gam' AND datname = current_database()"
    ):
        raise SetupError("GAM is running on this database. Stop it, and run this again.")
    await _distribute(connection, "owners", f"shard_count => {shards:d}")


async def follow_owners(connection: Connection) -> None:
    """Put each table of owners' rows beside `owners`, so that an owner lies on one node."""
    rows = await connection.fetch(
        f"SELECT name FROM {tables.OWN_TABLES} WHERE owned ORDER BY place", tables.names()
    )
    done = await _distributed(connection)
    left = [name for (name,) in rows if name not in done]
    for name in left:
        await _distribute(connection, name, "colocate_with => 'owners'")
    # Citus leaves a copy of the rows on the coordinator, where nothing would ever be forgotten.
    for name in ["owners", *left] if left else ():
        await connection.execute(f"SELECT truncate_local_data_after_distributing_table('{name}')")


async def ask_living_shards(connection: Connection, table: str, query: str) -> list[str]:
    """The one value, if any, that a query on `%s` gives in each shard whose node answers."""
    rows = await connection.fetch(
        "SELECT result FROM run_command_on_shards($1::text::regclass, $2)"
        " WHERE success AND result <> ''",
        table,
        f"SELECT ({query}) FROM set_config('gam.owner', '*', true)",
    )
    return [result for (result,) in rows]


async def _distribute(connection: Connection, table: str, how: str) -> None:
    # Citus cannot copy rows under row-level security. `privacy.enforce` puts it back.
    await connection.execute(f"DROP POLICY IF EXISTS {POLICY} ON {table}")
    await connection.execute(f"ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY")
    await connection.execute(f"SELECT create_distributed_table('{table}', 'owner', {how})")


async def _has_citus(connection: Connection) -> bool:
    return bool(await connection.fetchval("SELECT true FROM pg_extension WHERE extname = 'citus'"))


async def _distributed(connection: Connection) -> set[str]:
    rows = await connection.fetch("SELECT logicalrelid::text FROM pg_dist_partition")
    return {name for (name,) in rows}
