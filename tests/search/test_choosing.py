"""The context holds what matters, with what makes it true, and nothing when nothing matters."""

import hashlib
import string

import pytest

from tests.api.talk import SMALL_TALK
from tests.calls import memorize, memorize_all, ok, research

budgets = pytest.mark.parametrize("budget", ["low", "mid"])


@pytest.fixture
async def ask(api, owner):
    """Asks an owner who has made some small talk."""
    turns = [
        {"user_message": said, "assistant_message": reply, "timestamp": f"2025-01-{day:02}"}
        for day, (said, reply) in enumerate(SMALL_TALK, 1)
    ]
    await memorize_all(api, owner, turns)

    async def context(query, **options):
        return (await research(api, owner, query, **options))["formatted_context"]

    return context


async def talk(api, owner, day, *lines, **fields):
    """One conversation. The lines are the user's and the assistant's in turn."""
    turns = [
        {"user_message": said, "assistant_message": reply, "timestamp": f"2025-{day}T09:{at:02}Z"}
        | {"conversation_id": day, **fields}
        for at, (said, reply) in enumerate(zip(lines[::2], [*lines[1::2], "Right."], strict=False))
    ]
    return await memorize_all(api, owner, turns)


@budgets
@pytest.mark.parametrize(
    "query",
    ["Who designed the Eiffel Tower?", "What is the atomic number of tin?", "🦄", "thanks!"],
)
async def test_a_request_that_memory_has_nothing_for_gets_nothing(ask, query, budget):
    assert await ask(query, budget=budget) == ""


@budgets
@pytest.mark.parametrize("query", ["Who composed The Four Seasons?", "cheers!"])
async def test_a_request_that_only_shares_a_topic_gets_a_line_at_most(ask, query, budget):
    assert (await ask(query, budget=budget)).count("User: ") <= 1
    assert await ask(query, budget=budget, min_relevance=0.4) == ""


async def test_a_reply_that_adds_nothing_is_left_out(api, owner, ask):
    reply = "Thank you for telling me. Is there anything else that I can help you with today? " * 4
    await memorize(api, owner, "My locker at the pool is number 212.", reply)
    shown = await ask("Which locker is mine at the pool?")
    assert "number 212" in shown
    assert "Thank you" not in shown


@budgets
async def test_a_short_answer_has_its_question_at_any_budget(api, owner, ask, budget):
    await talk(
        api, owner, "03-01", "Fill in the form.", "Of course. Which town were you born in?", "Tartu"
    )
    shown = [await ask("Tartu", budget=budget, max_tokens=size) for size in (30, 40, 50, 80, 999)]
    assert all("were you born in?" in one for one in shown if "Tartu" in one)
    assert "Tartu" in shown[-1]


async def test_a_question_that_a_filter_hides_stays_hidden(api, owner):
    when = {"conversation_id": "c", "timestamp": "2025-03-01"}
    await memorize(api, owner, "Go on.", "Is the merger with Acme signed?", tags=["board"], **when)
    await memorize(api, owner, "yes, on Friday", tags=["staff"], **when)
    answer = await research(api, owner, "Friday", tags=["staff"])
    assert [page["content"] for page in answer["pages"]] == ["User: yes, on Friday"]


@pytest.mark.parametrize(
    ("claim", "correction", "query"),
    [
        ("I inherited a castle in Perthshire", "ok that was a joke", "castle"),
        ("The viewing is on Monday at four.", "sorry, I meant Tuesday", "When is the viewing?"),
    ],
)
async def test_a_claim_has_the_correction_that_follows_it(
    api, owner, ask, claim, correction, query
):
    await talk(api, owner, "03-01", claim, "I see.", correction)
    shown = [await ask(query, max_tokens=size) for size in (30, 40, 50, 999)]
    assert all(correction in one for one in shown if claim in one)
    assert claim in shown[-1]


async def test_a_claim_has_a_correction_from_weeks_later(api, owner, ask):
    await talk(api, owner, "03-01", "Invite Oriel Vance and the two auditors to the retreat.")
    await talk(api, owner, "04-10", "Please remove Oriel Vance from that list after all.")
    assert "remove Oriel Vance" in await ask("Are the auditors coming?", min_relevance=0.6)


@budgets
@pytest.mark.parametrize("count", [9, 24, 130])
async def test_a_sum_gets_every_part(api, owner, ask, count, budget):
    fares = [f"Took a taxi home, {11 + 3 * at} pounds." for at in range(count)]
    await memorize_all(api, owner, fares)
    shown = await ask("What have I spent on taxis altogether?", budget=budget)
    assert [fare for fare in fares if fare not in shown] == []


async def test_pages_that_differ_only_in_a_sign_all_come(api, owner, ask):
    tests = [
        f"Keep the rows where age {sign} cutoff" for sign in ("<", ">", "<=", ">=", "==", "!=")
    ]
    await memorize_all(api, owner, tests)
    shown = await ask("Which rows did we keep, by age and cutoff?")
    assert [one for one in tests if one not in shown] == []


async def test_an_id_in_a_header_that_many_share_is_found(api, owner):
    asks = ["Reopen it.", "Who has it?", "Close it.", "Any news?", "Escalate.", "Merge them."]
    cases = [f"[Case HR-{700 + at}, desk {at}, urgency low] {one}" for at, one in enumerate(asks)]
    await memorize_all(api, owner, cases)
    for query in ("HR-704", "[Case HR-704, desk 4, urgency low] What now?"):
        assert (await research(api, owner, query))["pages"][0]["content"] == f"User: {cases[4]}"


