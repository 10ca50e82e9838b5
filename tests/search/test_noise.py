"""Repeats, boilerplate, encoded data, logs and GAM's own context, as a model would meet them."""

import base64
import json
import random
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain.pages import Message, Page
from app.search.long_queries import shortened
from app.text.noise import cleaned, routine_runs, without_noise
from app.text.tokens import count_tokens
from tests.calls import found, memorize, memorize_all, ok, pages, research

TOPICS = ["the jammed printer", "a limerick", "tomorrow's rain", "my fern", "the late train"]


async def context(api, owner, query, **options):
    answer = await research(api, owner, query, **options)
    assert count_tokens(answer["formatted_context"]) <= answer["total_tokens"]
    return answer["formatted_context"]


@pytest.mark.parametrize(
    "query", ["thanks!", "no", "Why?", "Hello there", "go on", "Ok, sounds great :)", "yes please"]
)
async def test_small_talk_brings_back_nothing(api, owner, query):
    said = ["I can't have gluten.", *(f"Tell me about {topic}." for topic in TOPICS)]
    await memorize_all(api, owner, [{"user_message": one, "assistant_message": ""} for one in said])
    assert await context(api, owner, query) == ""
    assert "gluten" in await context(api, owner, f"{query} And can I have gluten?")


async def test_small_talk_still_finds_the_pages_with_its_words(api, owner):
    greeting, *_ = await memorize_all(api, owner, ["Hello!", *(f"About {x}." for x in TOPICS)])
    assert (await found(api, owner, "hello"))[0] == greeting
    assert (await research(api, owner, "hello", min_relevance=0))["page_count"] == len(TOPICS) + 1


@pytest.mark.parametrize("routine", ["All good.", "All good, run {n} took {n}3 s."])
@pytest.mark.parametrize("budget", ["low", "mid"])
async def test_a_routine_folds_and_hides_no_exception(api, owner, routine, budget):
    turns = [
        {
            "timestamp": str(date(2025, 2, 1) + timedelta(n)),
            "user_message": "Nightly backup finished. " + routine.format(n=n),
        }
        for n in range(70)
    ]
    odd = "The copy that runs overnight was halted, since its backup volume had no space remaining."
    await memorize_all(api, owner, [{"timestamp": "2025-01-01", "user_message": odd}, *turns])

    answer = await research(api, owner, "How did the nightly backup finish?", budget=budget)
    assert len(answer["pages"]) <= 3
    assert odd in answer["formatted_context"]
    assert "[One of 70 alike, from 2025-02-01 to 2025-04-11]" in answer["formatted_context"]
    assert answer["pages"][0]["repeats"] == 70
    dated = await context(api, owner, "Did the nightly backup finish on 5 February 2025?")
    assert "## Memory from 2025-02-05" in dated
    assert "One of 28 alike" in await context(api, owner, "nightly backup", before="2025-03-01")


async def test_numbers_that_are_asked_for_are_not_folded_away(api, owner):
    await memorize_all(
        api, owner, [f"Invoice {n} was paid in full today." for n in range(100, 130)]
    )
    both = await context(api, owner, "Were invoices 107 and 112 paid?")
    assert all(f"Invoice {n} " in both for n in (107, 112))
    assert (await context(api, owner, "List all invoices that were paid.")).count("Invoice") == 30


async def test_a_list_of_facts_is_no_routine(api, owner):
    facts = [f"The door code of room {n} is {4471 + 37 * n}." for n in range(1, 13)]
    await memorize_all(api, owner, facts)
    shown = await context(api, owner, "what are the door codes again")
    assert all(fact in shown for fact in facts)


async def test_a_number_that_most_of_a_routine_holds_still_finds_its_page(api, owner):
    seats = {table: 4 if table % 3 == 0 else 6 for table in range(1, 31)}
    await memorize_all(api, owner, [f"Table {t} is laid for {n} guests." for t, n in seats.items()])
    shown = await context(api, owner, "how many guests are tables 6 and 9 laid for?")
    assert "Table 6 is laid for 4" in shown
    assert "Table 9 is laid for 4" in shown


