"""Rules that hold for every table, applied after the migrations. What holds already is left.

Row-level security binds a statement to the owner in the setting `gam.owner`: `*` means all, and
unset means none. A table's own role passes those rules by unless they are forced, and forcing them
makes its pg_dump fail. So a `Store` takes on the role pg_database_owner, which any database's owner
may do, and they are forced only on Citus, which cannot log in as that, or where the database asks.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from app.repository import tables
from app.repository.store import Connection

POLICY = "own_rows"
CONFINED_ROLE = "pg_database_owner"

# NULL for all owners.
_OWNER = f"""
    nullif(coalesce(nullif(current_setting('gam.owner', true), ''), '{UUID(int=0)}'), '*')::uuid
"""
# Citus skips the check that stops a pg_dump under forced rules, and would dump no rows without a
# word. The version's table is not distributed, so a rule that hides nothing there stops it.
_HAS_RULE = f"(owned OR name = '{tables.VERSION_TABLE}')"
# Each row of these is a statement to run.
_REVOKE = f"""
    SELECT DISTINCT format('REVOKE ALL ON %I FROM %s CASCADE', name,
                           CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM {tables.OWN_TABLES}, aclexplode(relacl)
    -- Only once for a table, so that what is granted on purpose afterwards stays.
    WHERE grantee <> relowner AND NOT relrowsecurity
"""
_ENABLE = f"""
    SELECT format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name)
    FROM {tables.OWN_TABLES} WHERE NOT relrowsecurity
"""
_ADD_POLICY = f"""
    SELECT format('CREATE POLICY {POLICY} ON %I USING (%s)', name,
                  CASE WHEN owned THEN format('coalesce(owner = %s, true)', $2::text)
                       ELSE 'true' END)
    FROM {tables.OWN_TABLES}
    WHERE {_HAS_RULE} AND NOT EXISTS (
        SELECT FROM pg_policy WHERE polrelid = own.oid AND polname = '{POLICY}'
    )
"""
# pg_search cannot search under a policy, and its table holds only hashes of terms.
_FORCE = f"""
    SELECT format('ALTER TABLE %I %s ROW LEVEL SECURITY', name,
                  CASE WHEN relforcerowsecurity THEN 'NO FORCE' ELSE 'FORCE' END)
    FROM {tables.OWN_TABLES}
    WHERE {_HAS_RULE} AND relforcerowsecurity <> ($2 AND name <> 'keyword_texts')
"""
_GRANT = f"""
    SELECT format(CASE WHEN $2 THEN 'GRANT SELECT, INSERT, UPDATE, DELETE ON %I TO %s'
                       ELSE 'REVOKE ALL ON %I FROM %s' END, name, '{CONFINED_ROLE}')
    FROM {tables.OWN_TABLES}
    WHERE owned AND $2 <> EXISTS (
        SELECT FROM aclexplode(relacl) WHERE grantee = '{CONFINED_ROLE}'::regrole
    )
"""
_GRANT_SCHEMAS = f"""
    SELECT format('GRANT USAGE ON SCHEMA %I TO {CONFINED_ROLE}', name)
    FROM unnest(current_schemas(false)) AS name
    WHERE NOT has_schema_privilege('{CONFINED_ROLE}', name, 'USAGE')
      AND has_schema_privilege(name, 'USAGE WITH GRANT OPTION')
"""


async def enforce(connection: Connection, *, sharded: bool) -> None:
    [(asked, ours)] = await connection.fetch(
        """
        SELECT nullif(current_setting('gam.force_row_security', true), '')::boolean IS TRUE,
               -- Else the grant would reach the database's owner, who is another role.
               rolname = current_user OR rolsuper AND current_setting('is_superuser')::boolean
        FROM pg_database JOIN pg_roles ON pg_roles.oid = datdba WHERE datname = current_database()
        """
    )
    await _run(connection, _REVOKE)
    await _run(connection, _ENABLE)
    # A subquery is worked out once, not for each row. Citus allows none here.
    await _run(connection, _ADD_POLICY, _OWNER if sharded else f"(SELECT {_OWNER})")
    await _run(connection, _FORCE, sharded or asked)
    await _run(connection, _GRANT, ours and not sharded)
    for (grant,) in await connection.fetch(_GRANT_SCHEMAS) if ours and not sharded else ():
        await connection.execute(grant)


@asynccontextmanager
async def across_owners(connection: Connection) -> AsyncIterator[None]:
    """For reading in a transaction that a `Store` has bound to its owner."""
    aside = connection.transaction()
    await aside.start()
    await connection.execute("RESET ROLE; SET LOCAL gam.owner = '*'")
    yield
    await aside.rollback()


async def _run(connection: Connection, finding: str, *arguments: object) -> None:
    for (statement,) in await connection.fetch(finding, tables.names(), *arguments):
        await connection.execute(statement)
