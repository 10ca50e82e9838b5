import asyncio
import threading
from datetime import UTC, datetime, timedelta

import pytest

from app.repository.store import owner_key
from app.search.encoders import Encoders
from app.services import forget
from benchmarks.consistency import inconsistencies
from tests.calls import eventually, found, memorize, memorize_all, ok, pages, post


async def remaining(api, owner):
    return {page["page_id"] for page in await pages(api, owner)}


async def rows_of(db, owner):
    """Every row that any table holds for an owner, as text."""
    tables = await db.fetch(
        "SELECT table_name FROM information_schema.columns"
        " WHERE column_name = 'owner' AND table_schema = 'public'"
    )
    return {
        table: [row[0] for row in rows]
        for (table,) in tables
        if (
            rows := await db.fetch(
                f"SELECT t::text FROM {table} t WHERE owner = $1 ORDER BY 1", owner_key(owner)
            )
        )
    }


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


async def test_each_form_deletes_exactly_what_it_names(api, owner):
    times = ["2025-01-01T11:59:59.999999", "2025-01-01T12:00:00", "2025-02-01", "2025-03-01"]
    turns = [
        {"user_message": "tea", "timestamp": time, "conversation_id": conversation}
        for time, conversation in zip(times, "xxyz", strict=True)
    ]
    ids = await memorize_all(api, owner, turns)
    bystander = await memorize_all(api, f"{owner}-2", turns)

    forms = [{"before": times[1]}, {"page_ids": [ids[1]]}, {"conversation_id": "y"}, {"all": True}]
    for done, form in enumerate(forms, 1):
        assert await ok(api, "/forget", {"owner_id": owner, **form}) == {
            "success": True,
            "deleted": 1,
        }
        assert await remaining(api, owner) == set(await found(api, owner, "tea")) == set(ids[done:])
    assert await remaining(api, f"{owner}-2") == set(bystander)


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"all": False},
        {"all": None},
        {"page_ids": []},
        {"page_ids": ["not-an-id"]},
        {"conversation_id": ""},
        {"before": ""},
        {"all": True, "before": "2020-01-01"},
        {"all": True, "befor": "2020-01-01"},
        {"all": True, "page_ids": []},
    ],
)
async def test_an_unclear_forget_deletes_nothing(api, owner, form):
    page = await memorize(api, owner, "keep me", wait=False)
    assert (await post(api, "/forget", {"owner_id": owner, **form})).status_code == 422
    assert await remaining(api, owner) == {page}


async def test_owners_that_look_alike_are_separate(api, owner):
    owners = [owner + end for end in ("%", "_", "Ann", "ann", "ann ", "a/b?c", "é", "e\u0301")]
    ids = [await memorize(api, one, "my secret") for one in owners]

    assert (await ok(api, "/forget", {"owner_id": owners[1], "page_ids": ids[2:]}))["deleted"] == 0
    assert (await ok(api, "/forget", {"owner_id": owners[0], "all": True}))["deleted"] == 1
    for one, page in zip(owners[1:], ids[1:], strict=True):
        assert await found(api, one, "my secret") == [page]
    assert (await api.get(f"/pages/{ids[2]}", params={"owner_id": owners[3]})).status_code == 404


async def test_nothing_derived_remains(api, db, owner):
    kept = await memorize(api, owner, "shared word", timestamp="2025-01-01")
    before = await rows_of(db, owner)
    gone = await memorize(api, owner, "shared zebrafish", "long reply. " * 200)

    await ok(api, "/forget", {"owner_id": owner, "page_ids": [gone]})
    after = await rows_of(db, owner)
    assert after.pop("tombstones")
    assert {**after, "owners": []} == {**before, "owners": []}
    assert await found(api, owner, "shared") == [kept]

    await ok(api, "/forget", {"owner_id": owner, "all": True})
    assert set(await rows_of(db, owner)) == {"tombstones"}


async def test_forgetting_a_page_changes_no_trace_of_the_next(api, db, owner):
    """The next page's vectors must come out as if the forgotten one had never been said."""
    turn = {"user_message": "She is doing well", "timestamp": "2025-01-01T10:01"}
    secret = {"user_message": "My sister has cancer", "timestamp": "2025-01-01T10:00"}
    gone, _ = await memorize_all(api, owner, [secret, turn])
    await memorize_all(api, f"{owner}-2", [turn])
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [gone]})

    async def vectors(name):
        return await db.fetch(
            "SELECT vector::text, signs FROM vectors JOIN token_vectors USING (owner, passage)"
            " WHERE owner = $1",
            owner_key(name),
        )

    async def alike():
        return await vectors(owner) == await vectors(f"{owner}-2")

    assert await eventually(alike)


