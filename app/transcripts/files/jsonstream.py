"""Reads JSON and JSON Lines a record at a time, and says where a broken file breaks."""

import pickle
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TextIO

import ijson

from app.domain.errors import InvalidInputError
from app.domain.limits import MAX_JSON_DEPTH
from app.transcripts.files.conversations import LIST_FIELDS, is_message

MAX_RECORD_CHARS = 200_000_000

_CHUNK_CHARS = 1 << 16
_MOST_JOINED = 512
_QUOTE = re.compile(r'"(?<!\\")')
_SPOOL_BYTES = 1 << 23
_END_ARRAY, _END_MAP = ("end_array", None), ("end_map", None)
# An escaped backslash or a whole pair, which both stay, or else half a pair.
_SURROGATES = re.compile(
    r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
_PAIR_CHARS = len(r"\ud83d\ude00")

_Events = Iterator[tuple[str, Any]]


def records(text: TextIO) -> Iterator[Any]:
    """Each top-level value, and each item of a top-level list or of a `conversations` list.

    A list of messages is one record: an iterator, to be used up before the next is asked for.
    """
    feed = _Feed(text)
    events = iter(ijson.basic_parse(feed, multiple_values=True))
    try:
        for event, value in events:
            if event == "start_array":
                are_messages, items = _listed(events, feed)
                yield from [items] if are_messages else items
            elif event == "start_map":
                yield from _top_object(events, feed)
            else:
                yield value
            feed.start_record()
    except ijson.JSONError as error:
        raise InvalidInputError(_describe(error, text, feed.chunks_read)) from None
    except SystemError:  # how ijson fails on an integer past Python's limit
        raise InvalidInputError("a number in the JSON has thousands of digits") from None


def _top_object(events: _Events, feed: "_Feed") -> Iterator[Any]:
    record: dict[str, Any] = {}
    is_wrapper = False
    with ExitStack() as spools:
        for _, key in iter(events.__next__, _END_MAP):
            event, value = next(events)
            if event != "start_array" or key not in LIST_FIELDS:
                record[key] = _build(event, value, events, 1)
                continue
            are_messages, items = _listed(events, feed)
            if key == "conversations" and not are_messages:
                is_wrapper = True
                yield from items
            else:
                # One list of messages may fill the file, with the id that they need after it.
                spool = spools.enter_context(SpooledTemporaryFile(_SPOOL_BYTES))
                record[key] = _spooled(items, spool)
        if not is_wrapper or "messages" in record:
            yield record


def _spooled(items: Iterable[Any], spool: IO[bytes]) -> Iterator[Any]:
    count = 0
    for item in items:
        pickle.dump(item, spool)
        count += 1
    spool.seek(0)
    return (pickle.load(spool) for _ in range(count))


def _listed(events: _Events, feed: "_Feed") -> tuple[bool, Iterator[Any]]:
    """Whether a list is of messages, as its first item shows, and its items."""
    items = _items(events, feed)
    first = list(islice(items, 1))
    return any(map(is_message, first)), chain(first, items)


def _items(events: _Events, feed: "_Feed") -> Iterator[Any]:
    for event, value in iter(events.__next__, _END_ARRAY):
        yield _build(event, value, events, 1)
        feed.start_record()


def _build(event: str, value: Any, events: _Events, depth: int) -> Any:
    if depth > MAX_JSON_DEPTH:
        raise InvalidInputError(f"the JSON is nested more than {MAX_JSON_DEPTH} levels deep")
    if event == "start_map":
        keys = iter(events.__next__, _END_MAP)
        return {key: _build(*next(events), events, depth + 1) for _, key in keys}
    if event == "start_array":
        return [_build(*item, events, depth + 1) for item in iter(events.__next__, _END_ARRAY)]
    return value


def whole_characters(json: str) -> str:
    """With U+FFFD for half an emoji, which ijson would garble or refuse."""
    return _SURROGATES.sub(lambda found: r"\ufffd" if found[1] else found[0], json)


def _chunks(text: TextIO) -> Iterator[str]:
    while chunk := _read(text):
        parts = [chunk]
        # The parser scans an unfinished string anew with each chunk, so read on towards its end.
        while parts[-1] and len(parts) < _MOST_JOINED and not _QUOTE.search(parts[-1]):
            parts.append(_read(text))
        yield "".join(parts)


def _read(text: TextIO) -> str:
    parts = [text.read(_CHUNK_CHARS)]
    # Never stop inside an escape.
    while "\\" in parts[-1][-_PAIR_CHARS:]:
        parts.append(text.read(4 * _PAIR_CHARS))
    return whole_characters("".join(parts))


class _Feed:
    """The file that ijson reads."""

    def __init__(self, text: TextIO) -> None:
        self._chunks = _chunks(text)
        self._record_chars = 0
        self.chunks_read = 0

    def start_record(self) -> None:
        self._record_chars = 0

    def read(self, size: int) -> bytes:
        if size == 0:  # ijson asks whether this is text or bytes
            return b""
        chunk = next(self._chunks, "")
        self.chunks_read += 1
        self._record_chars += len(chunk)
        if self._record_chars > MAX_RECORD_CHARS:
            raise InvalidInputError(f"one conversation is over {MAX_RECORD_CHARS:,} characters")
        return chunk.encode()


def _describe(error: Exception, text: TextIO, chunks_read: int) -> str:
    """ijson gives no position, so parse again, the last chunk a character at a time."""
    text.seek(0)
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    line, column = 1, 0
    for number, chunk in enumerate(_chunks(text), 1):
        for piece in [chunk] if number < chunks_read else _characters(chunk):
            try:
                parser.send(piece.encode())
            except ijson.JSONError:
                cause = str(error).partition("\n")[0].partition(": ")[2].rstrip(".")
                what = "starts a long text that is" if len(piece) > 1 else "is"
                return f"line {line}, column {column + 1} {what} not valid JSON: {cause}"
            events.clear()
            line += piece.count("\n")
            column = len(piece.rpartition("\n")[2]) + (0 if "\n" in piece else column)
    with suppress(ijson.JSONError):
        parser.close()
    return f"the JSON is cut off at line {line}, column {column + 1}; download or copy it again"


def _characters(chunk: str) -> Iterable[str]:
    """A very long string stays whole, or it would be scanned again for each character."""
    end = quote.end() if (quote := _QUOTE.search(chunk)) else len(chunk)
    return chain([chunk[:end]], chunk[end:]) if end > _CHUNK_CHARS else chunk
