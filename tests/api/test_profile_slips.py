"""A slip that the user corrects at once is shown under its correction."""

from pathlib import Path

import pytest

from app.domain.pages import Message, Page
from app.profile.finding import find_statements
from app.profile.judge import load_judge
from app.profile.turns import Turn
from tests.agents.script import ABSTRACT, script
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
    until_read,
)
from tests.scripted_llm import ScriptedLlm

HELD_OUT = Path(__file__).with_name("held_out_slips.txt")
SLIP, CORRECTION = "I play squash every Tuesday.", "sorry I meant Wednesday"
ALLERGY = "I'm allergic to peanuts."


def both(slip, correction, day="2025-03-01"):
    return f"- {day}: {correction}\n- {day}: [Before that] {slip}"


@pytest.mark.parametrize(
    ("slip", "correction"),
    [
        (SLIP, CORRECTION),
        (ALLERGY, "no wait, cashews"),
        ("I'm 34 years old.", "*43"),
        ("I have 2 cats and 3 dogs.", "*3 cats"),
        ("I work at Siemens as an engineer.", "Sorry, Bosch, not Siemens."),
    ],
)
async def test_it_stands_under_its_correction_for_good(api, owner, slip, correction):
    await chat(api, owner, "2025-03-01", slip, "Noted.", correction)
    assert both(slip, correction) in await profile_text(api, owner)
    assert await in_profile(api, owner, now="2035-01-01") == [correction, slip]
    assert correction in await context(api, owner, slip)


async def test_the_correction_may_be_in_the_same_message(api, owner):
    await chat(api, owner, "2025-03-01", f"{SLIP} Sorry, I meant Wednesday.")
    assert both(SLIP, "Sorry, I meant Wednesday.") in await profile_text(api, owner)


@pytest.mark.parametrize("said", [(SLIP, CORRECTION), ("I'm 34 years old.", "*43")])
async def test_the_correction_may_come_before_any_reply(api, owner, said):
    messages = [{"role": "user", "content": text} for text in said]
    messages.append({"role": "assistant", "content": "Noted."})
    body = {"owner_id": owner, "messages": messages, "timestamp": "2025-03-01", "wait": True}
    await ok(api, "/memorize", body)
    assert both(*said) in await profile_text(api, owner)


async def test_a_repeated_correction_corrects_the_same_slip(api, owner):
    await chat(api, owner, "2025-03-01", f"{SLIP}\n{CORRECTION}\n{CORRECTION}")
    assert both(SLIP, CORRECTION) in await profile_text(api, owner)


async def test_a_correction_may_be_undone(api, owner):
    fact = "I take 50 mg of sertraline."
    await chat(api, owner, "2025-03-01", fact, "OK.", "*100\n", "OK.", "*50")
    assert await in_profile(api, owner) == ["*50", "*100", fact]


async def test_a_take_back_with_no_new_value_leaves_no_line(api, owner):
    await chat(api, owner, "2025-03-01", "I live in Porto.", "OK.", "Sorry, I misspoke.")
    assert await in_profile(api, owner) == []


async def test_each_speaker_corrects_their_own_slip():
    facts = {"Ann": SLIP, "Ben": "I swim every Monday."}
    first = Page(messages=[Message("user", x, speaker=name) for name, x in facts.items()], number=0)
    second = Page(messages=[Message("user", CORRECTION, speaker=x) for x in facts], number=1)
    found = await find_statements(await load_judge(None), [Turn(first), Turn(second, [first])])
    assert {x.speaker: x.slips for x in found[1]} == {x.speaker: {x.id} for x in found[0]}


@pytest.mark.parametrize(
    ("kind", "shown"), [("changes", [CORRECTION, SLIP]), ("retracts", []), (None, [SLIP])]
)
async def test_an_llm_decides_whether_anything_is_changed(start, kind, shown):
    marks = [{"text": CORRECTION, "kind": kind, "replaces": [1]}] if kind else []
    with ScriptedLlm(script()) as llm:
        api = start(llm=llm.settings()).api
        for said, marked in ((SLIP, [{"text": SLIP, "replaces": []}]), (CORRECTION, marks)):
            llm.chat = script(abstract=ABSTRACT | {"statements": marked})
            await memorize(api, "ann", said, conversation_id="talk")
            await until_read(api, "ann")
        assert await in_profile(api, "ann") == shown


