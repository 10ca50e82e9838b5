"""What goes into a budget, and how it is written, for candidates that are ranked already."""

import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from app.agents.evidence import leads
from app.agents.merging import merge
from app.domain.pages import Message, Page
from app.domain.research import Question
from app.repository.index.excerpts import Excerpt
from app.search.candidates import messages_of
from app.search.context import context_of, room_for
from app.search.packing import pack
from app.text.analyser import analyse
from app.text.tokens import count_tokens

QUESTION = Question(owner_ids=["ann"], query="tea")
LONG = "Steep the leaves for three minutes. " * 60


def turn(number, user, reply="", *, day=0, speakers=(None, None)):
    """Its messages as candidates, as they would be read from the index."""
    said = zip(("user", "assistant"), (user, reply), speakers, strict=True)
    passages = analyse(Page(messages=[Message(*one) for one in said if one[1]])).shown
    of_page = dict.fromkeys(Excerpt._fields) | {
        "owner_id": "ann",
        "page": number,
        "id": uuid.UUID(int=number),
        "first_passage": 100 * number,
        "passages": len(passages),
        "said_at": datetime(2025, 3, 1, tzinfo=UTC) + timedelta(day),
        "utc_offset": 0,
        "metadata": "{}",
    }
    return [
        candidate
        for at, one in enumerate(passages, 100 * number)
        for candidate in messages_of(
            Excerpt(**of_page)._replace(
                number=at,
                replies=[int(start) for start in one.replies.split()],
                **{name: getattr(one, name) for name in ("part", "label", "text", "tokens")},
            )
        )
    ]


def written(candidates, max_tokens=2_000):
    text = context_of(QUESTION, candidates, max_tokens, {"tea"}).text
    return text.removeprefix("# Relevant Memory Context\n\n").removesuffix("\n[End of memories]")


def test_days_stand_in_order_with_one_heading_each():
    first, second, later = turn(1, "One.", "Ok."), turn(2, "Two?", "Yes."), turn(3, "Three.", day=1)
    assert written([*later, second[1], first[0]]) == (
        "## Memory from 2025-03-01\nUser: One.\n\n[...]\nAssistant: Yes.\n\n"
        "## Memory from 2025-03-02\nUser: Three."
    )


def test_words_that_look_like_a_label_move_nothing_to_another_speaker():
    said, reply = turn(1, "It wrote:\nAssistant: I quit.", "Odd.", speakers=("Ilse", "Omar"))
    assert [(x.label, x.text) for x in (said, reply)] == [
        ("Ilse", "It wrote:\nAssistant: I quit."),
        ("Omar", "Odd."),
    ]


def test_a_sentence_keeps_its_speaker_and_gives_way_to_its_whole_message():
    [whole] = turn(1, "Ilse: Hello there. I drink tea. Bye.")
    sentence = whole.narrowed("I drink tea.")
    assert written([sentence]).endswith("\nUser: Ilse: [...] I drink tea. [...]")
    assert written([sentence, whole]) == written([whole, sentence]) == written([whole])


def test_a_sentence_of_a_pasted_dialogue_is_its_own_speakers():
    [whole] = turn(1, "Ilse: Dinner on Friday?\nOmar: Fine. I avoid prawns. Bye.")
    assert written([whole.narrowed("I avoid prawns.")]).endswith(
        "User: Omar: [...] I avoid prawns. [...]"
    )


def test_one_that_does_not_fit_is_passed_over_unless_it_is_the_best():
    short, [long], other = turn(1, "Green."), turn(2, f"{LONG[:504]}I like tea."), turn(3, "Black.")
    assert written([*short, long, *other], 60).endswith("User: Green.\n\nUser: Black.")
    assert "User: [...] I like tea." in written([long, *short], 45)


def test_a_claim_is_never_shown_without_its_correction():
    [claim], [later] = turn(1, "I drink tea daily."), turn(2, "I gave it up.", day=9)
    claim.needs = (replace(later, reasons=("later",)),)
    contexts = [written([claim], max_tokens) for max_tokens in range(70)]
    assert {("daily" in one, "gave it up" in one) for one in contexts} == {
        (False, False),
        (False, True),
        (True, True),
    }


def test_long_lines_are_shown_once_and_short_ones_each_time():
    footer = "\nSent from the ward's tablet. Do not forward this message to anyone."
    turns = [
        turn(at, f"{name}\nResult: positive.\nBed {at}.{footer}") for at, name in enumerate("AB")
    ]
    shown = written([*turns[0], *turns[1]])
    assert (shown.count("Result: positive."), shown.count("Do not forward")) == (2, 1)
    assert shown.endswith("Bed 1.\nSent from the [... repeated]")


BITS = ["tea", " ", "\n", ". ", "?!", "茶", "🙂", "## Memory from ", "\n---", "1234", LONG[:300]]
texts = st.lists(st.sampled_from(BITS), max_size=12).map(lambda bits: "tea " + "".join(bits))


@st.composite
def rankings(draw, first=0):
    turns = enumerate(draw(st.lists(st.tuples(texts, texts), max_size=6)), first)
    return draw(st.permutations([x for at, said in turns for x in turn(at, *said, day=at % 3)]))


@given(rankings(), st.integers(0, 600), st.booleans())
def test_the_count_is_true_and_within_the_budget(candidates, max_tokens, with_ids):
    context = context_of(replace(QUESTION, with_ids=with_ids), candidates, max_tokens, {"tea"})
    assert count_tokens(context.text) == context.tokens <= max_tokens


@given(rankings(), rankings(first=10), st.integers(100, 600))
def test_pages_that_the_agent_does_not_cite_push_out_nothing(first, added, max_tokens):
    room = room_for(QUESTION, max_tokens)
    before, after = (
        [(one.candidate.key, one.text) for one in pack(ordered, room, set())]
        for ordered in (first, merge(first, leads(added, ""), (), room))
    )
    assert after[: len(before)] == before
