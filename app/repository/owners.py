"""Owners, and the lock on an owner's row that orders all writes to its data."""

import json

from app.domain.limits import MAX_ID_CHARS
from app.domain.owners import Bank, Owner, OwnerSet
from app.repository.store import Connection, Store, fetch_each, owner_key, to_json

_SUMMARY = """
    SELECT name, pages,
           (SELECT min(said_at) FROM pages WHERE pages.owner = {0}),
           (SELECT max(said_at) FROM pages WHERE pages.owner = {0}),
           mission
    FROM owners
"""


_CREATE = "INSERT INTO owners (owner, name) VALUES ($owner, $name) ON CONFLICT (owner)"


async def lock(store: Store, *, may_delete: bool = False) -> None:
    """Create the owner if need be, and keep other writers out until the transaction ends.

    Never go on from the plain lock to `lock_for_deletion`. If a worker takes its `hold` at that
    moment, PostgreSQL queues this writer behind the next one, which is waiting for it.
    """
    if may_delete:
        while not await lock_for_deletion(store):
            await store.run(f"{_CREATE} DO NOTHING", name=store.owner_id)
    else:
        locking = f"{_CREATE} DO UPDATE SET pages = owners.pages WHERE false"
        await store.run(locking, name=store.owner_id)


async def lock_for_deletion(store: Store) -> bool:
    """Keep out writers, and also workers that are about to save. False if there is no owner.

    It makes a new version of the row, by which `pages.lone_turns` learns of any change.
    """
    statement = """
        UPDATE owners SET pages = pages WHERE owner = $owner
        AND EXISTS (SELECT FROM owners WHERE owner = $owner FOR UPDATE) RETURNING true
    """
    return bool(await store.value(statement))


async def hold(store: Store) -> None:
    """Keep out deletions alone, so that saving derived data does not slow new turns."""
    await store.run("SELECT FROM owners WHERE owner = $owner FOR KEY SHARE")


async def get(store: Store) -> Owner | None:
    row = await store.row(f"{_SUMMARY.format('$owner')} WHERE owner = $owner")
    return Owner(*row) if row else None


async def listed(
    connection: Connection, after: str, limit: int, only: OwnerSet, search: str = ""
) -> list[Owner]:
    """The owners whose names sort after this one, and hold `search` in any case and accents."""
    rows = await connection.fetch(
        f"""
        {_SUMMARY.format("owners.owner")} WHERE name > $2 AND {among(only)}
        AND ($3 = '' OR strpos({_plain('name COLLATE "default"')}, {_plain("$3")}) > 0)
        ORDER BY name LIMIT $4
        """,
        await keys(connection, only),
        after,
        search,
        limit,
    )
    return [Owner(*row) for row in rows]


def _plain(text: str) -> str:
    """Without `unaccent`, an extension that not every user may install."""
    unmarked = rf"regexp_replace(normalize(lower({text}), NFD), '[\u0300-\u036f]', '', 'g')"
    return f"translate({unmarked}, 'øłđħı', 'oldhi')"


def among(only: OwnerSet) -> str:
    """A condition on `owner`, whose $1 is what `keys` gives."""
    return "$1::uuid[] IS NULL" if only.is_every else "owner = ANY($1)"


async def keys(connection: Connection, only: OwnerSet) -> object:
    if only.is_every:
        return None
    # As ranges, which the index serves. Names sort by code point.
    ranges = [(prefix, prefix + "\U0010ffff" * MAX_ID_CHARS) for prefix in only.prefixes]
    rows = await fetch_each(
        connection, "SELECT array_agg(owner) FROM owners WHERE name BETWEEN $1 AND $2", ranges
    )
    return [*map(owner_key, only.names), *(key for (found,) in rows for key in found or ())]


async def for_each(connection: Connection, finding: str, statement: str, *values: object) -> int:
    """Run a statement, whose last parameter is an owner, for each owner that `finding` gives.

    Citus locks rows only within one shard. Both take `values`. Counts the rows returned.
    """
    found = await connection.fetch(f"SELECT DISTINCT owner {finding}", *values)
    return len(await fetch_each(connection, statement, [(*values, key) for (key,) in found]))


async def bank(store: Store) -> Bank | None:
    row = await store.row(
        "SELECT display_name, mission, disposition FROM owners WHERE owner = $owner"
    )
    return Bank(row[0], row[1], row[2] and json.loads(row[2])) if row else None


async def save_bank(store: Store, new: Bank) -> None:
    await store.run(
        """
        UPDATE owners SET display_name = $display_name, mission = $mission,
                          disposition = $disposition
        WHERE owner = $owner
        """,
        **vars(new)
        | {"disposition": None if new.disposition is None else to_json(new.disposition)},
    )
