"""Reflect, and the listing and reading of banks, documents and memories."""

import json

import pytest
from hindsight_client_api.exceptions import NotFoundException

from tests.agents.script import finding, plan, script
from tests.api.hindsight.protocol import bank, retain, stored, transcript
from tests.calls import memorize, ok
from tests.scripted_llm import ScriptedLlm


async def test_with_no_llm_reflect_gives_the_profile_and_the_evidence(hindsight, api, owner):
    assert (await hindsight.areflect(owner, "Why?")).text == "No relevant memories found."
    await memorize(api, owner, "Always answer in French.", in_profile=True)
    boat = await memorize(api, owner, "The boat is moored at Kiel.")
    await memorize(api, owner, "The boat's code is 4417.", tags=["private"], in_profile=True)
    answer = await hindsight.areflect(
        owner, "Where is the boat?", tags=["shared"], response_schema={"type": "object"}
    )
    assert answer.text.startswith("No language model has reasoned over this.")
    assert "in French" in answer.text and "Kiel" in answer.text and "4417" not in answer.text
    assert boat in [fact.id for fact in answer.based_on.memories]
    assert "response_schema" in answer.structured_output_error


async def test_with_an_llm_it_gives_the_finding(start, owner):
    with ScriptedLlm(script()) as llm:
        api = start(llm=llm.settings()).api
        page = await memorize(api, owner, "The boat is moored at Kiel.")
        body = {"query": "Where is the boat?", "budget": "low"}
        assert "No language model" in (await ok(api, f"{bank(owner)}/reflect", body))["text"]
        llm.chat = script(
            plan=lambda seen: plan(findings=[finding("At Kiel.", seen["pages"][0]["page_id"])])
        )
        assert (await ok(api, f"{bank(owner)}/reflect", body))["text"] == f"At Kiel. [{page}]"


async def test_banks_are_listed(hindsight, api, owner):
    await hindsight.acreate_bank(f"{owner}-a", name=f"Zoë {owner}", mission="Plan trips")
    await retain(api, f"{owner}-b", "Tea")
    listed = await hindsight.banks.list_banks(q=owner, limit=1, offset=1)
    assert (listed.total, [(b.bank_id, b.fact_count) for b in listed.banks]) == (
        2,
        [(f"{owner}-b", 1)],
    )
    [named] = (await hindsight.banks.list_banks(q=f"zoë {owner.upper()}")).banks
    assert named.mission == "Plan trips"
    pinned = await api.get("/v1/default/banks", headers={"X-GAM-Owner": f"{owner}-a"})
    assert pinned.json()["total"] == 1


async def test_documents_are_listed_and_read(hindsight, api, owner):
    notes = "# Style\n\nUse tabs.\n\n# Names\n\nBe brief.\n"
    await retain(api, owner, "Fix the tests", document_id="git:1", tags=["git"])
    await retain(api, owner, transcript("a", "b"), document_id="chat", metadata={"by": "Ann"})
    await ok(api, "/memorize", {"owner_id": owner, "text": notes, "document_id": "docs/style.md"})

    async def listed(**options):
        found = await hindsight.documents.list_documents(owner, **options)
        return [item.id for item in found.items], found.total

    assert await listed(limit=2) == (["docs/style.md", "chat"], 3)
    assert await listed(tags=["git"]) == await listed(q="GIT") == (["git:1"], 1)
    assert await listed(q="be brief") == (["docs/style.md"], 1)
    assert await listed(end_date="2020-01-01") == ([], 0)

    read = hindsight.documents.get_document
    assert (await read(owner, "git:1")).original_text == "Fix the tests"
    assert (await read(owner, "docs/style.md")).original_text == notes
    chat = await read(owner, "chat")
    assert chat.original_text == "User: a\nAssistant: Noted: a\nUser: b\nAssistant: Noted: b"
    assert (chat.memory_unit_count, chat.document_metadata) == (2, {"by": "Ann"})

    # As a client that does not encode the slash sends it.
    assert (await api.delete(f"{bank(owner)}/documents/docs/style.md")).status_code == 200
    with pytest.raises(NotFoundException):
        await read(owner, "docs/style.md")


async def test_memories_are_listed_and_read(hindsight, api, owner):
    await retain(api, owner, "Old tea", timestamp="2024-01-01", context="diary", document_id="d")
    await retain(api, owner, "New coffee", timestamp="2025-01-01")

    async def listed(**options):
        found = await hindsight.memory.list_memories(owner, **options)
        return [item.text.removeprefix("User: ") for item in found.items], found.total

    assert await listed(limit=1) == (["New coffee"], 2)
    assert await listed(q="TEA") == await listed(document_id="d") == (["Old tea"], 1)
    assert await listed(time_field="mentioned_at", end_date="2024-06-01") == (["Old tea"], 1)
    assert await listed(type="world") == ([], 0)
    assert (await api.get(f"{bank(owner)}/memories/list?entity_id=1")).status_code == 422
    memory = await hindsight.memory.get_memory(owner, (await stored(api, owner))[0]["page_id"])
    assert (memory["text"], memory["context"]) == ("User: Old tea", "diary")


async def test_a_coding_agents_actions_stay_with_their_turn(api, owner):
    said = [("user", "Fix it"), ("action", "Edit src/a.py"), ("assistant", "Done")]
    lines = (json.dumps({"role": role, "content": text}) for role, text in said)
    await retain(api, owner, "\n".join(lines), document_id="session")
    [page] = await stored(api, owner)
    assert (page["user_message"], page["assistant_message"]) == ("Fix it", "Done")
    assert page["tool_calls"][0]["arguments"] == "Edit src/a.py"
