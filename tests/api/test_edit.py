"""PATCH /pages/{page_id}."""

import asyncio

import pytest

from app.repository.store import owner_key
from benchmarks.consistency import inconsistencies
from tests.agents.script import tables_holding
from tests.calls import edit, found, memorize, memorize_all, ok, pages, patch, research


async def test_the_old_words_go_and_the_rest_stays(server, api, owner):
    calls = [{"tool_name": "map", "arguments": None, "result": "north"}]
    fields = {"timestamp": "2025-03-10T09:00+02:00", "tool_calls": calls, "tags": ["home"]}
    page_id = await memorize(api, owner, "I live in Zanzibarx.", "Lovely.", **fields)
    [before] = await pages(api, owner)

    after = await edit(api, owner, page_id, user_message="I live in Porto.")

    changed = {name for name in after if after[name] != before[name]}
    assert changed == {"content", "messages", "user_message", "abstract", "version"}
    assert await tables_holding(server, "zanzibarx") == []
    [result] = (await research(api, owner, "Which city is my home?"))["pages"]
    assert "Porto" in result["content"]
    assert "vector" in result["retrieved_by"]
    assert await inconsistencies(server.database_url) == []


async def test_the_next_turns_vector_is_made_again(api, db, owner):
    async def vector_of(page_id):
        return await db.fetchval(
            "SELECT vector::text FROM vectors JOIN pages USING (owner)"
            " WHERE id = $1 AND passage = first_passage",
            page_id,
        )

    first, edited = await memorize_all(api, owner, ["My sister is ill.", "She rests."])
    _, fresh = await memorize_all(api, f"{owner}-2", ["My cat is asleep.", "She rests."])
    await edit(api, owner, first, user_message="My cat is asleep.")
    await edit(api, owner, edited, tags=[])
    assert await vector_of(edited) == await vector_of(fresh)


async def test_tags_metadata_title_and_in_profile(api, owner):
    page_id = (await ok(api, "/memorize", {"owner_id": owner, "text": "Use tabs."}))["page_id"]
    changes = {"tags": ["x"], "metadata": {"n": 1}, "title": "Styleguide", "in_profile": True}
    assert (await edit(api, owner, page_id, **changes)).items() >= changes.items()
    assert await found(api, owner, "styleguide", tags="x", metadata={"n": 1}) == [page_id]

    page = await edit(api, owner, page_id, text="Use spaces.", title="", in_profile=None, tags=None)
    assert (page["text"], page["title"], page["in_profile"]) == ("Use spaces.", None, None)
    assert page["tags"] == ["x"]


async def test_a_retry_of_the_first_write_does_not_undo_it(api, owner):
    page_id = await memorize(api, owner, "Old", idempotency_key="k")
    await edit(api, owner, page_id, user_message="New")
    assert await memorize(api, owner, "Old", idempotency_key="k") == page_id
    assert [page["user_message"] for page in await pages(api, owner)] == ["New"]


@pytest.mark.parametrize(
    ("changes", "status", "named"),
    [
        ({}, 422, "give a field"),
        ({"text": "x"}, 422, "text: this page is a turn"),
        ({"user_message": " "}, 422, "would be empty"),
        ({"timestamp": "2025-01-01"}, 422, "timestamp"),
        ({"version": 1}, 422, "give a field"),
        ({"version": 2, "user_message": "Coffee"}, 409, "now at version 1"),
        ({"messages": []}, 422, "would be empty"),
        ({"messages": [{"role": "user", "text": "x"}]}, 422, "messages[0].text"),
        ({"messages": [], "user_message": "x"}, 422, "given together"),
        ({"tags": ["x"], "owner_id": "another"}, 404, "page_id"),
    ],
)
async def test_a_refusal_changes_nothing(api, owner, changes, status, named):
    page_id = await memorize(api, owner, "Tea")
    before = await pages(api, owner)
    response = await patch(api, owner, page_id, **changes)
    assert response.status_code == status
    assert named in response.json()["detail"]
    assert await pages(api, owner) == before


