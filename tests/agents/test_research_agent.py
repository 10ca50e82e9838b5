"""The loop of `budget: high`: what it finds, when it stops, and what it may never do."""

import itertools
import uuid

import pytest

from app.text.tokens import count_tokens
from tests.agents.script import (
    FILLER,
    FIRST_HOP,
    SECOND_HOP,
    TWO_HOPS,
    calls,
    data,
    finding,
    follow_the_name,
    ids,
    plan,
    reflection,
    script,
    search,
    shown,
)
from tests.calls import found, memorize, memorize_all, research

OTHER_TOPICS = ["Bees swarm in May.", "Granite is igneous.", "Sourdough needs a starter."]


def apart(texts, **fields):
    """Each in a conversation of its own, so that none is found as another's neighbour."""
    return [{"user_message": text, "conversation_id": text} | fields for text in texts]


async def test_the_loop_finds_a_second_hop_that_mid_misses(api, llm, owner):
    first, second, *_ = await memorize_all(api, owner, apart([FIRST_HOP, SECOND_HOP, *FILLER[8:]]))
    llm.chat = follow_the_name()
    mid = await research(api, owner, TWO_HOPS, budget="mid", max_tokens=250)
    assert first in ids(mid) and second not in ids(mid)

    high = await research(api, owner, TWO_HOPS, max_tokens=250, trace=True)
    assert ids(high)[0] == ids(mid)[0]
    assert "agent" in high["pages"][ids(high).index(second)]["retrieved_by"]
    assert "Ljubljana" in high["formatted_context"]
    assert count_tokens(high["formatted_context"]) <= 250
    assert f"[{first}]" in high["summary"] and f"[{second}]" in high["summary"]
    assert high["degraded"] == []
    scores = [page["relevance_score"] for page in high["pages"]]
    assert scores == sorted(scores, reverse=True)

    steps = high["trace"][-4:]
    assert [step["name"] for step in steps] == ["plan", "search", "reflect", "context"]
    assert [step["prompt_tokens"] > 0 for step in steps] == [True, False, True, False]
    assert [step["completion_tokens"] > 0 for step in steps] == [True, False, True, False]
    assert steps[1]["detail"]["searches"] == [{"by": "keywords", "query": "Thaddeus Okonkwo"}]


async def test_an_easy_question_costs_one_call(api, llm, owner):
    page_id = await memorize(api, owner, "I live in Porto.")
    llm.chat = script(
        plan=lambda prompt: plan(findings=[finding("Porto.", *shown(prompt, "Porto"))])
    )
    answer = await research(api, owner, "Where is that?", recent_context="We spoke of my home.")
    assert (answer["summary"], answer["iterations"]) == (f"Porto. [{page_id}]", 1)
    [request] = calls(llm, "plan", "reflection")
    assert data(request)["recent_context"] == "We spoke of my home."
    assert data(request)["pages"][0]["abstract"] == "A turn."


async def test_no_call_is_made_where_none_can_help(api, llm, owner):
    assert (await research(api, owner, "Anything?"))["degraded"] == []
    await memorize(api, owner, "I live in Porto.")
    for fields in ({"budget": "low"}, {"budget": "mid"}, {"max_tokens": 0}):
        await research(api, owner, "Where do I live?", **fields)
    assert calls(llm, "plan", "reflection") == []


async def test_two_calls_stay_under_6000_tokens_however_much_is_stored_or_asked(api, llm, owner):
    llm.chat = script(
        abstract={"summary": "The user tells of the garden and its roses. " * 5, "headers": ["a"]},
        plan=plan(search("tulips")),
    )
    flowers = ("roses", "tulips")
    turns = [f"Day {n}: the {flower} grew well. " * 30 for n in range(5) for flower in flowers]
    await memorize_all(api, owner, turns)
    await research(api, owner, "roses " * 5_000, recent_context="garden " * 50_000)
    requests = calls(llm, "plan", "reflection")
    assert [len(data(request)["pages"]) for request in requests] == [5, 7]
    assert sum(count_tokens(request.system + request.user) for request in requests) < 6_000


async def test_it_goes_on_with_what_is_missing_until_nothing_is_new(api, llm, owner):
    await memorize_all(api, owner, apart([*FILLER[:6], *OTHER_TOPICS]))
    queries = iter(["bees", "granite", "swarm"])
    llm.chat = script(
        plan=lambda prompt: plan(search(next(queries))),
        reflection=reflection(enough=False, missing="The rest."),
    )
    answer = await research(api, owner, TWO_HOPS)
    titles = [request.title for request in calls(llm, "plan", "reflection")]
    assert titles == ["plan", "reflection", "plan", "reflection", "plan"]
    assert (answer["iterations"], answer["degraded"]) == (3, [])
    last = data(llm.chats[-1])
    assert last["missing"] == "The rest."
    assert [tried["query"] for tried in last["tried"]] == ["bees", "granite"]


