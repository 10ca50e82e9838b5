"""Cursors into listings: the values that the last item is ordered by."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import TypeAdapter

from app.api.schemas.fields import Id
from app.domain.errors import InvalidInputError
from app.domain.limits import MAX_WHOLE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

name = TypeAdapter[str](Id).validate_python


def write_cursor(*key: object) -> str:
    parts = ((one - _EPOCH) // _MICROSECOND if isinstance(one, datetime) else one for one in key)
    return "_".join(map(str, parts))


def read_cursor(cursor: str | None, *readers: Callable[[str], object]) -> tuple[Any, ...] | None:
    if not cursor:
        return None
    try:
        parts = cursor.split("_", len(readers) - 1)
        return tuple(read(part) for read, part in zip(readers, parts, strict=True))
    except (ValueError, OverflowError):
        raise InvalidInputError("cursor: not one that this route gave out.") from None


def moment(microseconds: str) -> datetime:
    return _EPOCH + int(microseconds) * _MICROSECOND


def whole(number: str) -> int:
    """One that fits an integer column."""
    return range(MAX_WHOLE + 1).index(int(number))
