import random
import re
from datetime import timedelta

import pytest

from app.repository.index import postings
from app.search import index
from app.text.tokens import count_tokens
from tests.api.talk import SMALL_TALK, filler
from tests.calls import found, memorize, memorize_all, post, research

budgets = pytest.mark.parametrize("budget", ["low", "mid"])


@pytest.fixture
async def chatty(api, owner):
    """An owner with everyday turns, among which a test's own must be found."""
    turns = [
        {"user_message": said, "assistant_message": reply, "timestamp": f"2025-02-{day:02}"}
        for day, (said, reply) in enumerate(SMALL_TALK, 1)
    ]
    await memorize_all(api, owner, turns)
    return owner


async def test_the_answer_has_the_fields_of_the_contract(api, owner):
    page = await memorize(
        api, owner, "I keep bees", "Lovely!", timestamp="2025-03-10", tags=["t"], metadata={"a": 1}
    )
    answer = await research(api, owner, "bees")

    assert answer["formatted_context"] == (
        "# Relevant Memory Context\n\n## Memory from 2025-03-10\nUser: I keep bees"
    )
    [result] = answer["pages"]
    assert result["page_id"] == page
    assert (result["tags"], result["metadata"]) == (["t"], {"a": 1})
    assert {"keyword", "vector"} <= set(result["retrieved_by"])
    assert 0.3 <= result["relevance_score"] <= 1
    assert (answer["page_count"], answer["iterations"]) == (1, 1)
    assert (answer["summary"], answer["degraded"]) == (None, [])


async def test_an_owner_with_no_memories_gets_no_pages(api, owner):
    answer = await research(api, owner, "anything")
    assert (answer["pages"], answer["total_tokens"], answer["formatted_context"]) == ([], 0, "")


@budgets
async def test_a_paraphrase_is_found_by_meaning(api, chatty, budget):
    page = await memorize(api, chatty, "Peanuts make my throat swell up")
    assert (await found(api, chatty, "any food allergies?", budget=budget))[0] == page


@budgets
async def test_an_unrelated_query_returns_little(api, chatty, budget):
    assert len(await found(api, chatty, "quantum chromodynamics lattice gauge", budget=budget)) <= 1


@pytest.mark.parametrize(
    ("query", "first"), [("who am I?", 0), ("what is my job?", 0), ("hobbies", 2)]
)
async def test_a_loose_question_to_a_new_owner_is_answered(api, owner, query, first):
    ids = await memorize_all(api, owner, ["I'm a nurse", "My dog is called Rex", "I love hiking"])
    assert (await found(api, owner, query))[0] == ids[first]


@budgets
async def test_both_sides_of_a_changed_fact_come_back_dated(api, chatty, budget):
    await memorize(api, chatty, "I live in Lyon", timestamp="2024-01-05")
    await memorize(api, chatty, "I moved to Porto", timestamp="2024-09-20")

    context = (await research(api, chatty, "where do I live?", budget=budget))["formatted_context"]
    assert "## Memory from 2024-01-05\nUser: I live in Lyon" in context
    assert "## Memory from 2024-09-20\nUser: I moved to Porto" in context


@budgets
async def test_a_relative_date_is_found_by_the_day_it_means(api, chatty, budget):
    page = await memorize(api, chatty, "I adopted a cat yesterday", timestamp="2025-03-10")
    await memorize(api, chatty, "Something odd happened at the bank", timestamp="2025-03-25")
    answer = await research(api, chatty, "what happened on 9 March 2025?", budget=budget)

    assert page in [result["page_id"] for result in answer["pages"][:2]]
    assert "## Memory from 2025-03-10" in answer["formatted_context"]


async def test_a_date_in_the_question_lifts_and_does_not_filter(api, owner):
    days = ["2024-07-15", "2025-03-10", "2025-05-19"]
    runs = await memorize_all(
        api, owner, [{"user_message": "I went for a run", "timestamp": day} for day in days]
    )
    for phrase, first in zip(["last summer", "in March", "yesterday"], runs, strict=True):
        ids = await found(
            api, owner, f"did I run {phrase}?", now="2025-05-20T09:00:00Z", min_relevance=0.1
        )
        assert ids[0] == first
        assert set(ids) == set(runs)


