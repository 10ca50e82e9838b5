"""A forgotten page leaves nothing in any abstract or summary, also those being written."""

import asyncio

import pytest

from tests.agents.script import finding, plan, script, tables_holding, until_all
from tests.calls import memorize, memorize_all, ok, pages, research
from tests.scripted_llm import Gate
from tests.servers import sql


def retelling(prompt):
    """Like a model that resolves a pronoun, it carries the earlier turns into the abstract."""
    said = " ".join(turn["user"] for turn in [*prompt.get("earlier_turns", []), prompt["turn"]])
    return {"summary": said, "headers": [said]}


@pytest.mark.parametrize("everything", [True, False])
async def test_forgetting_a_page_while_its_abstract_is_written(server, api, llm, owner, everything):
    gate = Gate({"summary": "Xylophonist", "headers": ["xylophonist"]})
    llm.chat = script(abstract=gate)
    page_id = await memorize(api, owner, "I am a xylophonist.", wait=False)
    await gate.reached()
    await ok(api, "/forget", {"owner_id": owner, **_which(everything, page_id)})

    saved = server.gam.database.work_queued._next
    gate.release()
    while not saved.is_set():  # noqa: ASYNC110 (the event belongs to the server's loop)
        await asyncio.sleep(0.01)
    assert await tables_holding(server, "xylophon") == []
    assert await tables_holding(server, owner) == ([] if everything else ["owners"])


async def test_later_abstracts_are_written_again_without_a_forgotten_turn(server, api, llm, owner):
    llm.chat = script(abstract=retelling)
    said = ["Zebedee is ill.", "He rests.", "He eats.", "It rains."]
    turns = [{"user_message": t, "timestamp": f"2025-03-1{day}"} for day, t in enumerate(said)]
    secret, *_ = await memorize_all(api, owner, turns)
    # Turns that come in between later must not hide which abstracts drew on it.
    backdated = {"user_message": "Lunch.", "timestamp": "2025-03-10T12:00", "tags": ["other"]}
    await memorize_all(api, owner, [backdated] * 2)
    assert "passages" in await tables_holding(server, "zebede")

    gate = Gate({"summary": "Again.", "headers": []})
    llm.chat = script(abstract=gate)
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [secret]})
    assert await tables_holding(server, "zebede") == []

    gate.release()
    summaries = [page["abstract"]["summary"] for page in await until_all(api, owner)]
    assert summaries[:3] == ["He rests. He eats. It rains.", "Again.", "Again."]
    [counts] = await sql(
        server.database_url,
        """
        SELECT owners.passages - count(*), owners.terms - sum(passages.terms)
        FROM owners JOIN passages USING (owner) WHERE name = $1 GROUP BY owners.owner
        """,
        owner,
    )
    assert tuple(counts) == (0, 0)


async def test_forgetting_a_turn_while_the_next_ones_abstract_is_written(server, api, llm, owner):
    secret = await memorize(api, owner, "Quillon is ill.")
    gate = Gate({"summary": "Quillon rests.", "headers": []})
    llm.chat = script(abstract=gate)
    await memorize(api, owner, "He rests.", wait=False)
    await gate.reached()
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [secret]})
    llm.chat = script(abstract=retelling)
    gate.release()
    [page] = await until_all(api, owner)
    assert page["abstract"]["summary"] == "He rests."
    assert await tables_holding(server, "quillon") == []


async def test_a_summary_does_not_tell_of_a_page_forgotten_meanwhile(api, llm, owner):
    kept, secret = await memorize_all(api, owner, ["My bank is Acme.", "My bank PIN is 4471."])
    gate = Gate(plan(findings=[finding("Acme, with PIN 4471.", kept)]))
    llm.chat = script(plan=gate)
    asking = asyncio.create_task(research(api, owner, "What is my bank?"))
    await gate.reached()
    assert "4471" in gate.arrivals[0].user
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [secret]})
    gate.release()
    answer = await asking
    assert answer["summary"] is None
    assert "PIN" not in str(answer)
    assert [page["page_id"] for page in await pages(api, owner)] == [kept]


def _which(everything, page_id):
    return {"all": True} if everything else {"page_ids": [page_id]}
