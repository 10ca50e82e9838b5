"""Options, checked at start: later on, a wrong one would only show as a run without memory."""

from collections.abc import Sequence
from typing import get_args
from zoneinfo import ZoneInfo

from gam_client import _ids
from gam_client.models import Budget

# The server's limits.
_MAX_TOKENS = 200_000
MAX_TAGS = 100
MAX_OWNERS = 10


def check(budget: Budget, max_tokens: int, timeout: float) -> None:
    if budget not in get_args(Budget):
        raise ValueError(f"budget: must be one of {get_args(Budget)}")
    if not 0 <= max_tokens <= _MAX_TOKENS:
        raise ValueError(f"max_tokens: must be 0 to {_MAX_TOKENS}")
    if timeout <= 0:
        raise ValueError("timeout: must be above 0")


def names(option: str, given: Sequence[str] | None, most: int) -> list[str] | None:
    if given is None:
        return None
    listed = [_ids.checked(option, one) for one in ([given] if isinstance(given, str) else given)]
    if len(listed) > most:
        raise ValueError(f"{option}: must be at most {most}")
    return listed


def zone(name: str | None) -> str | None:
    try:
        return None if name is None else ZoneInfo(name).key
    except (LookupError, ValueError, TypeError, OSError):
        raise ValueError("timezone: must be an IANA name, such as Europe/Lisbon") from None
