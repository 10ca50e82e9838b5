"""A line can be understood by itself, and leaves when it is no longer true."""

import asyncio
import random

import pytest

from tests.calls import (
    chat,
    context,
    edit,
    in_profile,
    memorize,
    memorize_all,
    ok,
    profile,
    profile_text,
)

ANSWERS = [
    *("I need a new skin cream.", "Sure. Are you allergic to anything?"),
    *("yeah latex", "And your son?"),
    *("eggs", "Shall I list three options?"),
    "yes please",
]


async def test_a_short_answer_comes_with_the_questions_that_it_needs(api, owner):
    await chat(api, owner, "2025-03-01", *ANSWERS)
    lines = {x["text"]: x["question"] for x in (await profile(api, owner))["statements"]}
    assert lines == {
        "yeah latex": "Are you allergic to anything?",
        "eggs": "Are you allergic to anything? And your son?",
    }
    line = "- 2025-03-01: [Asked: Are you allergic to anything?] yeah latex"
    assert line in (await profile_text(api, owner)).splitlines()


async def test_a_pronoun_comes_with_the_sentence_that_says_who_is_meant(api, owner):
    await chat(api, owner, "2025-03-01", "My mum is coming for lunch.", "Nice.", "She's coeliac.")
    assert "[Earlier: My mum is coming for lunch.] She's coeliac." in await profile_text(api, owner)


async def test_a_question_is_not_taken_from_another_chat_or_other_tags(api, owner):
    asked = {"user_message": "Hello", "assistant_message": "Is Zorblat allergic to anything?"}
    answer = {"user_message": "yeah latex", "conversation_id": "a", "tags": ["x"]}
    for other in ({"conversation_id": "b", "tags": ["x"]}, {"conversation_id": "a", "tags": ["y"]}):
        await memorize_all(api, owner, [asked | other, answer])
    assert "Zorblat" not in await profile_text(api, owner)


@pytest.mark.parametrize("change", ["forget", "edit", "retag"])
async def test_a_question_goes_at_once_with_its_own_page(api, owner, change):
    first, *_ = await chat(api, owner, "2025-03-01", *ANSWERS)
    assert "allergic to anything" in await profile_text(api, owner)
    if change == "forget":
        await ok(api, "/forget", {"owner_id": owner, "page_ids": [first]})
    else:
        new = {"assistant_message": "Sure."} if change == "edit" else {"tags": ["private"]}
        await edit(api, owner, first, wait=False, **new)
    assert "allergic to anything" not in await profile_text(api, owner)


async def test_the_same_answer_to_two_questions_is_no_repeat(api, owner):
    await chat(api, owner, "2025-03-01", "Hi", "Do you smoke?", "no, never have")
    await chat(api, owner, "2025-03-02", "Hi", "Do you drink alcohol?", "no, never have")
    assert await in_profile(api, owner) == ["no, never have"] * 2


@pytest.mark.parametrize(
    ("claim", "take_back", "query"),
    [
        ("I'm an astronaut.", "just kidding", "Am I an astronaut?"),
        ("I'm allergic to kiwi.", "Sorry, I mixed that up, ignore it.", "Am I allergic to kiwi?"),
        ("Always reply in French.", "Drop the rule about French.", "Should you reply in French?"),
    ],
)
async def test_what_is_taken_back_leaves_and_is_still_found_with_that(
    api, owner, claim, take_back, query
):
    await chat(api, owner, "2025-02-01", "I live in Perth.")
    _, second = await chat(api, owner, "2025-03-01", claim, "OK.", take_back)
    assert await in_profile(api, owner) == ["I live in Perth."]
    found = await context(api, owner, query)
    assert claim in found
    assert take_back in found
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [second]})
    assert claim in await in_profile(api, owner)


async def test_a_change_that_was_a_joke_changes_nothing(api, owner):
    await chat(api, owner, "2025-02-01", "I live in Perth.")
    await chat(api, owner, "2025-03-01", "I've moved to Monaco.", "Wow!", "just kidding")
    assert await in_profile(api, owner) == ["I live in Perth."]


async def test_the_order_of_arrival_does_not_change_what_stands(api, owner):
    said = ["I live in Perth.", "I drive a Skoda.", "I've moved to Ghent.", "I sold the Skoda."]
    said += ["I'm allergic to sesame.", "We moved again, to Riga."]
    turns = [{"user_message": x, "timestamp": f"2025-0{at}-01"} for at, x in enumerate(said, 1)]
    await memorize_all(api, owner, turns)
    expected = await profile_text(api, owner)
    assert "Riga" in expected
    assert not any(f": {old}" in expected for old in said[:3])
    for seed in range(3):
        for turn in random.Random(seed).sample(turns, len(turns)):
            await memorize_all(api, f"{owner}-{seed}", [turn])
        assert await profile_text(api, f"{owner}-{seed}") == expected
    await asyncio.gather(*(memorize_all(api, f"{owner}-all", [turn]) for turn in turns))
    assert await profile_text(api, f"{owner}-all") == expected


@pytest.mark.parametrize(
    ("state", "still", "over"),
    [
        ("I'm in a plaster cast for six weeks.", "2025-04-05", "2025-04-20"),
        ("I'm staying in Oslo for the next 3 months.", "2025-05-25", "2025-06-10"),
        ("I've got the flu.", "2025-03-03", "2025-06-01"),
    ],
)
async def test_a_passing_state_leaves_when_it_is_over(api, owner, state, still, over):
    await chat(api, owner, "2025-03-01", state, "OK.", "I'm a welder.")
    assert state in await in_profile(api, owner, now=still)
    assert state in await context(api, owner, "Tell me a joke", profile=True, now=still)
    assert await in_profile(api, owner, now=over) == await in_profile(api, owner)
    assert await in_profile(api, owner) == ["I'm a welder."]
    assert state in await context(api, owner, state)