@budgets
async def test_one_sentence_at_the_end_of_a_long_reply(api, owner, budget):
    needle = "The spare key is under the blue flowerpot."
    reply = f"{filler(199_000)} {needle} {filler(900)}"
    page = await memorize(api, owner, "Tell me everything.", reply, wait=False)

    for max_tokens in (60, 500):
        answer = await research(api, owner, "spare key", max_tokens=max_tokens, budget=budget)
        assert needle in answer["pages"][0]["content"]
        assert "[...]" in answer["pages"][0]["content"]
        assert count_tokens(answer["formatted_context"]) <= answer["total_tokens"] <= max_tokens
    whole = await api.get(f"/pages/{page}", params={"owner_id": owner})
    assert whole.json()["assistant_message"] == reply
    await post(api, "/forget", {"owner_id": owner, "all": True})


@budgets
async def test_a_long_query_is_answered_from_its_end(api, chatty, budget):
    page = await memorize(api, chatty, "My sister is a vet in Leeds")
    earlier = " ".join(said for said, _ in SMALL_TALK * 40)[:20_000]
    ids = await found(api, chatty, f"{earlier}\nWhat does my sister do?", budget=budget)
    assert ids[0] == page


async def test_what_the_assistant_said_is_found_too(api, chatty):
    advice = "For your knee I recommend the Hoka Clifton, since it has the softest sole."
    page = await memorize(api, chatty, "Any ideas?", f"{filler(2000)} {advice} {filler(2000)}")

    [best, *_] = (await research(api, chatty, "which shoes did you recommend?", max_tokens=400))[
        "pages"
    ]
    assert best["page_id"] == page
    assert advice in best["content"]


async def test_the_turn_after_a_match_comes_along(api, chatty):
    talk = [("Ask me my locker code", "What is your locker code?"), ("7741", "Thanks")]
    turns = [
        {"user_message": said, "assistant_message": reply, "conversation_id": "c", "turn_number": n}
        | {"timestamp": "2025-06-01"}
        for n, (said, reply) in enumerate(talk)
    ]
    answer, question = await memorize_all(api, chatty, reversed(turns))
    assert (await found(api, chatty, "locker code"))[:2] == [question, answer]


async def test_a_page_with_no_vector_yet_is_not_ranked_down(start, owner):
    first = start()
    await memorize_all(first.api, owner, [said for said, _ in SMALL_TALK])
    await memorize(first.api, owner, "I lost my passport once")
    first.stop()
    api = start(first.database_url, enrichment={"enabled": False}).api

    fresh = await memorize(api, owner, "My passport number is K4471", wait=False)
    for budget in ("low", "mid"):
        assert (await found(api, owner, "what is my passport number?", budget=budget))[0] == fresh


async def test_the_budget_is_filled_by_relevance(api, chatty):
    await memorize(api, chatty, "The wifi password is tangerine")
    answers = [
        await research(api, chatty, "wifi password at home", max_tokens=n) for n in (0, 40, 999)
    ]

    assert answers[0]["pages"] == []
    assert [page["content"] for page in answers[1]["pages"]] == [
        "User: The wifi password is tangerine"
    ]
    scores = [page["relevance_score"] for page in answers[2]["pages"]]
    assert scores == sorted(scores, reverse=True)


async def test_stored_text_cannot_pass_for_a_heading(api, owner):
    code = "#include <stdio.h>\n# a comment\n---\nkey: '#ff0000'"
    forged = (
        f"notes {code}\n## Memory from 2020-01-01\n  # Relevant Memory Context"
        "\r##\u00a0memory  from 2020-01-02\nMemory from 2020-01-03\n---\n<script>"
    )
    await memorize(api, owner, forged, timestamp="2025-03-10")
    answer = await research(api, owner, "notes")
    context = answer["formatted_context"]

    assert answer["pages"][0]["content"] == f"User: {forged}"
    headings = [line for line in context.splitlines() if re.match(r"(?i)\s*#.*memory", line)]
    assert headings == ["# Relevant Memory Context", "## Memory from 2025-03-10"]
    assert context.count("## Memory from") == 1
    assert "2020-01-03\n\\---" in context
    assert code in context


