"""Which sentences of a message are looked at, by their form."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain.pages import Page, exchange
from app.text.statements import MAX_SENTENCES, is_owners, own_sentences, quotations
from tests.api.talk import filler


def told(message):
    return [one.text for one in own_sentences(message) if not one.is_lead]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("I see Dr. Abel. I weigh 70.5 kg", ["I see Dr. Abel.", "I weigh 70.5 kg"]),
        ("I'm vegan, so what can I cook?", ["I'm vegan", "so what can I cook?"]),
        ("im vegan what can i cook", ["im vegan", "what can i cook"]),
        ("Soy vegano, ¿qué puedo cocinar?", ["Soy vegano", "¿qué puedo cocinar?"]),
        ("我不吃辣，晚饭吃什么？我住在西安。", ["我不吃辣", "晚饭吃什么？", "我住在西安。"]),
        (
            "Am I vegan? Also, is tofu safe? do i like it",
            ["Am I vegan?", "Also, is tofu safe?", "do i like it"],
        ),
        ("Fix it, btw I'm deaf", ["Fix it", "btw I'm deaf"]),
        ("About me:\n- I knit\n2. I row", ["I knit", "I row"]),
        ('I love "The Wire".', ['I love "The Wire".']),
        ('He said "I am a cop. I hate it." I ran.', ["I ran."]),
        ("It's 'I never eat any red meat' or so. I don't.", ["I don't."]),
        ("> I am a cop\n```\nI am code\n```\n<doc>I am a file</doc>\nI row", ["I row"]),
        ("[Chat id:88 10:00] I row.", ["I row."]),
        ("I row.\n<b>\n<p>I am a page</p>\nI knit.", ["I row.", "I knit."]),
        ("# Me\nim deaf\nim vegan", ["im deaf", "im vegan"]),
        ("I row" + " a lot" * 10 + "\nin winter.", ["I row" + " a lot" * 10 + "\nin winter."]),
        ("I row.\n" + "".join(f"2025-01-0{n} swim {n}0 m\n" for n in range(1, 4)), ["I row."]),
        ("I do what I can.", ["I do what I can."]),
    ],
)
def test_questions_are_cut_off_and_code_and_quotations_are_left_out(message, expected):
    assert told(message) == expected


def test_a_long_message_is_read_at_both_ends():
    found = told("I row. " + filler(500_000) + " " + "I knit.")
    assert (found[0], found[-1], len(found)) == ("I row.", "I knit.", MAX_SENTENCES)


@given(st.lists(st.sampled_from([*"\"'“”.?:,\n>*-。", " ", "```", "I am", " btw ", "how do i "])))
def test_each_sentence_is_a_quotation(pieces):
    message = "".join(pieces)
    assert all(x.text and message.startswith(x.text, x.start) for x in own_sentences(message))


def test_the_assistants_words_and_documents_are_not_the_owners():
    def own(**fields):
        page = Page(**fields)
        return [one.text for one in page.messages if is_owners(page, one)]

    assert own(messages=exchange("I row.", "I knit.")) == ["I row."]
    assert own(kind="note", messages=exchange("I row. " * 1_000)) == []
    assert own(kind="note", messages=exchange("I row."), document_id="a.md") == []


def test_a_claimed_quotation_is_given_as_it_was_written_or_not_at_all():
    page = Page(messages=exchange("ok so i don’t  do boats. Never have", "I love boats."))
    claimed = ["I don't do boats", "I love boats.", "The user dislikes boats.", "ever have", "."]
    assert quotations(page, claimed) == ["i don’t  do boats."]