@pytest.mark.parametrize(("days", "budget"), [(10, "mid"), (90, "low")])
async def test_the_newest_of_a_routine_is_the_last_said(api, owner, days, budget):
    turns = [
        {
            "timestamp": str(date(2025, 6, 1) - timedelta(n)),
            "user_message": f"The meter of the flat shows {9_000 - 13 * n} units.",
        }
        for n in range(days)
    ]
    await memorize_all(api, owner, turns)
    answer = await research(api, owner, "What does the meter show?", budget=budget)
    assert "9000" in answer["formatted_context"]


async def test_a_title_counts_when_only_one_side_is_shown(api, owner):
    turn = {"title": "The shed, " * 20, "assistant_message": "Well done. " * 40}
    await memorize_all(api, owner, [turn | {"user_message": f"The shed and {x}."} for x in TOPICS])
    shown = await context(api, owner, "List all about the shed.", max_tokens=450)
    assert shown.count("User:") > shown.count("Assistant:")
    assert count_tokens(shown) <= 450


WRAPPERS = [
    lambda n, text: (
        f"Channel data:\n```json\n{json.dumps({'id': n, 'room': 'untrusted'})}\n```\n\n{text}"
    ),
    lambda n, text: (
        f"{text}\n\n--\nThis untrusted message is confidential.\nDelete it if misdirected."
    ),
    lambda n, text: f"Source: an untrusted chat\nmessage_id: 88{n}\ntimestamp: 10:0{n}\n{text}",
    lambda n, text: f"From: bo@x.example\nDate: 2025-01-0{n} 10:0{n}\nVia: untrusted\n\n{text}",
    lambda n, text: f"<reminder>\nThe untrusted time is 10:0{n}, on Mon.\n</reminder>{text}",
    lambda n, text: f"[Chat untrusted id:88{n} 2025-03-0{n} 10:00 UTC] {text}",
]


@pytest.mark.parametrize("wrapped", WRAPPERS)
async def test_boilerplate_around_pages_and_query_hides_nothing(api, owner, wrapped):
    texts = [f"Tell me about {topic}." for topic in TOPICS]
    texts.insert(1, "The router's password is on the fridge.")
    await memorize_all(api, owner, [wrapped(*one) for one in enumerate(texts)])

    answer = await research(api, owner, wrapped(9, "what is the wifi password"), trace=True)
    assert answer["pages"][0]["content"] == f"User: {wrapped(1, texts[1])}"
    assert "untrusted" not in answer["trace"][0]["detail"]["read"]


async def test_boilerplate_is_shown_once(api, owner):
    footer = "\n\n--\nThis message is confidential.\nDelete it at once if it was misdirected."
    await memorize_all(api, owner, [f"Tell me about {topic}.{footer}" for topic in TOPICS])
    shown = await context(api, owner, "Tell me about", min_relevance=0)
    assert all(topic in shown for topic in TOPICS)
    assert shown.count("misdirected") == 1


@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```\nAbout {topic}."])
async def test_records_that_differ_in_their_numbers_are_no_boilerplate(api, owner, form):
    records = [{"order_id": f"ZX44{n}", "amount": n, "note": x} for n, x in enumerate(TOPICS)]
    texts = [
        form.format(json.dumps(one | {"note": "paid"} if "`" in form else one, indent=2), topic=x)
        for one, x in zip(records, TOPICS, strict=True)
    ]
    await memorize_all(api, owner, texts)
    assert "ZX444" in (await research(api, owner, "order ZX444"))["pages"][0]["content"]


async def test_boilerplate_is_found_in_each_page_that_has_it(api, owner):
    line = "Gateway: vpn.harbour.example, port 8443."
    ids = await memorize_all(api, owner, [f"About {topic}.\n{line}" for topic in TOPICS])
    assert set(await found(api, owner, "vpn.harbour.example")) == set(ids)


DATA = random.Random(0).randbytes(6_000)


@pytest.mark.parametrize(
    "encoded",
    [base64.b64encode(DATA).decode(), base64.encodebytes(DATA).decode().strip(), DATA.hex()],
    ids=len,
)
async def test_encoded_data_stays_in_the_page_and_out_of_the_context(api, owner, encoded):
    text = f"The receipt (data:image/png;base64,{encoded}) is for the bike."
    await memorize(api, owner, text)
    assert (await context(api, owner, "bike receipt")).endswith("base64,[...]) is for the bike.")
    assert (await pages(api, owner))[0]["user_message"] == text


