"""`/memorize` with `messages`, `text` and `document_id`."""

import asyncio
import json
import random
from pathlib import Path

import pytest
from anthropic import types as anthropic
from openai.types import chat, responses

from app.api.schemas.memorize import TurnBody
from app.domain.limits import MAX_PAGES_SENT
from tests.calls import found, memorize, ok, pages, post, research

AI_SDK = json.loads((Path(__file__).parent / "fixtures/ai-sdk.json").read_bytes())
QUESTION, ARGUMENTS = "Weather in Oslo?", {"city": "Oslo"}


def dumped(*messages):
    return json.loads(json.dumps(messages, default=lambda model: model.model_dump(mode="json")))


def openai_chat():
    function = {"name": "sky", "arguments": json.dumps(ARGUMENTS)}
    call = chat.ChatCompletionMessageFunctionToolCall(id="c", type="function", function=function)
    return dumped(
        chat.ChatCompletionUserMessageParam(role="user", content=QUESTION),
        chat.ChatCompletionMessage(role="assistant", tool_calls=[call]),
        chat.ChatCompletionToolMessageParam(role="tool", tool_call_id="c", content="3 °C"),
        chat.ChatCompletionMessage(role="assistant", content="Cold."),
    )


def openai_responses():
    thought = [{"type": "reasoning_text", "text": "I should look."}]
    text = responses.ResponseOutputText(type="output_text", text="Cold.", annotations=[])
    return dumped(
        responses.EasyInputMessage(role="user", content=[{"type": "input_text", "text": QUESTION}]),
        responses.ResponseReasoningItem(type="reasoning", id="r", summary=[], content=thought),
        responses.ResponseFunctionToolCall(
            type="function_call", id="f", call_id="c", name="sky", arguments=json.dumps(ARGUMENTS)
        ),
        responses.ResponseFunctionToolCallOutputItem(
            type="function_call_output", id="o", call_id="c", output="3 °C", status="completed"
        ),
        responses.ResponseOutputMessage(
            type="message", id="m", role="assistant", status="completed", content=[text]
        ),
    )


def anthropic_blocks():
    def reply(*content):
        usage = anthropic.Usage(input_tokens=1, output_tokens=1)
        return anthropic.Message(
            id="m", type="message", role="assistant", model="m", content=content, usage=usage
        )

    output = [anthropic.TextBlockParam(type="text", text="3 °C")]
    result = anthropic.ToolResultBlockParam(type="tool_result", tool_use_id="c", content=output)
    return dumped(
        {"role": "user", "content": QUESTION},
        reply(
            anthropic.ThinkingBlock(type="thinking", thinking="I should look.", signature="s"),
            anthropic.ToolUseBlock(type="tool_use", id="c", name="sky", input=ARGUMENTS),
        ),
        {"role": "user", "content": [result]},
        reply(anthropic.TextBlock(type="text", text="Cold.")),
    )


def script(words):
    """A word's first letter gives its role. `c1` calls a tool, and `t1` is that call's result."""
    roles = {"u": "user", "a": "assistant", "s": "system", "t": "tool"}
    return [
        {"role": "assistant", "tool_calls": [{"id": word[1:], "function": {"name": word}}]}
        if word[0] == "c"
        else {"role": roles[word[0]], "content": word, "tool_call_id": word[1:]}
        for word in words.split()
    ]


async def send(api, owner, messages, **fields):
    messages = script(messages) if isinstance(messages, str) else messages
    return await ok(api, "/memorize", {"owner_id": owner, "messages": messages, **fields})


async def stored(api, owner):
    return await pages(api, owner, order="oldest")


async def words(api, owner):
    def of(message):
        for call in message.get("tool_calls") or []:
            yield from (call["tool_name"], call["result"])
        yield message["content"]

    return ", ".join(
        " ".join(word for message in page["messages"] for word in of(message) if word)
        for page in await stored(api, owner)
    )


@pytest.mark.parametrize(
    "messages",
    [openai_chat(), openai_responses(), anthropic_blocks(), AI_SDK["model"], AI_SDK["ui"]],
    ids=["chat", "responses", "anthropic", "ai-model", "ai-ui"],
)
async def test_what_a_framework_hands_over_is_one_turn(api, owner, messages):
    answer = await send(api, owner, messages)
    [page] = await stored(api, owner)
    assert answer["page_ids"] == [answer["page_id"]] == [page["page_id"]]
    assert page["user_message"].removesuffix("\n\n[file]") == QUESTION
    assert page["assistant_message"] == "Cold."
    [call] = page["tool_calls"]
    assert (call["tool_name"], call["result"]) == ("sky", "3 °C")
    assert call["arguments"] in (ARGUMENTS, json.dumps(ARGUMENTS))


