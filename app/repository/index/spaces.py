"""Which models' vectors are the current ones, and moving to another model's."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from app.domain.owners import OwnerEncoder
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
    # Of the owners who write in another language, if those are moved.
    multilingual: Space | None = None

    @property
    def ids(self) -> dict[str, int | None]:
        return {"space": self.passages.id, "token_space": self.tokens.id if self.tokens else None}

    def __str__(self) -> str:
        return " ".join(map(str, [*self.ids.values(), self.multilingual and self.multilingual.id]))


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
    # Release 0.2.0 recorded no third space. Its pages are all read again by their rebuild.
    are_same_models = str(spaces).startswith(f"{current} ")
    if current == str(spaces) or (current and not replace and not are_same_models):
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
    if not spaces.multilingual:
        moving_back = f"UPDATE owners SET encoder = {OwnerEncoder.DEFAULT:d} WHERE owner = $1"
        await for_each(connection, "FROM owners WHERE encoder <> 0", moving_back)
    if not are_same_models:
        await for_each(connection, "FROM owners", queue)
    await _index(connection, [spaces.passages, *filter(None, [spaces.multilingual])])
    await stop_in_indexes(connection)


async def _index(connection: Connection, spaces: Sequence[Space]) -> None:
    indexed = [space for space in spaces if space.dimensions <= MAX_INDEXED_DIMENSIONS]
    names = {(x, lane): f"vectors_hnsw_{x.id}_{lane:d}" for x in indexed for lane in Lane}
    for (space, lane), name in names.items():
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
