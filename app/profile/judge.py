"""Judging a sentence in its conversation: whether it lasts, what it needs, and its topic.

The judge is fitted to the default and the multilingual encoder by `training.profile`. With any
other encoder or none, and for text that the encoder cannot read, it goes by the words alone.
"""

import asyncio
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.models.judges import JudgeCuts, JudgeModel, load_judge_model
from app.models.words import cue_weight, cues
from app.profile.exchanges import Exchange
from app.providers.base import Vectors, unit
from app.providers.local import DEFAULT_MODEL, LocalEncoder
from app.providers.local.files import MULTILINGUAL_MODEL
from app.repository.index.spaces import Space
from app.text.splitting import is_question
from app.text.statements import Sentence
from app.text.terms import terms, words

FITTED = {DEFAULT_MODEL: "default", MULTILINGUAL_MODEL: "multilingual"}
# The first is no topic at all.
TOPICS = (
    *("", "name", "age", "home", "work", "learning", "partner", "family", "pets", "food"),
    *("drink", "health", "sport", "tools", "devices", "transport", "travel", "money", "beliefs"),
    *("language", "replies", "routine", "music", "stories", "hobbies", "looks", "house"),
)
DIMENSIONS_WITHOUT_ENCODER = 256
# A point is a sentence's vector followed by its topics, which have this share of its length.
_TOPIC_SHARE = 0.3
# A sentence whose topics score less than this is only faintly on them.
_CLEAR_TOPIC = 0.4
_AROUND_CHARS = 1_000
# Marks of a name in a program, a path or a command.
_CODE = re.compile(r"`|\w[_/(]\w|[a-z][A-Z]|[a-z]\.[a-z]|\s--\w", re.ASCII)
_TOKEN, _DIGITS = re.compile(r"[\w']+|[,:*?]"), re.compile(r"\d+")


class Chances(NamedTuple):
    # That it says something which holds for days at least, and then that this ends by itself.
    fact: float
    passing: float
    change: float
    retraction: float
    forget: float
    manner: float
    # That what follows it is in another's voice.
    voice: float
    # That it needs the assistant's question, the one before that too, or an earlier sentence.
    question: float
    two_questions: float
    earlier: float
    # That it is such an earlier sentence.
    names: float


class Verdict(NamedTuple):
    chances: Chances
    # How long it lasts, if it is a passing state.
    days: float
    cuts: JudgeCuts


class Judge:
    def __init__(
        self, encoder: LocalEncoder | None, model: JudgeModel, by_words: JudgeModel, centre: Vectors
    ) -> None:
        self.encoder, self.model, self._by_words, self._centre = encoder, model, by_words, centre
        self.space = Space(encoder.space_name if encoder else "", len(centre) + len(TOPICS)).id

    @property
    def reads_vectors(self) -> bool:
        return len(self.model.centre) > 0

    async def encode(self, texts: Iterable[str]) -> dict[str, Vectors]:
        return await _encoded(self.encoder, texts)

    def verdict(self, one: Exchange, vectors: Mapping[str, Vectors]) -> Verdict:
        """`vectors` has those of `texts_of(one)` that the encoder can read."""
        model = self.model if one.text in vectors else self._by_words
        *odds, days = model.form.outputs(form_vector(one, vectors, model.centre), form_cues(one))
        chances = Chances._make((0.5 + 0.5 * np.tanh(np.array(odds) / 2)).tolist())
        return Verdict(chances, float(np.exp(days)), model.cuts)

    def slip_odds(self, text: str, vector: Vectors | None) -> float:
        """Over 0 if it may put right a detail of what was just said, as "sorry, Tuesday" does."""
        model = self._by_words if vector is None else self.model
        centred = model.centre if vector is None else vector[: len(model.centre)] - model.centre
        return float(model.slips.outputs(centred, slip_cues(text))[0])

    def by_words(self, text: str) -> Verdict:
        """Of these words alone, with no conversation."""
        return self.verdict(Exchange(Sentence(text, 0), None, text, 0, (), ()), {})

    def point(self, text: str, vector: Vectors | None) -> Vectors:
        """`vector` is the encoder's, if it can read the text."""
        direction = (
            _hashed(text, len(self._centre)) if vector is None else unit(vector - self._centre)
        )
        model = self._by_words if vector is None else self.model
        topics = np.maximum(model.topics.outputs(direction[: len(model.centre)], weighed(text)), 0)
        topics /= max(float(np.linalg.norm(topics)), _CLEAR_TOPIC)
        # Two sentences do not have it in common that they have no topic.
        topics[0] = 0
        return np.concatenate([direction * (1 - _TOPIC_SHARE) ** 0.5, topics * _TOPIC_SHARE**0.5])


