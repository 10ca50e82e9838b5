"""A lookup by key must use its own index, however the planner believes owners to be sized."""

import asyncpg
import pytest

from app.repository.migrations import migrate

LOOKUPS = {
    "pages WHERE owner = $1 AND number = $2": "pages_pkey",
    "pages WHERE owner = $1 AND id = $2": "pages_by_id",
    "passages WHERE owner = $1 AND number = $2": "passages_pkey",
    "passages WHERE owner = $1 AND page = $2": "passages_by_page",
    "postings WHERE owner = $1 AND term = $2": "postings_pkey",
    "vectors WHERE owner = $1 AND passage = $2": "vectors_pkey",
}

TINY_OWNERS = """
    INSERT INTO owners (owner, name) SELECT gen_random_uuid(), n FROM generate_series(1, 2000) n;
    INSERT INTO pages (owner, id, said_at, stored_at, number, passages, tokens, conversation_id,
                       tags, metadata, user_message, assistant_message, tool_calls)
    SELECT owner, gen_random_uuid(), now(), now(), 0, 1, 1, '', '{}', '{}', 'x', '', '[]'
    FROM owners;
    INSERT INTO passages SELECT owner, 0, 0, 0, 1, 1, 'x' FROM owners;
    INSERT INTO postings SELECT owner, 0, 'x', '' FROM owners;
    INSERT INTO vectors SELECT owner, 0, 1, 0, '[1]' FROM owners;
"""


@pytest.mark.parametrize("state", ["SELECT", TINY_OWNERS, TINY_OWNERS + "ANALYZE"], ids=range(3))
async def test_lookups_use_their_own_index(database_url, state):
    await migrate(database_url)
    session = {"enable_seqscan": "off", "plan_cache_mode": "force_generic_plan"}
    db = await asyncpg.connect(database_url, server_settings=session)
    await db.execute(state)
    for number, (lookup, index) in enumerate(LOOKUPS.items()):
        await db.execute(f"PREPARE s{number} AS SELECT * FROM {lookup}")
        plan = await db.fetch(f"EXPLAIN EXECUTE s{number} (NULL, NULL)")
        assert index in " ".join(line for (line,) in plan), lookup
    await db.close()
