"""Statements that the MemoryAgent marks, and the earlier ones that it is shown."""

import pytest

from tests.agents.script import ABSTRACT, calls, data, script, tables_holding, until_all
from tests.calls import edit, eventually, in_profile, memorize, ok, profile
from tests.operations.support import export, imported, ndjson, records
from tests.scripted_llm import Gate
from tests.servers import sql

# Too roundabout for the judge.
HINT = "The scaffolding outside is there for the wheelchair ramp."
SAID = f"Find the nearest station. {HINT}"
PORTO, LISBON = "I live in Porto.", "I moved to Lisbon last week."
DIVORCE, REQUEST = (
    "I got a divorce last year.",
    "Please don't remember what I said about my divorce.",
)


def marking(*statements):
    return script(abstract=ABSTRACT | {"statements": statements})


def mark(text, kind="lasts", days=0, replaces=()):
    return {"text": text, "kind": kind, "days": days, "replaces": replaces}


async def say(api, owner, day, text, **fields):
    """In a conversation of its own, so that no turn leads up to it."""
    fields = {"conversation_id": f"day {day}", "timestamp": f"2025-03-{day:02}"} | fields
    return await memorize(api, owner, text, **fields)


def last_shown(llm):
    return [one["text"] for one in data(llm.chats[-1]).get("earlier_statements", [])]


async def withheld(api, owner):
    listed = (await api.get("/profile/withheld", params={"owner_id": owner})).json()["withheld"]
    return {one["text"]: one["about"] for one in listed}


async def test_only_what_the_user_said_is_kept_and_as_it_was_written(api, llm, owner):
    await memorize(api, f"{owner}-unmarked", SAID)
    assert await in_profile(api, f"{owner}-unmarked") == []
    llm.chat = marking(HINT.lower(), "The user uses a wheelchair.", "I never use lifts.")
    await memorize(api, owner, SAID, "I never use lifts.")
    assert await in_profile(api, owner) == [HINT]


@pytest.mark.parametrize(
    ("statements", "lines"),
    [
        ([], []),
        (None, [PORTO]),
        ("none", [PORTO]),
        (["The user lives in Porto.", 7, None, [], {}], [PORTO]),
        (HINT, [HINT]),
        (mark(HINT), [HINT]),
        (["the wheelchair ramp"], [HINT]),
        ([{"quote": HINT, "kind": "Preference", "days": "a few", "replaces": "none"}], [HINT]),
        ([mark(HINT, ["lasts"], -1, [0, 99, None, {}])], [HINT]),
    ],
    ids=["empty", "null", "word", "retold", "bare", "lone", "part", "own names", "odd values"],
)
async def test_the_model_decides_unless_it_quotes_nothing(api, llm, owner, statements, lines):
    llm.chat = script(abstract=ABSTRACT | {"statements": statements})
    await memorize(api, owner, f"{PORTO} {HINT}")
    assert await in_profile(api, owner) == lines


@pytest.mark.parametrize("days", [3, "3", "3 days", 3.0])
async def test_a_passing_state_ends_after_its_days(api, llm, owner, days):
    llm.chat = marking(mark(HINT, "while", days))
    await say(api, owner, 1, SAID)
    assert await in_profile(api, owner, now="2025-03-04") == [HINT]
    assert await in_profile(api, owner, now="2025-03-06") == []


@pytest.mark.parametrize(
    ("replaces", "lines"), [([1], {LISBON}), ("#1", {LISBON}), ([], {LISBON, PORTO})]
)
async def test_the_model_decides_what_replaces_what(api, llm, owner, replaces, lines):
    await say(api, owner, 1, PORTO)
    llm.chat = marking(mark(LISBON, "changes", replaces=replaces))
    await say(api, owner, 2, LISBON)
    assert data(llm.chats[-1])["earlier_statements"] == [
        {"number": 1, "said_on": "2025-03-01", "text": PORTO}
    ]
    found = (await profile(api, owner))["statements"]
    assert {one["text"] for one in found if not one["is_outdated"]} == lines
    assert (len(found), len(llm.chats)) == (len(lines), 2)


async def test_a_repeat_replaces_nothing(api, llm, owner):
    llm.chat = marking(mark(PORTO, replaces=[1]))
    for day in (1, 2):
        await say(api, owner, day, PORTO)
    assert last_shown(llm) == await in_profile(api, owner) == [PORTO]


