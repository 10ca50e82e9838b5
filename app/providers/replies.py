"""Reading a JSON object out of what a model really sends."""

import heapq
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import json_repair

# Repair takes more than linear time, above all on brackets. So it sees a bounded text with a
# bounded number of them, both well above a real reply's.
MAX_REPAIR_CHARS = 8_000
_REPAIRABLE = re.compile(r"[^{\[(]*(?:[{\[(][^{\[(]*){0,200}")
_MAX_CANDIDATES = 3

_START = re.compile(r"""\{\s*(?:["'“}]|\w+\s*:|//|/\*)""")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)
_THINK = re.compile(r"<(think|thinking)>")
_THINK_END = re.compile(r"</think(?:ing)?>")


def read_object(text: str) -> dict[str, Any] | None:
    """The object in a reply, or None. One that was cut short keeps what was written of it."""
    text = _after_thinking(text)
    candidates = [text[first:last] for first, last in _spans(text)]
    # Prose around the answer can hold braces too, and the answer is the longest of them.
    for candidate in heapq.nlargest(_MAX_CANDIDATES, candidates, key=len):
        with suppress(ValueError, RecursionError):
            return dict(_storable(json.loads(candidate, strict=False)))
        # On nonsense the library raises errors of many kinds.
        with suppress(Exception):
            head = _REPAIRABLE.findall(candidate, 0, MAX_REPAIR_CHARS)[0]
            repaired = json_repair.loads(head, skip_json_loads=True)
            if repaired and isinstance(repaired, dict):
                return dict(_storable(repaired))
    return None


def _after_thinking(text: str) -> str:
    start, end = _START.search(text), _THINK_END.search(text)
    if _THINK.search(text, 0, start.start() if start else len(text)):
        # An object in unfinished thinking is a draft, not the answer.
        return text[end.end() :] if end else ""
    # Some chat templates open the tag themselves. Inside an object, though, it is only text.
    if end and not any(first < end.start() < last for first, last in _spans(text)):
        return text[end.end() :]
    return text


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Each outermost pair of braces. One left open runs to the end."""
    end = 0
    while start := _START.search(text, end):
        depth, end = 0, len(text)
        for token in _TOKEN.finditer(text, start.start()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                end = token.end()
                break
        yield start.start(), end


def _storable(value: Any) -> Any:
    """Replace what JSON escapes can spell but PostgreSQL cannot hold: NUL and half an emoji."""
    match value:
        case str():
            whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return whole.replace("\0", "\ufffd")
        case list():
            return [_storable(item) for item in value]
        case dict():
            return {_storable(key): _storable(item) for key, item in value.items()}
    return value
