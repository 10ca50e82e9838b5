import asyncio

import pytest

from app.repository.store import owner_key
from tests.calls import eventually, found, memorize, memorize_all, ok, pages, post, research
from tests.servers import WAITING_FOR_A_LOCK, sql


async def test_a_turn_is_kept_whole(api, owner):
    fields = {
        "user_message": "  Book it.\r\n",
        "assistant_message": "Done ✈️",
        "conversation_id": "trip",
        "turn_number": 3,
        "tool_calls": [{"tool_name": "book", "arguments": {"to": "OPO"}, "result": "PNR X7Q2"}],
        "metadata": {"z": [1, 2.5, None], "a": {"big": 2**80}},
        "tags": ["travel", "b,{c}"],
    }
    stored = await ok(api, "/memorize", {"owner_id": owner, "timestamp": "2025-03-10", **fields})

    page = (await api.get(f"/pages/{stored['page_id']}", params={"owner_id": owner})).json()
    assert (stored["success"], stored["created"]) == (True, True)
    assert {name: page[name] for name in fields} == fields
    assert list(page["metadata"]) == ["z", "a"]
    assert page["created_at"] == "2025-03-10T00:00:00Z"
    assert page["abstract"]["source"] == "extractive"
    assert await found(api, owner, "X7Q2") == [stored["page_id"]]


async def test_camel_case_nulls_and_an_integer_owner(api):
    body = {"ownerId": 90210, "userMessage": "hi there", "assistantMessage": None, "tags": None}
    page_id = (await ok(api, "/memorize", body))["page_id"]
    assert [page["page_id"] for page in await pages(api, "90210")] == [page_id]


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-10T12:00:00Z",
        "2025-03-10 12:00:00",
        "2025-03-10T12:00",
        "2025-03-10T14:00:00+02:00",
        "2025-03-10T07:00:00.000-0500",
        "2025-03-10 14:00:00 +02:00",
        "2025-03-10 14:00:00+02",
        1741608000,
        1741608000000,
        1741608000.0,
        "1741608000",
    ],
)
async def test_every_spelling_of_a_time_means_the_same(api, owner, written):
    await memorize(api, owner, "noon", timestamp=written, wait=False)
    assert (await pages(api, owner))[0]["created_at"] == "2025-03-10T12:00:00Z"


@pytest.mark.parametrize("written", ["0001-01-02", "1969-12-31", "9999-12-30"])
async def test_times_at_the_ends_of_the_calendar(api, owner, written):
    page = await memorize(api, owner, "I left yesterday and return next year", timestamp=written)
    assert await found(api, owner, "left last summer", now=written) == [page]
    assert (await pages(api, owner))[0]["created_at"].startswith(written)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"user_mesage": "typo"}, "user_mesage"),
        ({"userMessage": "twice"}, "userMessage"),
        ({"owner_id": None}, "owner_id"),
        ({"owner_id": ""}, "owner_id"),
        ({"owner_id": "x" * 256}, "owner_id"),
        ({"owner_id": True}, "owner_id"),
        ({"owner_id": 1.5}, "owner_id"),
        ({"user_message": " "}, "user_message"),
        ({"user_message": ["parts"]}, "user_message"),
        ({"timestamp": "03/10/2025"}, "timestamp"),
        ({"timestamp": "20250310"}, "timestamp"),
        ({"timestamp": 1e30}, "timestamp"),
        ({"timestamp": "0001-01-01T00:00:00+05:00"}, "timestamp"),
        ({"timestamp": "0001-01-01"}, "timestamp"),
        (dict.fromkeys(map(str, range(200))), "more than 100 fields"),
        ({"A" * 500_000: None}, "AAAA"),
        ({"turn_number": 2**40}, "turn_number"),
        ({"metadata": {"n": float("nan")}}, "metadata"),
        ({"tool_calls": [{"name": "f"}]}, "tool_calls[0]"),
    ],
)
async def test_a_bad_field_is_named_and_nothing_is_stored(api, owner, change, named):
    response = await post(api, "/memorize", {"owner_id": owner, "user_message": "hi"} | change)

    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert named in response.json()["detail"]
    assert await pages(api, owner) == []