async def test_speakers_keep_their_names_and_times(api, owner):
    messages = [
        {"role": "user", "name": "Ann", "content": "I play oboe.", "timestamp": "2025-03-01"},
        {"role": "user", "name": "Bob", "content": "I play drums.", "timestamp": "2025-03-02"},
        {"role": "assistant", "name": "Max", "content": "Form a band."},
    ]
    answer = await send(api, owner, messages)
    listed = await stored(api, owner)
    assert [page["page_id"] for page in listed] == answer["page_ids"]
    assert [page["created_at"][:10] for page in listed] == ["2025-03-01", "2025-03-02"]
    context = (await research(api, owner, "Who plays drums?", min_relevance=0))["formatted_context"]
    assert "Bob: I play drums.\nMax: Form a band." in context


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("a0 a1 s1 u1 u2 t9 a2 s2", "a0 a1, s1 u1, u2 tool t9 a2 s2"),
        ("u1 a1, u1 a1, u2 a2, u1 a1 u2 a2 u3 a3", "u1 a1, u2 a2, u3 a3"),
        ("u1, c1, t1, a1, a1, a2, u1 c1 t1 a1 a2 u2", "u1 c1 t1 a1 a2, u2"),
        ("u1 a1, a1 a2 u2", "u1 a1 a2, u2"),
        ("u1 a1, u2 a2, u2 a2, u1 a1", "u1 a1, u2 a2, u2 a2, u1 a1"),
        ("u1 a1 u1 a1, u1 a1 u1 a1", "u1 a1, u1 a1"),
        ("u1 a1 u2 a2 u3 a3, u1 a1 uX aX u3 a3 u4", "u1 a1, u2 a2, u3 a3, uX aX, u4"),
        ("u2, u3, u1 u2 u3, u1 u2 u3 u4", "u2, u3, u1, u4"),
        ("u1 u2, u3 u4, u5, u3 u4", "u1, u2, u3, u4, u5"),
        ("s1 u1 a1, s1 u2 a2, s2 u1 a1 u2 a2 u3, s2", "s1 u1 a1, u2 a2, s2 u3"),
        ("s1 u1, s1 a1, s2 a2", "s2 s1 u1 a1 a2"),
    ],
)
async def test_each_message_of_a_conversation_is_stored_once(api, owner, sent, kept):
    for messages in sent.split(","):
        assert (await send(api, owner, messages, conversation_id="c"))["page_ids"]
    assert await words(api, owner) == kept


@pytest.mark.parametrize("seed", range(4))
async def test_new_messages_and_whole_histories_in_any_mix(api, owner, seed):
    chance = random.Random(seed)
    shapes = [chance.choice(["ua", "ua", "u", "uaa", "ucta", "uactcta"]) for _ in range(6)]
    turns = [
        [f"{role}{n}.{at - (role == 't')}" for at, role in enumerate(shape)]
        for n, shape in enumerate(shapes)
    ]
    said, end = [word for turn in turns for word in turn], 0
    while end < len(said):
        start, end = chance.choice([0, end]), end + chance.randint(1, 4)
        await send(api, owner, " ".join(said[start:end]), conversation_id="c", tags=[str(seed)])
    assert await words(api, owner) == ", ".join(map(" ".join, turns))
    again = await send(api, owner, " ".join(said), conversation_id="c")
    assert again["page_ids"] == [page["page_id"] for page in await stored(api, owner)]
    assert not again["created"]


async def test_a_turn_is_completed_under_its_id_also_with_no_conversation(api, owner):
    draft = await send(api, owner, "u1 c1", idempotency_key="1")
    whole = await send(api, owner, "u1 c1 t1 a1", idempotency_key="2")
    await send(api, owner, "u1 c1 t1 a1 u2 a2")
    assert whole["page_id"] == draft["page_id"]
    assert await words(api, owner) == "u1 c1 t1 a1, u2 a2"
    assert {(p["conversation_id"], p["document_id"]) for p in await stored(api, owner)} == {
        (None, None)
    }


async def test_a_new_key_or_time_shows_that_a_turn_was_said_again(api, owner):
    for key in "122":
        await send(api, owner, "u1 a1", conversation_id="keys", idempotency_key=key)
    for day in "1221":
        message = {"role": "user", "content": "u2", "timestamp": f"2025-03-0{day}"}
        await send(api, owner, [message], conversation_id="times")
    assert await words(api, owner) == "u2, u2, u1 a1, u1 a1"


async def test_a_reply_to_an_edited_question_does_not_double_it(api, owner):
    page_id = (await send(api, owner, "u1", conversation_id="c"))["page_id"]
    await api.patch(f"/pages/{page_id}", json={"owner_id": owner, "user_message": "uX"})
    await send(api, owner, "a1", conversation_id="c")
    assert await words(api, owner) == "uX, a1"


