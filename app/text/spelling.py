"""Differences of spelling that a search ignores."""

import unicodedata

import regex

# Scripts whose words are not set apart by spaces, or take their endings without one.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"

_UNSPACED = regex.compile(UNSPACED)
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{Mn}+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(_UNSPACED.match(word))


def has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_UNSPACED.search(text))


def stem_start(stem: str) -> str:
    """What the words with this stem start with. A stem may end in a letter that they lack."""
    return stem[: max(len(stem) - 1, 4)]


def fold(text: str) -> str:
    """Without case or accents. The four Turkish i's become one."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", bare.translate(_PLAIN_LETTERS))
