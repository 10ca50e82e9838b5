"""The one way to an owner's rows: statements with named parameters, of which `$owner` is one.

For Citus, name `$owner` for each table, and end an INSERT from a SELECT with ON CONFLICT or
RETURNING. Without either it would use COPY, which row-level security forbids. Let no INSERT
in a WITH clause read another part of it, whose rows would be sent to every node.
"""

import hashlib
import json
import re
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias
from uuid import UUID

import asyncpg

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[Any] | asyncpg.Connection[Any]
else:
    Connection = asyncpg.Connection

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_PARAMETER = re.compile(r"\$([a-z]\w*)")


def owner_key(owner_id: str) -> UUID:
    """What every table of owner data is keyed by."""
    return UUID(bytes=hashlib.sha256(owner_id.encode()).digest()[:16])


async def fetch_each(
    connection: Connection, statement: str, each: Sequence[Sequence[object]]
) -> list[Any]:
    """Given nothing to run, asyncpg would leave open the transaction in which it prepares."""
    return await connection.fetchmany(statement, each) if each else []


@dataclass
class Scope:
    """How row-level security learns whose statements run on a connection. Its stores share one."""

    # A domain that tells it as `$owner` is read. On Citus, a statement of its own does.
    owner_type: str | None = "gam_owner"
    told: UUID | None = None


class Store:
    """One owner's rows, on one connection. `Database` hands it out."""

    def __init__(
        self,
        connection: Connection,
        owner_id: str,
        extension: str | None,
        scope: Scope | None = None,
    ) -> None:
        self.connection = connection
        self.owner_id = owner_id
        # The name of the BM25 extension in use, if any.
        self.extension = extension
        self._key = owner_key(owner_id)
        self._scope = scope or Scope()

    @property
    def is_sharded(self) -> bool:
        return self._scope.owner_type is None

    async def rows(self, statement: str, /, **values: Any) -> list[Any]:
        await self._narrow()
        return await self.connection.fetch(*self.bind(statement, values))

    async def row(self, statement: str, /, **values: Any) -> Any:
        await self._narrow()
        return await self.connection.fetchrow(*self.bind(statement, values))

    async def value(self, statement: str, /, **values: Any) -> Any:
        return row[0] if (row := await self.row(statement, **values)) else None

    async def column(self, statement: str, /, **values: Any) -> list[Any]:
        return [row[0] for row in await self.rows(statement, **values)]

    async def run(self, statement: str, /, **values: Any) -> None:
        await self.rows(statement, **values)

    async def each(self, statement: str, each: Iterable[Mapping[str, Any]]) -> list[Any]:
        """Run it for each of these, in one round trip.

        Given many keys at once, the planner may compare each of an owner's rows with all of them.
        """
        if not (bound := [self.bind(statement, values) for values in each]):
            return []
        await self._narrow()
        return await self.connection.fetchmany(bound[0][0], [one[1:] for one in bound])

    async def stream(self, statement: str, prefetch: int, /, **values: Any) -> AsyncIterator[Any]:
        """It needs a transaction."""
        await self._narrow()
        async for row in self.connection.cursor(*self.bind(statement, values), prefetch=prefetch):
            yield row

    def bind(self, statement: str, values: Mapping[str, Any]) -> tuple[Any, ...]:
        """The statement and its arguments, as asyncpg takes them."""
        numbered, names = _numbered(statement, self._scope.owner_type)
        return numbered, self._key, *(values[name] for name in names)

    async def _narrow(self) -> None:
        if self.is_sharded and self._scope.told != self._key:
            await self.connection.execute(f"SET LOCAL gam.owner = '{self._key}'")
            self._scope.told = self._key


class Rows:
    """A table in a statement, whose rows are sent as one array for each column."""

    def __init__(self, name: str, /, **types: str) -> None:
        self._parameters = {column: f"{name}_{column}" for column in types}
        arrays = ", ".join(f"${name}_{column}::{kind}[]" for column, kind in types.items())
        self.columns = ", ".join(types)
        self.table = f"unnest({arrays}) AS {name} ({self.columns})"

    def values(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
        return {name: [row[column] for row in rows] for column, name in self._parameters.items()}


@lru_cache(maxsize=1_000)
def _numbered(statement: str, owner_type: str | None) -> tuple[str, list[str]]:
    used = _PARAMETER.findall(statement)
    if "owner" not in used:
        raise ValueError("a statement on an owner's rows must name $owner")
    names = list(dict.fromkeys(["owner", *used]))
    places = {name: f"${place}" for place, name in enumerate(names, 1)}
    places["owner"] = f"$1::{owner_type}::uuid" if owner_type else "$1::uuid"
    return _PARAMETER.sub(lambda name: places[name[1]], statement), names[1:]
