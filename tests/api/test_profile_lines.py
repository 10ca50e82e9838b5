"""A person pins or removes one line."""

import uuid

import pytest

from tests.calls import chat, edit, found, in_profile, memorize, ok, post, profile, profile_text

BOTH = "I'm a vegan. What's on tonight? I'm allergic to penicillin."


async def choose(api, owner, line_id, choice):
    return await api.patch(f"/profile/{line_id}", json={"owner_id": owner, "in_profile": choice})


async def line_with(api, owner, word):
    return next(x for x in (await profile(api, owner))["statements"] if word in x["text"])


async def pin(api, owner, page_id, text):
    body = {"owner_id": owner, "page_id": page_id, "text": text}
    return (await ok(api, "/profile", body))["statement_id"]


async def test_a_line_is_removed_with_its_repeats_and_nothing_else(api, owner):
    [first] = await chat(api, owner, "2025-01-01", BOTH)
    await chat(api, owner, "2025-02-01", "btw im a vegan")
    line_id = (await line_with(api, owner, "vegan"))["statement_id"]
    for _ in range(2):
        assert (await choose(api, owner, line_id, False)).status_code == 200
    await chat(api, owner, "2025-03-01", "I am a vegan!")
    assert await in_profile(api, owner) == ["I'm allergic to penicillin."]
    assert first in await found(api, owner, "Am I a vegan?")
    await choose(api, owner, line_id, None)
    assert await in_profile(api, owner) == ["I'm allergic to penicillin.", "I'm a vegan."]


async def test_a_removal_outlives_the_page_that_it_was_made_on(api, owner):
    [first] = await chat(api, owner, "2025-01-01", "I'm a vegan.")
    await chat(api, owner, "2025-02-01", "I'm a vegan.")
    await choose(api, owner, (await line_with(api, owner, "vegan"))["statement_id"], False)
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [first]})
    assert await in_profile(api, owner) == []


async def test_a_line_far_down_a_long_message_is_pinned_alone(api, owner):
    long = "What a long day it was at the fair, with rain and queues and all the rest of it. " * 14
    await memorize(api, owner, f"I'm allergic to penicillin. {long}I love jazz.")
    line = await line_with(api, owner, "jazz")
    await choose(api, owner, line["statement_id"], True)
    first, second = (await profile(api, owner))["statements"]
    assert (first, second["text"]) == (line | {"pinned": True}, "I'm allergic to penicillin.")


async def test_missed_words_are_pinned_as_the_page_has_them_and_unpinned(api, owner):
    page_id = await memorize(api, owner, "Remind me later. Gate:\n  code 8812, ok?")
    line_id = await pin(api, owner, page_id, " Gate: code 8812")
    [line] = (await profile(api, owner))["statements"]
    assert (line["statement_id"], line["text"]) == (line_id, "Gate:\n  code 8812")
    await choose(api, owner, line_id, None)
    await edit(api, owner, page_id, metadata={})
    assert await in_profile(api, owner) == []


async def test_the_assistants_words_are_pinned_as_its_own(api, owner):
    page_id = await memorize(api, owner, "Say something.", "I'm allergic to cats.")
    line_id = await pin(api, owner, page_id, "I'm allergic to cats.")
    await edit(api, owner, page_id, metadata={})
    assert (await profile_text(api, owner)).endswith(": Assistant: I'm allergic to cats.")
    await choose(api, owner, line_id, None)
    await edit(api, owner, page_id, metadata={})
    assert await in_profile(api, owner) == []


async def test_a_pin_stands_when_it_is_over_or_changed_or_its_page_is_kept_out(api, owner):
    [flu] = await chat(api, owner, "2025-01-01", "I've got the flu.", in_profile=False)
    [home] = await chat(api, owner, "2025-02-01", "I live in Perth.")
    await chat(api, owner, "2025-03-01", "I've moved to Ghent.")
    await pin(api, owner, flu, "I've got the flu.")
    await pin(api, owner, home, "I live in Perth.")
    await edit(api, owner, home, metadata={})
    assert (await profile_text(api, owner)).splitlines()[1:] == [
        "- 2025-03-01: I've moved to Ghent.",
        "- 2025-02-01: [Before that] I live in Perth.",
        "- 2025-01-01: I've got the flu.",
    ]


async def test_the_line_of_a_pinned_page_can_be_unpinned_or_removed(api, owner):
    for choice, left in ((None, 2), (False, 0)):
        await memorize(api, f"{owner}-{left}", BOTH, in_profile=True)
        [line] = (await profile(api, f"{owner}-{left}"))["statements"]
        await choose(api, f"{owner}-{left}", line["statement_id"], choice)
        assert len(await in_profile(api, f"{owner}-{left}")) == left


@pytest.mark.parametrize("text", ["I'm a pilot.", " ", "\x1c", "x" * 1_001])
async def test_words_that_cannot_be_pinned_are_refused(api, owner, text):
    page_id = await memorize(api, owner, BOTH + "x" * 2_000)
    response = await post(api, "/profile", {"owner_id": owner, "page_id": page_id, "text": text})
    assert response.status_code == 422
    assert "text" in response.text


async def test_another_owners_line_or_page_is_not_found(api, owner):
    page_id = await memorize(api, owner, BOTH)
    line_id = (await line_with(api, owner, "vegan"))["statement_id"]
    await memorize(api, f"{owner}-2", BOTH)
    for wanted in (line_id, uuid.uuid4()):
        assert (await choose(api, f"{owner}-2", wanted, False)).status_code == 404
    body = {"owner_id": f"{owner}-2", "page_id": page_id, "text": "vegan"}
    assert (await post(api, "/profile", body)).status_code == 404
    assert len(await in_profile(api, owner)) == 2


async def test_the_same_answer_is_pinned_with_each_of_its_questions(api, owner):
    questions = "Are you allergic to penicillin?", "Are you a vegetarian?"
    await chat(api, owner, "2025-03-01", "Hello.", questions[0], "yes", questions[1], "yes")
    for line in (await profile(api, owner))["statements"]:
        await choose(api, owner, line["statement_id"], True)
    lines = (await profile(api, owner))["statements"]
    assert sorted((x["question"], x["pinned"]) for x in lines) == sorted(
        (x, True) for x in questions
    )


async def test_a_pinned_page_keeps_the_lines_of_the_part_that_is_not_shown(api, owner):
    said = "The form asks for the same thing " + "again and " * 25 + "again. "
    await memorize(api, owner, said * 4 + "I'm allergic to penicillin.", in_profile=True)
    assert "I'm allergic to penicillin." in await in_profile(api, owner)
