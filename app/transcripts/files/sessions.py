"""A session of Claude Code or Codex. The server tells by their times which turns are new."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TextIO

from app.transcripts.coding_agents import Message, claude_code, codex, turns_to_store
from app.transcripts.files.jsonstream import whole_characters
from app.transcripts.files.keys import Turn
from app.transcripts.files.report import Skipped

_Reader = Callable[[Iterable[str]], Iterator[Message]]

_LINES_TRIED = 100
_LONGEST_LINE_TRIED = 1 << 24


def reader_of(text: TextIO) -> _Reader | None:
    lines = iter(lambda: text.readline(_LONGEST_LINE_TRIED), "")
    try:
        for line in islice(filter(str.strip, lines), _LINES_TRIED):
            if not (line.lstrip().startswith("{") and line.rstrip().endswith("}")):
                break
            for reader in (claude_code, codex):
                if any(reader([line])):
                    return reader
        return None
    finally:
        text.seek(0)


def read(text: TextIO, reader: _Reader, name: str, skipped: Skipped) -> Iterator[Turn]:
    messages = reader(_lines(text, skipped))
    for session, turn in turns_to_store(messages, lambda: skipped.add("turns that ask to forget")):
        yield Turn(turn[0].get("content", ""), conversation_id=str(session or name), messages=turn)


def _lines(text: TextIO, skipped: Skipped) -> Iterator[str]:
    for line in map(whole_characters, filter(str.strip, text)):
        try:
            json.loads(line)
        except (ValueError, RecursionError):
            skipped.add("lines that are cut off or not JSON")
        else:
            yield line
