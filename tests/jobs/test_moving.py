"""An owner who writes in another language is moved to the multilingual encoder."""

import asyncio
import threading

import pytest

from app.config import Settings
from app.domain.owners import OwnerEncoder
from app.jobs import background
from app.providers.local import DEFAULT_MODEL, files
from app.repository.store import owner_key
from app.runtime.doctor.models import check_encoder
from app.search.encoders import Encoders
from app.search.readers import MULTILINGUAL_SPACE, Readers
from app.text import analyser
from benchmarks.consistency import inconsistencies
from tests.calls import (
    chat,
    context,
    eventually,
    found,
    memorize,
    memorize_all,
    ok,
    pages,
    profile_text,
    research,
)
from tests.servers import sql

ENGLISH = ["My dog is called Biscuit.", "Write a haiku about rain.", "The build is red again."]
MOVE = "Ich bin letzten Monat nach Hamburg gezogen"
CAT, FOOD = "Моя кошка любит рыбу", "What does my cat like to eat?"
NAMED = {"model": DEFAULT_MODEL}


async def encoder_of(server, owner):
    [row] = await sql(server.database_url, "SELECT encoder FROM owners WHERE name = $1", owner)
    return OwnerEncoder(row[0])


async def spaces_of(server, owner):
    statement = "SELECT DISTINCT space FROM vectors WHERE owner = $1"
    return {space for (space,) in await sql(server.database_url, statement, owner_key(owner))}


async def moved(server, owner):
    async def has_moved():
        return await encoder_of(server, owner) == OwnerEncoder.MULTILINGUAL

    await eventually(has_moved)
    assert await spaces_of(server, owner) == {MULTILINGUAL_SPACE.id}


class Hub:
    """Stands between a server with an empty cache and the download."""

    def __init__(self, cache_dir):
        self.cache_dir, self.asked = cache_dir, []
        self.answers, self.works = threading.Event(), True

    def download(self, model, _):
        self.asked.append(model)
        assert self.answers.wait(60)
        if not self.works:
            raise ConnectionError
        return files.at_hand(model, Settings(_env_file=None).cache_dir)


@pytest.fixture
def hub(postgres, tmp_path, monkeypatch):
    shared, default = Settings(_env_file=None).cache_dir, DEFAULT_MODEL.replace("/", "--")
    files.locate(DEFAULT_MODEL, shared)
    (shared / "graphs").mkdir(exist_ok=True)
    (tmp_path / "models").mkdir()
    for kept in ("graphs", f"models/models--{default}"):
        (tmp_path / kept).symlink_to(shared / kept)
    hub = Hub(tmp_path)
    monkeypatch.setattr(files, "_download", hub.download)
    yield hub
    hub.works = False
    hub.answers.set()


async def test_one_message_moves_its_owner_and_no_other(server, api, owner):
    other = f"{owner}-other"
    await memorize_all(api, owner, ENGLISH)
    await memorize_all(api, other, ENGLISH)
    before = (await research(api, other, "What is my pet's name?"))["pages"]

    move = await memorize(api, owner, MOVE)

    assert (await found(api, owner, "where do I live?"))[0] == move
    await moved(server, owner)
    answer = await research(api, owner, "where do I live?")
    assert (answer["pages"][0]["page_id"], answer["degraded"]) == (move, [])
    assert "Biscuit" in await context(api, owner, "Wie heißt mein Hund?")
    assert MOVE in await profile_text(api, owner)
    assert await encoder_of(server, other) == OwnerEncoder.DEFAULT
    assert (await research(api, other, "What is my pet's name?"))["pages"] == before != []
    indexes = "SELECT FROM pg_indexes WHERE tablename = 'vectors' AND indexname LIKE $1"
    assert await sql(server.database_url, indexes, f"%hnsw_{MULTILINGUAL_SPACE.id}%")


async def test_a_question_in_another_language_says_why_english_may_be_missed(api, owner):
    asked = "Wann ist das Büro geöffnet?"
    assert (await research(api, owner, asked))["degraded"] == []
    await memorize_all(api, owner, ["Our office is open from nine to five."])
    [notice] = (await research(api, owner, asked))["degraded"]
    assert "does not seem to be in English" in notice
    assert (await research(api, owner, "When is the office open?"))["degraded"] == []


async def test_english_alone_never_downloads_or_loads_it(start, hub, monkeypatch):
    loads = []
    monkeypatch.setattr(Readers, "load", loads.append)
    server = start(cache_dir=hub.cache_dir)
    said = [
        *ENGLISH,
        *("ok", "merci", "im lactose intolerant lol", "Siobhán Ní Bhriain", "李明", "👍"),
        'The sign said "Bitte die Tür leise schließen", so I did.',
        "We flew to São Paulo with Jürgen and had crème brûlée.",
        "```py\n# Berechne die Summe aller Werte\nprint(sum(werte))\n```",
        "ERROR conn refused errno 111\nkubectl get pods -n prod",
    ]
    turns = [{"owner_id": "ann", "user_message": one} for one in said]
    await memorize(server.api, "ann", "Put that into French.", "Je suis vraiment en retard.")

    stored = await ok(server.api, "/memorize/batch", {"turns": turns, "wait": True})
    await research(server.api, "ann", "Wie heißt mein Hund?")

    assert stored["degraded"] == []
    assert await encoder_of(server, "ann") == OwnerEncoder.DEFAULT
    assert not server.gam.readers.is_wanted
    assert hub.asked == loads == []


