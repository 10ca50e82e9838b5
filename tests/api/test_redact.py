"""`/forget` with a phrase, and with `redact`."""

import json

import pytest

from benchmarks.consistency import inconsistencies
from tests.agents.script import tables_holding
from tests.calls import found, memorize, memorize_all, ok, pages, post, research


async def redact(api, owner, phrase, **more):
    body = {"owner_id": owner, "containing": phrase, "redact": True}
    return await ok(api, "/forget", body | more)


async def test_the_phrase_goes_from_every_field_and_the_page_stays(server, api, owner):
    call = {"function": {"name": "ask_quillonx", "arguments": '{"who": "Quillonx"}'}}
    messages = [
        {"role": "system", "content": "You help Quillonx."},
        {"role": "user", "name": "Quillonx", "content": "I, Quillonx, live in Graz."},
        {"role": "assistant", "tool_calls": [call]},
    ]
    labels = {"title": "QUILLONX", "tags": ["quillonx", "home"], "metadata": {"by": ["Quillonx"]}}
    turns = [
        {"messages": messages, **labels},
        {"text": "Tea", "metadata": {"by": "Quillonx"}},
        "Hi",
    ]
    first, second, _ = await memorize_all(api, owner, turns)

    shown = await redact(api, owner, "quillonx", dry_run=True)
    assert (shown["matched"], shown["page_ids"]) == (2, [second, first])
    assert await redact(api, owner, "quillonx") == {"success": True, "deleted": 0, "redacted": 2}

    assert await tables_holding(server, "quillonx") == []
    context = (await research(api, owner, "Who lives in Graz?", tags="home"))["formatted_context"]
    assert "[removed]: I, [removed], live in Graz." in context
    assert len(await pages(api, owner)) == 3
    assert await inconsistencies(server.database_url) == []


async def test_a_redacted_document_stays_so_until_its_section_changes(server, api, owner):
    text = "# Plan of Wyvernx\nA plan.\n## Budget\nForty.\n# Other\nMore.\n"
    await memorize_all(api, owner, [{"text": text, "document_id": "d"}])
    assert (await redact(api, owner, "wyvernx"))["redacted"] == 2
    await memorize_all(api, owner, [{"text": text.replace("More", "Less"), "document_id": "d"}])
    assert await tables_holding(server, "wyvernx") == []
    assert "Plan of [removed]:\n## Budget" in str(
        (await research(api, owner, "budget"))["formatted_context"]
    )


async def test_filters_narrow_a_redaction(api, owner):
    await memorize_all(api, owner, [{"text": "PIN 77", "conversation_id": one} for one in "ab"])
    await redact(api, owner, "77", conversation_id="b")
    assert [page["text"] for page in await pages(api, owner)] == ["PIN [removed]", "PIN 77"]


@pytest.mark.parametrize("choice", [{"all": True}, {"conversation_id": "c"}, {}])
async def test_redact_without_a_phrase_deletes_nothing(api, owner, choice):
    await memorize(api, owner, "Tea", conversation_id="c", wait=False)
    response = await post(api, "/forget", {"owner_id": owner, "redact": True, **choice})
    assert (response.status_code, "containing" in response.text) == (422, True)
    assert len(await pages(api, owner)) == 1


@pytest.mark.parametrize("field", ["tool_calls", "user_message", "text"])
@pytest.mark.parametrize("query", ["Müller", "杭州", "Lindenweg"])
async def test_escaped_text_is_searched_and_forgotten(api, owner, field, query):
    escaped = json.dumps({"name": "José Müller\nLindenweg 4", "born": "杭州"})
    value = [{"tool_name": "crm", "result": escaped}] if field == "tool_calls" else escaped
    page_id, _ = await memorize_all(api, owner, [{field: value}, "Tea"])
    [best, *_] = (await research(api, owner, query))["pages"]
    assert (best["page_id"], "keyword" in best["retrieved_by"]) == (page_id, True)
    assert (await ok(api, "/forget", {"owner_id": owner, "containing": query}))["deleted"] == 1
    assert page_id not in await found(api, owner, query)
