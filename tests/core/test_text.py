import pytest

from tests.calls import found, memorize, memorize_all, pages, post, research
from tests.core.talk import SMALL_TALK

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


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("what does <|endoftext|> mean? And [SEP]?", "<|endoftext|>"),
        ("I write C++ at work", 'it\'s "C++" & (a | b) !x:* \\ %_'),
        ("下周三我要去杭州出差", "杭州"),
        ("来週は京都へ旅行します", "京都"),
        ("다음 주에 부산에 갑니다", "부산"),
        ("ฉันจะไปเชียงใหม่สัปดาห์หน้า", "เชียงใหม่"),
        ("मैं दिल्ली जा रहा हूँ", "दिल्ली"),
        ("Zoë is my niece", "zoe"),
        ("ERR_CONN_4012 in src/db/pool.py", "ERR_CONN_4012"),
        ("ERR_CONN_4012 in src/db/pool.py", "pool.py"),
    ],
)
@pytest.mark.parametrize("budget", ["low", "mid"])
async def test_found_first(api, owner, stored, query, budget):
    lookalikes = ["ERR_CONN_4013 in src/db/conn.py", "The pool opens at 4012", "我喜欢喝绿茶"]
    others = [*lookalikes, *(said for said, _ in SMALL_TALK[:3])]
    page, *_ = await memorize_all(api, owner, [stored, *others])

    [first, *_] = (await research(api, owner, query, budget=budget))["pages"]
    assert (first["page_id"], first["content"]) == (page, f"User: {stored}")


@pytest.mark.parametrize("query", ["?", "the of and", "🙂", "x" * 5000, "\u200b"])
async def test_a_query_with_no_telling_word_is_answered(api, owner, query):
    await memorize(api, owner, "!!!")
    assert (await research(api, owner, query))["degraded"] == []