async def test_nothing_waits_for_the_download_and_a_failure_only_degrades(start, hub):
    server = start(cache_dir=hub.cache_dir, enrichment={"retry_seconds": 0.05})
    api, body = server.api, {"owner_id": "ann", "user_message": CAT, "wait": True}

    async def notices():
        return "".join((await research(api, "ann", FOOD))["degraded"])

    async def has_failed_twice():
        return len(hub.asked) > 2

    stored = await ok(api, "/memorize", body)
    assert "is being downloaded" in stored["degraded"][0]
    assert "is being downloaded" in await notices()
    dog, *_ = await memorize_all(api, "bob", ENGLISH)
    answer = await research(api, "bob", "What is my pet's name?")
    assert (answer["pages"][0]["page_id"], answer["degraded"]) == (dog, [])

    hub.works = False
    hub.answers.set()
    await eventually(has_failed_twice)
    dog, *_ = await memorize_all(api, "ann", ENGLISH)
    assert "could not be downloaded" in await notices()
    assert (await found(api, "ann", "What is my pet's name?"))[0] == dog
    assert await found(api, "ann", "кошка") == [stored["page_id"]]
    assert {page["enrichment"] for page in await pages(api, "ann")} == {"done"}
    *_, finding = await asyncio.to_thread(lambda: list(check_encoder(server.settings)))
    assert finding.level == "warning" and "1 of 7 sampled passages" in finding.text

    hub.works = True
    await moved(server, "ann")
    assert (await found(api, "ann", FOOD))[0] == stored["page_id"]
    assert await notices() == ""


async def test_a_server_starts_and_stops_while_the_download_hangs(start, hub):
    first = start(cache_dir=hub.cache_dir)
    cat = await memorize(first.api, "ann", CAT)
    first.stop()

    second = start(first.database_url, cache_dir=hub.cache_dir)

    assert await found(second.api, "ann", "кошка") == [cat]
    hub.answers.set()
    await moved(second, "ann")


async def test_halfway_all_is_found_and_what_was_taken_back_stays_so(start, monkeypatch):
    monkeypatch.setattr(background, "EMBEDDING_BATCH_PAGES", 1)
    server, encode, goes_on = start(), Encoders.encode, threading.Event()
    api = server.api
    await chat(api, "ann", "2025-01-05", "I live in Leeds.", "Nice.", ENGLISH[0])
    await chat(api, "ann", "2025-03-05", "I have moved to York.")

    async def the_oldest_wait(self, passages):
        is_old = any("Leeds" in one.text or "Biscuit" in one.text for one in passages)
        await asyncio.to_thread(lambda: not is_old or goes_on.wait(60))
        return await encode(self, passages)

    async def two_are_left():
        return len(await sql(server.database_url, "SELECT FROM jobs")) == 2

    before = await profile_text(api, "ann")
    assert "York" in before and ": I live in Leeds" not in before
    monkeypatch.setattr(Encoders, "encode", the_oldest_wait)
    try:
        cat = await memorize(api, "ann", CAT)
        await eventually(two_are_left)

        assert await encoder_of(server, "ann") == OwnerEncoder.CHANGING
        assert len(await spaces_of(server, "ann")) == 2
        assert (await found(api, "ann", FOOD))[0] == cat
        assert "Biscuit" in await context(api, "ann", "Which animal do I walk?")
        assert set(before.splitlines()) <= set((await profile_text(api, "ann")).splitlines())
    finally:
        goes_on.set()
    await moved(server, "ann")
    assert await inconsistencies(server.database_url) == []


async def test_a_replica_and_a_restart_follow_the_worker(start):
    replica = start(enrichment={"enabled": False})
    worker = start(replica.database_url)

    cat = await memorize(replica.api, "ann", CAT)
    await moved(worker, "ann")

    async def is_loaded():
        return replica.gam.readers.multilingual

    await eventually(is_loaded)
    assert await found(replica.api, "ann", FOOD) == [cat]
    assert await found(start(replica.database_url).api, "ann", FOOD) == [cat]


async def test_what_a_worker_without_it_has_read_is_read_again(start, hub):
    first = start()
    await memorize(first.api, "ann", MOVE)
    await moved(first, "ann")
    first.stop()

    second = start(first.database_url, cache_dir=hub.cache_dir)
    cat = await memorize(second.api, "ann", CAT)

    assert await encoder_of(second, "ann") == OwnerEncoder.STALLED
    hub.answers.set()
    await moved(second, "ann")
    assert (await found(second.api, "ann", FOOD))[0] == cat


async def test_a_named_model_is_never_replaced(start):
    named = start(embedding=NAMED)
    url, body = named.database_url, {"owner_id": "ann", "user_message": CAT, "wait": True}
    stored = await ok(named.api, "/memorize", body)
    default = await spaces_of(named, "ann")
    assert "GAM_EMBEDDING__MODEL=multilingual" in stored["degraded"][0]
    assert "Cyrillic" in (await research(named.api, "ann", FOOD))["degraded"][0]
    assert await encoder_of(named, "ann") == OwnerEncoder.DEFAULT

    unnamed = start(url)
    await moved(unnamed, "ann")

    async def is_back():
        return await spaces_of(named, "ann") == default

    start(url, embedding=NAMED)
    await eventually(is_back)
    assert await encoder_of(named, "ann") == OwnerEncoder.DEFAULT


async def test_an_owner_that_an_earlier_release_stored_is_moved(start, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(analyser, "VERSION", analyser.VERSION - 1)
        old = start(embedding=NAMED)
        *_, move = await memorize_all(old.api, "ann", [*ENGLISH, MOVE])
        old.stop()
    two_spaces = "UPDATE shared_state SET value = replace(value, ' None', '') WHERE name = 'spaces'"
    await sql(old.database_url, two_spaces)

    new = start(old.database_url)

    await moved(new, "ann")
    assert (await found(new.api, "ann", "where do I live?"))[0] == move
