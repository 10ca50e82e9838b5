"""A lookup by key must use its own index, however the planner believes owners to be sized."""

import json
import re

import asyncpg
import pytest

from app.repository.migrations import migrate
from app.repository.privacy import CONFINED_ROLE
from app.repository.sessions import PLANNING
from app.repository.store import Store
from tests.calls import memorize, memorize_all, ok, pages, research
from tests.servers import Server, settings_for

TINY_OWNERS = """
    INSERT INTO owners (owner, name) SELECT gen_random_uuid(), n FROM generate_series(1, 2000) n;
    INSERT INTO pages (owner, id, said_at, stored_at, number, first_passage, passages, tokens,
                       conversation_id, tags, metadata, messages)
    SELECT owner, gen_random_uuid(), now(), now(), 0, 0, 1, 1, '', '{}', '{}', '[]' FROM owners;
    INSERT INTO passages SELECT owner, 0, 0, 0, 1, 1, 'x' FROM owners;
    INSERT INTO postings SELECT owner, 0, 'x', '' FROM owners;
    INSERT INTO vectors SELECT owner, 0, 1, 0, '[1]' FROM owners;
"""
KEY = re.compile(
    r"\((\w+\.)?(number|id|page|term|block|passage|line|idempotency_key) = (?!\(hashed)"
)


@pytest.fixture(scope="module")
async def shipped(postgres):
    """The statements that writes, searches, listings and deletions run."""
    statements, bind = set(), Store.bind

    def recording(store, statement, values):
        bound = bind(store, statement, values)
        statements.add(bound[0])
        return bound

    with (
        pytest.MonkeyPatch.context() as patch,
        Server(settings_for(postgres.new_database())) as gam,
    ):
        patch.setattr(Store, "bind", recording)
        async with gam.api as api:
            first, _ = await memorize_all(api, "ann", ["I like tea.", "Green tea. " * 200])
            await memorize(api, "ann", "And cake.\nThanks.", idempotency_key="k")
            await memorize(api, "ann", "", messages=[{"role": "user", "content": "And buns."}])
            for options in ({}, {"budget": "low"}, {"after": "2020-01-01"}):
                await research(api, "ann", "tea", **options)
            await pages(api, "ann")
            await ok(api, "/forget", {"owner_id": "ann", "page_ids": [first]})
    return statements


def scans(plan):
    if "Relation Name" in plan and plan["Node Type"] != "ModifyTable":
        yield plan
    for child in plan.get("Plans", ()):
        yield from scans(child)


@pytest.mark.parametrize("state", ["SELECT", TINY_OWNERS, TINY_OWNERS + "ANALYZE"], ids=range(3))
async def test_no_statement_scans_an_owner_to_find_a_key(shipped, database_url, state):
    await migrate(database_url)
    db = await asyncpg.connect(database_url, server_settings=PLANNING)
    await db.execute(state)
    await db.execute(f"SET ROLE {CONFINED_ROLE}")
    by_key, faults = 0, []
    for number, statement in enumerate(shipped):
        nulls = ", ".join(["NULL"] * len(set(re.findall(r"\$\d+", statement))))
        await db.execute(f"PREPARE s{number} AS {statement}")
        [explained] = json.loads(
            await db.fetchval(f"EXPLAIN (FORMAT JSON) EXECUTE s{number} ({nulls})")
        )
        for scan in scans(explained["Plan"]):
            narrowed = scan.get("Index Cond", scan.get("Recheck Cond", ""))
            by_key += bool(KEY.search(narrowed))
            if KEY.search(scan.get("Filter", "")) and not KEY.search(narrowed):
                faults.append((scan.get("Index Name"), scan["Filter"], statement.split()[:12]))
    await db.close()
    assert by_key > 30
    assert not faults, "\n".join(map(str, faults))
