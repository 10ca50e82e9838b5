"""Knows each record of a JSON file by its fields, and hands it to its format's reader."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, TextIO

from app.domain.errors import InvalidInputError
from app.transcripts.files import chatgpt, claude
from app.transcripts.files.conversations import LIST_FIELDS, Conversations, FileReader, is_message
from app.transcripts.files.jsonstream import records
from app.transcripts.files.keys import Turn
from app.transcripts.files.ordering import Timeline
from app.transcripts.files.report import Skipped
from app.transcripts.files.shapes import at
from app.transcripts.files.times import DateOrder

_EXPORT_READERS = {"mapping": chatgpt.read, "chat_messages": claude.read}


def read(
    text: TextIO, name: str, order: DateOrder | None, skipped: Skipped, timeline: Timeline
) -> Iterator[Turn]:
    messages = Conversations(FileReader(skipped, order), timeline)
    in_export = False
    numbered = enumerate(records(text), 1)
    for is_log, run in groupby(numbered, lambda one: is_message(one[1]) and not in_export):
        if is_log:
            yield from messages.log(run)
            continue
        for number, record in run:
            if isinstance(record, Iterator):
                yield from messages.conversation({"messages": record})
            elif in_export := in_export or _is_export(record):
                yield from _read_export(record, f"{name}: conversation {number}", skipped)
            else:
                with at(f"record {number}"):
                    yield from messages.conversation(_as_conversation(record))
    yield from messages.finish()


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