async def test_a_forgotten_turn_stays_away_when_the_whole_history_comes(api, owner):
    ids = [(await send(api, owner, f"u{n}", conversation_id="c"))["page_id"] for n in "123"]
    await ok(api, "/forget", {"owner_id": owner, "page_ids": ids[1:2]})
    await send(api, owner, "u1 u2 u3 u4", conversation_id="c")
    assert await words(api, owner) == "u1, u3, u4"


@pytest.mark.parametrize("fields", [{}, {"conversation_id": "c"}, {"document_id": "d"}])
async def test_one_key_covers_several_pages(api, owner, fields):
    await send(api, owner, "u1 a1 u2 a2", **fields)
    body = {"owner_id": owner, "idempotency_key": "k", **fields}
    sent = (send(api, owner, "u1 a1 u2 a2 u3 u4", **body) for _ in range(3))
    answers = await asyncio.gather(*sent)
    assert sorted(answer["created"] for answer in answers) == [False, False, True]
    assert len({tuple(answer["page_ids"]) for answer in answers}) == 1
    for other in ("u1", "u1 a1 u2 a2 u3 u4 u5"):
        assert (await post(api, "/memorize", body | {"messages": script(other)})).status_code == 409
    assert await words(api, owner) == "u1 a1, u2 a2, u3, u4"


async def test_the_items_of_a_batch_build_on_each_other(api, owner):
    items = [{"messages": script(one), "conversation_id": "c"} for one in ("u1", "a1 u2", "u2 a2")]
    items += [{"text": text, "document_id": "d"} for text in ("Old", "New")]
    answer = await ok(api, "/memorize/batch", {"turns": [{"owner_id": owner, **i} for i in items]})
    assert await words(api, owner) == "u1 a1, u2 a2, New"
    assert [len(item["page_ids"]) for item in answer["pages"]] == [1, 2, 1, 1, 1]


def manual(second):
    return f"# Boat\n\nIt is red.\n\n# Engine\n\n{second}\n\n# Sails\n\nThere are two.\n"


async def test_a_document_sent_again_leaves_the_new_version_and_its_unchanged_pages(api, owner):
    async def add(text, **fields):
        body = {"owner_id": owner, "text": text, "title": "boat.md", "document_id": "d", **fields}
        return await ok(api, "/memorize", body)

    first = await add(manual("It burns diesel."), timestamp="2025-01-01")
    assert await add(manual("It burns diesel.")) == first | {"created": False}
    second = await add(manual("It is electric."), timestamp="2025-06-01", tags=["new"])
    same = [old == new for old, new in zip(first["page_ids"], second["page_ids"], strict=True)]
    assert same == [True, False, True]
    listed = await stored(api, owner)
    assert "".join(page["text"] for page in listed) == manual("It is electric.")
    assert {(page["created_at"][:10], *page["tags"]) for page in listed} == {("2025-06-01", "new")}
    assert "diesel" not in (await research(api, owner, "diesel"))["formatted_context"]

    edit = {"owner_id": owner, "text": "It is blue."}
    assert (await api.patch(f"/pages/{first['page_ids'][0]}", json=edit)).status_code == 200
    await add(manual("It is electric."))
    assert "".join(page["text"] for page in await stored(api, owner)) == manual("It is electric.")


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "# A\nb\n" * 300_000, "document_id": "d", "idempotency_key": "k"},
        # The slip at the end is never reached.
        {"messages": [*script("u1") * 20_002, {"content": "x"}]},
    ],
    ids=["text", "messages"],
)
async def test_reading_stops_one_page_past_the_limit(api, owner, fields):
    assert len(TurnBody(**fields).sending().pages) == MAX_PAGES_SENT + 1
    body = {"owner_id": owner, **fields}
    for route, sent in [("/memorize", body), ("/memorize/batch", {"turns": [body]})]:
        response = await post(api, route, sent)
        assert (response.status_code, "20000 turns" in response.text) == (413, True)
    assert await stored(api, owner) == []


