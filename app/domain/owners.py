"""Whose memory it is."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import Self


@dataclass(frozen=True)
class OwnerSet:
    """Owners by their exact names, and by how their names begin."""

    names: frozenset[str] = frozenset()
    prefixes: tuple[str, ...] = ()

    @classmethod
    def of(cls, *names: str) -> Self:
        """Just these, even if a name ends in `*`."""
        return cls(frozenset(names))

    @classmethod
    def parse(cls, patterns: Collection[str]) -> Self:
        """Each is an exact name, or a prefix followed by `*`."""
        names = frozenset(one for one in patterns if not one.endswith("*"))
        return cls(names, tuple(one[:-1] for one in patterns if one not in names))

    @property
    def is_every(self) -> bool:
        return "" in self.prefixes

    def __contains__(self, owner_id: str) -> bool:
        return owner_id in self.names or owner_id.startswith(self.prefixes)

    def __bool__(self) -> bool:
        return bool(self.names or self.prefixes)


EVERY_OWNER = OwnerSet(prefixes=("",))


def checked_patterns(patterns: list[str]) -> list[str]:
    """`*@acme.com` would be taken as a name, and match nobody."""
    if any("*" in one[:-1] for one in patterns):
        raise ValueError("a * may stand only at the end, after a prefix, as in acme:*")
    return list(dict.fromkeys(patterns))


class OwnerEncoder(IntEnum):
    """Which encoder made an owner's vectors. The numbers are stored."""

    DEFAULT = 0
    # Its pages are being encoded again, so its vectors are of both encoders.
    CHANGING = 1
    MULTILINGUAL = 2
    # It needs the multilingual encoder, and its pages will be queued once that has loaded.
    DUE = 3
    # The same, but the encoder must be downloaded first or has failed, so no caller waits.
    STALLED = 4

    @property
    def is_waiting(self) -> bool:
        return self in (OwnerEncoder.DUE, OwnerEncoder.STALLED)

    @property
    def has_begun(self) -> bool:
        """Whether its pages have been queued for the multilingual encoder."""
        return self in (OwnerEncoder.CHANGING, OwnerEncoder.MULTILINGUAL)

    @property
    def is_mixed(self) -> bool:
        return self not in (OwnerEncoder.DEFAULT, OwnerEncoder.MULTILINGUAL)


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
