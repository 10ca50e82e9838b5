"""Knows each record of a JSON file by its fields, and hands it to its format's reader."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any, TextIO

from app.errors import InvalidInputError
from app.history import chatgpt, claude
from app.history.items import LIST_FIELDS, is_message
from app.history.jsonstream import END_OF_LIST, records
from app.history.messages import MessageReader
from app.history.ordering import Timeline
from app.history.shapes import at
from app.history.times import DateOrder
from app.history.turns import Skipped, Turn

_EXPORT_READERS = {"mapping": chatgpt.read, "chat_messages": claude.read}


def read(
    text: TextIO, name: str, order: DateOrder | None, skipped: Skipped, timeline: Timeline
) -> Iterator[Turn]:
    messages = MessageReader(skipped, order, timeline)
    number = 0
    in_export = False

    def counted(run: Iterator[tuple[Any, bool]]) -> Iterator[Any]:
        nonlocal number
        for record, _ in run:
            number += 1
            yield record

    # A run is one list's items, or lone messages, or other lone records.
    for kind, run in groupby(records(text), _kind):
        if kind == "end":
            continue
        if kind == "message":
            yield from messages.log(counted(run), number + 1)
            continue
        for record in counted(run):
            if _is_export(record) or in_export:
                in_export = True
                yield from _read_export(record, f"{name}: conversation {number}", skipped)
            elif is_message(record):
                rest = (item for item, _ in run)
                yield from messages.conversation({"messages": chain([record], rest)})
            else:
                with at(f"record {number}"):
                    yield from messages.conversation(_as_conversation(record))
    yield from messages.finish()


def _kind(found: tuple[Any, bool]) -> str:
    record, in_list = found
    if in_list:
        return "end" if record is END_OF_LIST else "item"
    return "message" if is_message(record) and not _is_export(record) else "other"


def _is_export(record: object) -> bool:
    return isinstance(record, dict) and not record.keys().isdisjoint(_EXPORT_READERS)


def _read_export(record: Any, place: str, skipped: Skipped) -> list[Turn]:
    # Nobody can mend an export by hand, so one odd conversation must not hold up the rest.
    try:
        with at(place):
            for field, read_conversation in _EXPORT_READERS.items():
                if isinstance(record, dict) and field in record:
                    return read_conversation(record, skipped)
            raise _unknown(record)
    except InvalidInputError as error:
        skipped.problems.append(str(error))
        return []


def _as_conversation(record: object) -> dict[str, Any]:
    if isinstance(record, list):
        return {"messages": record}
    if isinstance(record, dict) and record.get("object") == "list":  # as OpenAI's APIs answer
        return {"messages": record.get("data")}
    if isinstance(record, dict) and not record.keys().isdisjoint(LIST_FIELDS):
        return record
    raise _unknown(record)


def _unknown(record: object) -> InvalidInputError:
    if isinstance(record, dict) and record.get("format") == "gam":
        return InvalidInputError(
            "an export of GAM begins here; it must be a file of its own, with its lines unchanged"
        )
    found = f"has {str(list(record))[:200]}" if isinstance(record, dict) else "is not an object"
    return InvalidInputError(
        "expected a ChatGPT conversation (`mapping`), a Claude conversation (`chat_messages`), "
        f"`messages`, or a message with a `role`, but it {found}"
    )