async def test_an_old_heading_goes_from_the_pages_under_it(server, api, owner):
    text = "# Kestrelx\nA plan.\n## Budget\nForty.\n## Staff\nThree.\n# Other\nMore.\n"
    sent = {"owner_id": owner, "text": text, "document_id": "plan", "wait": True}
    first, *_ = (await ok(api, "/memorize", sent))["page_ids"]

    await edit(api, owner, first, text="# Heron\nA plan.\n")
    assert await tables_holding(server, "kestrelx") == []
    assert "Heron:\n## Staff" in (await research(api, owner, "staff"))["formatted_context"]
    assert await inconsistencies(server.database_url) == []

    await ok(api, "/memorize", sent)
    assert "Kestrelx:\n## Staff" in (await research(api, owner, "staff"))["formatted_context"]


async def test_new_metadata_replaces_a_retained_pages_context(server, api, owner):
    item = {"content": "Use tabs.", "context": "Zanzibarx"}
    await ok(api, f"/v1/default/banks/{owner}/memories", {"items": [item]})
    [page] = await pages(api, owner)
    assert (await edit(api, owner, page["page_id"], metadata={"n": 1}))["metadata"] == {"n": 1}
    assert await tables_holding(server, "zanzibarx") == []


async def test_several_speakers_keep_their_own_words(api, owner):
    said = [("Ada", "Pizza.\n\nOr soup."), ("Bo", "Sushi.")]
    messages = [{"role": "assistant", "name": name, "content": text} for name, text in said]
    await memorize_all(api, owner, [{"messages": messages}])
    [page] = await pages(api, owner)
    text = page["assistant_message"].replace("Pizza", "Pasta")
    page = await edit(api, owner, page["page_id"], assistant_message=text)
    assert page["content"] == "Ada: Pasta.\n\nOr soup.\nBo: Sushi."


AGENT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Weather?", "timestamp": "2025-03-10T09:00:00.5+02:00"},
    {"role": "assistant", "content": "I will lok.", "tool_calls": [{"function": {"name": "sky"}}]},
    {"role": "tool", "content": {"degrees": 1}},
    {"role": "assistant", "content": "Cold."},
]
TEAM = [
    {"role": "assistant", "name": name, "content": text}
    for name, text in {"Planner": "Yes.", "Coder": "My PIN is 7.", "Reviewer": "No."}.items()
]


async def test_a_typo_is_fixed_in_its_own_message(api, owner):
    await memorize_all(api, owner, [{"messages": AGENT}])
    [page] = await pages(api, owner)
    after = await edit(api, owner, page["page_id"], assistant_message="I will look.\n\nCold.")
    page["messages"][2]["content"] = "I will look."
    assert after["messages"] == page["messages"]


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        (AGENT, "It is cold."),
        (AGENT, "Cold."),
        (AGENT, ""),
        (AGENT, "I will look.\n\nVery cold."),
        (AGENT, "I will lok.\n\nOne moment.\n\nCold."),
        (TEAM, "Planner: Yes.\n\nReviewer: No."),
        (TEAM, "Planner: Yes.\n\nCoder: My PIN is 7."),
        (TEAM, "Planner: Yes.\n\nTester: My PIN is 7.\n\nReviewer: No."),
        (TEAM, "Planner: Yes.\n\nCoder: My PIN is 7.\n\nReviewer: No.\n\nCoder: Why?"),
        (TEAM, "Planner: Yes.\n\nCoder: My PIN is 7.\n\nReviewer: No.\n\nTester: Why?"),
        (TEAM[:1], "Tester: Yes."),
    ],
)
async def test_a_text_that_points_to_no_one_message_is_refused(api, owner, messages, text):
    [page_id] = await memorize_all(api, owner, [{"messages": messages}], wait=False)
    response = await patch(api, owner, page_id, assistant_message=text)
    assert (response.status_code, "Give messages" in response.text) == (422, True)


