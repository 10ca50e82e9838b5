"""Reads a path of any known format into turns that the server will accept."""

import hashlib
import io
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

from app.errors import InvalidInputError
from app.history import documents, table
from app.history.ordering import Timeline
from app.history.shapes import at
from app.history.sources import DAMAGED_ZIP, Source, damaged, sources, text_encoding
from app.history.times import DateOrder
from app.history.turns import Skipped, Turn
from app.limits import MAX_ID_CHARS, MAX_MESSAGE_CHARS, MAX_TOOL_CALLS

# A CSV's title may begin with a bracket too, but not with what follows one in JSON.
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"]|$))')
_HEAD_CHARS = 4096


class History:
    """Iterate over it for the turns. `skipped` and `position` follow along."""

    def __init__(
        self, path: Path, *, date_order: DateOrder | None = None, encoding: str = "utf-8"
    ) -> None:
        self._path = path
        self._order = date_order
        self._encoding = text_encoding(encoding)
        self._source: Source | None = None
        self._timeline: Timeline | None = None
        self._share = 0.0
        self.skipped = Skipped()

    @property
    def position(self) -> tuple[str, float]:
        """The file being read, and the share of it that has been."""
        source = self._source
        if source is None or source.stream.closed or not self._timeline:
            return self._path.name, float(source is not None)
        share = source.stream.tell() / max(source.size, 1) * self._timeline.share_given
        self._share = max(self._share, share)
        return source.name, self._share

    def __iter__(self) -> Iterator[Turn]:
        try:
            for source in sources(self._path):
                self._source, self._share = source, 0.0
                for turn in self._read(source):
                    if excess := _excess(turn):
                        self.skipped.problems.append(f"{source.name}: {excess}")
                    else:
                        yield _with_storable_names(turn)
        except DAMAGED_ZIP as error:
            raise damaged(self.position[0], error) from None
        except OSError as error:
            raise InvalidInputError(f"{self._path}: {error.strerror or error}") from None
        except sqlite3.OperationalError as error:
            raise InvalidInputError(
                f"{self._path}: cannot write a temporary file ({error}); "
                "set TMPDIR to a folder with room"
            ) from None

    def _read(self, source: Source) -> Iterator[Turn]:
        timeline = self._timeline = Timeline()
        with (
            closing(timeline),
            at(source.name),
            io.TextIOWrapper(source.stream, self._encoding) as text,
        ):
            try:
                head = text.read(_HEAD_CHARS)
                text.seek(0)
                if not head:
                    raise InvalidInputError("the file is empty")
                if _JSON_START.match(head):
                    yield from documents.read(
                        text, source.name, self._order, self.skipped, timeline
                    )
                else:
                    yield from table.read(text, self._order, self.skipped, timeline)
            except UnicodeError as error:
                raise InvalidInputError(
                    f"line {_line_of(error, source.stream)} is not "
                    f"{self._encoding.removesuffix('-sig').upper()} text; save the file as UTF-8, "
                    "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
                ) from None


def _line_of(error: UnicodeError, stream: IO[bytes]) -> int:
    if not isinstance(error, UnicodeDecodeError):
        return 1
    remaining = stream.tell() - len(error.object) + error.start
    stream.seek(0)
    line = 1
    while remaining > 0 and (block := stream.read(min(remaining, 1 << 20))):
        line += block.count(b"\n")
        remaining -= len(block)
    return line


def _excess(turn: Turn) -> str | None:
    """What the server would refuse, and with it the turn's whole batch."""
    if max(len(turn.user_message), len(turn.assistant_message)) > MAX_MESSAGE_CHARS:
        return f"{turn.describe()} has a message of over {MAX_MESSAGE_CHARS:,} characters"
    if len(turn.tool_calls) > MAX_TOOL_CALLS:
        return f"{turn.describe()} has over {MAX_TOOL_CALLS:,} tool calls"
    return None


def _with_storable_names(turn: Turn) -> Turn:
    turn.conversation_id = _storable(turn.conversation_id or "") or None
    for call in turn.tool_calls:
        call.tool_name = _storable(call.tool_name)
    return turn


def _storable(name: str) -> str:
    name = name.replace("\0", "\ufffd")
    if len(name) <= MAX_ID_CHARS:
        return name
    suffix = "-" + hashlib.sha256(name.encode()).hexdigest()[:16]
    return name[: MAX_ID_CHARS - len(suffix)] + suffix