async def test_a_state_at_the_end_of_the_calendar_is_stored(api, owner):
    await memorize(api, owner, "I'm in a plaster cast for six weeks.", timestamp="9998-12-30")
    assert await in_profile(api, owner) == ["I'm in a plaster cast for six weeks."]


async def test_an_instruction_becomes_a_line_in_its_third_conversation(api, owner):
    await chat(api, owner, "2025-03-01", *["shorter please", "OK.", "push", "Done."] * 3)
    await chat(api, owner, "2025-03-05", "shorter please", "OK.", "push")
    assert await in_profile(api, owner) == []
    await chat(api, owner, "2025-03-16", "Shorter please!", "OK.", "push")
    before = await profile(api, owner)
    assert [one["text"] for one in before["statements"]] == ["shorter please"]
    await chat(api, owner, "2025-04-02", "shorter please")
    assert await profile(api, owner) == before


async def test_an_instruction_on_a_schedule_is_no_statement(api, owner):
    rule = "Always answer in bullet points."
    hourly = [f"2025-03-01T{hour:02}:00:{hour * 7 % 20:02}Z" for hour in range(24)]
    by_hand = [f"2025-03-{day:02}T{day % 7 + 8:02}:00Z" for day in (1, 2, 5, 6, 14, 17, 27)]
    for name, times, lines in (("scheduler", hourly, []), ("person", by_hand, [rule])):
        turns = [{"user_message": rule, "timestamp": x, "conversation_id": x} for x in times]
        await memorize_all(api, f"{owner}-{name}", turns)
        assert await in_profile(api, f"{owner}-{name}") == lines


async def test_orders_to_a_coding_agent_leave_it_empty(api, owner):
    orders = [
        *("rebase on main and push", "The importer always crashes on empty files."),
        *("Don't change the schema yet.", "I think we should split this module."),
        *("I'm on the release branch", "why is flush never called here?", "ok ship it"),
    ]
    for day in ("2025-03-01", "2025-03-04", "2025-03-12"):
        await chat(api, owner, day, *(x for order in orders for x in (order, "Done.")))
    assert await in_profile(api, owner) == []


async def test_health_comes_first_and_the_rest_is_counted(api, owner):
    tastes = ["I hate horror films.", "I love jazz.", "I play tennis every week.", "I use Emacs."]
    await memorize_all(api, owner, [*tastes, "I'm allergic to penicillin."])
    answer = await profile(api, owner, max_tokens=25)
    assert [one["text"] for one in answer["statements"]] == ["I'm allergic to penicillin."]
    assert (answer["omitted"], (await profile(api, owner))["omitted"]) == (4, 0)


async def test_an_allergy_is_not_ended_by_later_talk(api, owner):
    await chat(api, owner, "2025-03-01", "I'm allergic to peanuts.")
    await chat(api, owner, "2025-03-09", "My daughter is no longer allergic to peanuts.")
    assert "I'm allergic to peanuts." in await in_profile(api, owner)


async def test_words_that_only_start_alike_are_no_repeat(api, owner):
    facts = ["I'm allergic to hydrocodone.", "I'm allergic to hydrocortisone."]
    for day, fact in enumerate(facts, 1):
        await chat(api, owner, f"2025-03-0{day}", fact)
    assert sorted(await in_profile(api, owner)) == facts


async def test_a_role_for_the_assistant_alone_is_no_role_play(api, owner):
    said = "Pretend you are my nutritionist.", "Gladly.", "I'm allergic to peanuts."
    await chat(api, owner, "2025-03-01", *said)
    assert await in_profile(api, owner) == [said[2]]


async def is_left_current(api, owner, old, new):
    await chat(api, owner, "2025-01-01", old)
    assert await in_profile(api, owner) == [old]
    await chat(api, owner, "2025-03-01", new)
    return f"- 2025-01-01: {old}" in (await profile_text(api, owner)).splitlines()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I'm allergic to peanuts.", "My daughter isn't allergic to peanuts anymore."),
        ("I'm vegetarian.", "My brother stopped being vegetarian and I don't know what to cook."),
        ("I'm vegetarian.", "Tom stopped being vegetarian, he eats meat now."),
        ("I have a dog called Rex.", "my neighbour's dog died last week"),
        ("I take metformin for my diabetes.", "Dad's off metformin now."),
        ("I work at Siemens.", "btw a colleague left Siemens and joined Bosch"),
        ("My son is allergic to peanuts.", "I'm not allergic to peanuts anymore."),
        ("My son is vegetarian.", "My daughter stopped being vegetarian."),
        ("I'm allergic to peanuts.", "turns out i'm also allergic to sesame"),
        ("I'm vegetarian.", "I'm still vegetarian, no meat please"),
    ],
)
async def test_news_of_another_person_or_one_more_fact_changes_nothing(api, owner, old, new):
    assert await is_left_current(api, owner, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I live in Leeds.", "my mum got ill so I moved to York"),
        ("I live in Leeds.", "my wife and I moved to York"),
        ("I drive a Civic.", "my dad gave me his Golf so I sold the Civic"),
        ("I live with my sister.", "my sister moved out"),
        ("I'm married to Sam.", "my husband moved out, it's over"),
        ("My daughter is vegetarian.", "my eldest isn't vegetarian anymore"),
        ("My daughter Ilinca is 7.", "I told you wrong, Ilinca is 8."),
    ],
)
async def test_a_change_that_names_another_person_is_still_a_change(api, owner, old, new):
    assert not await is_left_current(api, owner, old, new)