async def load_judge(encoder: LocalEncoder | None, samples: Sequence[str] = ()) -> Judge:
    """An encoder that it is not fitted to has its vectors centred on those of the `samples`."""
    name = FITTED.get(encoder.model) if encoder else None
    by_words = await asyncio.to_thread(load_judge_model, "words")
    if name:
        model = await asyncio.to_thread(load_judge_model, name)
        return Judge(encoder, model, by_words, model.centre)
    vectors = list((await _encoded(encoder, samples)).values())
    size = encoder.dimensions if encoder else DIMENSIONS_WITHOUT_ENCODER
    return Judge(
        encoder, by_words, by_words, np.mean(vectors or [np.zeros(size, np.float32)], axis=0)
    )


def topic_of(point: Vectors) -> str:
    return TOPICS[point[-len(TOPICS) :].argmax()]


def texts_of(one: Exchange) -> list[str]:
    """The sentence, and if it may be an answer, the question with it."""
    return [one.text, *(f"{asked.text} {one.text}" for asked in one.questions[:1])]


def form_vector(one: Exchange, vectors: Mapping[str, Vectors], centre: Vectors) -> Vectors:
    found = np.zeros((2, len(centre)), np.float32)
    for row, text in zip(found, texts_of(one) if len(centre) else (), strict=False):
        row += vectors.get(text, centre) - centre
    return found.ravel()


def form_cues(one: Exchange) -> dict[str, float]:
    """The sentence's words, opening and shape, and the words of its question and its chat."""
    question = one.questions[0].text if one.questions else ""
    before = one.earlier[0].text if one.place and one.earlier else ""
    # The rest of the chat tells a coding session, where little lasts, from talk of one's life.
    chat = " ".join([one.message[:_AROUND_CHARS], *(x.text for x in one.earlier)])
    around = set(terms(chat))
    shape = (
        f"length {len(one.text).bit_length()}",
        f"message {min(len(one.message).bit_length(), 10)}",
        f"opens {not one.place}",
        f"leads {one.sentence.is_lead}",
        f"asks {is_question(one.text)}",
        f"questions {len(one.questions)}",
        f"code {bool(_CODE.search(one.text))}",
        *(f"chat's code {x}" for x in range(min(len(_CODE.findall(chat)).bit_length(), 5))),
    )
    return (
        weighed(one.text)
        | {f"?{cue}": 0.7 * x for cue, x in weighed(question).items()}
        | {f"<{cue}": 0.4 * x for cue, x in weighed(before).items()}
        | {f"~{term}": 0.5 * cue_weight(len(around)) for term in around}
        | {"^^" + " ".join(words(one.text.casefold())[:size]): 0.4 for size in (1, 2, 3, 4)}
        | {f"#{cue}": 0.3 for cue in shape}
    )


def slip_cues(text: str) -> dict[str, float]:
    """With its punctuation, which is all that marks "*Mara" or "sorry, two"."""
    tokens = ["^", *_TOKEN.findall(_DIGITS.sub("0", text.casefold())), "$"]
    pairs = (f"#{x} {y}" for x, y in pairwise(tokens) if y == "$" or x in ",:*?" or y in ",:*?")
    return weighed(text) | dict.fromkeys([*pairs, f"#length {len(text).bit_length()}"], 0.5)


def weighed(text: str) -> dict[str, float]:
    found = cues(text)
    return dict.fromkeys(found, cue_weight(len(found)))


async def _encoded(encoder: LocalEncoder | None, texts: Iterable[str]) -> dict[str, Vectors]:
    """Those that the encoder can read."""
    if not encoder:
        return {}
    readable = [text for text in dict.fromkeys(texts) if not encoder.unreadable(text)]
    return dict(zip(readable, await encoder.vectors(readable), strict=True))


def _hashed(text: str, size: int) -> Vectors:
    """A vector by which two texts are as alike as their terms."""
    vector = np.zeros(size, np.float32)
    for code in (zlib.crc32(term.encode()) for term in set(terms(text))):
        vector[(code >> 1) % size] += 1 if code & 1 else -1
    return unit(vector)
