"""The forms in which transcripts arrive."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api.schemas.fields import read_time, storable_json
from app.domain.pages import Message, ToolCall
from app.transcripts import retained

MESSAGES = [("user", "Hi\nthere"), ("assistant", "Hello"), ("user", "Tea?"), ("assistant", "Yes")]
AS_JSON = [{"role": role, "content": text} for role, text in MESSAGES]


def written(form, gap="\n", name=str):
    return gap.join(form.format(role=name(role), text=text) for role, text in MESSAGES)


def turns(content):
    return retained.read(content, read_time, storable_json)


def read(content):
    return [(turn.user_message, *filter(None, [turn.assistant_message])) for turn in turns(content)]


@pytest.mark.parametrize(
    "content",
    [
        written("[{role}]\n{text}", "\n\n"),
        written("[{role}]\r\n{text}", "\r\n\r\n"),
        written("[{role}]\n{text}"),
        written("[role: {role}]\n{text}\n[{role}:end]", "\n\n"),
        written("[{role}]: {text}"),
        written("[{role}] {text}", name=str.title),
        written("{role}: {text}"),
        written("{role}: {text}", "\n\n", str.upper),
        written("{role}: {text}", name={"user": "Human", "assistant": "AI"}.get),
        written("{role}: {text}", name={"user": "Customer", "assistant": "Agent"}.get),
        written("{role}: {text}", name={"user": "User", "assistant": "Agent"}.get),
        written("{role}: {text}", name={"user": "Human", "assistant": "Ai"}.get),
        written("**{role}:** {text}", "\n\n", str.title),
        written("{role} (2025-03-10T09:00:00Z): {text}"),
        "\ufeff\n" + written("{role}: {text}") + "\n",
        json.dumps(AS_JSON),
        json.dumps({"messages": AS_JSON}, indent=2),
        json.dumps({"model": "x", "messages": AS_JSON}),
        json.dumps([AS_JSON[:2], AS_JSON[2:]]),
        "\n".join(map(json.dumps, AS_JSON)),
        json.dumps([{"role": r, "content": [{"type": "text", "text": t}]} for r, t in MESSAGES]),
    ],
)
def test_every_form_gives_the_same_turns(content):
    assert read(content) == [("Hi\nthere", "Hello"), ("Tea?", "Yes")]


@pytest.mark.parametrize(
    "content",
    [
        "Alice works at Google.\n\nShe likes tea.",
        "AI: a short history",
        "System: Debian 12\nModel: X200",
        "Meeting (2025-03-10): we chose Porto",
        "My config:\n[user]\nname = ann",
        "[system]\nBe brief",
        '{"role": "admin", "name": "Ann"}',
        '{"title": "Trip", "messages": []}',
        '{"title": "Trip", "messages": ["Hi"]}',
        '[{"role": "user", "content": "Hi"}, 3]',
        '[{"role": "engineer", "content": "On call", "phone": "555"}]',
        '[{"role": "admin", "content": "Full access"}, {"role": "user", "content": "Reads"}]',
        "GET /index.html\nUser: bob\nAgent: Mozilla/5.0 (X11; Linux)",
        "User: bob\nAgent: Mozilla/5.0",
        "Ai: Shall we meet?\nKen: At noon.\nAi: Good.",
        "user: postgres\npassword: secret",
        "# who may deploy\nuser: Ann Lee\nagent: runner\nhosts:\n  - web",
        "[user]\nname = ann\n[core]\neditor = vi",
        "[]",
        "[" * 100_000,
    ],
    ids=lambda content: content[:20],
)
def test_other_text_is_not_a_transcript(content):
    assert turns(content) == []


def test_labels_of_another_form_stay_text():
    asked = "Fix this:\n[user]\nname = ann\nAssistant: no"
    assert read(f"[user]\n{asked}\n\n[assistant]\nDone") == [(asked, "Done")]
    report = "It fails.\nSystem: Debian\nModel: X200"
    assert read(f"User: {report}\nAssistant: Sorry") == [(report, "Sorry")]
    for pasted in ("See:\nAgent: Mozilla/5.0", "Ai wrote:\nAi: hello", "See:\nCustomer: Acme"):
        assert read(f"User: {pasted}\nAssistant: I see.") == [(pasted, "I see.")]


def test_a_heading_is_kept():
    [turn] = turns("Support chat\nUser: Hi\nAssistant: Hello")
    assert turn.messages[:2] == [Message("heading", "Support chat"), Message("user", "Hi")]
    prose = "word " * 200 + "end"
    assert read(f"{prose}\nUser: Hi\nAssistant: Hello") == [(f"{prose}\nHi", "Hello")]


def test_people_keep_their_names_and_times():
    content = "Alice (2024-03-15T09:00:00Z): Hi Bob\nBob (2024-03-16 10:00): Hi"
    assert read(content) == [("Alice: Hi Bob",), ("Bob: Hi",)]
    assert turns(content)[1].messages[0].said_at == datetime(2024, 3, 16, 10, tzinfo=UTC)
    content = "Ai (2024-03-15 09:00): Hi Ken\nKen (2024-03-15 09:01): Hi"
    assert read(content) == [("Ai: Hi Ken",), ("Ken: Hi",)]


def test_instructions_and_tools_stay_with_their_turn():
    messages = [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": "Weather?\0"},
        {"role": "assistant", "tool_calls": [{"function": {"name": "sky", "arguments": "{}"}}]},
        {"role": "tool", "content": "rain"},
        {"role": "assistant", "content": [{"type": "tool_use", "name": "wind", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "content": "calm"}]},
        {"role": "assistant", "content": "Wet"},
    ]
    [turn] = turns(json.dumps(messages))
    assert turn.messages == [
        Message("system", "Be brief"),
        Message("user", "Weather?\ufffd"),
        Message("assistant", tool_calls=[ToolCall("sky", "{}")]),
        Message("tool", "rain"),
        Message("assistant", tool_calls=[ToolCall("wind", {})]),
        Message("tool", tool_calls=[ToolCall("tool", result="calm")]),
        Message("assistant", "Wet"),
    ]


PIECES = ["[user]", "[assistant]", "[role: tool]", "User: ", "AI: ", "System: ", "\n", "\n\n", "#"]


@given(st.lists(st.sampled_from(PIECES)))
def test_no_word_is_lost(pieces):
    content = "".join(f"word{at}." if piece == "#" else piece for at, piece in enumerate(pieces))
    kept = repr(turns(content) or content)
    assert all(f"word{at}." in kept for at, piece in enumerate(pieces) if piece == "#")
