"""The forms in which transcripts arrive."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api.hindsight.transcripts import exchanges
from app.models import ToolCall

MESSAGES = [("user", "Hi\nthere"), ("assistant", "Hello"), ("user", "Tea?"), ("assistant", "Yes")]
AS_JSON = [{"role": role, "content": text} for role, text in MESSAGES]


def written(form, gap="\n", name=str):
    return gap.join(form.format(role=name(role), text=text) for role, text in MESSAGES)


def read(content):
    return [(turn.user, *turn.replies) for turn in exchanges(content)]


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
        "[]",
        "[" * 100_000,
    ],
    ids=lambda content: content[:20],
)
def test_other_text_is_not_a_transcript(content):
    assert exchanges(content) == []


def test_labels_of_another_form_stay_text():
    asked = "Fix this:\n[user]\nname = ann\nAssistant: no"
    assert read(f"[user]\n{asked}\n\n[assistant]\nDone") == [(asked, "Done")]
    report = "It fails.\nSystem: Debian\nModel: X200"
    assert read(f"User: {report}\nAssistant: Sorry") == [(report, "Sorry")]


def test_a_heading_is_kept():
    [turn] = exchanges("Support chat\nUser: Hi\nAssistant: Hello")
    assert (turn.user, turn.calls) == ("Hi", [ToolCall("heading", result="Support chat")])
    prose = "word " * 200 + "end"
    assert read(f"{prose}\nUser: Hi\nAssistant: Hello") == [(f"{prose}\nHi", "Hello")]


def test_people_keep_their_names_and_times():
    content = "Alice (2024-03-15T09:00:00Z): Hi Bob\nBob (2024-03-16 10:00): Hi"
    assert read(content) == [("Alice: Hi Bob",), ("Bob: Hi",)]
    assert exchanges(content)[1].time == datetime(2024, 3, 16, 10, tzinfo=UTC)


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
    [turn] = exchanges(json.dumps(messages))
    assert (turn.user, turn.replies) == ("Weather?\ufffd", ["Wet"])
    assert turn.calls == [
        ToolCall("system", result="Be brief"),
        ToolCall("sky", "{}"),
        ToolCall("tool", result="rain"),
        ToolCall("wind", {}),
        ToolCall("tool", result="calm"),
    ]


PIECES = ["[user]", "[assistant]", "[role: tool]", "User: ", "AI: ", "System: ", "\n", "\n\n", "#"]


@given(st.lists(st.sampled_from(PIECES)))
def test_no_word_is_lost(pieces):
    content = "".join(f"word{at}." if piece == "#" else piece for at, piece in enumerate(pieces))
    kept = repr(exchanges(content) or content)
    assert all(f"word{at}." in kept for at, piece in enumerate(pieces) if piece == "#")
