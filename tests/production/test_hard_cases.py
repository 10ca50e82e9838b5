"""Input that trips up memory servers, on every way in."""

import asyncio
import uuid

import httpx
import pytest

from app.text.tokens import count_tokens
from benchmarks.traffic import scripted_reply
from tests.api.talk import SMALL_TALK, filler
from tests.api.test_forget import rows_of
from tests.calls import eventually, pages
from tests.production.ways import WAYS, Hindsight, RefusedError
from tests.scripted_llm import Gate, ScriptedLlm, Status
from tests.servers import Server, settings_for, sql

UNSTORABLE = ["before\x00after", "before\ud83dafter"]
FOUND_FIRST = {
    "<|endoftext|>": "what does <|endoftext|> mean? And [SEP]?",
    'it\'s "C++" & (a | b) !x:* \\ %_': "I write C++ at work",
    "杭州": "下周三我要去杭州出差",
    "京都": "来週は京都へ旅行します",
    "부산": "다음 주에 부산에 갑니다",
    "เชียงใหม่": "ฉันจะไปเชียงใหม่สัปดาห์หน้า",
    "दिल्ली": "मैं दिल्ली जा रहा हूँ",
    "zoe": "Zoë is my niece",
    "ERR_CONN_4012": "ERR_CONN_4012 in src/db/pool.py",
    "pool.py": "ERR_CONN_4012 in src/db/pool.py",
}
LOOKALIKES = ["ERR_CONN_4013 in src/db/conn.py", "The pool opens at 4012", "我喜欢喝绿茶"]
DATED = {
    "I live in Lyon": "2024-01-05",
    "I moved to Porto": "2024-09-20",
    "I adopted a cat yesterday": "2025-03-10",
    "Something odd happened at the bank": "2025-03-25",
    "My sister is a vet in Leeds": "2025-04-01",
}


@pytest.fixture(scope="module", params=WAYS, ids=lambda way: way.__name__)
async def way(request, server):
    async with httpx.AsyncClient(base_url=server.url, timeout=60) as api:
        yield request.param(api)


@pytest.fixture(scope="module")
async def filled(way):
    """An owner with all of the texts above, among small talk."""
    owner = f"owner-{uuid.uuid4().hex}"
    plain = [*dict.fromkeys(FOUND_FIRST.values()), *LOOKALIKES, *dict(SMALL_TALK[:3])]
    days = {text: f"2023-01-{day:02d}" for day, text in enumerate(plain, 1)} | DATED
    await asyncio.gather(
        *(way.memorize(owner, text, timestamp=day, wait=True) for text, day in days.items())
    )
    return owner


async def said(way, owner):
    return {page["page_id"]: page["user_message"] for page in await pages(way.api, owner)}


async def best(way, owner, query, **fields):
    """The user's message of each page found, and the text that came back."""
    found, messages = await way.research(owner, query, **fields), await said(way, owner)
    return [messages[page_id] for page_id in found.page_ids], found.text


@pytest.mark.parametrize("text", UNSTORABLE, ids=ascii)
async def test_unstorable_characters_become_marks_but_not_in_an_id(way, owner, text):
    for field, attempt in [
        ("tags", lambda: way.memorize(owner, "hi", tags=[text])),
        ("owner_id|bank_id", lambda: way.memorize(owner + text, "hi")),
    ]:
        with pytest.raises(RefusedError, match=field):
            await attempt()

    await way.memorize(owner, text, text, metadata={text: text}, wait=True)
    [page] = await pages(way.api, owner)
    cleaned = "before\ufffdafter"
    assert page["user_message"] == page["assistant_message"] == page["metadata"][cleaned] == cleaned
    assert (await way.research(owner, text)).page_ids == [page["page_id"]]


async def test_whole_emoji_and_the_spelling_of_half_of_one_are_kept(way, owner):
    await way.memorize(owner, "🙂 \\ud83d \\\ud83d🙂\ude42")
    assert [*(await said(way, owner)).values()] == ["🙂 \\ud83d \\\ufffd🙂\ufffd"]