async def test_forget_during_background_work_leaves_nothing(api, db, owner, monkeypatch):
    encoding, forgotten, encode = threading.Event(), threading.Event(), Encoders.encode

    async def held(*arguments):
        encoded = await encode(*arguments)
        encoding.set()
        await asyncio.to_thread(forgotten.wait, 30)
        return encoded

    monkeypatch.setattr(Encoders, "encode", held)
    await memorize_all(api, owner, [f"note {n} " * 30 for n in range(20)], wait=False)
    assert await asyncio.to_thread(encoding.wait, 30)
    await ok(api, "/forget", {"owner_id": owner, "before": "9000-01-01"})
    forgotten.set()
    await memorize(api, f"{owner}-2", "the queue has moved on")
    assert set(await rows_of(db, owner)) == {"owners", "tombstones"}


async def test_cleanup_by_age_or_date_in_batches(start, monkeypatch):
    monkeypatch.setattr(forget, "CLEANUP_BATCH_PAGES", 2)
    api = start().api
    turns = [{"user_message": "x", "timestamp": days_ago(age)} for age in (90, 80, 70, 40, 1)]
    ids = {name: await memorize_all(api, name, turns, wait=False) for name in "ab"}

    assert (await post(api, "/cleanup", {})).status_code == 422
    assert (await ok(api, "/cleanup", {"owner_id": "a", "before": days_ago(50)}))["deleted"] == 3
    assert await remaining(api, "b") == set(ids["b"])
    assert (await ok(api, "/cleanup", {"max_age_days": 30}))["deleted"] == 5
    assert [await remaining(api, name) for name in "ab"] == [{ids["a"][4]}, {ids["b"][4]}]


@pytest.mark.parametrize(("listed", "left_of_b"), [({"owner_ids": "a"}, 2), ({}, 1)])
async def test_pages_expire_on_schedule(start, listed, left_of_b):
    ttl = {"max_age_days": 0.5, "cleanup_interval_hours": 0.00005, **listed}
    api = start(ttl={"enabled": True, **ttl}).api
    turns = [{"user_message": "x", "timestamp": days_ago(age)} for age in (0.6, 0.4)]
    await memorize_all(api, "b", turns, wait=False)
    _, young = await memorize_all(api, "a", turns, wait=False)

    async def expired():
        return await remaining(api, "a") == {young} and len(await remaining(api, "b")) == left_of_b

    assert await eventually(expired)


PLAN = (
    "# Falconx\nA plan.\n## Budgetx\nForty.\n### Travel\nTen.\n# Other\n## Budget\n### Rent\nSix.\n"
)


@pytest.mark.parametrize("phrase", [None, "# Falconx", "falconx a plan"])
async def test_a_heading_goes_with_its_page(server, api, db, owner, phrase):
    async def paths():
        return sorted(page["section"] for page in await pages(api, owner))

    sent = {"owner_id": owner, "text": PLAN, "document_id": "plan", "wait": True}
    first, second, *_ = (await ok(api, "/memorize", sent))["page_ids"]
    before = await paths()

    which = {"containing": phrase} if phrase else {"page_ids": [first]}
    assert (await ok(api, "/forget", {"owner_id": owner, **which}))["deleted"] == 1
    assert await paths() == [[], [], ["Budgetx"]]
    assert "falconx" not in str(await rows_of(db, owner)).lower()
    assert (await found(api, owner, "budgetx forty"))[0] == second
    assert await inconsistencies(server.database_url) == []

    await ok(api, "/memorize", sent)
    assert await paths() == before


async def test_a_heading_stays_under_another_page_that_holds_it(api, db, owner):
    text = "# Notes\nOne.\n## Secretx\nTwo.\n### Deep\nThree.\n# Notes\nFour.\n## Last\nFive.\n"
    sent = {"owner_id": owner, "text": text, "document_id": "notes"}
    ids = (await ok(api, "/memorize", sent))["page_ids"]
    await ok(api, "/forget", {"owner_id": owner, "page_ids": ids[:2]})
    paths = {page["page_id"]: page["section"] for page in await pages(api, owner)}
    assert [paths[page_id] for page_id in ids[2:]] == [[], [], ["Notes"]]
    assert "secretx" not in str(await rows_of(db, owner)).lower()
