"""The schema is fit to be distributed by owner."""

import re
from pathlib import Path

SHARED = {"shared_state", "gam_schema_version"}
DOCS = Path(__file__).parents[2] / "docs" / "scaling.md"


async def owner_tables(db):
    rows = await db.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {table for (table,) in rows} - SHARED


async def test_every_key_leads_with_the_owner(db):
    first = "(SELECT attname FROM pg_attribute WHERE attrelid = {} AND attnum = {})"
    keys = await db.fetch(
        f"""
        SELECT indrelid::regclass::text AS table, indisprimary AS primary,
               {first.format("indrelid", "indkey[0]")} AS leads
        FROM pg_index WHERE indisunique OR indisexclusion
        UNION ALL
        SELECT conrelid::regclass::text, false, unnest(ARRAY[
            {first.format("conrelid", "conkey[1]")}, {first.format("confrelid", "confkey[1]")}
        ])
        FROM pg_constraint WHERE contype = 'f'
        """
    )
    tables = await owner_tables(db)
    assert {"owners", "pages"} <= tables <= {key["table"] for key in keys if key["primary"]}
    assert [key for key in keys if key["table"] in tables and key["leads"] != "owner"] == []


async def test_the_docs_distribute_every_table_after_those_it_refers_to(db):
    order = re.findall(r"create_distributed_table\('(\w+)', 'owner'", DOCS.read_text())
    assert set(order) == await owner_tables(db)
    references = await db.fetch(
        "SELECT conrelid::regclass::text, confrelid::regclass::text FROM pg_constraint"
        " WHERE contype = 'f'"
    )
    assert all(order.index(target) < order.index(table) for table, target in references)
