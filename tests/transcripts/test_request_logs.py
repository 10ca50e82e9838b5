"""Logs in which each line repeats its conversation so far."""

import pytest

from app.domain.pages import ToolCall
from tests.transcripts.files import chat, lines, said, utc


def log(script, **fields):
    """Requests split by `|`, each a day after the one before."""
    return lines(
        {"messages": chat(*request.split()), "date": f"2024-03-{day:02}", **fields}
        for day, request in enumerate(script.split("|"), 1)
    )


def words(turns):
    return " ".join(filter(None, (text for pair in said(turns) for text in pair)))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("q a | q a r b | q a r b s c", "q a r b s c"),
        ("q | q a r | q a r b s", "q a r b s"),
        ("q a r b | r b s c | s c t d", "q a r b s c t d"),
        ("q a r b | q a r b", "q a r b"),
        ("q a r b | q a r B | q a r B s c", "q a r b r B s c"),
        ("q a r | q a R", "q a r R"),
        ("q a | title t | q a r b", "q a title t r b"),
        ("q a r b s c | q a r b | q a", "q a r b s c"),
        ("q a | q a q a | q a q a q a", "q a q a q a"),
        ("q a | q a | r b | q a", "q a q a r b q a"),
        ("q | q", "q q"),
    ],
)
def test_a_turn_is_stored_as_often_as_it_was_said(read, script, expected):
    turns = read(log(script, conversation_id="c"))
    assert words(turns) == expected
    assert len({turn.idempotency_key for turn in turns}) == len(turns)


@pytest.mark.parametrize("script", ["q a | q a r b", "q | q a r | q a r b"])
@pytest.mark.parametrize("fields", [{"conversation_id": "c"}, {}])
def test_a_turn_has_the_time_of_its_first_line(read, script, fields):
    first, second = turns = read(log(script, **fields))
    assert said(turns) == [("q", "a"), ("r", "b")]
    assert (first.timestamp, second.timestamp) == (utc(2024, 3, 1), utc(2024, 3, 2))
    assert first.conversation_id == second.conversation_id


def test_conversations_that_only_open_alike_stay_whole(read):
    assert words(read(log("q a r b | q a s c"))) == "q a r b q a s c"
    both = log("q a", chat_id=1) + log("q a r b", chat_id=2)
    assert words(read(both)) == "q a q a r b"


def test_the_requests_of_a_tool_loop_make_one_turn(read):
    question, answer = chat("Sum?", "Three.")
    call = {"role": "assistant", "content": "Adding.", "function_call": {"name": "add"}}
    result = {"role": "function", "content": "3"}
    requests = [
        {"chat_id": 1, "messages": [question], "response": call},
        {"chat_id": 1, "messages": [question, call, result], "response": answer},
    ]
    (turn,) = read(lines(requests))
    assert said([turn]) == [("Sum?", "Adding.\n\nThree.")]
    assert turn.tool_calls == [ToolCall("add", "", "3")]