async def test_a_line_that_other_pages_have_is_still_said(api, owner):
    boats = ["Heron", "Tern", "Petrel", "Skua", "Fulmar", "Gannet"]
    verdict = "Verdict: not seaworthy, keep ashore."
    await memorize_all(api, owner, [f"Survey of the {boat}.\n{verdict}" for boat in boats])
    best, *_ = (await research(api, owner, "Can the Gannet sail?"))["pages"]
    assert best["content"] == f"User: Survey of the Gannet.\n{verdict}"


@pytest.mark.parametrize("form", ["0x{}", "{}", "sha256-{}", "/nix/store/{}-openssl/lib/engines"])
async def test_each_of_a_list_of_hashes_or_paths_is_found(api, owner, form):
    items = [form.format(hashlib.sha256(bytes([at])).hexdigest()) for at in range(12)]
    await memorize(api, owner, "Pinned:\n" + "\n".join(items) + "\n")
    assert items[5] in (await research(api, owner, items[5]))["formatted_context"]


@pytest.mark.parametrize("wanted", [{"tags": ["a"]}, {"metadata": {"team": "a"}}])
async def test_a_wide_filter_finds_its_only_hit_behind_many_better_ones(start, owner, wanted):
    api = start(enrichment={"enabled": False}).api
    names = [
        "".join(string.ascii_lowercase[n // 26**at % 26] for at in range(3)) for n in range(1_100)
    ]
    ours, theirs = ({"tags": [team], "metadata": {"team": team}} for team in "ab")
    notes = [ours | {"text": f"Shelf {name}"} for name in names]
    notes += [theirs | {"text": f"sorrel {name} sorrel"} for name in names]
    notes += [
        ours | {"text": "By the old mill we picked nettles, wild garlic and some sorrel too."}
    ]
    for at in range(0, len(notes), 1_000):
        await memorize_all(api, owner, notes[at : at + 1_000], wait=False)
    answer = await research(api, owner, "sorrel", budget="low", **wanted)
    assert "old mill" in answer["formatted_context"]


@pytest.mark.parametrize("request_", ["Why?", "What is that?", "???", ""])
async def test_a_pasted_log_stands_for_a_request_with_no_words_of_its_own(
    api, owner, ask, request_
):
    await memorize(api, owner, "The spooler stalls whenever its cache volume is full.")
    log = "".join(
        f"09:{at:02}:00 WARN spooler stalls, cache volume at 9{at}%\n" for at in range(15)
    )
    assert "whenever its cache" in await ask(log + request_)


@pytest.mark.parametrize("query", ["Summarize my API key rotation", "list all order ids"])
async def test_every_word_of_a_query_is_looked_up(api, owner, query):
    await memorize(api, owner, "Hello.")
    [step, *_] = (await research(api, owner, query, trace=True))["trace"]
    assert {"key", "order"} & set(step["detail"]["terms"])


async def test_a_new_subject_is_not_drowned_by_the_chat(api, owner, ask):
    tent, _ = await memorize_all(api, owner, ["My tent is a Hilleberg.", "My oven is a Rayburn."])
    chat = ["My oven will not light.", "Check the oven's pilot flame.", "What tent do I have?"]
    messages = [{"role": ("user", "assistant")[at % 2], "content": x} for at, x in enumerate(chat)]
    answer = await ok(api, "/research", {"owner_id": owner, "messages": messages})
    assert answer["pages"][0]["page_id"] == tent


async def test_recent_context_says_what_a_follow_up_refers_to(api, owner, ask):
    await memorize_all(api, owner, ["Noor cannot eat sesame.", "The shed key is under the pot."])
    assert "sesame" not in await ask("and for her?")
    assert "sesame" in await ask(
        "and for her?", recent_context="Noor is visiting. What can I cook?"
    )


async def test_a_word_in_the_chat_takes_no_short_answer_away(api, owner, ask):
    await talk(
        api, owner, "03-01", "I need a prescription", "Are you allergic to penicillin?", "No"
    )
    said = {"system": "No emojis.", "assistant": "No", "user": "Am I allergic to penicillin?"}
    messages = [{"role": role, "content": text} for role, text in said.items()]
    answer = await ok(api, "/research", {"owner_id": owner, "messages": messages})
    assert "penicillin?\n\nUser: No" in answer["formatted_context"]


async def test_a_question_need_not_be_the_replys_last_sentence(api, owner, ask):
    await talk(
        api, owner, "03-01", "Next.", "Good. What is your blood type? No hurry.", "O negative"
    )
    assert "What is your blood type? No hurry." in await ask("O negative")


async def test_a_long_reply_that_repeats_a_claim_has_its_correction(api, owner, ask):
    reply = "As your flight is on Tuesday, pack a raincoat. " + "The fjords can be windy. " * 40
    await talk(api, owner, "03-01", "My flight is on Tuesday", reply, "sorry I meant Wednesday")
    assert "Wednesday" in await ask("raincoat", min_relevance=0.6)


async def test_a_count_of_the_same_words_shows_their_days(api, owner, ask):
    days = [f"2025-0{month}-{day}" for month in (2, 3, 4) for day in (10, 14, 21, 27)]
    await memorize_all(api, owner, [{"user_message": "Swam today.", "timestamp": x} for x in days])
    shown = await ask("How many times did I swim in March 2025?")
    assert [day for day in days if "-03-" in day and day not in shown] == []
