"""A new analyser rebuilds stored pages in the background."""

from uuid import UUID

import asyncpg
import pytest

from app.jobs import background
from app.repository.index import candidates, lookup
from app.services.edit import edit
from app.text import analyser
from benchmarks.consistency import inconsistencies
from tests.calls import eventually, found, memorize_all, pages
from tests.servers import WAITING_FOR_A_LOCK, sql

TURNS = [f"Crate {n} holds pears. " + "It is stacked in the cold shed. " * n for n in range(40)]


@pytest.fixture
async def outdated(start, monkeypatch):
    """A stopped server's database, written when passages were smaller, and its pages' ids."""
    with monkeypatch.context() as patch:
        patch.setattr(analyser, "VERSION", analyser.VERSION - 1)
        patch.setattr(analyser, "PASSAGE_CHARS", 500)
        old = start()
        ids = await memorize_all(old.api, "ann", TURNS)
        old.stop()
    return old.database_url, ids


async def rebuilt(url):
    async def is_idle():
        return not await sql(url, "SELECT FROM jobs")

    await eventually(is_idle)
    assert await inconsistencies(url) == []
    assert not await sql(url, "SELECT FROM pages WHERE analyser < $1", analyser.VERSION)


async def test_it_gives_what_a_new_write_would_and_keeps_the_vectors_that_it_can(outdated, start):
    url, ids = outdated
    kept = "SELECT vector::text FROM vectors JOIN pages USING (owner) WHERE id = $1"
    kept += " AND passage = first_passage"
    await sql(url, "UPDATE vectors SET vector = vector + vector")
    before = await sql(url, kept, ids[0])

    api = start(url).api
    await memorize_all(api, "bob", TURNS)
    await rebuilt(url)

    texts = "SELECT text FROM passages JOIN owners USING (owner) WHERE name = $1"
    texts += " ORDER BY page, number"
    assert await sql(url, texts, "ann") == await sql(url, texts, "bob")
    assert [page["page_id"] for page in await pages(api, "ann", order="oldest")] == ids
    assert await sql(url, kept, ids[0]) == before


@pytest.mark.parametrize(("step", "name"), [(candidates, "find"), (lookup, "read")])
async def test_a_page_rebuilt_in_the_middle_of_a_search_is_found(
    server, api, owner, monkeypatch, step, name
):
    [page_id] = await memorize_all(api, owner, ["Ключ под ковриком."])
    original = getattr(step, name)

    async def overtaken(*arguments):
        monkeypatch.setattr(step, name, original)
        await edit(server.gam, owner, UUID(page_id), {"metadata": {}}, version=None, wait=False)
        return await original(*arguments)

    monkeypatch.setattr(step, name, overtaken)
    assert await found(api, owner, "ключ") == [page_id]
    assert getattr(step, name) is original


async def test_search_answers_during_it_and_it_outlives_a_kill(outdated, start, monkeypatch):
    url, ids = outdated
    monkeypatch.setattr(background, "REBUILD_BATCH_PAGES", 10)
    # The newest go first, so this stops the rebuild halfway, inside a transaction.
    barrier = await asyncpg.connect(url)
    await barrier.execute("BEGIN")
    await barrier.execute(
        "SELECT FROM passages WHERE owner = $1"
        " AND page = (SELECT number FROM pages WHERE owner = $1 AND id = $2) FOR KEY SHARE",
        await barrier.fetchval("SELECT owner FROM pages WHERE id = $1", ids[15]),
        ids[15],
    )
    first = start(url, enrichment={"lease_seconds": 1})
    await eventually(lambda: sql(url, WAITING_FOR_A_LOCK))
    assert len(await sql(url, "SELECT DISTINCT analyser FROM pages")) == 2

    for number in (3, 15, 35):
        assert (await found(first.api, "ann", f"crate {number}"))[0] == ids[number]
    await sql(url, f"SELECT pg_terminate_backend(pid) FROM ({WAITING_FOR_A_LOCK}) AS waiting")
    first.stop()
    await barrier.close()

    api = start(url).api
    await rebuilt(url)
    assert (await found(api, "ann", "crate 15"))[0] == ids[15]
