"""Why a page was left out. No test here depends on the scores that the fitted model gives."""

import random
from collections import Counter

import pytest

from app.services import explain, remedies, research
from tests.calls import found, memorize, memorize_all, ok, pages
from tests.scripted_llm import ScriptedLlm

KNEE = "My knee aches after running."
THINGS = ["knee", "physio", "bread", "train", "garden", "invoice", "river", "violin", "snow", "cat"]
SAYINGS = [
    "I spent the morning on the {} and forgot the {}.",
    "What should I do about the {}, given the {}?",
    "My sister likes the {} more than the {}.",
    "Actually the {} was fine, it was the {}.",
    "Remind me of the {} before the {}.",
]


async def verdicts(api, question, **fields):
    return (await ok(api, "/research/explain", question | fields))["verdicts"]


async def is_returned(api, question, page_id):
    """As a result, or as a line of the profile."""
    answer = await ok(api, "/research", question)
    in_results = any(page["page_id"] == page_id for page in answer["pages"])
    return in_results or page_id in answer["formatted_context"]


async def checked(api, question, verdict):
    page_id, remedy = verdict["page_id"], verdict["remedy"]
    assert (verdict["outcome"] == "returned") == await is_returned(api, question, page_id)
    assert (verdict["outcome"] == "returned") == (remedy is None), verdict
    assert (verdict["outcome"] == "filtered_out") == bool(verdict["excluded_by"])
    assert verdict["page"]["page_id"] == page_id
    if remedy:
        assert await is_returned(api, question | remedy, page_id), (question, verdict)
    return verdict


async def why(api, owner, page_id, **fields):
    """The verdict, once its remedy is seen to work."""
    question = {"owner_id": owner, **fields}
    [verdict] = await verdicts(api, question, page_id=page_id)
    return await checked(api, question, verdict)


async def fill(api, owner, chance):
    def turn(text, **fields):
        day = f"2025-0{chance.randint(1, 4)}-{chance.randint(10, 19)}"
        return {
            "user_message": text,
            "timestamp": f"{day}T{chance.randint(10, 23)}:{chance.randint(10, 59)}:00Z",
            "tags": chance.sample("ab", chance.randint(0, 2)),
            "conversation_id": chance.choice([None, *"uvwxyz"]),
        } | fields

    def saying():
        return chance.choice(SAYINGS).format(*chance.sample(THINGS, 2))

    def reply():
        return " ".join(saying() for _ in range(chance.choice([0, 1, 1, 30])))

    turns = [turn(saying(), assistant_message=reply()) for _ in range(190)]
    turns += [turn("The backup ran.", tags=[]) for _ in range(20)]
    turns += [turn(f"Invoice {number} is paid.", tags=[]) for number in range(100, 130)]
    turns += map(turn, ["yes", "🎉", "I am allergic to peanuts.", "I am allergic to peanuts."])
    await memorize_all(api, owner, turns)
    for name in ("manual", "diary"):
        parts = (f"# {x}\n\n" + " ".join(saying() for _ in range(40)) for x in THINGS[:4])
        body = {"owner_id": owner, "document_id": name, "text": "\n\n".join(parts), "wait": True}
        await ok(api, "/memorize", body)
    return [page["page_id"] for page in await pages(api, owner, order="oldest")]


async def test_every_remedy_brings_its_page_back(api, owner):
    chance = random.Random(0)
    ids = await fill(api, owner, chance)
    questions = [
        {"query": "What did the physio say about my knee?"},
        {"query": "Did the backup run?", "budget": "low", "max_tokens": 60},
        {"query": "Which invoices are paid?", "tags": ["a"], "tags_match": "exact"},
        {"query": "violin", "after": "2025-02-14T15:00", "conversation_id": "x", "max_tokens": 0},
        {"query": "What can I eat?", "profile": True, "include_ids": True, "max_tokens": 400},
        {"query": "What did we talk about last time?", "min_relevance": 1},
        {"query": "What happened on 12 March 2025?", "timezone": "Asia/Tokyo", "max_tokens": 200},
        {"query": "And the cat?", "recent_context": "The backup ran.", "document_id": "diary"},
        {"query": "bread", "exclude_page_ids": ids[::2], "page_ids": ids[::3], "budget": "low"},
    ]
    outcomes = Counter()
    for fields in questions:
        question = {"owner_id": owner, **fields}
        told = await verdicts(api, question)
        assert "returned" not in [one["outcome"] for one in told]
        for page_id in chance.sample(ids, 8):
            told += await verdicts(api, question, page_id=page_id)
        outcomes.update([(await checked(api, question, one))["outcome"] for one in told])
    assert outcomes.keys() >= {"no_room", "low_score", "not_a_candidate", "filtered_out"}


