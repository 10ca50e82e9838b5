"""Stems outside English, which let one form of a word find another.

A passage is indexed with the stems of the languages that it seems to be in. A query is too short
to tell, so it asks for the stems of every language of its script. A wrong guess about a passage
then only means that another language's stemmer is used on both sides.
"""

from functools import cache, lru_cache

import regex
import Stemmer

from app.text.languages import UNKNOWN, script_in, script_of
from app.text.spelling import fold

# No word's term starts with this, so stems never disturb a search in English.
MARK = "~"
# Cutting a stem evens out what a stemmer misses, and finds a compound by its first part.
STEM_CHARS = 6

SNOWBALL = (
    *("ar", "ca", "cs", "da", "de", "el", "eo", "es", "et", "eu", "fa", "fi", "fr", "ga", "hi"),
    *("hu", "hy", "id", "it", "lt", "ne", "nl", "no", "pl", "pt", "ro", "ru", "sr", "st", "sv"),
    *("ta", "tr", "yi"),
)
_CLOSE_TO = {
    **{"af": "nl", "bs": "sr", "gl": "pt", "hr": "sr", "mr": "hi", "ms": "id", "nn": "no"},
    **{"sh": "sr", "sk": "cs", "sl": "sr", "az": "tr"},
}
# Arabic and Hebrew join "and", "the", "in" and the like to the next word.
_PREFIX = regex.compile("[وف]?(?:[بك]?ال|لل|[بكل])?|ו?(?:כש|ש)?[בכלמ]?ה?")
# For a language that Snowball lacks, and beside it for Arabic script, where it leaves much on.
_ENDING = regex.compile(
    r"(?<=...)(?:[aeiouy]*s?|[аеиоуыэюяіє]*[ьмх]?|\p{M}*(?:\p{L}\p{M}+)?"
    r"|ت?(?:ها|هم|نا|[يهك])|ات|[اوي]ن|ימ|ות|[הותי])$"
    r"|(?<=..)ها$"
)
# Letters that are typed for each other, Hebrew's final forms, and Arabic's stretching stroke.
_SAME_LETTERS = str.maketrans("ىیکةךםןףץ", "ييكهכמנפצ", "ـ")


@lru_cache(maxsize=20_000)
def stems(word: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    """Those to index a word by, in a text that is in these languages."""
    script = script_in(word)
    fitting = _written_in(script, languages)
    if script not in ("Latin", "Cyrillic", "Devanagari"):
        fitting.append(UNKNOWN)
    forms = (_stem(bare, one) for one in fitting if one != "en" for bare in _unprefixed(word))
    return tuple(dict.fromkeys(map(_term, forms)))


@lru_cache(maxsize=2_000)
def possible_stems(word: str) -> tuple[str, ...]:
    """Those that another form of this word may have been indexed by."""
    own = _written_in(script_in(word), SNOWBALL)
    forms = {_stem(bare, one): None for one in (*own, UNKNOWN) for bare in _unprefixed(word)}
    return tuple(dict.fromkeys(map(_term, [word, *forms])))


def _written_in(script: str, languages: tuple[str, ...]) -> list[str]:
    return [
        one for one in languages if script_of(one) == script or (one, script) == ("sr", "Latin")
    ]


def _unprefixed(word: str) -> list[str]:
    """Any of its first letters may as well be the word's own, so each reading is kept."""
    if script_in(word) not in ("Arabic", "Hebrew"):
        return [word]
    bare = fold(word)
    return [word, *(bare[at:] for at in range(1, len(bare) - 2) if _PREFIX.fullmatch(bare[:at]))]


def _stem(word: str, language: str) -> str:
    language = _CLOSE_TO.get(language, language)
    if language not in SNOWBALL:
        return _ENDING.sub("", fold(word).translate(_SAME_LETTERS), count=1)
    if language == "tr":
        # Stemmed twice, or "arabam" would stop at "araba", which itself is cut further.
        word = _stemmer("tr").stemWord(word.replace("I", "ı").replace("İ", "i").lower()) or word
    return _stemmer(language).stemWord(word.lower()) or word


def _term(stem: str) -> str:
    return MARK + fold(stem).translate(_SAME_LETTERS)[:STEM_CHARS]


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