@pytest.mark.parametrize("body", [b"{", b"", b"[]", b"\xff\xfe\xfd", b'{"a":' + b"9" * 9000 + b"}"])
async def test_a_body_that_is_no_object_is_refused(api, body):
    response = await api.post(
        "/memorize", content=body, headers={"Content-Type": "application/json"}
    )
    assert response.status_code == 422
    assert "body" in response.json()["detail"]


async def test_a_batch_is_stored_whole_or_not_at_all(api, owner):
    await memorize(api, owner + "-z", "first", idempotency_key="k", wait=False)
    clash = {"owner_id": owner + "-z", "user_message": "other", "idempotency_key": "k"}
    good = {"owner_id": owner, "user_message": "fine"}

    assert (await post(api, "/memorize/batch", {"turns": [good, clash]})).status_code == 409
    invalid = await post(api, "/memorize/batch", {"turns": [good, {"owner_id": owner}]})
    assert "turns[1]" in invalid.json()["detail"]
    assert await pages(api, owner) == []

    ids = await memorize_all(api, owner, ["one", "two", "three"], wait=False)
    assert [page["page_id"] for page in await pages(api, owner, order="oldest")] == ids


async def test_twenty_tries_with_one_key_make_one_page(api, owner):
    body = {"owner_id": owner, "user_message": "once", "idempotency_key": "k"}
    answers = await asyncio.gather(*(ok(api, "/memorize", body) for _ in range(20)))

    assert len({answer["page_id"] for answer in answers}) == 1
    assert sum(answer["created"] for answer in answers) == 1
    assert len(await pages(api, owner)) == 1
    assert (await post(api, "/memorize", body | {"user_message": "twice"})).status_code == 409
    assert (await ok(api, "/memorize", body | {"owner_id": owner + "-2"}))["created"]


async def test_a_key_repeated_within_a_batch_makes_one_page(api, owner):
    first, second = await memorize_all(
        api, owner, [{"user_message": "a", "idempotency_key": "k"}] * 2
    )
    assert first == second


async def test_the_same_words_said_twice_are_kept_twice(api, owner):
    ids = await asyncio.gather(*(memorize(api, owner, "good morning") for _ in range(20)))
    assert sorted(page["page_id"] for page in await pages(api, owner)) == sorted(ids)
    assert "[One of 20 alike" in (await research(api, owner, "morning"))["formatted_context"]


async def test_pending_work_is_finished_by_the_next_start(start, owner):
    first = start(enrichment={"enabled": False})
    page = await memorize(first.api, owner, "My puppy chewed the sofa", wait=False)
    assert (await pages(first.api, owner))[0]["enrichment"] == "pending"
    assert await found(first.api, owner, "sofa") == [page]
    assert await found(first.api, owner, "dog damaging furniture") == []
    first.stop()

    second = start(first.database_url)
    assert await eventually(lambda: found(second.api, owner, "dog damaging furniture")) == [page]
    assert (await pages(second.api, owner))[0]["enrichment"] == "done"


async def test_writers_that_wait_for_one_owner_hold_up_no_other(server, api, db, owner):
    await memorize(api, owner, "first")
    async with db.transaction():
        await db.execute("SELECT FROM owners WHERE owner = $1 FOR UPDATE", owner_key(owner))
        waiting = asyncio.gather(*(memorize(api, owner, "x", wait=False) for _ in range(30)))
        await eventually(lambda: sql(server.database_url, WAITING_FOR_A_LOCK))
        assert await memorize(api, f"{owner}-2", "not held up", wait=False)
    assert len(set(await waiting)) == 30