async def test_a_document_is_the_same_thing_in_hindsights_protocol(api, owner):
    await send(api, owner, "u1 a1 u2 a2", document_id="d")
    kept = (await stored(api, owner))[0]["page_id"]
    item = {"content": "User: u1\nAssistant: a1\nUser: u3", "document_id": "d"}
    await ok(api, f"/v1/default/banks/{owner}/memories", {"items": [item], "async": True})
    assert await words(api, owner) == "u1 a1, u3"
    assert (await found(api, owner, "u1"))[0] == kept


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"messages": []}, "or else messages or text"),
        ({"messages": script("u1"), "text": "x"}, "messages and text were given together"),
        ({"text": "x", "tool_calls": [{"tool_name": "t"}]}, "user_message and text"),
        ({"messages": [{"role": "user", "content": " "}]}, "messages: none of them holds"),
        ({"messages": [*script("u1"), "hi"]}, "messages[1]"),
        *(
            ({"messages": [*script("u1"), message]}, f"turns[1].messages[1]: {cause}")
            for message, cause in [
                ({"content": "x"}, "it has no `role`"),
                ({"type": "usr", "content": "x"}, "it has no `role`, and its `type` 'usr'"),
                ({"role": "user", "content": [{"txt": "x"}]}, "a part needs"),
                ({"role": "judge", "content": "x"}, "the role 'judge'"),
                ({"role": "user", "contnet": "x"}, "it has no `content`"),
                ({"role": "user", "content": 7}, "`content` must be"),
                ({"role": "user", "content": [{"type": "text", "txt": "x"}]}, "a part needs"),
                ({"role": "user", "content": "x", "timestamp": "soon"}, "timestamp is not a time"),
                ({"role": "user", "content": "x", "name": "n" * 256}, "a name is past"),
                ({"role": "assistant", "tool_calls": "x"}, "`tool_calls` must be a list"),
            ]
        ),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
async def test_bad_input_is_named_and_stores_nothing(api, owner, fields, cause):
    items = [{"owner_id": owner, "text": "Fine."}, {"owner_id": owner, **fields}]
    response = await post(api, "/memorize/batch", {"turns": items})
    assert (response.status_code, cause in response.json()["detail"]) == (422, True), response.text
    assert await stored(api, owner) == []


@pytest.mark.parametrize("fields", [{}, {"conversation_id": "c"}], ids=["no id", "id"])
@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("u1+a1, u2+a2, u1 a1 u2 a2 u3 a3", "u1 a1, u2 a2, u3 a3"),
        ("u1+a1, u2+a2, u3+a3, u2 a2 u3 a3 u4", "u1 a1, u2 a2, u3 a3, u4"),
        ("u1 a1 u2 a2, u3+a3, u1 a1 u2 a2 u3 a3 u4", "u1 a1, u2 a2, u3 a3, u4"),
        ("u1+a1, u1+a1, u1 a1 u1 a1 u1 a1", "u1 a1, u1 a1, u1 a1"),
        ("u1+, +a1, u2+, +a2, u1 a1 u2 a2 u3", "u1, a1, u2, a2, u3"),
        ("u1+a1, u2+, u1 a1 u2 a2", "u1 a1, u2 a2"),
        ("u1+a1, u2+a2, u1 c1 t1 a1 u2 a0 a2 u3", "u1 a1, u2 a2, u3"),
        ("u1 a1 u2 a2, uX+aX, u2 a2 u3 a3", "u1 a1, u2 a2, uX aX, u3 a3"),
        ("u1+a1, u1 a1 u2 a2, u3+a3, u1 a1 u2 a2 u3 a3", "u1 a1, u2 a2, u3 a3"),
    ],
)
async def test_turns_sent_singly_and_then_as_a_history(api, owner, fields, sent, kept):
    """`u+a` is sent as `user_message` and `assistant_message`."""
    for one in sent.split(", "):
        if "+" in one:
            await memorize(api, owner, *one.split("+"), wait=False, **fields)
        else:
            await send(api, owner, one, **fields)
    assert await words(api, owner) == kept


async def test_a_history_may_bring_the_times_and_names_that_its_turns_lacked(api, owner):
    ids = [await memorize(api, owner, f"u{n}", f"a{n}", conversation_id="c") for n in "12"]
    more = {"name": "Ann", "timestamp": "2025-03-01T10:00"}
    answer = await send(api, owner, [m | more for m in script("u1 a1 u2 a2")], conversation_id="c")
    assert (answer["page_ids"], answer["created"]) == (ids, False)


async def test_a_completed_turn_keeps_its_key(api, owner):
    fields = {"conversation_id": "c", "idempotency_key": "k", "wait": False}
    page_id = await memorize(api, owner, "u1", **fields)
    await send(api, owner, "a1", conversation_id="c")
    assert await memorize(api, owner, "u1", **fields) == page_id
    assert await words(api, owner) == "u1 a1"


@pytest.mark.parametrize("said", ["u1", "u1 a1", "u1 a1 u2 a2"])
async def test_a_document_may_change_its_kind(api, owner, said):
    for _ in range(2):
        await send(api, owner, said, document_id="d")
        assert {page["kind"] for page in await stored(api, owner)} == {"turn"}
        await ok(api, "/memorize", {"owner_id": owner, "document_id": "d", "text": "u1"})
        assert [(page["kind"], page["text"]) for page in await stored(api, owner)] == [
            ("note", "u1")
        ]
