"""A page's sentences, each with the part of its conversation that leads up to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from app.domain.pages import Page
from app.text.layout import GAP
from app.text.noise import without_noise
from app.text.splitting import closing_question, sentences
from app.text.statements import MAX_SENTENCE_CHARS, Sentence, is_owners, own_sentences

# An opening this short, such as "Yes.", is one answer with the sentence after it.
_BARE_ANSWER_CHARS = 12
# A longer answer stands without its question.
_ANSWER_CHARS = 100
_QUESTION_CHARS = 240


class Quote(NamedTuple):
    page: int
    text: str
    # Tags can decide who sees a page, so no line shows words from a page with other tags.
    may_be_shown: bool = True


@dataclass(frozen=True)
class Exchange:
    """One of the owner's sentences, in its conversation."""

    sentence: Sentence
    speaker: str | None
    message: str
    # Among its message's sentences.
    place: int
    # The assistant's question that it may answer, and the question before that.
    questions: Sequence[Quote]
    # The speaker's sentences before it, nearest first.
    earlier: Sequence[Quote]
    # As "*43", which is no sentence, and counts only if it corrects a slip.
    is_terse: bool = False

    @property
    def text(self) -> str:
        return self.sentence.text


def exchanges(page: Page, before: Sequence[Page] = ()) -> list[Exchange]:
    """`before` has the turns that lead up to the page, in order."""
    return [one for own, one in _read([*before, page]) if own is page]


def quoted(page: Page, words: str, own: Sequence[Exchange]) -> Exchange | None:
    """Any words of the page, in the conversation of the sentence that they overlap."""
    message = min(
        (x for x in page.messages if words in x.text), key=lambda x: x.role != "user", default=None
    )
    if not message:
        return None
    sentence = Sentence(words, message.text.index(words))
    for one in own:
        if one.message == message.text and one.sentence.start + len(one.text) > sentence.start:
            return replace(one, sentence=sentence)
    return Exchange(sentence, message.author, message.text, 0, (), ())


def _read(pages: Sequence[Page]) -> Iterator[tuple[Page, Exchange]]:
    questions: list[Quote] = []
    said: dict[str | None, list[Quote]] = {}
    for page in pages:
        is_alike = _audience(page) == _audience(pages[-1])
        for message in without_noise(page).messages:
            if message.role == "assistant" and message.text:
                asked = "".join(sentences(closing_question(message.text))[:1]).strip()
                is_asked = is_alike and 0 < len(asked) <= _QUESTION_CHARS
                questions = [Quote(page.number, asked), *questions[:1]] if is_asked else []
            elif is_owners(page, message):
                earlier = said.setdefault(message.speaker, [])
                for place, one in enumerate(_sentences(message.text, is_answer=bool(questions))):
                    answers = questions if not place and len(one.text) <= _ANSWER_CHARS else []
                    yield (
                        page,
                        Exchange(one, message.speaker, message.text, place, answers, earlier[::-1]),
                    )
                    earlier[:] = [
                        *earlier[-15:],
                        *[Quote(page.number, one.text, is_alike)] * (not one.is_lead),
                    ]
        if not any(one.role == "assistant" and one.text for one in page.messages):
            questions = []


def _audience(page: Page) -> tuple[set[str], str | None]:
    return set(page.tags), page.document_id


def _sentences(message: str, *, is_answer: bool) -> list[Sentence]:
    found = [one for one in own_sentences(message) if GAP not in one.text]
    if is_answer and len(found) > 1 and len(found[0].text) <= _BARE_ANSWER_CHARS:
        first, second, *rest = found
        both = message[first.start : second.start + len(second.text)]
        if not (first.is_lead or second.is_lead) and len(both) <= MAX_SENTENCE_CHARS:
            return [replace(second, text=both, start=first.start), *rest]
    return found
