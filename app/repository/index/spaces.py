"""Which models' vectors are the current ones, and moving to another model's."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from app.domain.passages import Lane
from app.repository.jobs.claims import START_OVER
from app.repository.owners import for_each
from app.repository.sampling import stop_in_indexes
from app.repository.store import Connection

# An owner's first passages are always scanned exactly, so small owners never pay for HNSW.
UNINDEXED_PASSAGES = 2_000
# pgvector cannot index a longer halfvec.
MAX_INDEXED_DIMENSIONS = 4_000
_SPACES_LOCK = 0x67616D02


@dataclass(frozen=True)
class Space:
    """The vectors of one model at one size. Only vectors of one space are compared."""

    model: str
    dimensions: int

    @cached_property
    def id(self) -> int:
        digest = hashlib.sha256(f"{self.model} {self.dimensions}".encode()).digest()
        return int.from_bytes(digest[:4], "big") >> 1


@dataclass(frozen=True)
class Spaces:
    passages: Space
    tokens: Space | None

    @property
    def ids(self) -> dict[str, int | None]:
        return {"space": self.passages.id, "token_space": self.tokens.id if self.tokens else None}

    def __str__(self) -> str:
        return " ".join(map(str, self.ids.values()))


async def _current(connection: Connection) -> str | None:
    value: str | None = await connection.fetchval(
        "SELECT value FROM shared_state WHERE name = 'spaces'"
    )
    return value


async def are_current(connection: Connection, spaces: Spaces) -> bool:
    return await _current(connection) == str(spaces)


async def make_current(connection: Connection, spaces: Spaces, *, replace: bool) -> None:
    """If the models changed, index the new space and queue every page. Needs a transaction."""
    await connection.execute("SELECT pg_advisory_xact_lock($1)", _SPACES_LOCK)
    current = await _current(connection)
    if current == str(spaces) or (current and not replace):
        return
    await connection.execute(
        """
        INSERT INTO shared_state VALUES ('spaces', $1)
        ON CONFLICT (name) DO UPDATE SET value = excluded.value
        """,
        str(spaces),
    )
    queue = f"""
        INSERT INTO jobs (owner, page, kind)
        SELECT owner, number, 'vectors' FROM pages WHERE owner = $1 FOR KEY SHARE {START_OVER}
    """
    await for_each(connection, "FROM owners", queue)
    await _index(connection, spaces.passages)
    await stop_in_indexes(connection)


async def _index(connection: Connection, space: Space) -> None:
    names = {lane: f"vectors_hnsw_{space.id}_{lane:d}" for lane in Lane}
    for lane, name in names.items() if space.dimensions <= MAX_INDEXED_DIMENSIONS else ():
        await connection.execute(
            f"""
            CREATE INDEX IF NOT EXISTS {name} ON vectors
            USING hnsw ((vector::halfvec({space.dimensions})) halfvec_ip_ops)
            WHERE space = {space.id} AND lane = {lane:d} AND passage >= {UNINDEXED_PASSAGES}
            """
        )
    outdated = await connection.fetch(
        """
        SELECT indexrelid::regclass::text FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indrelid = 'vectors'::regclass AND relname LIKE 'vectors_hnsw_%'
        AND relname <> ALL($1)
        """,
        list(names.values()),
    )
    for (index,) in outdated:
        await connection.execute(f"DROP INDEX {index}")
