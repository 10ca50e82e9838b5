"""A time zone, by its IANA name."""

from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

_NAMES = {name.lower(): name for name in available_timezones() - {"localtime"}}


def _known(name: str) -> str:
    # In a query string, the plus of Etc/GMT+2 arrives as a space.
    spellings = (name.strip().lower().replace(" ", sign) for sign in "_+")
    if known := next(filter(None, map(_NAMES.get, spellings)), None):
        return known
    raise ValueError("is no IANA time zone; use a name such as Europe/Lisbon or UTC")


TimeZone = Annotated[
    Annotated[str, AfterValidator(_known)] | None,
    Field(description="An IANA name. Days are read and shown in this zone."),
]
