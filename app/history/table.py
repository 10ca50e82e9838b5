"""A CSV with a row for each turn, or for each message."""

import csv
from collections.abc import Iterator
from typing import TextIO

from app.errors import InvalidInputError
from app.history.columns import Header, find_header
from app.history.pairing import Pairer
from app.history.shapes import at
from app.history.times import DateOrder, order_shown_by, read_time
from app.history.turns import Message, Repeats, Skipped, ToolCall, Turn, role_named
from app.limits import MAX_MESSAGE_CHARS

_Row = dict[str, str]


def read(text: TextIO, order: DateOrder | None, skipped: Skipped) -> Iterator[Turn]:
    # Past the limit on a message, so that one long cell costs only its own turn.
    csv.field_size_limit(10 * MAX_MESSAGE_CHARS)
    # A first pass finds broken rows before anything is stored, and a date that settles the order.
    for _, row in _rows(text, find_header(text)):
        order = order or order_shown_by(_time(row))
    text.seek(0)
    header = find_header(text)
    skipped.columns += header.unused
    pairer, repeats = Pairer(skipped), Repeats()
    for line, row in _rows(text, header):
        with at(f"line {line}"):
            time, conversation_id = read_time(_time(row), order), row.get("conversation") or None
            if "role" in row and (row["role"] or row["content"]):
                message = Message(role_named(row["role"]), row["content"], time, conversation_id)
                if message.role == "tool":
                    message.results = [(None, ToolCall("tool", result=message.text))]
                    message.text = ""
                yield from map(repeats.keyed, pairer.add(message))
            elif row.get("user") or row.get("assistant"):
                yield repeats.keyed(Turn(row["user"], row["assistant"], [], time, conversation_id))
            else:
                skipped.add("rows with no text")
    yield from map(repeats.keyed, pairer.finish())


def _time(row: _Row) -> str:
    return " ".join(row.get(name, "") for name in ("timestamp", "date", "time"))


def _rows(text: TextIO, header: Header) -> Iterator[tuple[int, _Row]]:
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
