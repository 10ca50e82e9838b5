"""The job that makes vectors. One owner's work holds up no other's."""

import asyncio
from itertools import chain, groupby

import asyncpg
import pytest

from app.jobs.vectors import TOKENS_PER_ROUND
from app.repository.index import postings
from app.repository.store import owner_key
from app.search.encoders import Encoders
from app.text.tokens import count_tokens
from tests.calls import edit, eventually, found, memorize, memorize_all, ok
from tests.servers import sql

WAITING = """
    SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
"""


@pytest.fixture
def rounds(monkeypatch):
    """The texts of each round, as the real encoder gets them."""
    seen, encode = [], Encoders.encode

    async def watched(self, passages):
        seen.append([passage.text for passage in passages])
        return await encode(self, passages)

    monkeypatch.setattr(Encoders, "encode", watched)
    return seen


async def test_a_round_is_bounded_by_tokens(api, owner, rounds):
    # So that the text is not read by the default encoder first.
    await memorize(api, owner, "我住在北京")
    text = "".join(f"第{number}天，我们在山里走了很久，晚上住在河边。" for number in range(300))

    await memorize(api, owner, text)

    ours = [texts for texts in rounds if texts and "山里" in texts[0]]
    assert "".join(sorted(chain(*ours), key=text.index)) == text
    assert len(ours) > 2
    assert all(count_tokens("".join(texts[:-1])) < TOKENS_PER_ROUND for texts in ours)


async def test_an_owner_that_is_locked_holds_up_no_other(start, database_url):
    idle = start(database_url, enrichment={"enabled": False})
    url = idle.database_url
    for owner in ("ann", "bob"):
        await memorize_all(idle.api, owner, [f"turn {n}" for n in range(100)], wait=False)

    async def waiting_for_the_lock():
        return len(await sql(url, WAITING)) >= 3

    forgetting = await asyncpg.connect(url)
    try:
        async with forgetting.transaction():
            keys = [owner_key("ann"), owner_key("bob")]
            await forgetting.execute("SELECT FROM owners WHERE owner = ANY($1) FOR UPDATE", keys)
            api = (await asyncio.to_thread(start, url)).api
            await eventually(waiting_for_the_lock)

            await memorize(api, "cy", "My bicycle is green")

            assert len(await sql(url, "SELECT FROM vectors")) == 1
    finally:
        await forgetting.close()

    async def all_are_made():
        return len(await sql(url, "SELECT FROM vectors")) == 201

    await eventually(all_are_made)


async def test_a_full_run_of_keyword_rows_is_merged(start, monkeypatch):
    monkeypatch.setattr(postings, "RUN", 2 * postings.BLOCK)
    idle = start(enrichment={"enabled": False})
    url, texts = idle.database_url, [f"w{n % 200} only{n}" for n in range(postings.RUN + 1)]
    ids = await memorize_all(idle.api, "ann", texts, wait=False)
    await memorize(idle.api, "bob", "w7", wait=False)

    async def rows(owner="ann"):
        stored = "SELECT term, block, entries FROM postings WHERE owner = $1 ORDER BY 1, 2"
        return list(map(tuple, await sql(url, stored, owner_key(owner))))

    def entries(rows):
        return {term: b"".join(x[2] for x in own) for term, own in groupby(rows, lambda x: x[0])}

    async def are_done():
        return not await sql(url, "SELECT FROM jobs")

    before, bobs, api = await rows(), await rows("bob"), start(url).api
    await eventually(are_done, 120)
    after = await rows()

    assert entries(after) == entries(before)
    assert [{block for _, block, _ in one} for one in (before, after)] == [{0, 1, 2}, {0, 2}]
    assert set(await found(api, "ann", "w7")) >= {ids[7], ids[207], ids[407]}
    assert await rows("bob") == bobs != []
    # Its new facets go to its own block, beside the merged rows.
    await edit(api, "ann", ids[407], tags=["late"])
    assert await found(api, "ann", "w7", tags=["late"], tags_match="any_strict") == [ids[407]]
    await ok(api, "/forget", {"owner_id": "ann", "page_ids": [ids[7], ids[407]]})
    assert entries(after).keys() ^ entries(await rows()).keys() == {"only7", "only407"}
