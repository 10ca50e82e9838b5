"""Telling that an owner writes in another language than English, which the default encoder reads.

The network, its cut and its lists of words are fitted by `training.languages`.
"""

import math
import re
from collections.abc import Container, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from app.domain.pages import Page
from app.models.files import numbers
from app.models.judges import Decision
from app.models.network import network_of
from app.providers.local import LocalEncoder
from app.providers.local.scripts import letters_by_script
from app.text.languages import likelihoods
from app.text.noise import without_noise
from app.text.splitting import sentences, split
from app.text.stopwords import stopwords

FEATURES = [
    *("words", "names", "symbols", "other_script", "other_script_share"),
    *("english_words", "english_letters", "rare_words", "other_words", "other_share"),
    *("unknown_words", "accented_words"),
    *(f"{x}_{y}" for x in ("whole", "unnamed") for y in ("english", "other", "other_stopwords")),
]
# Of a longer message, so many sentences are read, spread evenly.
MAX_SENTENCES = 40
# Less of a message than this is a citation, or a line of something pasted.
LEAST_SHARE = 0.1
_SENTENCE_CHARS = 200
# In letters. A Chinese name of three characters counts as so many.
_SHORT_WORD = 12
# Code, quotations and addresses. A colon ends a speaker's name.
_NOT_OWN_WORDS = re.compile(
    r"""```.*?(?:```|\Z) | `[^`\n]{1,200}` | "[^"\n]{1,400}" | “[^“”\n]{1,400}”
    | (?<!\w)['‘][^'‘’\n]{1,200}['’](?!\w) | (?<!\S)(?:https?://|www\.)\S+ | :\s""",
    re.VERBOSE | re.DOTALL,
)
WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_SYMBOL = re.compile(r"[_=<>{}\[\]()/\\|*#@$&+;~^]|\w\.\w")


class Words(NamedTuple):
    # The usual words of English as people type it, and the other words of the foreign examples.
    english: Container[str]
    other: Container[str]


@cache
def fitted() -> tuple[Decision, Words]:
    saved = numbers("foreign")
    words = Words(frozenset(saved["english"]), frozenset(saved["other"]))
    return Decision(network_of(saved["network"]), saved["cut"]), words


def is_in_another_language(encoder: LocalEncoder, pages: Iterable[Page]) -> bool:
    """Whether any of these pages is. A reply or a tool's output says little about the owner."""
    for page in map(without_noise, pages):
        said = [one for one in page.messages if one.text and one.role in ("user", "assistant")]
        own = [one for one in said if one.role == "user"] or said
        if any(is_foreign(encoder, one.text) for one in own):
            return True
    return False


def is_foreign(encoder: LocalEncoder, message: str) -> bool:
    """`encoder` is the default one, whose vocabulary serves as a larger dictionary of English."""
    found, (decision, known) = own_sentences(message), fitted()
    if not (doubtful := [one for one in found if is_doubtful(one, known)]):
        return False
    table = np.array([features(encoder, one, known) for one in doubtful], np.float32).T
    foreign = decision.holds(table) @ [len(one) for one in doubtful]
    return bool(foreign >= LEAST_SHARE * sum(map(len, found)))


def own_sentences(message: str) -> list[str]:
    found = [one for one in sentences(_NOT_OWN_WORDS.sub("\n", message)) if WORD.search(one)]
    starts = (
        next(split(x.strip(), _SENTENCE_CHARS)) for x in found[:: len(found) // MAX_SENTENCES + 1]
    )
    return [one for one in starts if WORD.search(one)]


def is_doubtful(sentence: str, known: Words) -> bool:
    """Not if it is plainly English, as most are, or one short word, such as a name or "merci"."""
    words = WORD.findall(sentence.lower())
    if len(words) == 1 and letters_by_script(sentence).total() <= _SHORT_WORD:
        return False
    return sum(len(word) for word in words if word in known.english) <= 0.75 * sum(map(len, words))


def features(encoder: LocalEncoder, sentence: str, known: Words) -> list[float]:
    """In the order of `FEATURES`."""
    written, letters = WORD.findall(sentence), letters_by_script(sentence)
    other_script = letters.total() - letters["Latin"]
    # A name is of no language.
    words = [word.lower() for at, word in enumerate(written) if not (at and word.istitle())]
    usual, rare = (
        [x for x in words if x in known.english],
        [x for x in words if x not in known.english],
    )
    return [
        math.log(len(words)),
        1 - len(words) / len(written),
        min(len(_SYMBOL.findall(sentence)) / len(written), 2),
        math.log1p(other_script),
        other_script / max(letters.total(), 1),
        math.log1p(sum(len(word) > 2 for word in usual)),
        sum(map(len, usual)) / sum(map(len, words)),
        math.log1p(len(rare)),
        math.log1p(others := sum(word in known.other for word in rare)),
        others / len(words),
        math.log1p(encoder.knows(rare).count(False)),
        math.log1p(sum(not word.isascii() for word in words)),
        *_guessed(" ".join(sentence.split()), rare),
        *_guessed(" ".join(words), words),
    ]


def _guessed(text: str, words: list[str]) -> tuple[float, float, float]:
    """How likely English and the best other language are, and a likely one's stop words."""
    guesses = likelihoods(text, most=10)
    english = guesses.pop("en", 0)
    small = max((len(stopwords(x).intersection(words)) for x in list(guesses)[:3]), default=0)
    return math.log(english + 0.002), max(guesses.values(), default=0), math.log1p(small)
