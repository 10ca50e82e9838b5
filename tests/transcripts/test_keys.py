"""A newer file adds only what is new, and no key ever stands for two contents."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.transcripts.files import chat, fixture, lines, read_fixture, said

LAYOUTS = {
    "list": lambda pairs: chat(*(text for pair in pairs for text in pair)),
    "log": lambda pairs: lines(chat(*(text for pair in pairs for text in pair))),
    "conversations": lambda pairs: lines({"messages": chat(*pair)} for pair in pairs),
    "csv": lambda pairs: "user,assistant\n" + "".join(f"{a},{b}\n" for a, b in pairs),
}
PAIRS = st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy")), min_size=1, max_size=6)


def added(old, new):
    stored = {turn.idempotency_key: turn for turn in old}
    assert all(stored.get(turn.idempotency_key, turn) == turn for turn in new), "would be a 409"
    return said(turn for turn in new if turn.idempotency_key not in stored)


def test_keys_are_those_that_earlier_imports_stored():
    assert (
        read_fixture("chatgpt.json")[0][1].idempotency_key
        == "import-b421a11d9404acaa1d5f2c40140fe11b-1"
    )
    assert (
        read_fixture("messages.jsonl")[0][1].idempotency_key
        == "import-c173d521b0d0ffb8b6ca4739fe7f0534-1"
    )


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(PAIRS, PAIRS)
def test_a_file_that_grew_adds_its_new_turns_even_if_they_repeat(read, layout, first, more):
    old, new = read(layout(first)), read(layout(first + more))
    assert len({turn.idempotency_key for turn in new}) == len(first + more)
    assert added(old, new) == more


def test_a_row_put_first_does_not_disturb_the_others(read):
    old = read("user,assistant\na,x\nb,y\n")
    assert added(old, read("user,assistant\nc,z\na,x\nb,y\n")) == [("c", "z")]


@pytest.mark.parametrize("name", ["chatgpt.json", "claude.json"])
def test_renaming_and_reordering_add_nothing(read, name):
    newer = [{**item, "title": "New", "name": "New", "update_time": 2e9} for item in fixture(name)]
    assert added(read_fixture(name)[0], read(newer[::-1])) == []


def test_another_branch_adds_only_its_own_turns(read):
    newer = fixture("claude.json")
    newer[0]["current_leaf_message_uuid"] = "a2-old"
    assert added(read_fixture("claude.json")[0], read(newer)) == [
        ("How long do I boil it?", "You do not.")
    ]


def test_a_late_reply_is_added_with_its_question(read):
    newer = fixture("chatgpt.json")
    reply = {"author": {"role": "assistant"}, "content": {"parts": ["Take the 28."]}}
    newer[0]["mapping"]["a3"] = {"parent": "q3", "message": reply}
    newer[0]["current_node"] = "a3"
    assert added(read_fixture("chatgpt.json")[0], read(newer)) == [
        ("Thanks, and the tram?", "Take the 28.")
    ]
