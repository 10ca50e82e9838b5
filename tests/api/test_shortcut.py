"""A write in one statement stores just what the careful path does, also in a race."""

import asyncio
import random
from collections import Counter

import pytest

from app.repository.store import owner_key
from app.services.storing import shortcut
from tests.calls import eventually, ok, pages, patch, post
from tests.conftest import CLUSTER_URL
from tests.servers import WAITING_FOR_A_LOCK, sql

pytestmark = pytest.mark.skipif(bool(CLUSTER_URL), reason="Citus has only the careful path")

# Each of these differs between two owners, or with the time.
LEFT_OUT = ["owner", "name", "id", "stored_at", "created_at", "made_at", "digest"]
TABLES = ("owners", "pages", "passages", "postings", "tombstones")


@pytest.fixture
def outcomes(monkeypatch):
    """Of the shortcut, which is closed to an owner whose name ends in "careful"."""
    counted, take = Counter(), shortcut.take

    async def taking(gam, owner_id, *rest):
        if owner_id.endswith("careful"):
            return False
        counted[is_stored := await take(gam, owner_id, *rest)] += 1
        return is_stored

    monkeypatch.setattr(shortcut, "take", taking)
    return counted


async def rows_of(db, owner):
    statement = "SELECT (to_jsonb(t) - $2::text[])::text FROM {} t WHERE owner = $1 ORDER BY 1"
    return {x: await db.fetch(statement.format(x), owner_key(owner), LEFT_OUT) for x in TABLES}


def said(user, reply="Noted.", **fields):
    sides = [("user", user), ("assistant", reply)]
    return [{"role": role, "content": text, **fields} for role, text in sides if text]


def write(**body):
    async def writing(api, owner):
        labels = {"owner_id": owner, "timestamp": "2025-03-10T10:00Z"}
        response = await post(api, "/memorize", labels | body)
        answer = response.json()
        counts = answer.get("created"), answer.get("forgotten"), len(answer.get("page_ids", ()))
        return response.status_code, *counts

    return writing


def forget(place=None):
    """A page, or with none the owner."""

    async def forgetting(api, owner):
        if place is None:
            return await ok(api, "/forget", {"owner_id": owner, "all": True})
        if stored := await pages(api, owner):
            ids = [stored[place % len(stored)]["page_id"]]
            return await ok(api, "/forget", {"owner_id": owner, "page_ids": ids})
        return None

    return forgetting


def edit(place, **changes):
    async def editing(api, owner):
        if stored := await pages(api, owner):
            page_id = stored[place % len(stored)]["page_id"]
            return (await patch(api, owner, page_id, wait=False, **changes)).status_code
        return None

    return editing


def random_steps(rng, count):
    """Of few words, keys and times, so that turns often repeat, complete or follow each other."""
    sent, conversations = [], rng.choice([["a"], ["a", "b"], ["a", None], [None]])
    plain_share = rng.choice([0, 0.15])

    def sometimes(share, value):
        return value if rng.random() < share else None

    def minute():
        return f"2025-03-10T10:{rng.randrange(30):02}Z"

    for _ in range(count):
        user = f"What of hive {rng.randrange(15)}?"
        reply = rng.choice(["", "It hums.", "It hums. It is full."])
        messages = said(user, reply, timestamp=sometimes(0.3, minute()))
        chance = rng.random()
        if chance < 0.1:
            yield forget(rng.randrange(50) if chance > 0.01 else None)
            continue
        if chance < 0.15:
            yield edit(rng.randrange(50), **rng.choice([{"user_message": user}, {"tags": ["x"]}]))
            continue
        if chance < 0.35 and sent:
            again = rng.choice(sent[-4:])
            other = {"conversation_id": "fork"}, {"idempotency_key": None}, {}, {}
            yield write(**again | rng.choice(other))
            continue
        if chance < 0.4:
            messages = [x for one in sent[-3:] for x in one.get("messages", ())] + messages
        elif chance < 0.45:
            messages = said("", reply or "Done.")
        elif chance < 0.5:
            messages = [{"role": "system", "content": "Be brief."}, *messages]
        body = {"messages": messages, "skip_copies": sometimes(0.4, True)}
        if rng.random() < plain_share:
            body = {"user_message": user, "assistant_message": reply}
        body |= {
            "conversation_id": rng.choice(conversations),
            "idempotency_key": sometimes(0.6, f"key-{rng.randrange(60)}"),
            "timestamp": minute(),
            "tags": sometimes(0.1, ["x"]),
            "turn_number": sometimes(0.1, rng.choice([3, 2**31 - 1])),
            "restore": sometimes(0.05, True),
        }
        sent.append(body)
        yield write(**body)


@pytest.mark.parametrize("seed", range(6))
async def test_both_paths_store_the_same(api, db, owner, outcomes, seed):
    careful = f"{owner}-careful"
    for number, step in enumerate(random_steps(random.Random(seed), 50)):
        assert await step(api, owner) == await step(api, careful), number
    assert await rows_of(db, owner) == await rows_of(db, careful)
    assert outcomes[True] and outcomes[False]


def turn(user, key=None, reply="Noted."):
    return write(messages=said(user, reply), conversation_id="bees", idempotency_key=key)


RACES = {
    "the same request": (turn("Third?", "k"), turn("Third?", "k")),
    "the same key": (turn("Other?", "k"), turn("Third?", "k")),
    "its draft": (turn("Third?", reply=""), turn("Third?")),
    "another turn": (turn("Other?"), turn("Third?")),
    "a plain turn": (write(user_message="Third?", conversation_id="bees"), turn("Third?")),
    "a forget": (forget(0), turn("Third?")),
    "an erasure": (forget(), turn("Third?")),
    "an edit": (edit(0, user_message="Third?"), turn("Third?")),
    "new tags": (edit(0, tags=["x"]), turn("Third?")),
}


@pytest.mark.parametrize("race", RACES)
async def test_a_write_that_waits_heeds_what_went_before_it(server, api, db, owner, outcomes, race):
    """Its statement has begun, and so reads the tables as they were before the other's change."""
    careful, racing = f"{owner}-careful", []
    for name in (owner, careful):
        await turn("First?")(api, name)
        await turn("Second?")(api, name)
    expected = [await step(api, careful) for step in RACES[race]]

    async def all_wait():
        return len(await sql(server.database_url, WAITING_FOR_A_LOCK)) >= len(racing)

    async with db.transaction():
        await db.execute("SELECT FROM owners WHERE owner = $1 FOR NO KEY UPDATE", owner_key(owner))
        outcomes.clear()
        for step in RACES[race]:
            racing.append(asyncio.create_task(step(api, owner)))
            await eventually(all_wait)
    assert await asyncio.gather(*racing) == expected
    assert await rows_of(db, owner) == await rows_of(db, careful)
    assert outcomes[False] == 1
