"""Knows each record of a JSON file by its fields, and hands it to its format's reader."""

from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any, TextIO

from app.errors import InvalidInputError
from app.history import chatgpt, claude
from app.history.jsonstream import END_OF_LIST, records
from app.history.messages import MessageReader, is_message
from app.history.shapes import at
from app.history.times import DateOrder
from app.history.turns import Skipped, Turn

_EXPORT_READERS = {"mapping": chatgpt.read, "chat_messages": claude.read}


def read(text: TextIO, name: str, order: DateOrder | None, skipped: Skipped) -> Iterator[Turn]:
    messages = MessageReader(skipped, order)
    stream = records(text)
    number = 0
    in_export = False
    for record, in_list in stream:
        if record is END_OF_LIST:
            continue
        number += 1
        fields = record if isinstance(record, dict) else {}
        read_export = next((read for key, read in _EXPORT_READERS.items() if key in fields), None)
        if read_export or in_export:
            in_export = True
            # Nobody can mend an export by hand, so one odd conversation must not hold up the rest.
            try:
                with at(f"{name}: conversation {number}"):
                    if not read_export:
                        raise _unknown(record)
                    turns = read_export(record, skipped)
            except InvalidInputError as error:
                skipped.problems.append(str(error))
            else:
                yield from turns
        elif is_message(record) and in_list:
            rest = takewhile(lambda item: item is not END_OF_LIST, (item for item, _ in stream))
            yield from messages.conversation(chain([record], rest))
        else:
            with at(f"record {number}"):
                yield from _read_record(record, messages)
    yield from messages.finish()


def _read_record(record: Any, messages: MessageReader) -> Iterator[Turn]:
    if isinstance(record, list):
        return messages.conversation(record)
    if is_message(record):
        return messages.loose_message(record)
    if isinstance(record, dict) and "messages" in record:
        return messages.conversation(record["messages"] or [], record)
    raise _unknown(record)


def _unknown(record: object) -> InvalidInputError:
    found = f"has {str(list(record))[:200]}" if isinstance(record, dict) else "is not an object"
    return InvalidInputError(
        "expected a ChatGPT conversation (`mapping`), a Claude conversation (`chat_messages`), "
        f"`messages`, or a message with a `role`, but it {found}"
    )
