"""What a caller sends, and what that changes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from app.domain.pages import Message, Page

# add: store the pages as they are. continue: store what their conversation lacks.
# retain: as that, but with no conversation named, GAM finds one or makes one up.
# replace, append: they are the new version, or the new end, of their document.
Mode = Literal["add", "continue", "retain", "replace", "append"]


@dataclass(frozen=True)
class Sending:
    """Pages of one conversation or document, in order."""

    pages: Sequence[Page]
    mode: Mode = "add"
    # The `timestamp` that it came with.
    sent_at: datetime | None = None
    # Forgotten turns are stored again.
    restore: bool = False
    # Messages that any conversation holds, with the same time, are left out.
    skip_copies: bool = False

    @property
    def is_plain(self) -> bool:
        """Nothing that is stored or forgotten has a bearing on it."""
        return self.mode == "add" and not self.pages[0].idempotency_key

    @property
    def only_adds(self) -> bool:
        """It is not set against what is stored, and so changes none of that."""
        return self.mode in ("add", "append")


@dataclass
class Change:
    # By their places in the sending: the stored pages that hold it, and those to be added.
    held: dict[int, Page] = field(default_factory=dict)
    new: dict[int, Page] = field(default_factory=dict)
    # How many turns are left out.
    forgotten: int = 0
    # Forgotten or edited turns that came with another or a longer reply, with their pages' numbers.
    retold: list[Page] = field(default_factory=list)
    # Edited pages whose turns have gone on: the page, its new mark, and the messages to add.
    grown: list[tuple[Page, str, Sequence[Message]]] = field(default_factory=list)
    # By the pages' numbers.
    removed: list[int] = field(default_factory=list)
    relabelled: dict[int, Page] = field(default_factory=dict)
    # Those of the relabelled whose day is another, which their terms tell.
    redated: list[int] = field(default_factory=list)
    # Those of the relabelled whose tags are others, each with its old ones.
    retagged: dict[int, Sequence[str]] = field(default_factory=dict)
    # Those of the relabelled whose tags or metadata are others, which their facets tell.
    with_other_facets: dict[int, Page] = field(default_factory=dict)
    # The pages that stay under another title, each with the new one.
    renamed: dict[int, str | None] = field(default_factory=dict)
