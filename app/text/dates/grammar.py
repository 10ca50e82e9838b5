"""The shapes that dates take in every language, filled with one language's words."""

import re
from collections.abc import Collection, Iterable
from itertools import groupby

import regex

from app.text.dates import english
from app.text.dates.vocabulary import vocabulary

# Names of months and days take a case ending here: vowels in place of their last, or a suffix.
_CHANGING = {"be", "bg", "cs", "hr", "lt", "lv", "pl", "ru", "sk", "sl", "sr", "uk"}
_SUFFIXING = {"az", "bn", "et", "eu", "fi", "hu", "kn", "ml", "mr", "ta", "te", "tr"}
_VOWELS = "aeiouyаеиоуыюяієь"
_YEAR_FIRST = {"eu", "hu", "ja", "ko", "lt", "zh"}
# "And", "in", "the" and the like, which these join to the next word.
_JOINED = {"ar": "[وبل]?", "he": "ו?[בלמה]?-?"}
_YEAR = r"(?<!\d)(?P<year>\d{4})(?!\d)"
_NUMERIC = (
    r"(?<![\d./-])(?:(?P<year>\d{4})(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?(?P<third>\d\d?)"
    r"|(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}))(?![./-]?\d)"
)


class Grammar:
    def __init__(self, language: str) -> None:
        self.language, self._is_english = language, language == "en"
        words = vocabulary(language)
        self.words = english.extended(words) if self._is_english else words
        # Every date holds a match of this, which is far quicker to look for than `pattern`.
        self.anchor = re.compile(self._anchor())
        self.link = regex.compile(self._link())
        # Where two shapes begin at one place, the first is taken.
        shapes = "|".join([*self._written(), *self._relative(), *self._years()])
        if words.is_spaced:
            shapes = rf"\b{_JOINED.get(language, '')}(?:{shapes})\b"
        self.pattern = regex.compile(f"{_NUMERIC}|{shapes}")

    def _anchor(self) -> str:
        words = self.words
        names = [*words.months, *words.short_months, *words.weekdays, *words.phrases, *words.units]
        if self._is_english:
            return rf"\b(?:{_tree([*names, *english.ANCHORS])}|\d{{4}})\b"
        if words.is_spaced:
            names = [name[: max(2, len(name) - 2)] for name in names]
        start = r"\b" if words.is_spaced and self.language not in _JOINED else ""
        return rf"{start}(?:{_tree(names)})|\d{{4}}"

    def _link(self) -> str:
        """What joins the ends of a range. Locale data has no "to", so any short word will do."""
        if self._is_english:
            return english.LINK
        if self.words.is_spaced:
            return r" ?[-–—~] ?| [^\W\d]{1,6}(?: [^\W\d]{1,3})?[ ']"
        return r" ?(?:[-–—~〜]|[^\W\d]{1,3}) ?"

    def _written(self) -> list[str]:
        """A month's name, with or without a year, and a day or a range of them."""
        words, link = self.words, f"(?P<link>{self._link()})"
        month = f"(?:(?P<month>{self._cases(words.months)})|(?P<short>{_any(words.short_months)}))"
        named_day = rf"(?:\d\d?|{_any(words.numbers)}) ?(?:{self._unit('day')}|[号號])"
        if words.is_spaced:
            ending = "st|nd|rd|th" if self._is_english else r"-?[^\W\d]{1,2}|\."
            day = rf"\d\d?(?:{ending})?(?![\w%]|[.:,]\d\d?\b)"
            fillers = (
                "of|the" if self._is_english else f"{_any(words.fillers)}|{self._unit('year')}"
            )
            gap, month = rf"[.,،]?[ -]?(?:(?:{fillers}) )?", rf"{month}(?!\w)"
        else:
            day = rf"{named_day}|\d\d?(?![\d:])"
            gap, month = rf" ?(?:{self._unit('year')}|[พค]\.ศ\.)? ?", rf"(?<!\d){month}"
        first, year = rf"(?<![\d:])(?P<day>{day})", f"(?:{gap}{_YEAR})?"
        no_month = rf"(?! ?(?:{_any([*words.months, *words.short_months])})\b)"
        days = f"{first}(?:{no_month}{link}(?P<last_day>{day}))?"
        day_first = rf"(?<![.,]){days}{gap}{month}{year}"
        if self._is_english:
            return [*english.SHAPES, day_first, f"{month}(?:{gap}{days})?{year}"]
        if self.language not in _YEAR_FIRST:
            return [day_first, f"{month}{year}"]
        # After the month, a second number that is not called a day may be a time of day.
        days = f"{first}(?:{link}(?P<last_day>{named_day}))?"
        return [f"(?:{_YEAR}{gap})?{month}(?:{gap}{days})?"]

    def _relative(self) -> list[str]:
        words = self.words
        number = rf"(?P<number>(?<![\d.,])\d{{1,3}}|{_any(words.numbers)})"
        unit = f"(?P<unit>{self._agreeing(words.units)})"
        weekday = f"(?P<weekday>{self._cases(words.weekdays)})"
        # Without spaces, two single characters side by side are too often halves of other words.
        long_unit = f"(?P<unit>{_any(word for word in words.units if word[1:])})"
        return [
            self._between("way", words.counts, f"{number} ?{unit}"),
            self._between("shift", words.shifts, f"[个個]?{weekday}"),
            f"(?P<phrase>{_any(words.phrases)})",
            self._between(
                "shift",
                words.shifts,
                f"(?:{number} )?{unit}" if words.is_spaced else f"[个個]?{long_unit}",
            ),
            # Alone, a changed name is too often another word, as Russian's "среди" is.
            f"(?P<weekday>{_any(words.weekdays)})" if self.language in _CHANGING else weekday,
        ]

    def _years(self) -> list[str]:
        """A lone number is a year only beside the word for one, or after "in" and the like."""
        cues = ["in", *self.words.fillers, *(before for before, _ in self.words.counts)]
        cue, year = english.CUE if self._is_english else _any(cues), self._unit("year")
        return [f"{_YEAR} ?(?:{year})", f"(?:{year}) {_YEAR}", rf"(?=\d)(?<=\b(?:{cue}) ){_YEAR}"]

    def _between(self, group: str, sides: Collection[tuple[str, str]], middle: str) -> str:
        leading = [before for before, _ in sides if before]
        trailing = [after for _, after in sides if after]
        if group == "shift" and self.words.is_spaced and not self._is_english:
            # "El pasado viernes" and "el viernes pasado".
            leading += [word for word in trailing if word[4:]]
            trailing += [word for word in leading if word[4:]]
        forms = self._agreeing if group == "shift" else _any
        space = " " if self.words.is_spaced else " ?"
        return (
            f"(?P<{group}>{forms(leading)}){space}{middle}(?! ago)"
            f"|{middle}{space}(?P<{group}>{forms(trailing)})"
        )

    def _unit(self, unit: str) -> str:
        return _any(word for word, meant in self.words.units.items() if meant == unit)

    def _cases(self, names: Collection[str]) -> str:
        if self.language in _CHANGING:
            roots = (name[:2] + name[2:].rstrip(_VOWELS) for name in names)
            return f"(?:{_any(roots)})[{_VOWELS}]{{0,2}}"
        return f"(?:{_any(names)})" + (r"\w{0,4}" if self.language in _SUFFIXING else "")

    def _agreeing(self, words: Collection[str]) -> str:
        """Words that change with their neighbour, as "letzte" and "pasado" do."""
        if self._is_english or not self.words.is_spaced:
            return _any(words)
        roots = (word[: -2 if word[6:] else -1] for word in words if word[3:])
        return rf"{_any(words)}|(?:{_any(roots)})\w{{1,3}}"


loaded: dict[str, Grammar] = {}


def grammar(language: str) -> Grammar:
    """Takes some 30 ms the first time for each language."""
    if language not in loaded:
        loaded[language] = Grammar(language)
    return loaded[language]


def _any(words: Iterable[str]) -> str:
    longest_first = sorted({word for word in words if word}, key=lambda word: (-len(word), word))
    return "|".join(regex.escape(word, literal_spaces=True) for word in longest_first) or "(?!)"


def _tree(words: Iterable[str]) -> str:
    """Grouped by first letter, as a pattern tries its choices one by one."""
    groups = groupby(sorted(set(words)), key=lambda word: word[0])
    return "|".join(
        f"{re.escape(first)}(?:{'|'.join(re.escape(word[1:]) for word in group)})"
        for first, group in groups
    )