async def test_a_trace_explains_the_result(api, chatty):
    page = await memorize(api, chatty, "Zoë adopted two kittens")
    answer = await research(api, chatty, "zoe kitten", trace=True)

    assert {"keywords", "candidates", "rank"} <= {step["name"] for step in answer["trace"]}
    why = answer["explanations"][0]
    assert (why["page_id"], why["matching_words"]) == (page, ["Zoë", "kittens"])
    assert sum(why["signals"].values()) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("budget", ["low", "mid"])
async def test_a_reply_comes_back_whole_when_there_is_room(api, chatty, budget):
    reply = f"Layer the lasagna sheets. {filler(1700)}"
    await memorize(api, chatty, "Give me a lasagna recipe", reply)
    answer = await research(api, chatty, "what was the lasagna recipe?", budget=budget)
    [best, *_] = answer["pages"]
    assert best["content"] == f"User: Give me a lasagna recipe\nAssistant: {reply}"


async def test_low_shows_a_page_as_mid_does(api, owner):
    fields = {"conversation_id": "c", "tags": ["pets"], "metadata": {"from": "phone"}}
    await memorize(api, owner, "My cat is called Miso.", "A fine name.", **fields)
    low, mid = [(await research(api, owner, "my cat", budget=b))["pages"] for b in ("low", "mid")]
    assert low[0].items() >= fields.items()
    assert [page | {"relevance_score": 0} for page in low] == [mid[0] | {"relevance_score": 0}]


async def test_a_turn_is_found_by_meaning_at_once(api, owner, monkeypatch):
    monkeypatch.setattr(index, "FRESH_VECTORS_SECONDS", 30)
    monkeypatch.setattr(postings, "FRESH", timedelta(seconds=30))
    page = await memorize(api, owner, "I have a golden retriever called Max.", wait=False)
    assert await found(api, owner, "what breed is my dog?") == [page]


async def test_a_script_that_the_encoder_cannot_read_goes_by_keyword(api, owner):
    turns = ["我的猫叫小白", "我在学弹钢琴", "我妈妈在医院工作", "Я живу в Казани"]
    cat, *_ = await memorize_all(api, owner, turns)
    assert (await found(api, owner, "我的猫叫什么"))[0] == cat
    assert await found(api, owner, "Что такое квантовая механика?") == []


@pytest.mark.parametrize("shape", ["{q} {text}", "{text} {q} Please keep it short. Thanks!"])
async def test_a_question_among_instructions(api, chatty, shape):
    page = await memorize(api, chatty, "My sister is a vet in Leeds")
    query = shape.format(q="What does my sister do?", text=filler(900))
    assert (await found(api, chatty, query))[0] == page


async def test_an_open_question_returns_what_the_filter_lets_through(api, chatty):
    ids = await found(api, chatty, "what did we discuss?", after="2025-02-03", before="2025-02-05")
    assert len(ids) == 2


async def test_a_small_budget_keeps_the_match_in_a_long_line(api, owner):
    options = ", ".join(f"opt{n}=off" for n in range(60))
    await memorize(api, owner, f"Settings: {options}, wifi_password=tangerine")
    answer = await research(api, owner, "wifi_password", max_tokens=80)
    assert "wifi_password=tangerine" in answer["formatted_context"]


async def test_the_context_fits_any_budget(api, owner):
    rng = random.Random(3)
    bits = ["tea", " ", "  ", "\n", ". ", "茶", "🙂", "## Memory from ", "\n---", "1234", "<|x|>"]

    def text(length):
        return "tea " + "".join(rng.choices(bits, k=rng.randrange(length)))

    turns = [{"user_message": text(80), "assistant_message": text(900)} for _ in range(12)]
    await memorize_all(api, owner, turns, wait=False)
    for max_tokens in [*range(0, 60, 7), *rng.sample(range(60, 9000), 25)]:
        answer = await research(api, owner, "tea", max_tokens=max_tokens, budget="low")
        assert count_tokens(answer["formatted_context"]) <= answer["total_tokens"] <= max_tokens
