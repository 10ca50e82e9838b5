"""Search by meaning where the table is shared with many others, or the owner is large.

The thresholds are lowered, so that a few thousand pages stand for a large table.
"""

import zlib

import numpy as np
import pytest

from app.repository.index import candidates, narrowing, nearest, spaces
from app.repository.migrations import migrate
from app.search import probes
from tests.calls import eventually, memorize_all, pages, research
from tests.production.pooler import pgbouncer
from tests.production.ways import WAYS, Native
from tests.scripted_llm import ScriptedLlm
from tests.servers import Server, settings_for, sql
from tests.statements import round_trips

DIMENSIONS = 16
LARGE, CROWD = 600, 1_500


def meaning(text):
    """No page shares a word with a query, but `q7z` lies near the page `note7`."""
    number = "".join(filter(str.isdigit, text))
    centre = np.random.default_rng(int(number or 0)).normal(size=DIMENSIONS)
    noise = np.random.default_rng(zlib.crc32(text.encode())).normal(size=DIMENSIONS)
    # The crowd's pages are nearer to every query than an owner's own.
    return (centre + noise * (0.3 if "note" in text else 0.05)).tolist()


def turns(texts):
    return [{"user_message": text, "conversation_id": str(at)} for at, text in enumerate(texts)]


@pytest.fixture(scope="module")
async def crowded(postgres):
    with pytest.MonkeyPatch.context() as patch, ScriptedLlm(dimensions=DIMENSIONS) as llm:
        patch.setattr(nearest, "EXACT_PASSAGES", 200)
        patch.setattr(narrowing, "FEW_PASSAGES", 30)
        patch.setattr(narrowing, "FEW_BY_ROOT", 2)
        patch.setattr(narrowing, "_LARGE", 200)
        for module in (nearest, spaces):
            patch.setattr(module, "UNINDEXED_PASSAGES", 50)
        patch.setattr(probes, "EMBEDDING_SECONDS", 60)
        llm.embed = lambda request: [meaning(text) for text in request.texts]
        settings = settings_for(
            postgres.new_database(),
            embedding=llm.settings(),
            search={"late_interaction": False},
            research={"min_relevance_score": 0},
        )
        with Server(settings) as server:
            async with server.api as api:
                crowd = turns(f"x{n % 5}y" for n in range(CROWD // 2))
                for owner in ("crowd-1", "crowd-2"):
                    await memorize_all(api, owner, crowd, wait=False)
                server.small = await memorize_all(api, "small", turns(f"note{n}" for n in range(5)))
                large = turns(f"note{n}" for n in range(LARGE))
                for n, turn in enumerate(large):
                    turn["tags"] = [f"of{every}" for every in (3, 20) if n % every == 0]
                await memorize_all(api, "large", large)

                async def embedded():
                    return not await sql(server.database_url, "SELECT FROM jobs LIMIT 1")

                await eventually(embedded, 240)
                yield server


@pytest.mark.parametrize("way", WAYS)
async def test_all_pages_of_a_small_owner_are_found_among_many(crowded, way):
    for number, page_id in enumerate(crowded.small):
        found = await way(crowded.api).research("small", f"q{number}z")
        assert (found.page_ids[:1], found.degraded) == ([page_id], [])
        assert set(found.page_ids) <= set(crowded.small)


@pytest.mark.parametrize("start", [0, 100, LARGE - 60, LARGE - 20])
async def test_a_wide_or_narrow_filter_finds_the_nearest_that_pass(crowded, start):
    after = (await pages(crowded.api, "large", order="oldest"))[start]["created_at"]
    for number in (3, LARGE - 5):
        found = (await research(crowded.api, "large", f"q{number}z", after=after))["pages"]
        assert len(found) >= 20
        assert all(page["created_at"] >= after for page in found)
        assert (found[0]["content"] == f"User: note{number}") == (number >= start)


@pytest.mark.parametrize("every", [3, 20])
async def test_a_common_or_rare_tag_finds_the_nearest_that_have_it(crowded, every):
    for number in (0, 420, 421):
        with round_trips(crowded) as sent:
            found = (
                await research(
                    crowded.api,
                    "large",
                    f"q{number}z",
                    tags=[f"of{every}"],
                    tags_match="any_strict",
                )
            )["pages"]
        assert len(found) >= 20
        assert all(f"of{every}" in page["tags"] for page in found)
        assert (found[0]["content"] == f"User: note{number}") == (number % every == 0)
        assert len(sent) == 2 or crowded.gam.database.layout.sharded


@pytest.mark.parametrize(("passing", "is_listed"), [(5, True), (90, True), (300, False)])
async def test_what_is_narrow_grows_with_the_owner(crowded, monkeypatch, passing, is_listed):
    seen, find = [], candidates.find

    async def watched(store, wanted, *others):
        seen.append(wanted.allowed)
        return await find(store, wanted, *others)

    monkeypatch.setattr(candidates, "find", watched)
    after = (await pages(crowded.api, "large", order="oldest"))[-passing]["created_at"]
    await research(crowded.api, "large", "q7z", after=after)

    allowed = seen[0]
    assert bool(allowed and allowed.is_narrow) == is_listed
    assert not allowed or allowed.numbers == list(range(LARGE - passing, LARGE))


async def test_hnsw_gives_a_large_owner_nearly_the_exact_result(crowded, postgres, monkeypatch):
    async def top_tens():
        # The first five are where the crowd is thickest.
        queries = [f"q{number}z" for number in [*range(5), *range(5, LARGE, 40)]]
        way = Native(crowded.api)
        return [set((await way.research("large", query)).page_ids[:10]) for query in queries]

    async def index_was_scanned():
        await Native(crowded.api).research("large", "q7z")
        scans = "SELECT FROM pg_stat_user_indexes WHERE indexrelname LIKE '%hnsw%' AND idx_scan > 0"
        return await postgres.on_every_node(crowded.database_url, scans)

    approximate = await top_tens()
    await eventually(index_was_scanned)
    monkeypatch.setattr(nearest, "EXACT_PASSAGES", 10**9)
    exact = await top_tens()

    assert set(map(len, exact)) == {10}
    shared = sum(len(one & other) for one, other in zip(approximate, exact, strict=True))
    assert shared >= 0.95 * 10 * len(exact)


async def test_hnsw_is_set_up_for_one_statement_alone_through_a_pooler(private, tmp_path):
    settings = "current_setting('hnsw.iterative_scan'), current_setting('enable_sort')"
    url = private.new_database()
    await migrate(url)
    with pgbouncer(private.url, tmp_path) as pooled:
        during = await sql(
            pooled(url), f"SELECT {settings}, $1::gam_ef_search, '[1]'::halfvec::text", 9
        )
        after = await sql(pooled(url), f"SELECT {settings}, '[1]'::halfvec::text")
    assert (during[0][:2], after[0][:2]) == (("relaxed_order", "off"), ("off", "on"))
