"""Text as search terms. Pages and queries go through the same rules."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from app.text.languages import languages
from app.text.spelling import UNSPACED, fold, is_unspaced
from app.text.stems import stems
from app.text.stopwords import STOPWORDS

MAX_TERM_CHARS = 64

_ALNUM = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_WORD = regex.compile(
    rf"{UNSPACED}++|{_ALNUM}++(?:[-_./\\:@]{{1,2}}{_ALNUM}++)*+(?:\+\+|\#)?|\p{{Emoji_Presentation}}",
    regex.V1,
)
# The same, where it can be three times as fast.
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+(?:[-_./\\:@]{1,2}[A-Za-z0-9]+)*(?:\+\+|#)?")
_LETTERS = regex.compile(rf"(?<!{_ALNUM})[[\p{{L}}\p{{M}}]--{UNSPACED}]++(?!\p{{N}})", regex.V1)
_IS_A_WORD_ALONE = regex.compile(r"[\p{Han}\p{Hangul}]")
_PATH_SEPARATOR = regex.compile(r"[/\\:@]+")
_SEPARATOR = regex.compile(r"[-_./\\:@+#]+")
_CAMEL_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})", regex.V1)
_stem = Stemmer.Stemmer("english", 0).stemWord


def terms(text: str) -> list[str]:
    """What a word gives here never depends on the text around it, so it always matches itself."""
    found: list[str] = []
    for word in words(text):
        found += _cached(word) if len(word) <= MAX_TERM_CHARS else _word_terms(word)
    return found


def index_terms(text: str) -> list[str]:
    """What a passage is found by: its terms, and outside English, its words' stems too."""
    return terms(text) + _stems(text, languages(text))


def matching_words(text: str, wanted: set[str]) -> list[str]:
    """The words of `text`, as written there, that give one of these terms."""
    found: list[str] = []
    written_in = languages(text)
    for word in dict.fromkeys(_WORD.findall(text)):
        if shared := wanted.intersection(terms(word) + _stems(word, written_in)):
            found += sorted(shared) if is_unspaced(word) else [word]
    return list(dict.fromkeys(found))


def words(text: str) -> list[str]:
    """An identifier is one word, and so is a run of a script that has no spaces."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return _WORD.findall(unicodedata.normalize("NFKC", text))


def plain_words(text: str) -> list[str]:
    """Those that a stemmer can read: letters alone, with no digit among them."""
    found = _LETTERS.findall(unicodedata.normalize("NFKC", text))
    return [word for word in found if len(word) <= MAX_TERM_CHARS]


def _stems(text: str, written_in: tuple[str, ...]) -> list[str]:
    if written_in == ("en",):
        return []
    return [stem for word in plain_words(text) for stem in stems(word, written_in)]


def _word_terms(word: str) -> tuple[str, ...]:
    if is_unspaced(word):
        pairs = ["".join(pair) for pair in pairwise(word)]
        return (*pairs, *_IS_A_WORD_ALONE.findall(word)) if pairs else (word,)
    return tuple(dict.fromkeys(term[:MAX_TERM_CHARS] for term in _spellings(word)))


def _spellings(word: str) -> Iterator[str]:
    """An identifier counts whole and in parts: `db/pool.py` gives `pool.py` and `pool` too."""
    for piece in (word, *_PATH_SEPARATOR.split(word)):
        if _SEPARATOR.search(piece):
            yield fold(piece)
    for part in _SEPARATOR.split(word):
        for hump in (part, *_CAMEL_HUMP.split(part)):
            # In capitals, US, IT and WHO are names.
            is_name = len(hump) > 1 and hump.isupper()
            if (folded := fold(hump)) and (is_name or hump.lower() not in STOPWORDS):
                yield _stem(folded[:MAX_TERM_CHARS])


_cached = lru_cache(maxsize=20_000)(_word_terms)