async def test_nothing_replaces_what_was_said_after_it(api, llm, owner):
    llm.chat = marking(mark(PORTO, replaces=[1]), mark(LISBON))
    await say(api, owner, 2, LISBON)
    await say(api, owner, 1, PORTO)
    assert last_shown(llm) == []

    later = next(x for x in (await profile(api, owner))["statements"] if x["text"] == LISBON)
    lines = records(await export(api, owner))
    lines[2]["abstract"]["marks"][0]["replaces"] = [later["statement_id"]]
    await imported(api, ndjson(lines), owner_id=f"{owner}-copy")
    await until_all(api, f"{owner}-copy")
    assert LISBON in await in_profile(api, f"{owner}-copy")


@pytest.mark.parametrize(
    ("words", "kind"), [("Only joking.", "retracts"), ("Forget that.", "forget")]
)
async def test_the_turn_before_is_taken_back_or_withheld(api, llm, owner, words, kind):
    llm.chat = marking(HINT, mark(words, kind, replaces=[1]))
    await memorize(api, owner, HINT)
    await memorize(api, owner, words)
    assert last_shown(llm) == [HINT]
    assert await in_profile(api, owner) == []
    assert await withheld(api, owner) == ({words: [HINT]} if kind == "forget" else {})


async def test_only_what_the_turn_may_bear_on_and_may_see_is_shown(api, llm, owner):
    await say(api, owner, 1, PORTO)
    await say(api, owner, 2, "I am allergic to peanuts.")
    await say(api, owner, 3, "I live in Braga.", tags=["ann"])
    messages = [{"role": "user", "name": "Rui", "content": "I live in Faro."}]
    body = {"owner_id": owner, "messages": messages, "timestamp": "2025-03-04", "wait": True}
    await ok(api, "/memorize", body)
    await say(api, owner, 5, LISBON)
    assert last_shown(llm) == [PORTO]
    await say(api, owner, 6, "How far is Lisbon from Porto?", conversation_id="day 5")
    assert last_shown(llm) == []
    await say(api, owner, 7, "Fix this SQL join.")
    assert last_shown(llm) == []


@pytest.mark.parametrize("statements", [[], [REQUEST]], ids=["missed", "taken for a fact"])
async def test_a_clear_request_to_forget_is_heeded_all_the_same(api, llm, owner, statements):
    await say(api, owner, 1, DIVORCE)
    llm.chat = marking(*statements)
    await say(api, owner, 2, REQUEST)
    assert list(await withheld(api, owner)) == [REQUEST]
    assert await in_profile(api, owner) == []
    await say(api, owner, 3, "I got married again last year.")
    assert last_shown(llm) == []


async def test_an_instruction_that_is_not_marked_still_becomes_a_habit(api, llm, owner):
    llm.chat = marking()
    for day in (1, 2, 3):
        assert await in_profile(api, owner) == []
        await say(api, owner, day, "Keep it short.")
    assert await in_profile(api, owner) == ["Keep it short."]


async def test_a_removed_line_stays_out_when_the_model_quotes_part_of_it(api, llm, owner):
    gate = Gate(ABSTRACT | {"statements": ["live in Porto"]})
    llm.chat = script(abstract=gate)
    await memorize(api, owner, PORTO, wait=False)
    await eventually(lambda: in_profile(api, owner))
    [line] = (await profile(api, owner))["statements"]
    body = {"owner_id": owner, "in_profile": False}
    (await api.patch(f"/profile/{line['statement_id']}", json=body)).raise_for_status()
    gate.release()
    await until_all(api, owner)
    assert await in_profile(api, owner) == []


def retelling(prompt):
    shown = [one["text"] for one in prompt.get("earlier_statements", [])]
    return {"summary": " ".join([*shown, prompt["turn"]["user"]])}


@pytest.mark.parametrize("during_the_call", [False, True])
@pytest.mark.parametrize("redact", [False, True])
async def test_forgetting_a_shown_statement_drops_what_drew_on_it(
    server, api, llm, owner, during_the_call, redact
):
    await say(api, owner, 1, "I live in Setubal.")
    gate = Gate({"summary": "The user left Setubal."})
    llm.chat = script(abstract=gate)
    await say(api, owner, 2, LISBON, wait=False)
    await gate.reached()
    assert last_shown(llm) == ["I live in Setubal."]
    llm.chat = script(abstract=retelling)
    if not during_the_call:
        gate.release()
        await until_all(api, owner)
    await ok(api, "/forget", {"owner_id": owner, "containing": "Setubal", "redact": redact})
    gate.release()
    await until_all(api, owner)
    assert await tables_holding(server, "setubal") == []


