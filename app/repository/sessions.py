"""What GAM's statements need of a session, and how this database is told of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from app.domain.errors import SetupError
from app.repository import sharding
from app.repository.privacy import CONFINED_ROLE
from app.repository.store import Connection

# Every statement is written for index lookups under one owner. A plan made while the tables were
# small would scan them instead, and be kept as they grow.
PLANNING = {
    "jit": "off",
    "enable_memoize": "off",
    "enable_seqscan": "off",
    "max_parallel_workers_per_gather": "0",
    "plan_cache_mode": "force_generic_plan",
}
# A `Store` narrows this for its statements.
_ALL_OWNERS = {"gam.owner": "*"}


@dataclass(frozen=True)
class Layout:
    # A pooler shares its sessions, so they can keep no setting or prepared statement.
    pooled: bool
    sharded: bool
    # None until pgvector is enabled.
    vector_schema: str | None
    # The role's own, with pgvector's schema, and with no `$user`, which changes with the role.
    search_path: str
    has_usual_path: bool
    # Whether row-level security binds the role that logs in, or else one that it can take on.
    is_bound: bool
    can_be_confined: bool

    @classmethod
    async def of(cls, connection: Connection) -> Self:
        [row] = await connection.fetch(
            f"""
            SELECT pg_backend_pid() AS pid, nspname, has_schema_privilege(nspname, 'USAGE') AS may,
                   (SELECT coalesce(string_agg(quote_ident(name), ', '), '""')
                    FROM unnest(current_schemas(false) || nspname) AS name) AS path,
                   coalesce(nspname = ANY(current_schemas(true)), true)
                       AND current_user <> ALL(current_schemas(false)) AS usual,
                   coalesce(row_security_active(owners), false) AS bound,
                   coalesce(pg_has_role('{CONFINED_ROLE}', 'MEMBER')
                       AND has_table_privilege('{CONFINED_ROLE}', owners, 'DELETE')
                       AND has_schema_privilege('{CONFINED_ROLE}', current_schema(), 'USAGE')
                       AND has_schema_privilege('{CONFINED_ROLE}', nspname, 'USAGE'), false
                   ) AS confinable
            FROM CAST(to_regclass('owners') AS oid) AS owners
            LEFT JOIN (pg_extension JOIN pg_namespace n ON n.oid = extnamespace)
                ON extname = 'vector'
            """
        )
        if row["may"] is False:
            raise SetupError(
                f"This role may not use pgvector. As an administrator: GRANT USAGE ON SCHEMA"
                f" {row['nspname']} TO the role."
            )
        sharded = await sharding.is_sharded(connection)
        return cls(
            # A pooler makes up the process id that it reports at login.
            pooled=row["pid"] != connection.get_server_pid(),
            sharded=sharded,
            vector_schema=row["nspname"],
            search_path=row["path"],
            has_usual_path=row["usual"],
            is_bound=row["bound"],
            can_be_confined=row["confinable"] and not sharded,
        )

    @property
    def at_login(self) -> dict[str, str]:
        """For a session of GAM's own."""
        return PLANNING | _ALL_OWNERS | {"search_path": self.search_path}

    @cached_property
    def for_each_transaction(self) -> str | None:
        """Where a login's settings do not reach, all work is in transactions that begin so."""
        if self.sharded:
            # Citus picks the shard as it plans, so it must know the parameters by then.
            return self.setting(PLANNING | {"plan_cache_mode": "force_custom_plan"})
        if self.pooled and (self.is_bound or not self.has_usual_path):
            return self.setting({})
        return None

    def setting(self, more: dict[str, str]) -> str:
        """The statements that let a transaction find pgvector and see every owner, on any node."""
        settings = {"citus.propagate_set_commands": "local"} if self.sharded else {}
        lines = [f"SET LOCAL {n} = '{v}'" for n, v in (settings | _ALL_OWNERS | more).items()]
        return "; ".join([f"SET LOCAL search_path = {self.search_path}", *lines])

    @cached_property
    def owner_type(self) -> str | None:
        """The domain that binds a statement to its `$owner`. It would not reach Citus's workers."""
        if self.sharded:
            return None
        return "gam_confined_owner" if self.can_be_confined and not self.is_bound else "gam_owner"
