"""Which scripts a model reads, going by its vocabulary."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

# English BERT has up to 500 tokens of a script that it cannot read: single letters, to spell the
# odd name. XLM-R has over 900 for each script that it was trained on.
MIN_TOKENS = 700
_ASCII = re.compile(r"[\x00-\x7f]+")
_NO_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
_NAMES = {"CJK": "Han", "IDEOGRAPHIC": "Han", "HIRAGANA": "Kana", "KATAKANA": "Kana"}
# One of these is a word or a syllable, and so counts for several letters.
_WORTH = {"Han": 4, "Kana": 2, "Hangul": 2}


def scripts_of(vocabulary: Iterable[str]) -> frozenset[str]:
    tokens = Counter(next(filter(None, map(_script, token)), "") for token in vocabulary)
    del tokens[""]
    enough = min(MIN_TOKENS, max(tokens.values(), default=0))
    return frozenset(script for script, count in tokens.items() if count >= enough)


def letters_by_script(text: str) -> Counter[str]:
    # English with a dash or an emoji in it is common, and is not looked at letter by letter.
    letters = Counter(map(_script, _ASCII.sub("", text)))
    letters["Latin"] += len(text.encode("ascii", "ignore").translate(None, _NO_LETTERS))
    del letters[""]
    for script, worth in _WORTH.items():
        letters[script] *= worth
    return +letters


@lru_cache(maxsize=20_000)
def _script(character: str) -> str:
    """Unicode opens a letter's name with its script. Empty for what is no letter."""
    plain = unicodedata.normalize("NFKC", character)[0]
    if unicodedata.category(plain) not in ("Lu", "Ll", "Lo"):
        return ""
    name = unicodedata.name(plain, "unnamed").split()[0]
    return _NAMES.get(name, name.title())
