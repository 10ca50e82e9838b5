"""One contract, for every keyword engine that can be run."""

import math
import random
import sys
from collections import Counter
from dataclasses import replace

import asyncpg
import pytest

from app.domain.errors import SetupError
from app.repository.index import postings
from app.repository.index.bm25_extensions import EXTENSIONS
from app.repository.store import Store
from app.search.bm25 import K1, B, bm25, idf
from tests.calls import found, memorize, memorize_all, ok
from tests.cluster import Citus
from tests.production.pooler import pgbouncer
from tests.repository.postgres import postgres_with_extensions
from tests.repository.test_privacy import plain_role
from tests.servers import Postgres, Server, settings_for, sql

# With no vectors, whatever is found was found by keyword.
NO_VECTORS = {"enrichment": {"enabled": False}}


@pytest.fixture(scope="module")
def equipped():
    if sys.platform != "linux":
        pytest.skip("the extensions' binaries were tried on Linux only")
    with postgres_with_extensions() as url:
        yield Postgres(url)


@pytest.fixture(scope="module", params=["builtin", "pg_textsearch", "pg_search"])
def engine(request, equipped):
    search = {"keyword_engine": request.param}
    with Server(settings_for(equipped.new_database(), search=search, **NO_VECTORS)) as server:
        yield server


async def store(api, owner, texts):
    turns = [{"user_message": text, "conversation_id": str(n)} for n, text in enumerate(texts)]
    return await memorize_all(api, owner, turns, wait=False)


async def test_health_names_the_engine(engine):
    health = (await engine.api.get("/health")).json()
    assert health["keyword_engine"] == engine.settings.search.keyword_engine


async def test_any_word_matches_and_a_rare_one_counts_more(engine, owner):
    texts = ["green heron", "green tea", "green door", "green light", "grey heron", "red bus"]
    both, *greens, rare, _ = await store(engine.api, owner, texts)
    ids = await found(engine.api, owner, "green herons")
    assert ids[:2] == [both, rare]
    assert set(ids[2:]) <= set(greens)


@pytest.mark.parametrize("query", ["杭州", "zoe", "pool.py", 'it\'s "C++" & (a | b) !x:* \\ %_'])
async def test_text_is_read_by_the_same_rules(engine, owner, query):
    page, _ = await store(engine.api, owner, ["Zoë 去杭州 for C++ in src/db/pool.py", "other"])
    assert await found(engine.api, owner, query) == [page]


async def test_other_owners_neither_show_nor_crowd_out(engine, owner):
    await store(engine.api, f"{owner}-2", ["kiwi kiwi"] * 1000)
    await store(engine.api, f"{owner}-2", ["kiwi kiwi"] * 100)
    [page] = await store(engine.api, owner, ["one kiwi among some more words"])
    assert await found(engine.api, owner, "kiwi") == [page]


async def test_a_forgotten_page_is_not_found(engine, owner):
    gone, kept = await store(engine.api, owner, ["plum jam", "plum tree"])
    await ok(engine.api, "/forget", {"owner_id": owner, "page_ids": [gone]})
    assert await found(engine.api, owner, "plum") == [kept]


async def test_stored_pages_are_found_after_each_change_of_engine(start, equipped, owner):
    url, pages = equipped.new_database(), set()
    for setting, name in [
        ("auto", "builtin"),
        ("pg_search", "pg_search"),
        ("builtin", "builtin"),
        ("auto", "pg_search"),
    ]:
        server = start(url, search={"keyword_engine": setting}, **NO_VECTORS)
        pages.add(await memorize(server.api, owner, "fig", wait=False))
        assert (await server.api.get("/health")).json()["keyword_engine"] == name
        assert set(await found(server.api, owner, "fig")) == pages
        server.stop()


async def test_an_extension_that_cannot_be_had_is_named_at_start(start, postgres):
    cause = "cannot be used on Citus" if isinstance(postgres, Citus) else "is missing"
    with pytest.raises(SetupError, match=rf"vchord_bm25 {cause}.*GAM_SEARCH__KEYWORD_ENGINE"):
        start(search={"keyword_engine": "vchord_bm25"})


