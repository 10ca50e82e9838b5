"""A CSV with a row for each turn, or for each message."""

import csv
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TextIO, TypeVar

from app.domain.errors import InvalidInputError
from app.domain.limits import MAX_MESSAGE_CHARS
from app.transcripts.files.columns import Header, find_header
from app.transcripts.files.keys import Repeats, Turn, pages_of
from app.transcripts.files.ordering import Timeline
from app.transcripts.files.report import Skipped
from app.transcripts.files.shapes import at
from app.transcripts.files.times import DateOrder, order_shown_by, read_time
from app.transcripts.messages import Call, Entry, role_named

_Row = dict[str, str]
_Rows = Iterator[tuple[int, _Row]]
_Read = TypeVar("_Read")


def read(
    text: TextIO, order: DateOrder | None, skipped: Skipped, timeline: Timeline
) -> Iterator[Turn]:
    # Past the limit on a message, so that one long cell costs only its own turn.
    csv.field_size_limit(10 * MAX_MESSAGE_CHARS)
    # A first pass looks for a date that settles the order.
    for _, row in _rows(text, find_header(text)):
        if order := order or order_shown_by(_time(row)):
            break
    text.seek(0)
    header = find_header(text)
    skipped.columns += header.unused
    rows = _with_text(_unmerged(_rows(text, header)), skipped)
    if "role" in header.columns:
        messages = timeline.in_order(_read_each(rows, _message, order))
        turns: Iterator[Turn] = map(Turn.of, pages_of(messages, skipped))
    else:
        turns = timeline.in_order(_read_each(rows, _turn, order))
    return map(Repeats().keyed, turns)


def _read_each(
    rows: _Rows, read_row: Callable[[_Row, datetime | None], _Read], order: DateOrder | None
) -> Iterator[tuple[str, _Read]]:
    for line, row in rows:
        with at(place := f"line {line}"):
            item = read_row(row, read_time(_time(row), order))
        yield place, item


def _turn(row: _Row, time: datetime | None) -> Turn:
    return Turn(row["user"], row["assistant"], [], time, row.get("conversation") or None)


def _message(row: _Row, time: datetime | None) -> Entry:
    entry = Entry(role_named(row["role"]), row["content"], time, row.get("conversation") or None)
    if entry.role == "tool":
        entry.text, entry.calls = "", [Call("tool", result=entry.text, is_result=True)]
    return entry


def _with_text(rows: _Rows, skipped: Skipped) -> _Rows:
    for line, row in rows:
        if any(map(row.get, ("role", "content", "user", "assistant"))):
            yield line, row
        else:
            skipped.add("rows with no text")


def _unmerged(rows: _Rows) -> _Rows:
    """A spreadsheet saves a merged cell's value in its first row only."""
    above: _Row = {}
    for line, row in rows:
        # A new day does not take the time of day from the row above.
        for name in ("conversation", "timestamp", "date", *([] if row.get("date") else ["time"])):
            if row.get(name) == "":
                row[name] = above.get(name, "")
        above = row
        yield line, row


def _time(row: _Row) -> str:
    return " ".join(row.get(name, "") for name in ("timestamp", "date", "time"))


def _rows(text: TextIO, header: Header) -> _Rows:
    """Each row that holds something, with the line that it starts on."""
    reader = csv.reader(text, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = max(index for index, cell in enumerate(header.cells) if cell) + 1
    line = header.line + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells[width:]):
                raise InvalidInputError(
                    f"line {line}: the row has more cells than the header; "
                    f"put double quotes around text that holds {header.delimiter!r}"
                )
            if any(cells) and cells != header.cells:
                cells += [""] * width
                yield line, {meaning: cells[index] for meaning, index in header.columns.items()}
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(
            f"line {line}: a quoted cell is not closed properly ({error}); "
            "a double quote inside one is written twice"
        ) from None
