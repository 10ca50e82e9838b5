"""Whose memory it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Owner:
    owner_id: str
    page_count: int
    first_said_at: datetime | None
    last_said_at: datetime | None
    mission: str | None


@dataclass(frozen=True)
class Bank:
    """What is kept of an owner beside its pages. Hindsight's protocol sets it."""

    display_name: str | None = None
    mission: str | None = None
    disposition: Mapping[str, int] | None = None
