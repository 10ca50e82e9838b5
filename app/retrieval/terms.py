"""Text as search terms. Pages and queries go through the same rules."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from app.retrieval.stopwords import STOPWORDS

MAX_TERM_CHARS = 64

# Scripts whose words are not set apart by spaces, or take their endings without one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_ALNUM = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_WORD = regex.compile(
    rf"{_UNSPACED}++|{_ALNUM}++(?:[-_./\\:@]{{1,2}}{_ALNUM}++)*+(?:\+\+|\#)?|\p{{Emoji_Presentation}}",
    regex.V1,
)
_IS_UNSPACED = regex.compile(_UNSPACED)
_IS_A_WORD_ALONE = regex.compile(r"[\p{Han}\p{Hangul}]")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{Mn}+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_PATH_SEPARATOR = regex.compile(r"[/\\:@]+")
_SEPARATOR = regex.compile(r"[-_./\\:@+#]+")
_CAMEL_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})", regex.V1)
_stem = Stemmer.Stemmer("english", 0).stemWord


def terms(text: str) -> list[str]:
    found: list[str] = []
    for word in _WORD.findall(unicodedata.normalize("NFKC", text)):
        found += _cached(word) if len(word) <= MAX_TERM_CHARS else _word_terms(word)
    return found


def matching_words(text: str, wanted: set[str]) -> list[str]:
    """The words of `text`, as written there, that give one of these terms."""
    found: list[str] = []
    for word in dict.fromkeys(_WORD.findall(text)):
        if shared := wanted.intersection(terms(word)):
            found += sorted(shared) if _IS_UNSPACED.match(word) else [word]
    return list(dict.fromkeys(found))


def _word_terms(word: str) -> tuple[str, ...]:
    if _IS_UNSPACED.match(word):
        pairs = ["".join(pair) for pair in pairwise(word)]
        return (*pairs, *_IS_A_WORD_ALONE.findall(word)) if pairs else (word,)
    return tuple(dict.fromkeys(term[:MAX_TERM_CHARS] for term in _spellings(word)))


def _spellings(word: str) -> Iterator[str]:
    """An identifier counts whole and in parts: `db/pool.py` gives `pool.py` and `pool` too."""
    for piece in (word, *_PATH_SEPARATOR.split(word)):
        if _SEPARATOR.search(piece):
            yield _fold(piece)
    for part in _SEPARATOR.split(word):
        for hump in (part, *_CAMEL_HUMP.split(part)):
            folded = _fold(hump)
            # In capitals, US, IT and WHO are names.
            if folded and (folded not in STOPWORDS or (len(hump) > 1 and hump.isupper())):
                yield _stem(folded[:MAX_TERM_CHARS])


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return bare.translate(_PLAIN_LETTERS)


_cached = lru_cache(maxsize=20_000)(_word_terms)