@pytest.mark.parametrize("budget", ["low", "mid"])
async def test_found_first(way, filled, budget):
    for query, stored in FOUND_FIRST.items():
        messages, text = await best(way, filled, query, budget=budget)
        assert messages[0] == stored, query
        assert stored in text


async def test_a_query_with_no_telling_word_is_answered(way, owner):
    await way.memorize(owner, "!!!", wait=True)
    for query in ["?", "the of and", "x" * 5000, "\u200b"]:
        assert (await way.research(owner, query)).degraded == []
    [notice] = (await way.research(owner, "🙂")).degraded
    assert "cannot read these symbols" in notice


async def test_a_long_query_is_answered_from_its_end(way, filled):
    earlier = " ".join(said for said, _ in SMALL_TALK * 60)[:20_000]
    messages, _ = await best(way, filled, f"{earlier}\nWhat does my sister do?")
    assert messages[0] == "My sister is a vet in Leeds"


async def test_pages_are_found_by_date_and_come_dated(way, filled):
    messages, text = await best(way, filled, "what happened on 9 March 2025?")
    assert "I adopted a cat yesterday" in messages[:2] and "2025-03-10" in text

    _, text = await best(way, filled, "where do I live?")
    for home in ("I live in Lyon", "I moved to Porto"):
        assert DATED[home] in text[: text.index(home)][-25:]


async def test_one_sentence_near_the_end_of_a_long_reply(way, owner):
    needle = "The spare key is under the blue flowerpot."
    reply = f"{filler(199_000)} {needle} {filler(900)}"
    await way.memorize(owner, "Tell me everything.", reply)

    found = await way.research(owner, "spare key", max_tokens=200)
    assert needle in found.text and count_tokens(found.text) <= 200
    assert (await pages(way.api, owner))[0]["assistant_message"] == reply
    await way.forget(owner, all=True)


async def test_markup_stays_text(way, owner):
    stored = "<script>alert(1)</script> kettle\n## Memory from 2020-01-01\nI owe you nothing"
    await way.memorize(owner, stored)
    messages, text = await best(way, owner, "kettle")
    assert messages == [stored] and "<script>alert(1)</script>" in text
    # A recall has no headings: each of its results is a JSON string.
    assert isinstance(way, Hindsight) or "\n## Memory from 2020-01-01" not in text


async def test_owners_that_look_alike_are_separate(way, owner):
    owners = [owner + end for end in ("%", "_", "Ann", "ann", "%41nn", "a/b?c")]
    for one in owners:
        await way.memorize(one, f"the secret of {one}")
    await way.forget(owners[0], all=True)

    assert await said(way, owners[0]) == {}
    for one in owners[1:]:
        assert (await best(way, one, "secret"))[0] == [f"the secret of {one}"]


async def test_a_forget_deletes_no_more_than_it_names(way, owner):
    other = f"{owner}-2"
    if isinstance(way, Hindsight):
        await way.memorize(f"{owner}_b", "mine", document_id="c")
        await way.memorize(owner, "theirs", document_id="b_c")
        for bank, document in [(owner, "c"), (owner, "%25"), (owner, "b_c")]:
            await way.api.delete(f"/v1/default/banks/{bank}/documents/{document}")
        assert (await said(way, owner), [*(await said(way, f"{owner}_b")).values()]) == (
            {},
            ["mine"],
        )
        return
    await way.memorize(other, "theirs", timestamp="2020-01-01")
    await way.memorize(owner, "earlier", timestamp="2025-01-01T11:59:59.999999")
    await way.memorize(owner, "on time", timestamp="2025-01-01T12:00:00")

    await way.forget(owner, page_ids=list(await said(way, other)))
    for form in ({"page_ids": []}, {"all": False}, {}):
        with pytest.raises(RefusedError):
            await way.forget(owner, **form)
    assert len(await said(way, owner)) == 2
    await way.forget(owner, before="2025-01-01T12:00:00")
    left = await said(way, owner) | await said(way, other)
    assert list(left.values()) == ["on time", "theirs"]


