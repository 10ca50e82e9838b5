"""Narrow and wide filters. The thresholds are lowered, so that 1,000 pages are a large owner."""

import asyncpg
import pytest

from app.domain.filters import Filter, TagMatch
from app.repository.index import narrowing
from app.repository.store import Store
from tests.calls import found, memorize_all, ok
from tests.servers import Server, settings_for

PAGES, GAP, FEW = 1_000, range(300, 500), 30
SPREADS = {
    "every 4th": range(0, PAGES, 4),
    "every 4th, from the second": range(1, PAGES, 4),
    "oldest": range(200),
    "every 10th": range(0, PAGES, 10),
    "before the gap": range(300 - FEW, 300),
    "after the gap": range(500, 501 + FEW),
    "none": range(0),
}
WIDE = list(SPREADS)[:3]


@pytest.fixture(scope="module")
def server(postgres):
    with Server(settings_for(postgres.new_database(), enrichment={"enabled": False})) as running:
        yield running


@pytest.fixture(scope="module")
async def ids(server):
    turns = [
        {
            "user_message": f"{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}x"
            + " invoice" * (n == 7 or n >= 500),
            "tags": [tag for tag, spread in SPREADS.items() if n in spread],
        }
        for n in range(PAGES)
    ]
    async with server.client() as api:
        stored = await memorize_all(api, "ann", turns, wait=False)
        await ok(api, "/forget", {"owner_id": "ann", "page_ids": [stored[n] for n in GAP]})
    return stored


@pytest.fixture
async def store(server, ids, monkeypatch):
    monkeypatch.setattr(narrowing, "FEW_PASSAGES", FEW)
    monkeypatch.setattr(narrowing, "FEW_BY_ROOT", 4)
    db = await asyncpg.connect(server.database_url)
    yield Store(db, "ann", None)
    await db.close()


def tagged(tag):
    return Filter(tags=TagMatch([tag], "any_strict"))


async def listed(store, tag):
    allowed = await narrowing.allowed_by(store, tagged(tag), PAGES - len(GAP))
    return None if allowed is None else set(allowed)


@pytest.mark.parametrize("tag", SPREADS)
async def test_only_a_narrow_filter_is_listed(store, tag):
    assert await listed(store, tag) == (None if tag in WIDE else {*SPREADS[tag]} - {*GAP})


@pytest.mark.parametrize("tag", WIDE)
async def test_the_sample_is_misled_by_no_rhythm_or_gap(store, tag):
    passing = len({*SPREADS[tag]} - {*GAP})
    assert await narrowing.estimate(store, tagged(tag)) == pytest.approx(passing, rel=0.3)


async def test_a_wrong_sample_cannot_widen_the_narrowest_filters(store, monkeypatch):
    async def far_too_many(*_):
        return PAGES

    monkeypatch.setattr(narrowing, "estimate", far_too_many)

    assert await listed(store, "before the gap") == set(SPREADS["before the gap"])
    assert await listed(store, "after the gap") is None


async def test_a_wide_filter_finds_a_keyword_behind_many_that_fail_it(api, store, ids):
    options = {"budget": "low", "tags": ["oldest"], "tags_match": "any_strict", "min_relevance": 0}
    assert ids[7] in await found(api, "ann", "invoice", **options)