async def test_messages_are_stored_as_they_are_given(server, api, owner):
    [page_id] = await memorize_all(api, owner, [{"messages": [*AGENT, *TEAM]}])
    [page] = await pages(api, owner)
    assert await edit(api, owner, page_id, messages=page["messages"]) == page

    messages = [one for one in page["messages"] if one["name"] != "Coder"]
    messages[2]["tool_calls"][0]["result"] = {"degrees": True, "where": "Zanzibarx"}
    assert (await edit(api, owner, page_id, messages=messages))["messages"] == messages
    assert await found(api, owner, "zanzibarx") == [page_id]
    assert await pages(api, owner, speaker="coder") == []
    assert await inconsistencies(server.database_url) == []


async def test_a_note_stays_one_message(api, owner):
    [page_id] = await memorize_all(api, owner, [{"text": "Use tabs."}], wait=False)
    assert (await patch(api, owner, page_id, messages=TEAM)).status_code == 422
    page = await edit(api, owner, page_id, messages=[{"role": "user", "content": "Use spaces."}])
    assert page["text"] == "Use spaces."


async def test_of_edits_to_one_version_only_one_is_made(api, owner):
    page_id = await memorize(api, owner, "Tea")
    edits = (patch(api, owner, page_id, version=1, user_message=text) for text in "abcd")
    assert sorted(one.status_code for one in await asyncio.gather(*edits)) == [200, 409, 409, 409]


async def test_every_change_raises_the_version(api, owner):
    async def version():
        return (await pages(api, owner))[0]["version"]

    sent = {"messages": [{"role": "user", "content": "Tea at 5"}], "document_id": "d"}
    page_id, _ = await memorize_all(api, owner, [sent, sent])
    assert await version() == 1
    await memorize_all(api, owner, [sent | {"tags": ["x"]}])
    await edit(api, owner, page_id, metadata={"n": 1})
    await edit(api, owner, page_id, metadata={"n": True})
    await ok(api, "/forget", {"owner_id": owner, "containing": "5", "redact": True})
    assert await version() == 5


@pytest.mark.parametrize("changes", [{"tags": ["x"]}, {"metadata": {"n": 1}}, {"in_profile": True}])
async def test_new_labels_leave_what_was_made_from_the_text(server, api, db, owner, changes):
    async def derived():
        return [
            await db.fetch(f"SELECT xmin::text FROM {table} WHERE owner = $1 ORDER BY 1", key)
            for table in (words, "vectors", "token_vectors", "statements")
        ]

    first, _ = await memorize_all(api, owner, ["I am allergic to peanuts.", "Since always."])
    key = owner_key(owner)
    words = "(SELECT xmin, owner FROM postings WHERE term NOT LIKE '=%') AS words"
    before = await derived()
    await edit(api, owner, first, **changes)
    assert all(before) and await derived() == before
    assert await inconsistencies(server.database_url) == []


async def test_a_page_is_a_repeat_only_of_those_with_its_new_tags(api, owner):
    async def repeats():
        return sorted(page["repeats"] for page in (await research(api, owner, "boiler"))["pages"])

    said = "The boiler in the cellar makes a knocking noise again."
    first, *_ = await memorize_all(api, owner, [said] * 6)
    assert await repeats() == [6]
    await edit(api, owner, first, tags=["x"])
    assert await repeats() == [1, 5]
    await edit(api, owner, first, tags=[])
    assert await repeats() == [6]


async def test_a_document_sent_with_new_tags_is_a_repeat_only_of_those_with_them(api, owner):
    async def repeats():
        return sorted(page["repeats"] for page in (await research(api, owner, "boiler"))["pages"])

    async def send(name, tag):
        said = "The boiler in the cellar makes a knocking noise again."
        sent = {"owner_id": owner, "text": said, "document_id": name, "tags": [tag], "wait": True}
        return (await ok(api, "/memorize", sent))["page_id"]

    first, *_ = [await send(name, "old") for name in "abcdef"]
    assert await send("a", "new") == first
    assert await repeats() == [1, 5]
    await edit(api, owner, first, tags=["old"])
    assert await repeats() == [6]
