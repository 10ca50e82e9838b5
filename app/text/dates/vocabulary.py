"""A language's words for dates, from Unicode's CLDR as dateparser and unicode-rbnf carry it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import chain, takewhile
from operator import eq
from typing import Any, TypeVar

import regex
import stopwordsiso
from dateparser.data.languages_info import language_order
from unicode_rbnf import RbnfEngine

from app.text.dates.spans import UNITS
from app.text.languages import SCRIPTS
from app.text.spelling import fold, is_unspaced
from app.text.stems import SNOWBALL

# The library has 200. A rare one is more often a wrong guess than a right one.
LANGUAGES = frozenset([*language_order, "no"]).intersection(
    [*stopwordsiso.langs(), *SNOWBALL, *chain(*SCRIPTS.values())]
)
# Larger numbers are written in digits, but for the days of a month in Chinese and Japanese.
LARGEST_NUMBER = 12

_LOCALES = {"zh": ("zh", "zh-Hant"), "no": ("nb",), "sr": ("sr", "sr-Latn")}
# Everyday words that the library lacks, in its own format.
_MISSING: dict[str, dict[str, Any]] = {
    "ar": {"relative-type": {"1 day ago": ["البارحة"]}},
    "es": {"relative-type": {"in 2 day": ["pasado mañana"]}},
    "hi": {"week": ["हफ्ते", "हफ़्ते"]},
    "pt": {"relative-type": {"in 2 day": ["depois de amanhã"]}},
    "zh": {"relative-type": {"0 week ago": ["这周", "這週"], "0 month ago": ["这个月", "這個月"]}},
}
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MEANING = regex.compile(
    rf"(?P<ahead>in )?(?P<count>\d|\\1) (?P<unit>{'|'.join(UNITS)})(?(1)| ago)"
)
_DIGITS = regex.compile(r"\(\\d[^)]*\)")
_PATTERN = regex.compile(r"[\\?(]")
_SAME = str.maketrans("’ʼ\u200cىیکة", "'' ييكه")

_T = TypeVar("_T")


@dataclass(frozen=True)
class Vocabulary:
    """All of it is in `plain` spelling."""

    is_spaced: bool
    months: dict[str, int]
    # Abbreviations, which are dates only beside a number.
    short_months: dict[str, int]
    weekdays: dict[str, int]
    units: dict[str, str]
    numbers: dict[str, int]
    # As "yesterday": its unit, and how many of them from today. Hindi has one word for both ways.
    phrases: dict[str, list[tuple[str, int]]]
    # What stands before and after a unit, as "last" or "scorsa", and which way it points.
    shifts: dict[tuple[str, str], int]
    # What stands before and after a number of units, as "ago" or "hace".
    counts: dict[tuple[str, str], int]
    # What may stand between the parts of a date, as "of" or "de".
    fillers: list[str]


def plain(text: str, languages: Collection[str]) -> str:
    """Vietnamese keeps its accents, which alone tell June from next month."""
    if text.isascii() or "vi" in languages or [*languages] == ["en"]:
        return text.lower()
    return fold(text).translate(_SAME)


def look_up(table: dict[str, _T], word: str) -> _T:
    """The entry for this word, or for another form of it."""

    def likeness(known: str) -> tuple[int, int]:
        return sum(takewhile(bool, map(eq, known, word))), -len(known)

    return table[word if word in table else max(table, key=likeness)]


def vocabulary(language: str) -> Vocabulary:
    locale = _Locale(language)
    units = {word: unit for unit in UNITS for word in locale.spelled_out(unit, 3)}
    phrases: dict[str, set[tuple[str, int]]] = defaultdict(set)
    shifts: dict[tuple[str, str], int] = {}
    for phrase, unit, way, count in locale.meanings("relative-type"):
        phrases[phrase].add((unit, way * int(count)))
        if unit != "day" and count in "01" and (parts := locale.around(unit, phrase)):
            # Articles and prepositions come and go, so only the telling word is kept.
            before, _, after = parts
            shifts[("", after) if after else (before.split(" ")[-1], "")] = way * int(count)

    counts: dict[tuple[str, str], int] = {}
    for template, unit, way, _ in locale.meanings("relative-type-regex"):
        before, _, rest = template.partition("#")
        if parts := locale.around(unit, rest):
            # The counted form of a unit may be missing from the list of its names.
            units[parts[0] + parts[1]] = unit
            counts[before.strip(), parts[2]] = way
    known = {word for sides in counts for word in sides}
    for word in set(locale.listed("ago")) - known if language != "en" else ():
        counts |= {(word, ""): -1, ("", word): -1}

    months = dict(enumerate(_MONTHS.split(), 1))
    full = {word: at for at, name in months.items() for word in locale.spelled_out(name, 4)}
    short = {word: at for at, name in months.items() for word in locale.listed(name)}
    return Vocabulary(
        is_spaced=locale.is_spaced,
        months=full,
        short_months={word: at for word, at in short.items() if word not in full and word[2:]},
        weekdays={
            word: at
            for at, name in enumerate(_WEEKDAYS.split())
            for word in locale.spelled_out(name, 4)
            if len(word) > (3 if language == "th" else 1) and word not in units and "(" not in word
        },
        units={word: unit for word, unit in units.items() if word[1:] or not locale.is_spaced},
        numbers=_numbers(language, LARGEST_NUMBER if locale.is_spaced else 31),
        phrases={phrase: sorted(meant) for phrase, meant in phrases.items()},
        shifts={sides: way for sides, way in shifts.items() if any(sides)},
        counts={sides: way for sides, way in counts.items() if "".join(sides)[:1].isalpha()},
        fillers=[
            word.strip(" -.") for word in locale.listed("skip") if word.strip("-")[:1].isalpha()
        ],
    )


class _Locale:
    def __init__(self, language: str) -> None:
        self._language = language
        self._data = [
            import_module(f"dateparser.data.date_translation_data.{name}").info
            for name in _LOCALES.get(language, [language])
        ] + [_MISSING.get(language, {})]
        self.is_spaced = not any(map(is_unspaced, self.listed("monday")))

    def listed(self, key: str) -> list[str]:
        return [plain(word, [self._language]) for one in self._data for word in one.get(key, ())]

    def spelled_out(self, key: str, shortest: int) -> list[str]:
        """Without abbreviations, which are too often other words."""
        names = self.listed(key)
        if not self.is_spaced:
            return names
        longest = max(names, key=len, default="")
        return [
            name
            for name in names
            if (len(name) >= min(shortest, len(longest)) or any(one[1:] == name for one in names))
            and not (len(name) < 5 < len(longest) - 1 and longest.startswith(name))
        ]

    def meanings(self, key: str) -> Iterator[tuple[str, str, int, str]]:
        """Each phrase, with `#` for a number, and its unit, direction and count."""
        for meaning, phrases in (item for one in self._data for item in one.get(key, {}).items()):
            if meant := _MEANING.fullmatch(meaning):
                for written in phrases:
                    phrase = plain(_DIGITS.sub("#", written), [self._language])
                    if not _PATTERN.search(phrase):
                        yield phrase, meant["unit"], 1 if meant["ahead"] else -1, meant["count"]

    def around(self, unit: str, phrase: str) -> tuple[str, str, str] | None:
        """A phrase cut before and after the name of this unit, in any of its forms."""
        words = phrase.split()
        for name in sorted(self.listed(unit), key=len, reverse=True):
            root = name[:-1] if len(name) > 4 else name
            if not self.is_spaced and name in phrase:
                before, _, after = phrase.partition(name)
                return before.strip(), name, after.strip()
            for at, word in enumerate(words):
                if word == name or (len(root) > 2 and 0 <= word.find(root) <= 2):
                    return " ".join(words[:at]), word, " ".join(words[at + 1 :])
        return None


def _numbers(language: str, largest: int) -> dict[str, int]:
    if language not in RbnfEngine.get_supported_languages():
        return {}
    engine = RbnfEngine.for_language(language)
    return {
        plain(word.replace("\xad", ""), [language]): number
        for number in range(1, largest + 1)
        for word in engine.format_number(number).text_by_ruleset.values()
    }
