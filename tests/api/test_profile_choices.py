"""Pins, removals and restored requests last as long as their words, and no longer."""

import pytest

from tests.agents.script import tables_holding, until_all
from tests.calls import eventually, in_profile, memorize, ok, pages, profile
from tests.operations.support import export, imported, records
from tests.servers import sql

HOME, DIET = "I live in Porto.", "I'm a vegetarian."
CODE = "The gate code is 5150."
DIVORCE, REQUEST = (
    "I got a divorce last year.",
    "Please don't remember what I said about my divorce.",
)


async def choose(api, owner, text, choice):
    [line] = [x for x in (await profile(api, owner))["statements"] if x["text"] == text]
    body = {"owner_id": owner, "in_profile": choice}
    (await api.patch(f"/profile/{line['statement_id']}", json=body)).raise_for_status()


async def pin(api, owner, page_id, text):
    await ok(api, "/profile", {"owner_id": owner, "page_id": page_id, "text": text})
    await until_all(api, owner)


async def withheld(api, owner):
    return (await api.get("/profile/withheld", params={"owner_id": owner})).json()["withheld"]


async def restore(api, owner):
    [request] = await withheld(api, owner)
    path = f"/profile/withheld/{request['statement_id']}"
    (await api.delete(path, params={"owner_id": owner})).raise_for_status()


async def forget(api, owner, phrase, *, redact=True):
    await ok(api, "/forget", {"owner_id": owner, "containing": phrase, "redact": redact})


async def lines(api, owner):
    """Once all is read, whether each line is pinned."""
    await until_all(api, owner)
    return {one["text"]: one["pinned"] for one in (await profile(api, owner))["statements"]}


async def test_choices_and_ids_outlast_export_import_and_a_rebuild(api, owner, start):
    await pin(api, owner, await memorize(api, owner, "How do I get in?", CODE), CODE)
    for text in (f"{HOME} {DIET}", "I have a dog called Rex.", DIVORCE, REQUEST):
        await memorize(api, owner, text)
    await choose(api, owner, HOME, False)
    await choose(api, owner, DIET, True)
    await restore(api, owner)
    unpinned = {"I have a dog called Rex.": False, DIVORCE: False}
    assert await lines(api, owner) == {CODE: True, DIET: True} | unpinned
    expected, exported = await profile(api, owner), await export(api, owner)

    async def assert_as_before(server):
        async def is_read():
            return not await sql(server.database_url, "SELECT FROM jobs")

        await eventually(is_read)
        assert await profile(server.api, owner) == expected
        assert await withheld(server.api, owner) == []
        assert records(await export(server.api, owner)) == records(exported)

    other = start()
    await imported(other.api, exported)
    await assert_as_before(other)
    await sql(other.database_url, "DELETE FROM statements")
    await sql(other.database_url, "UPDATE pages SET analyser = 1")
    await assert_as_before(start(other.database_url))


@pytest.mark.parametrize("redact", [False, True])
@pytest.mark.parametrize("choice", [False, True])
async def test_forgetting_a_phrase_reaches_a_choice(server, api, owner, choice, redact):
    said = "I have a dog called Quetzal."
    await memorize(api, owner, DIET)
    await memorize(api, owner, said)
    await choose(api, owner, said, choice)
    await forget(api, owner, "quetzal", redact=redact)
    assert await tables_holding(server, "quetzal") == []
    left = {"I have a dog called [removed].": True} if choice and redact else {}
    assert await lines(api, owner) == {DIET: False} | left


@pytest.mark.parametrize(
    ("phrase", "left"),
    [("5150, by the oak", {"The gate code is [removed]": True}), ("The gate code is 5150", {})],
)
async def test_a_pin_keeps_what_is_left_of_its_words(api, owner, phrase, left):
    page_id = await memorize(api, owner, "How do I get in?", "The gate code is 5150, by the oak.")
    await pin(api, owner, page_id, "The gate code is 5150")
    await forget(api, owner, phrase)
    assert await lines(api, owner) == left


async def test_a_restored_request_stays_so_after_a_redaction(api, owner):
    await memorize(api, owner, DIVORCE)
    await memorize(api, owner, REQUEST)
    await restore(api, owner)
    await forget(api, owner, "Please")
    assert await lines(api, owner) == {DIVORCE: False}
    assert await withheld(api, owner) == []


@pytest.mark.parametrize("redact", [False, True])
@pytest.mark.parametrize(
    ("field", "first", "second"),
    [
        ("question", ("Plan a meal.", "Are you allergic to kumquats?"), "Yes, severely."),
        ("earlier", ("My daughter is called Kumquat.", "Lovely."), "She is allergic to peanuts."),
    ],
)
async def test_forgetting_reaches_what_a_line_quotes_from_another_page(
    server, api, owner, field, first, second, redact
):
    await memorize(api, owner, *first, conversation_id="chat")
    await pin(api, owner, await memorize(api, owner, second, conversation_id="chat"), second)
    [line] = [x for x in (await profile(api, owner))["statements"] if x["text"] == second]
    assert "kumquat" in line[field].lower()
    await forget(api, owner, "kumquat", redact=redact)
    assert await tables_holding(server, "kumquat") == []
    assert (await lines(api, owner))[second] is True
    assert await tables_holding(server, "kumquat") == []


@pytest.mark.parametrize("ids", [{"conversation_id": "chat"}, {"document_id": "chat"}], ids=str)
async def test_choices_outlast_a_transcript_that_is_sent_again_and_goes_on(api, owner, ids):
    said = ["Hello.", "Hello!", f"{HOME} {DIET}", "Noted.", "Thanks."]
    messages = [{"role": ("user", "assistant")[at % 2], "content": x} for at, x in enumerate(said)]

    async def send(count):
        await ok(
            api, "/memorize", {"owner_id": owner, "messages": messages[:count], "wait": True} | ids
        )

    await send(3)
    await choose(api, owner, HOME, False)
    await choose(api, owner, DIET, True)
    for count in (3, 4, 5):
        await send(count)
        assert await lines(api, owner) == {DIET: True}


async def test_a_pin_outlasts_each_version_of_a_document_that_has_its_words(api, owner):
    async def send(text):
        body = {"owner_id": owner, "text": text, "document_id": "house", "wait": True}
        return (await ok(api, "/memorize", body))["page_id"]

    await pin(api, owner, await send(f"{CODE} Bins go out on Monday."), CODE)
    for day in ("Monday", "Friday"):
        await send(f"{CODE} Bins go out on {day}.")
        assert await lines(api, owner) == {CODE: True}
    await send("The gate is gone.")
    assert await in_profile(api, owner) == []
    assert [page["profile_choices"] for page in await pages(api, owner)] == [{}]


async def test_a_removal_goes_with_its_own_turn_when_a_document_is_sent_again(api, owner):
    async def send(ending):
        said = ["Hi.", "Are you allergic to penicillin?", "yes", f"{ending} Are you a vegetarian?"]
        messages = [
            {"role": ("user", "assistant")[at % 2], "content": x}
            for at, x in enumerate([*said, "yes", ending])
        ]
        body = {"owner_id": owner, "messages": messages, "document_id": "form", "wait": True}
        await ok(api, "/memorize", body)
        return {x["question"]: x["statement_id"] for x in (await profile(api, owner))["statements"]}

    line_id = (await send("Noted."))["Are you a vegetarian?"]
    await api.patch(f"/profile/{line_id}", json={"owner_id": owner, "in_profile": False})
    assert list(await send("Thanks.")) == ["Are you allergic to penicillin?"]