async def test_a_correction_may_be_corrected(api, owner):
    await chat(api, owner, "2025-03-01", SLIP, "OK.", CORRECTION, "OK.", "no wait, Thursday")
    assert await in_profile(api, owner) == ["no wait, Thursday", CORRECTION, SLIP]


async def test_the_same_words_may_correct_two_slips(api, owner):
    other = "I take methotrexate every Monday."
    await chat(api, owner, "2025-03-01", SLIP, "OK.", CORRECTION)
    await chat(api, owner, "2025-06-01", other, "OK.", CORRECTION)
    text = await profile_text(api, owner)
    assert both(SLIP, CORRECTION) in text
    assert both(other, CORRECTION, "2025-06-01") in text


@pytest.mark.parametrize(
    ("fact", "said"),
    [
        (
            "I'm vegetarian.",
            ["I'm vegetarian. Give me a recipe for 4.", "OK.", "sorry I meant for 6"],
        ),
        (ALLERGY, [ALLERGY, "Noted.", "and cashews"]),
        (ALLERGY, [ALLERGY, "Anything else?", "no, just peanuts"]),
        ("My son is 7.", ["My son is 7.", "Noted.", "My daughter is 9."]),
        (SLIP, [SLIP, "Noted.", "sorry for the late reply"]),
    ],
)
async def test_what_corrects_no_fact_leaves_it_standing(api, owner, fact, said):
    await chat(api, owner, "2025-03-01", *said)
    assert f"- 2025-03-01: {fact}" in (await profile_text(api, owner)).splitlines()


async def test_removing_the_later_line_clears_the_mark(api, owner):
    await chat(api, owner, "2025-03-01", SLIP, "OK.", CORRECTION)
    later, _ = (await profile(api, owner))["statements"]
    removal = {"owner_id": owner, "in_profile": False}
    (await api.patch(f"/profile/{later['statement_id']}", json=removal)).raise_for_status()
    assert (await profile_text(api, owner)).splitlines()[1:] == [f"- 2025-03-01: {SLIP}"]


async def test_a_terse_message_is_no_line_by_itself(api, owner):
    await chat(api, owner, "2025-03-01", "1.80m", "OK.", "*43", "OK.", "B-12")
    assert await in_profile(api, owner) == []


async def test_they_may_arrive_in_either_order(api, owner):
    for minute, said in ((1, CORRECTION), (0, SLIP)):
        turn = {"user_message": said, "timestamp": f"2025-03-01T10:0{minute}Z"}
        await memorize_all(api, owner, [turn | {"conversation_id": "talk"}])
    await until_read(api, owner)
    assert both(SLIP, CORRECTION) in await profile_text(api, owner)


async def test_it_follows_an_edit_and_a_deletion(api, owner):
    first, _ = await chat(api, owner, "2025-03-01", SLIP, "OK.", CORRECTION)
    await edit(api, owner, first, user_message=(edited := "I play tennis every Tuesday."))
    await until_read(api, owner)
    assert both(edited, CORRECTION) in await profile_text(api, owner)
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [first]})
    assert await in_profile(api, owner) == []


async def test_on_dialogues_that_the_judge_has_not_learnt_from(api, owner):
    lines = [x.split(" | ") for x in HELD_OUT.read_text("utf-8").splitlines() if x[0] != "#"]
    slips, others = [], []
    for at, (first, reply, then, *wrong) in enumerate(lines):
        await chat(api, f"{owner}-{at}", "2025-03-01", first, reply, then)
        shown = (await profile(api, f"{owner}-{at}"))["statements"]
        own = [x for x in shown if x["text"] in first]
        if wrong:
            slips.append(any(wrong[0] in x["text"] and not x["is_outdated"] for x in own))
        else:
            others.append(any(x["is_outdated"] for x in own))
    print(f"Slips shown as true: {sum(slips)} of {len(slips)}")
    print(f"True facts marked as outdated: {sum(others)} of {len(others)}")
    assert sum(slips) <= 0.2 * len(slips)
    assert sum(others) <= 0.2 * len(others)
