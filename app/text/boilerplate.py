"""Lines that wrap many messages, such as a channel's header or a signature."""

import hashlib
import re
from collections.abc import Container
from dataclasses import replace
from itertools import takewhile

from app.domain.pages import Page
from app.text.documents import lines_and_fences

# A line that opens or closes this many of an owner's messages is boilerplate.
PAGES = 4
_EDGE_LINES = 12
# Less than this, such as a greeting or a closing brace, is too little to matter.
_FEWEST_CHARS = 30

# A stamp before the text, or an element with all that it holds.
_WRAPPER = re.compile(
    r"\s*+(?:\[[^\[\]\n]{1,200}\] |<([\w-]{1,80}+)[^<>]{0,200}>.*?</\1>\s*)", re.DOTALL
)
# In those and in a channel's header, ids and times change from message to message. In any other
# data, such as an order or a reading, the numbers are what it says.
_HEADER = re.compile(
    r'\b(?:(?:message|msg|sender|chat|channel|session|thread|conversation)[_-]?id"?[:=]'
    r'|(?:sender|channel)":)|^\s*+(?:"?timestamp"?:|(?:date|sent|time): .{0,40}\d:\d\d)',
    re.IGNORECASE,
)
# A block whose other fields never change is a header too, whatever it calls itself.
_STAMP_FIELDS = re.compile(r'"(?:id|seq|ts|time\w*+)":[^,}\n]*')
_VALUES = re.compile(r"(?<![\w-])(?>(?:[^\W\d]|-)*)\d[\w-]*|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b")


def edge_lines(page: Page) -> set[int]:
    return {line for one in page.messages if one.role == "user" for line in edges_of(one.text)}


def edges_of(text: str) -> set[int]:
    """Hashes of the first and last lines of a text that has several."""
    units = [unit for unit in _units(text) if unit.strip()]
    edges = [*units[:_EDGE_LINES], *units[-_EDGE_LINES:]] if len(units) > 1 else []
    return set(map(_hash, edges))


def unwrapped_page(page: Page, boilerplate: Container[int]) -> Page:
    messages = [
        replace(one, text=unwrapped(one.text, boilerplate)) if one.role == "user" else one
        for one in page.messages
    ]
    return replace(page, messages=messages)


def unwrapped(text: str, boilerplate: Container[int]) -> str:
    """Without the boilerplate at its two ends, unless that is all of it."""

    def wrapping(units: list[str]) -> int:
        run = "".join(takewhile(lambda one: not one.strip() or _hash(one) in boilerplate, units))
        return len(run) if len(run.strip()) >= _FEWEST_CHARS else 0

    units = _units(text)
    inner = text[wrapping(units) : len(text) - wrapping(units[::-1])]
    return inner.strip() if inner.strip() and inner != text else text


def _units(text: str) -> list[str]:
    """They join to `text`. A fenced block is one."""
    units, start = list[str](), 0
    while len(units) < _EDGE_LINES and (wrapper := _WRAPPER.match(text, start)):
        units.append(wrapper[0])
        start = wrapper.end()
    return [*units, *lines_and_fences(text[start:])]


def _hash(unit: str) -> int:
    unit = _STAMP_FIELDS.sub("", unit) if "{" in unit else unit
    is_stamped = _WRAPPER.fullmatch(unit) or _HEADER.search(unit)
    plain = " ".join((_VALUES.sub("0", unit) if is_stamped else unit).split())
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=7).digest())
