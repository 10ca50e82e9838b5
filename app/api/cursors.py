"""Cursors into listings that are ordered by a time, and then by something that breaks ties."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from app.errors import InvalidInputError

Tie = TypeVar("Tie")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def write_cursor(time: datetime, tie: object) -> str:
    return f"{(time - _EPOCH) // _MICROSECOND}_{tie}"


def read_cursor(cursor: str, read_tie: Callable[[str], Tie]) -> tuple[datetime, Tie]:
    try:
        microseconds, tie = cursor.split("_", 1)
        return _EPOCH + int(microseconds) * _MICROSECOND, read_tie(tie)
    except (ValueError, OverflowError):
        raise InvalidInputError("cursor: not one that this route gave out.") from None
