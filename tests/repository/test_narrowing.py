"""A sample tells a wide filter, however the pages that pass are spread."""

import asyncpg
import pytest

from app.domain.filters import Filter, TagMatch
from app.repository.index import narrowing
from app.repository.store import Store
from tests.calls import memorize_all, ok

PAGES, FEW = 1_200, 100
SPREADS = {
    "every 4th": range(0, PAGES, 4),
    "every 4th, from the second": range(1, PAGES, 4),
    "the newest 400": range(800, PAGES),
    "every 20th": range(0, PAGES, 20),
    "just before a gap": range(290, 300),
    "just after it": range(600, 610),
    "none": range(0),
}
GAP = range(300, 600)


async def test_only_a_narrow_filter_is_listed(start, monkeypatch):
    server = start(enrichment={"enabled": False})
    turns = [
        {"user_message": f"w{n}", "tags": [tag for tag, own in SPREADS.items() if n in own]}
        for n in range(PAGES)
    ]
    ids = await memorize_all(server.api, "ann", turns[:1_000], wait=False)
    await memorize_all(server.api, "ann", turns[1_000:], wait=False)
    await ok(server.api, "/forget", {"owner_id": "ann", "page_ids": [ids[n] for n in GAP]})
    monkeypatch.setattr(narrowing, "FEW_PASSAGES", FEW // 2)

    db = await asyncpg.connect(server.database_url)
    store = Store(db, "ann", None)
    for tag, spread in SPREADS.items():
        wanted, passing = Filter(tags=TagMatch([tag], "any_strict")), {*spread} - {*GAP}
        allowed = await narrowing.allowed_by(store, wanted, FEW)
        if len(passing) <= FEW:
            assert sorted(allowed) == sorted(passing), tag
        else:
            assert allowed is None, tag
            assert await narrowing.estimate(store, wanted) == pytest.approx(len(passing), rel=0.3)
    await db.close()
