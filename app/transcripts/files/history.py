"""Reads a path of any known format into turns that the server will accept."""

import io
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import IO, TextIO

from app.domain.errors import InvalidInputError
from app.domain.limits import MAX_MESSAGE_CHARS, MAX_TOOL_CALLS
from app.text.names import as_id
from app.transcripts.files import records, sessions, table
from app.transcripts.files.keys import Turn
from app.transcripts.files.ordering import Timeline
from app.transcripts.files.report import Skipped
from app.transcripts.files.shapes import at
from app.transcripts.files.sources import DAMAGED_ZIP, Source, damaged, sources, text_encoding
from app.transcripts.files.times import DateOrder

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
                yield from self._by_content(text, source, timeline)
            except UnicodeError as error:
                raise InvalidInputError(
                    f"line {_line_of(error, source.stream)} is not "
                    f"{self._encoding.removesuffix('-sig').upper()} text; save the file as UTF-8, "
                    "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
                ) from None

    def _by_content(self, text: TextIO, source: Source, timeline: Timeline) -> Iterator[Turn]:
        if source.name.endswith(".zst"):
            self.skipped.problems.append(f"{source.name} is compressed; unpack it first")
            return
        head = text.read(_HEAD_CHARS)
        text.seek(0)
        is_json = _JSON_START.match(head)
        if is_json and (session := sessions.messages_of(text, self.skipped)):
            yield from sessions.read(session, Path(source.name).stem, self.skipped)
        elif source.is_guess:
            self.skipped.add("files that are no session, or a subagent's")
        elif not head:
            raise InvalidInputError("the file is empty")
        elif is_json:
            yield from records.read(text, source.name, self._order, self.skipped, timeline)
        else:
            yield from table.read(text, self._order, self.skipped, timeline)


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
    texts = [turn.user_message, turn.assistant_message]
    if max(map(len, texts + [one.get("content", "") for one in turn.messages])) > MAX_MESSAGE_CHARS:
        return f"{turn.describe()} has a message of over {MAX_MESSAGE_CHARS:,} characters"
    if len(turn.tool_calls) > MAX_TOOL_CALLS:
        return f"{turn.describe()} has over {MAX_TOOL_CALLS:,} tool calls"
    return None


def _with_storable_names(turn: Turn) -> Turn:
    turn.conversation_id = as_id(turn.conversation_id or "") or None
    turn.tool_calls = [replace(one, tool_name=as_id(one.tool_name)) for one in turn.tool_calls]
    for message in turn.messages:
        if message.get("name"):
            message["name"] = as_id(message["name"])
    return turn