# No build of vchord_bm25 is at hand, so the next two ask of the others what that one needs.
async def test_a_version_with_another_interface_is_refused(start, equipped, monkeypatch):
    url, search = equipped.new_database(), {"keyword_engine": "pg_search"}
    real = EXTENSIONS["pg_search"]
    monkeypatch.setitem(EXTENSIONS, "pg_search", replace(real, series=("0.2", "0.3")))
    with pytest.raises(SetupError, match=r"0\.21\.14 is not supported. Install 0\.2\.x or 0\.3\.x"):
        start(url, search=search, **NO_VECTORS)

    monkeypatch.setitem(EXTENSIONS, "pg_search", replace(real, series=("0.21",)))
    api = start(url, search=search, **NO_VECTORS).api
    assert (await api.get("/health")).json()["keyword_engine"] == "pg_search"


@pytest.mark.parametrize("pooled", [False, True])
async def test_a_schema_that_an_extension_needs_is_on_the_path(
    start, equipped, owner, monkeypatch, tmp_path, pooled
):
    name = "pg_textsearch"
    monkeypatch.setitem(EXTENSIONS, name, replace(EXTENSIONS[name], schema="aside"))
    admin, search = equipped.new_database(), {"keyword_engine": name}
    url = await plain_role(admin)
    await sql(admin, "CREATE SCHEMA aside")
    await sql(admin, f"CREATE EXTENSION {name} SCHEMA aside")
    with pytest.raises(SetupError, match="GRANT USAGE ON SCHEMA aside TO role_") as refusal:
        start(url, search=search, **NO_VECTORS)
    await sql(admin, str(refusal.value).partition("administrator: ")[2])

    with pgbouncer(url, tmp_path) as through:
        server = start(through(url) if pooled else url, search=search, **NO_VECTORS)
        page, _ = await store(server.api, owner, ["plum jam", "red bus"])
        assert await found(server.api, owner, "plum") == [page]
        server.stop()


async def test_the_built_in_scores_are_bm25_after_writes_and_deletions(start, owner):
    server, rng = start(**NO_VECTORS), random.Random(7)
    words = [f"w{n}" for n in range(30)]
    texts = [" ".join(rng.choices(words, range(1, 31), k=rng.randint(1, 20))) for _ in range(600)]
    ids = await store(server.api, owner, texts)
    gone = set(rng.sample(range(600), 200))
    await ok(server.api, "/forget", {"owner_id": owner, "page_ids": [ids[n] for n in gone]})

    db = await asyncpg.connect(server.database_url)
    read = await postings.read(Store(db, owner, None), words[::7])
    await db.close()
    scores = bm25(read, {word: idf([read], word) for word in words[::7]})

    kept = {n: Counter(text.split()) for n, text in enumerate(texts) if n not in gone}
    # Each passage also has terms for its day, its month, and naming no other day.
    length = {n: counts.total() + 3 for n, counts in kept.items()}
    mean = sum(length.values()) / len(kept)
    expected = Counter()
    for word in words[::7]:
        holding = {n: counts[word] for n, counts in kept.items() if word in counts}
        rarity = math.log(1 + (len(kept) - len(holding) + 0.5) / (len(holding) + 0.5))
        for n, count in holding.items():
            expected[n] += rarity * count * (K1 + 1) / (count + K1 * (1 - B + B * length[n] / mean))
    assert dict(zip(scores.passages, scores.values, strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["pg_textsearch", "pg_search"])
async def test_an_extension_works_under_forced_row_level_security(start, equipped, owner, name):
    admin = equipped.new_database()
    url = await plain_role(admin, owns=False)
    await sql(admin, f"CREATE EXTENSION {name}")
    api = start(
        f"{url}&gam.force_row_security=on", search={"keyword_engine": name}, **NO_VECTORS
    ).api
    page, _ = await store(api, owner, ["plum jam", "red bus"])
    assert await found(api, owner, "plum") == [page]