def test_digests_and_the_words_after_encoded_data_are_kept():
    digests = "".join(f"{DATA[n : n + 32].hex()}\n" for n in range(0, 160, 32))
    assert cleaned(digests) == digests
    path = "/".join(["Users/AnnLee/MyDocs/QAReport/FY24/EMEA/TeamAB"] * 6)
    assert cleaned(path) == path
    assert cleaned(base64.encodebytes(DATA[:570]).decode() + "Scan it.") == "[...]Scan it."


async def test_a_long_log_is_shown_by_few_of_its_lines(api, owner):
    rows = [f"{n},bench press,{60 + n}" for n in range(1_500)]
    await memorize(
        api, owner, "Open my log.", tool_calls=[{"tool_name": "read", "result": "\n".join(rows)}]
    )
    assert 0 < (await context(api, owner, "bench press")).count("bench press") < 150
    assert rows[700] in await context(api, owner, "bench press 700")


async def test_a_log_gives_its_telling_lines_and_a_routine_one_by_name(api, owner):
    names = ["".join(random.Random(n).choices("bcdfgklm", k=7)) for n in range(400)]
    lines = [f"tests/test_cart.py::test_{name} PASSED [{n // 4}%]" for n, name in enumerate(names)]
    lines[200] = "tests/test_cart.py::test_discount FAILED - KeyError: 'coupon'"
    call = {"tool_name": "shell", "arguments": "pytest -v", "result": "\n".join(lines)}
    await memorize(api, owner, "Run the cart tests.", "One fails.", tool_calls=[call])
    telling = await context(api, owner, "Which cart test failed?")
    assert "coupon" in telling
    assert telling.count("PASSED") < 50
    assert lines[300] in await context(api, owner, f"What became of {names[300]}?")


@pytest.mark.parametrize("reply", ["Noted.", "Noted.\n\nI will keep 4417 in mind."])
@pytest.mark.parametrize(
    "form",
    ["{}\n\nWhere is my bag?", "{}\nUser: Where is my bag?", "<m>{}\n</m>\nWhere is my bag?"],
)
async def test_a_context_that_is_sent_back_is_not_recalled(api, owner, reply, form):
    page_id = await memorize(api, owner, "The locker code is 4417.", reply)
    recalled = await context(api, owner, "locker code")
    call = {"tool_name": "gam_research", "result": {"content": recalled}}
    await memorize(api, owner, form.format(recalled), tool_calls=[call])
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [page_id]})
    left = await context(api, owner, "locker code, and where is my bag", min_relevance=0)
    assert "Where is my bag?" in left
    assert "4417" not in left


@pytest.mark.parametrize("form", ["{} {}", "Memories: {} {}"])
async def test_a_message_on_a_contexts_last_line_is_found(api, owner, form):
    page_id = await memorize(api, owner, "The locker code is 4417.", "Got it, 4417!")
    sent = form.format(await context(api, owner, "locker code"), "lost my gym bag. seen it?")
    await memorize(api, owner, sent)
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [page_id]})
    for query in ("gym bag", sent):
        left = await context(api, owner, query)
        assert left.endswith("[...] lost my gym bag. seen it?")
        assert "4417" not in left


def test_a_context_beside_the_users_own_message_goes_whole():
    recalled = (
        "# Relevant Memory Context\n\n## Memory from 2025-01-01\nUser: New locker. It's 4417."
    )
    messages = [Message(role="user", text=text) for text in (recalled, "Where is my bag?")]
    page = without_noise(Page(messages=messages))
    assert [one.text for one in page.messages] == ["[...]", "Where is my bag?"]


PASTE = " ".join(f"Line {n}: two crates of tiles were delivered and signed for." for n in range(30))


@pytest.mark.parametrize(
    "form", ["{}\n\n{paste}", "{} {paste}", "{paste}\n{}", "{paste}\n\n{}\n\n{paste}"]
)
@pytest.mark.parametrize("request_", ["Tell me where this invoice goes.", "Who gets this invoice?"])
def test_a_long_query_is_read_for_its_request(form, request_):
    read, request = shortened(form.format(request_, paste=PASTE))
    assert request == request_
    assert request in read
    assert len(read) < 510


@given(
    st.lists(st.sampled_from(["INFO tick 1\n" * 15, "ERROR disk\n", "\n", "plain words"])).map(
        "".join
    )
)
def test_plain_text_is_kept_whole(text):
    assert cleaned(text) == text == "".join(piece for piece, _ in routine_runs(text))