async def test_a_remedy_changes_only_what_stands_in_the_way(api, owner):
    page_id = await memorize(api, owner, KNEE, timestamp="2025-03-01", tags=["health"])
    asked = {"query": "knee", "min_relevance": 0, "tags": ["health"]}
    returned = await why(api, owner, page_id, **asked)
    assert (returned["outcome"], returned["matching_words"]) == ("returned", ["knee"])

    for name, value in {"before": "2025-01-01", "exclude_page_ids": [page_id]}.items():
        verdict = await why(api, owner, page_id, **asked, **{name: value})
        assert (verdict["excluded_by"], verdict["remedy"]) == ([name], {name: None})
        assert verdict["page"] == returned["page"]

    verdict = await why(api, owner, page_id, **asked, max_tokens=0)
    assert (verdict["outcome"], verdict["tokens_needed"]) == ("no_room", 125)
    assert verdict["remedy"] == {"max_tokens": 125}

    verdict = await why(api, owner, page_id, **asked | {"min_relevance": 1})
    assert (verdict["outcome"], verdict["page"]) == ("low_score", returned["page"])
    least = pytest.approx(returned["page"]["relevance_score"], abs=0.011)
    assert verdict["remedy"] == {"min_relevance": least}
    assert sum(verdict["signals"].values()) == pytest.approx(1, abs=0.01)

    everything = {"tags_match": "exact", "min_relevance": 1, "max_tokens": 0}
    verdict = await why(api, owner, page_id, query="knee", **everything)
    assert verdict["remedy"].keys() == everything.keys()


async def test_a_page_that_another_stands_for_is_found_by_its_day(api, owner):
    days = [f"2025-03-0{day}" for day in range(1, 8)]
    turns = [{"user_message": "The backup ran.", "timestamp": day} for day in days]
    ids = await memorize_all(api, owner, turns)
    [shown] = await found(api, owner, "backup", min_relevance=0)
    at = int(shown == ids[0])
    verdict = await why(api, owner, ids[at], query="backup", min_relevance=0)
    assert verdict["outcome"] == "folded"
    assert verdict["remedy"] == {
        "after": f"{days[at]}T00:00:00Z",
        "before": f"{days[at + 1]}T00:00:00Z",
    }


async def test_one_of_many_pages_of_one_instant_is_found_by_its_id(api, owner):
    turn = {"user_message": "The backup ran.", "timestamp": "2025-03-01", "conversation_id": "x"}
    ids = await memorize_all(api, owner, [turn] * 300)
    for query in ("backup", "🦄"):
        verdict = await why(api, owner, ids[150], query=query, min_relevance=0)
        assert verdict["remedy"] == {"page_ids": [ids[150]]}


async def test_a_page_whose_words_are_in_the_chat_is_said_to_be(api, owner):
    page_id = await memorize(api, owner, KNEE, "Rest it.")
    said = [("user", KNEE), ("assistant", "Rest it."), ("user", "And my knee?")]
    messages = [{"role": role, "content": text} for role, text in said]
    verdict = await why(api, owner, page_id, messages=messages, min_relevance=0)
    assert verdict["outcome"] == "in_chat"
    assert verdict["remedy"] == {"messages": None, "query": "And my knee?"}


async def test_a_page_with_nothing_to_search_is_said_to_have_none(api, owner):
    page_id = await memorize(api, owner, random.Random(0).randbytes(300).hex())
    question = {"owner_id": owner, "query": "knee", "min_relevance": 1}
    [verdict] = await verdicts(api, question, page_id=page_id)
    assert verdict["outcome"] == "nothing_searchable"
    assert verdict["page"] is verdict["remedy"] is None


async def test_a_page_that_the_opening_profile_quotes_is_no_miss(api, owner):
    page_id = await memorize(api, owner, "I am allergic to peanuts.")
    question = {"owner_id": owner, "query": "peanuts", "profile": True}
    assert await found(api, owner, "peanuts", profile=True) == []
    assert await verdicts(api, question) == []
    [verdict] = await verdicts(api, question, page_id=page_id)
    assert (verdict["outcome"], verdict["page"]["retrieved_by"]) == ("returned", ["profile"])


async def test_a_remedy_leaves_out_the_agent_with_which_it_was_not_tried(start, owner):
    with ScriptedLlm(lambda request: {"summary": "A knee."}) as llm:
        api = start(llm=llm.settings()).api
        page_id = await memorize(api, owner, KNEE)
        question = {"owner_id": owner, "query": "knee", "min_relevance": 0, "max_tokens": 0}
        [verdict] = await verdicts(api, question, page_id=page_id)
        assert verdict["remedy"] == {"max_tokens": 125, "budget": "mid"}


async def test_an_explanation_takes_few_searches(api, owner, monkeypatch):
    ids, searches, search = await fill(api, owner, random.Random(1)), [], research.search

    async def counted(*arguments):
        searches[-1] += 1
        return await search(*arguments)

    for module in (explain, remedies, research):
        monkeypatch.setattr(module, "search", counted)
    for page_id in [None, *ids[::25]]:
        searches.append(0)
        await verdicts(api, {"owner_id": owner, "query": "How is my knee?"}, page_id=page_id)
    assert min(searches) > 0 and max(searches) <= 14
