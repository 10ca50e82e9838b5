import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.agents.model import line, read_object

MARKS = ["{", "}", "[", "]", '"', "\\", ":", ",", "```json\n", "```", "<think>", "</think>", "a é"]
TEXTS = st.lists(st.sampled_from(MARKS), max_size=20).map("".join)
VALUES = st.recursive(
    TEXTS | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)
OBJECTS = st.dictionaries(TEXTS, VALUES, min_size=1, max_size=3)
WRAPPINGS = [
    "%s",
    "```json\n%s\n```",
    '<think>Perhaps {"draft": "a long first try"}?</think>\n%s',
    'Perhaps {"draft": "a long first try"}?</think>%s',
    'A 5" nail, so {"draft": "a long first try"}?\n</think>\n%s',
    'Here is the "object" for {name}:\n%s\nUse {} if it is empty.',
]


@settings(derandomize=True, deadline=None)
@given(OBJECTS, st.sampled_from(WRAPPINGS), st.sampled_from([None, 2]))
def test_an_object_survives_any_wrapping(value, wrapping, indent):
    assert read_object(wrapping % json.dumps(value, indent=indent)) == value


@settings(derandomize=True, deadline=None)
@given(TEXTS | st.text() | st.builds(lambda v, n: json.dumps(v)[:n], OBJECTS, st.integers(0, 80)))
def test_nonsense_never_raises(text):
    assert isinstance(read_object(text), dict | None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", None),
        ("I cannot help with that.", None),
        ("[1, 2]", None),
        ('<think>Perhaps {"draft": 1}', None),
        ("{}", {}),
        ('{"a": ["x", "y', {"a": ["x", "y"]}),
        ('```json\n{"a": "b"\n```', {"a": "b"}),
        ("{'a': 'b',}", {"a": "b"}),
        ('{"a": "two\nlines"}', {"a": "two\nlines"}),
        ('{"a": "x ```json\\n{} ``` y", "b": "cu', {"a": "x ```json\n{} ``` y", "b": "cu"}),
        ('As in [1]: {"b": 1} or rather {"a": "the answer"} [2]', {"a": "the answer"}),
    ],
)
def test_what_models_send(text, expected):
    assert read_object(text) == expected


@pytest.mark.parametrize("end", ['"}', ""], ids=["whole", "cut short"])
def test_what_postgresql_cannot_hold_is_replaced(end):
    reply = read_object('{"a": "\\ud83d \\u0000 \\ud83d\\ude00' + end)
    assert line(reply["a"], 10) == "\ufffd \ufffd 😀"


@pytest.mark.parametrize("babble", ["[", '{"a":', "{ ", "word "])
def test_endless_babble_never_raises(babble):
    assert isinstance(read_object('{"a":' + babble * 20_000), dict | None)
