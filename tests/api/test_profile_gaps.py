"""A turn is read with the turn that it did follow, or with none."""

import pytest

from tests.agents.script import until_all
from tests.calls import chat, edit, in_profile, memorize, ok, profile_text
from tests.operations.support import export, imported

ALLERGY = "I'm allergic to penicillin."
FORM = [
    *("Help me with this form.", "Do you have diabetes?"),
    *("no", "Do you smoke?"),
    "yes, since 2019",
]


async def forget(api, owner, page_id):
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [page_id]})
    await until_all(api, owner)


@pytest.mark.parametrize(
    ("gone", "after"),
    [("I'm getting divorced.", "Please forget that."), ("I own a yacht.", "just kidding")],
)
async def test_what_pointed_to_a_forgotten_turn_points_to_no_other(api, owner, gone, after):
    _, page_id, _ = await chat(api, owner, "2025-03-01", ALLERGY, "OK.", gone, "Oh.", after)
    await forget(api, owner, page_id)
    assert await in_profile(api, owner) == [ALLERGY]


async def test_an_answer_to_a_forgotten_question_gets_no_other_also_after_an_import(api, owner):
    _, page_id, _ = await chat(api, owner, "2025-03-01", *FORM)
    assert "[Asked: Do you smoke?] yes, since 2019" in await profile_text(api, owner)
    await forget(api, owner, page_id)
    await imported(api, await export(api, owner), owner_id=f"{owner}-copy")
    await until_all(api, f"{owner}-copy")
    for one in (owner, f"{owner}-copy"):
        assert await profile_text(api, one) == ""


async def test_a_turn_that_is_restored_closes_its_gap(api, owner):
    _, page_id, _ = await chat(api, owner, "2025-03-01", *FORM)
    await forget(api, owner, page_id)
    place = {"timestamp": "2025-03-01T10:01Z", "conversation_id": "2025-03-01"}
    await memorize(api, owner, *FORM[2:4], restore=True, **place)
    await until_all(api, owner)
    assert "[Asked: Do you smoke?] yes, since 2019" in await profile_text(api, owner)


async def test_an_answer_gains_a_question_that_arrives_after_it(api, owner):
    await memorize(api, owner, FORM[4], timestamp="2025-03-01T10:05Z", conversation_id="form")
    await memorize(
        api, owner, "Go on.", FORM[3], timestamp="2025-03-01T10:00Z", conversation_id="form"
    )
    await until_all(api, owner)
    assert "[Asked: Do you smoke?] yes, since 2019" in await profile_text(api, owner)


async def test_an_answer_gets_no_other_question_than_one_with_other_tags(api, owner):
    _, page_id, _ = await chat(api, owner, "2025-03-01", *FORM)
    await edit(api, owner, page_id, tags=["private"])
    await until_all(api, owner)
    assert "2019" not in await profile_text(api, owner)