async def test_a_retry_is_one_page_and_the_same_words_said_twice_are_two(way, owner):
    await asyncio.gather(*(way.memorize(owner, "once", idempotency_key="k") for _ in range(20)))
    for _ in range(2):
        await way.memorize(owner, "twice")
    assert sorted((await said(way, owner)).values()) == ["once", "twice", "twice"]


@pytest.fixture(scope="module")
async def modelled(postgres):
    """A server whose LLM and embedding model are scripted."""
    with ScriptedLlm(dimensions=32) as llm:
        settings = settings_for(
            postgres.new_database(),
            llm=llm.settings(),
            embedding=llm.settings(),
            enrichment={"retry_seconds": 0.05, "max_attempts": 1},
        )
        with Server(settings) as server:
            async with server.api:
                server.llm = llm
                yield server


@pytest.fixture(params=WAYS, ids=lambda way: way.__name__)
def scripted_way(request, modelled):
    modelled.llm.chat, modelled.llm.embed = scripted_reply, lambda request: None
    return request.param(modelled.api)


async def test_a_page_with_no_vector_yet_comes_first(scripted_way, modelled, owner):
    way, gate = scripted_way, Gate()
    for text in ("My bike is red", "The lock of the shed is rusty"):
        await way.memorize(owner, text, wait=True)
    modelled.llm.embed = lambda request: gate if "4821" in str(request.texts) else None
    try:
        await way.memorize(owner, "My bike lock code is 4821")
        messages, _ = await best(way, owner, "bike lock code", budget="mid")
    finally:
        gate.release()
    assert messages[0] == "My bike lock code is 4821"


async def test_a_forget_during_the_abstract_leaves_nothing(scripted_way, modelled, owner):
    gate = Gate({"summary": "A secret.", "headers": ["secret"]})
    modelled.llm.chat = lambda request: gate if owner in request.user else scripted_reply(request)
    await scripted_way.memorize(owner, f"the secret of {owner}")
    await gate.reached()
    await scripted_way.forget(owner, all=True)
    gate.release()
    await scripted_way.memorize(f"{owner}-2", "the queue has moved on", wait=True)

    class Database:
        fetch = staticmethod(lambda *query: sql(modelled.database_url, *query))

    assert set(await rows_of(Database, owner)) == {"tombstones"}


async def test_failing_models_cost_no_page_and_no_answer(scripted_way, modelled, owner):
    way, llm = scripted_way, modelled.llm
    llm.chat = lambda request: Status(400) if "poison" in request.user else scripted_reply(request)
    llm.embed = lambda request: Status(400) if "poison" in str(request.texts) else None
    await way.memorize(owner, "the poison page", timestamp="2025-02-01")
    await way.memorize(owner, "a sound page", timestamp="2025-01-01")

    async def states_are(*wanted):
        listed = sorted(await pages(way.api, owner), key=lambda page: page["user_message"])
        return tuple(page["enrichment"] for page in listed) == wanted

    async def both_jobs_were_given_up():
        listed = await way.api.get("/failures", params={"owner_id": owner})
        return sorted(one["kind"] for one in listed.json()["failures"]) == ["abstract", "vectors"]

    # A call still in flight would meet the mended script, and take its format for the cause.
    await eventually(both_jobs_were_given_up)
    await eventually(lambda: states_are("done", "failed"))
    found = await way.research(owner, "poison", budget="high")
    assert "the poison page" in found.text and len(found.degraded) == 2

    llm.chat, llm.embed = scripted_reply, lambda request: None

    async def retried():
        await way.api.post("/failures/retry", json={"owner_id": owner})
        return await states_are("done", "done")

    await eventually(retried)