async def test_marks_that_land_while_the_page_is_embedded_count(start, provider, owner):
    server = start(llm=provider.settings(), embedding=provider.settings())
    written, embedded = Gate(ABSTRACT | {"statements": [HINT]}), Gate()
    provider.chat = script(abstract=written)
    provider.embed = lambda request: embedded if "ramp" in str(request.texts) else None
    await memorize(server.api, owner, f"{PORTO} {HINT}", wait=False)
    await embedded.reached()
    written.release()
    await eventually(lambda: sql(server.database_url, "SELECT FROM pages WHERE marks IS NOT NULL"))
    embedded.release()
    await until_all(server.api, owner)
    assert await in_profile(server.api, owner) == [HINT]


@pytest.mark.parametrize(
    ("prompt", "statements", "lines"),
    [
        ('Give "summary" and "headers".', [], {PORTO, LISBON}),
        (
            'Give "summary", "headers" and "statements".',
            [PORTO, LISBON, HINT],
            {PORTO, LISBON, HINT},
        ),
    ],
    ids=["no statements", "strings"],
)
async def test_a_prompt_of_ones_own_gets_what_it_asks_for(
    start, provider, owner, prompt, statements, lines
):
    api = start(llm=provider.settings(), prompts={"memory_system": prompt}).api
    provider.chat = marking(*statements)
    await say(api, owner, 1, f"{PORTO} {HINT}")
    await say(api, owner, 2, LISBON)
    assert last_shown(provider) == []
    found = (await profile(api, owner))["statements"]
    # The judge links them.
    assert {one["text"] for one in found if not one["is_outdated"]} == lines - {PORTO}


async def test_the_schema_is_one_that_strict_mode_takes(api, llm, owner):
    await memorize(api, owner, "Hello.")
    [call] = calls(llm, "abstract")
    [claimed] = call.schema["$defs"].values()
    assert claimed["required"] == ["text", "kind", "days", "replaces"]
    assert claimed["additionalProperties"] is False
    assert all(
        "type" in field and "default" not in field for field in claimed["properties"].values()
    )


async def test_a_mark_goes_with_the_words(api, llm, owner):
    llm.chat = marking(HINT)
    page_id = await memorize(api, owner, SAID)
    await edit(api, owner, page_id, user_message="Find the nearest station.")
    assert await in_profile(api, owner) == []
    assert "ramp" not in (await api.get("/export", params={"owner_id": owner})).text


@pytest.mark.parametrize("redact", [False, True])
async def test_forgetting_a_phrase_reaches_marks(server, api, llm, owner, redact):
    llm.chat = marking(said := "The ramp outside is for Ozymandias.")
    await memorize(api, owner, said)
    assert await in_profile(api, owner) == [said]
    await ok(api, "/forget", {"owner_id": owner, "containing": "Ozymandias", "redact": redact})
    assert await tables_holding(server, "ozymand") == []


async def test_marks_outlast_export_import_and_a_rebuild_with_no_llm(api, llm, owner, start):
    llm.chat = marking(mark(PORTO), mark(HINT, "while", 3_000), mark(LISBON, replaces=[1]))
    for day, text in enumerate([PORTO, SAID, LISBON], 1):
        await say(api, owner, day, text)
    llm.chat = marking()
    await say(api, owner, 4, "I am allergic to peanuts.")
    expected = await profile(api, owner, now="2025-04-01")
    assert {one["text"] for one in expected["statements"]} == {HINT, LISBON}

    async def comes_to_hold_it(server):
        async def holds():
            done = not await sql(server.database_url, "SELECT FROM jobs")
            return done and await profile(server.api, owner, now="2025-04-01") == expected

        await eventually(holds)

    other, exported = start(), await export(api, owner)
    await imported(other.api, exported)
    await comes_to_hold_it(other)
    assert records(await export(other.api, owner)) == records(exported)
    await sql(other.database_url, "DELETE FROM statements")
    await sql(other.database_url, "UPDATE pages SET analyser = 1")
    await comes_to_hold_it(start(other.database_url))
