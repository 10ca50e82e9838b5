"""Growing an owner by copying its rows in SQL, since encoding a million turns takes hours.

A copy has its original's text and terms. Its vector is mixed with another passage's.
"""

import asyncpg
import numpy as np

from app.repository.index.postings import BLOCK, ENTRY, RUN, tidy_before
from app.repository.store import Store, owner_key

# Short turns, which are one passage each.
ORIGINALS = 8 * BLOCK

_SHIFT = f"copy * {ORIGINALS}"
_LATER = "said_at + copy * interval '5 days'"
_OTHER = f"""(
    SELECT vector FROM vectors AS other
    WHERE other.owner = $1 AND other.passage = (original.passage * 31 + copy * 97) % {ORIGINALS}
)"""
# For each table, what numbers its rows, and the columns that differ in a copy.
_TABLES = {
    "pages": (
        "number",
        {
            "id": "gen_random_uuid()",
            "first_passage": f"first_passage + {_SHIFT}",
            "conversation_id": "conversation_id || '.' || copy",
            "said_at": _LATER,
        },
    ),
    "passages": ("number", {"page": f"page + {_SHIFT}", "likeness": "NULL"}),
    "vectors": ("passage", {"vector": f"l2_normalize(vector + vector + {_OTHER})"}),
    "token_vectors": ("passage", {}),
    "statements": (
        "passage",
        {"id": "gen_random_uuid()", "page": f"page + {_SHIFT}", "said_at": _LATER},
    ),
}


async def grow(url: str, owner_id: str, passages: int) -> None:
    """The owner must hold `ORIGINALS` turns, and the role must be a superuser."""
    db, owner = await asyncpg.connect(url), owner_key(owner_id)
    held = await db.fetchval("SELECT next_passage FROM owners WHERE owner = $1", owner)
    if held != ORIGINALS:
        raise SystemExit(f"{ORIGINALS} turns made {held} passages")
    # Making the vector indexes at the end is far quicker than adding to them.
    indexes = await db.fetch("SELECT indexname, indexdef FROM pg_indexes WHERE indexdef ~ 'hnsw'")
    for name, _ in indexes:
        await db.execute(f"DROP INDEX {name}")
    # This skips the checks of foreign keys.
    await db.execute("SET session_replication_role = replica")
    copies = range(1, -(-passages // ORIGINALS))
    for table, (key, changed) in _TABLES.items():
        names = [one.name for one in (await db.prepare(f"TABLE {table}")).get_attributes()]
        values = (({key: f"{key} + {_SHIFT}"} | changed).get(name, name) for name in names)
        await db.execute(
            f"""
            INSERT INTO {table} SELECT {", ".join(values)}
            FROM unnest($2::integer[]) AS copy, {table} AS original
            WHERE owner = $1 AND {key} < {ORIGINALS} ORDER BY copy, {key}
            """,
            owner,
            list(copies),
        )
    await _copy_postings(db, owner, copies)
    # As the job that makes vectors would have. Each page has one passage, of its own number.
    ends = range(RUN, copies.stop * ORIGINALS, RUN)
    await tidy_before(Store(db, owner_id, None), list(ends))
    # Later writes would have used the room that this frees.
    await db.execute("VACUUM FULL postings")
    await db.execute(
        """
        UPDATE owners SET (pages, passages, next_passage, terms) = (
            SELECT count(*), count(*), count(*), sum(terms) FROM passages WHERE owner = $1
        ) WHERE owner = $1
        """,
        owner,
    )
    # Workers would share the graph through a file, which the kernel keeps writing to disk.
    await db.execute("SET maintenance_work_mem = '4GB'; SET max_parallel_maintenance_workers = 0")
    for statement in [*(definition for _, definition in indexes), "VACUUM ANALYZE"]:
        await db.execute(statement)
    await db.close()


async def _copy_postings(db, owner, copies):
    originals = await db.fetch(
        "SELECT block, term, entries FROM postings WHERE owner = $1 AND block < $2",
        owner,
        ORIGINALS // BLOCK,
    )
    ends = np.cumsum([len(entries) for _, _, entries in originals]).tolist()

    def rows():
        for copy in copies:
            entries = np.frombuffer(b"".join(row[2] for row in originals), ENTRY).copy()
            entries["passage"] += copy * ORIGINALS
            data, blocks = entries.tobytes(), copy * ORIGINALS // BLOCK
            for (block, term, own), end in zip(originals, ends, strict=True):
                yield owner, block + blocks, term, data[end - len(own) : end]

    await db.copy_records_to_table("postings", records=rows())