@pytest.mark.parametrize(
    "asked",
    [
        search("volcanic rock", by="meaning"),
        search("", first_day="2024-05-02", last_day="2024-05-02"),
        search(
            "bees swarm on granite", by="meaning", first_day="2024-05-02", last_day="2024-05-02"
        ),
        "granite",
    ],
    ids=["meaning", "days", "meaning within days", "bare text"],
)
async def test_each_kind_of_search_brings_its_page_first(api, llm, owner, asked):
    days = ["2024-05-01T23:59:59", "2024-05-02T23:59:59", "2024-05-03T00:00:00"]
    dated = [turn | {"timestamp": day} for turn, day in zip(apart(OTHER_TOPICS), days, strict=True)]
    _, granite, *_ = await memorize_all(api, owner, dated + apart(FILLER[:6]))
    llm.chat = script(plan=plan(asked))
    answer = await research(api, owner, TWO_HOPS)
    assert data(llm.chats[-1])["pages"][0]["page_id"] == granite
    assert granite in ids(answer)


async def test_a_page_asked_for_by_id_is_read_at_more_length(api, llm, owner):
    page_id = await memorize(api, owner, f"My recipe. {'Stir it well. ' * 30}Add saffron last.")
    llm.chat = script(plan=plan(page_ids=[page_id]))
    await research(api, owner, "What is my recipe?")
    assert ["saffron" in request.user for request in llm.chats[1:]] == [False, True]


async def test_a_preview_shows_the_part_that_matches(api, llm, owner):
    await memorize(api, owner, f"{'Stir it well. ' * 30}Add saffron last. {'Serve it. ' * 30}")
    await research(api, owner, "When does the saffron go in?")
    assert "Add saffron last." in data(llm.chats[-1])["pages"][0]["preview"]


async def test_pages_of_another_owner_or_of_none_are_ignored(api, llm, owner):
    foreign = await memorize(api, f"{owner}-other", "The vault code is 9981.")
    own = await memorize(api, owner, "The vault is green.")
    named = [foreign, str(uuid.uuid4()), "page 3", 7, None]
    claims = [finding("Made up.", *named), finding(f"Green, see [{foreign}].", own, foreign)]
    llm.chat = script(plan=plan(search("vault code"), findings=claims, page_ids=named))
    answer = await research(api, owner, "What about the vault?")
    assert ids(answer) == [own]
    assert answer["summary"] == f"Green, see. [{own}]"
    assert not any("code is" in request.user for request in calls(llm, "plan", "reflection"))


@pytest.mark.parametrize(
    "limit",
    [
        {"tags": ["work"]},
        {"conversation_id": "work"},
        {"after": "2025-01-01"},
        {"before": "2025-06-01", "after": "2025-01-01"},
    ],
)
async def test_the_requests_filter_binds_every_search_of_the_agent(api, llm, owner, limit):
    def turn(text, place, day):
        return {"user_message": text, "tags": [place], "conversation_id": place, "timestamp": day}

    turns = [turn("A meeting.", "work", "2025-03-01"), turn("Secret diary.", "home", "2024-03-01")]
    allowed, hidden = await memorize_all(api, owner, turns)
    wide = {"first_day": "2000-01-01", "last_day": "2100-01-01"}
    searches = [search("diary", **wide), search("diary", by="meaning"), search("", **wide)]
    llm.chat = script(plan=plan(*searches, search("turn", by="headers"), page_ids=[hidden]))
    answer = await research(api, owner, "meeting", **limit)
    assert (ids(answer), answer["degraded"]) == ([allowed], [])
    assert not any("Secret" in request.user for request in calls(llm, "plan", "reflection"))


async def test_searches_that_lead_nowhere_push_nothing_out(api, llm, owner):
    await memorize_all(api, owner, apart([*FILLER, *OTHER_TOPICS]))
    llm.chat = script(plan=plan(search("bees"), search("granite"), search("sourdough")))
    for max_tokens in (10, 40, 150, 400, 8_000):
        mid = await found(api, owner, TWO_HOPS, budget="mid", max_tokens=max_tokens)
        high = await found(api, owner, TWO_HOPS, max_tokens=max_tokens)
        assert high[: len(mid)] == mid


async def test_a_model_that_cites_everything_leaves_the_best_in_place(api, llm, owner):
    junk = [f"{text} Note {n}." for text, n in itertools.product(OTHER_TOPICS, range(4))]
    await memorize_all(api, owner, apart([*FILLER, *junk]))
    llm.chat = script(
        plan=plan(search("bees"), search("granite"), search("sourdough")),
        reflection=lambda prompt: reflection(finding("Everything.", *shown(prompt, ""))),
    )
    mid = await found(api, owner, TWO_HOPS, budget="mid", max_tokens=300)
    high = await research(api, owner, TWO_HOPS, max_tokens=300)
    assert set(ids(high)) - set(mid)
    assert ids(high)[0] == mid[0]
    assert set(mid[: len(mid) // 2]) <= set(ids(high))
    cited = {word.strip("[]") for word in high["summary"].split()[1:]}
    assert cited < set(shown(data(llm.chats[-1]), ""))
    assert cited <= set(ids(high))
