"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "error"]
    # Unless all is well, it says what to do. It never shows a key or a password.
    text: str
