"""Keeping content out of the planner's statistics, whose samples outlive their rows.

The rule: no column of an owner's that is of variable length is sampled.
"""

from app.repository import tables
from app.repository.store import Connection

_SAMPLED = "attlen = -1 AND attstattarget IS DISTINCT FROM 0"
# Giving a column its own type again is how a table's owner clears the samples taken so far. For
# vectors, that would build their indexes anew.
_CLEAR = """
    CASE WHEN atttypid::regtype::text <> 'halfvec' AND EXISTS (
        SELECT FROM pg_stats WHERE schemaname = current_schema() AND tablename = name
        AND pg_stats.attname = pg_attribute.attname
    ) THEN format('ALTER %I TYPE %s %s, ALTER %1$I SET STORAGE %4$s, ', attname,
                  format_type(atttypid, atttypmod),
                  'COLLATE ' || nullif(attcollation, 0)::regcollation,
                  CASE attstorage WHEN 'e' THEN 'EXTERNAL' ELSE 'EXTENDED' END)
    END
"""
# Each table that needs it, with its changes.
_TABLES = f"""
    SELECT name, string_agg(concat({_CLEAR}, format('ALTER %I SET STATISTICS 0', attname)), ', ')
    FROM {tables.OWN_TABLES} JOIN pg_attribute ON attrelid = own.oid
    WHERE owned AND NOT attisdropped AND {_SAMPLED} GROUP BY name
"""
_EXPRESSIONS = f"""
    SELECT indexrelid::regclass::text, attnum
    FROM {tables.OWN_TABLES} JOIN pg_index ON indrelid = own.oid
    JOIN pg_attribute ON attrelid = indexrelid WHERE indkey[attnum - 1] = 0 AND {_SAMPLED}
"""


async def stop(connection: Connection) -> None:
    for table, changes in await connection.fetch(_TABLES, tables.names()):
        await connection.execute(f"ALTER TABLE {table} {changes}")
    await stop_in_indexes(connection)


async def stop_in_indexes(connection: Connection) -> None:
    for index, column in await connection.fetch(_EXPRESSIONS, tables.names()):
        await connection.execute(f"ALTER INDEX {index} ALTER {column} SET STATISTICS 0")


async def stop_in_shards(connection: Connection) -> None:
    """Citus does not pass this change on. Other connections make it, so no table may be locked."""
    on_shards = "SELECT bool_and(success) FROM run_command_on_shards($1::text::regclass, $2)"
    for table, changes in await connection.fetch(_TABLES, tables.names()):
        # The coordinator's own table goes last, as the sign that the rest is done.
        if await connection.fetchval(on_shards, table, f"ALTER TABLE %s {changes}"):
            await connection.execute(
                "SET LOCAL citus.enable_ddl_propagation = off;"
                f" ALTER TABLE {table} {changes}; SET LOCAL citus.enable_ddl_propagation = on"
            )
    await stop_in_indexes(connection)
