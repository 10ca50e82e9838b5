"""Unstorable text in each field. tests/production/test_hard_cases.py has other hard text."""

import pytest

from tests.calls import found, memorize, pages, post

UNSTORABLE = ["before\x00after", "before\ud83dafter"]


@pytest.mark.parametrize("text", UNSTORABLE, ids=ascii)
async def test_unstorable_characters_become_replacement_marks(api, owner, text):
    def fields(text):
        call = {"tool_name": text, "arguments": {text: text}, "result": text}
        return {"metadata": {text: [text]}, "tool_calls": [call]}

    page_id = await memorize(api, owner, text, text, **fields(text))

    [page] = await pages(api, owner)
    cleaned = "before\ufffdafter"
    assert page["user_message"] == page["assistant_message"] == cleaned
    assert {name: page[name] for name in fields("")} == fields(cleaned)
    assert await found(api, owner, text, recent_context=text) == [page_id]


@pytest.mark.parametrize("text", UNSTORABLE, ids=ascii)
@pytest.mark.parametrize("field", ["owner_id", "conversation_id", "idempotency_key", "tags"])
async def test_unstorable_characters_in_an_id_are_refused(api, owner, field, text):
    body = {"owner_id": owner, "user_message": "hi", field: [text] if field == "tags" else text}
    response = await post(api, "/memorize", body)
    assert response.status_code == 422
    assert field in response.json()["detail"]
