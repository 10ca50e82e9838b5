"""What competes for a place in the context: a stretch of one message, from a word to all of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from app.domain.passages import Part
from app.repository.index.excerpts import Excerpt
from app.repository.index.repeats import Repeats
from app.text.layout import GAP, LABELS, parted, speaker_before
from app.text.markdown import Row, rows_in

# What a label and the line's end take.
LABEL_TOKENS = 3
# These are read thousands of times in a search, and Python 3.11 is slow to find an enum's members.
TURN, USER, ASSISTANT, NOTE = Part.TURN, Part.USER, Part.ASSISTANT, Part.NOTE
_USUAL_LABELS = frozenset(LABELS.values())


@dataclass(slots=True, eq=False)
class Candidate:
    source: Excerpt
    # The message: one side of a short turn, or else the whole passage.
    offset: int
    part: int
    label: str
    message: str
    # The stretch of it that is shown.
    start: int
    end: int
    # That it is needed, and that as a relevance score.
    chance: float = 0
    score: float = 0
    # What found it, and what each signal added to its odds.
    reasons: tuple[str, ...] = ()
    signals: Mapping[str, float] = field(default_factory=dict)
    # What it is never shown without: its question, its answer, or what corrects it.
    needs: tuple[Self, ...] = ()
    # If it stands for others like it.
    repeats: Repeats | None = None
    # Read when they are first asked for, and then shared by all stretches of the message.
    known_rows: list[Row] | None = None
    # These follow from the others, and are kept as they are read many times.
    text: str = field(init=False)
    # The same for every stretch of one message.
    key: tuple[str, int, int] = field(init=False)
    # An estimate, as counting would take longer than ranking does.
    tokens: int = field(init=False)

    def __post_init__(self) -> None:
        source, self.text = self.source, self.message[self.start : self.end]
        self.key = source.owner_id, source.number, self.offset
        self.tokens = LABEL_TOKENS + 1 + source.tokens * len(self.text) // (len(source.text) or 1)

    @property
    def is_whole(self) -> bool:
        return len(self.text) == len(self.message)

    @property
    def is_users(self) -> bool:
        """A note is the user's too, unless it is part of a document."""
        return self.part == USER or (self.part == NOTE and not self.source.document_id)

    @property
    def speaker(self) -> str:
        """The name that it was sent with, or that it opens with. Empty for none."""
        if self.part not in (USER, ASSISTANT):
            return ""
        label = self.label.rpartition(" > ")[2]
        return speaker_before(self.message, self.start) if label in _USUAL_LABELS else label

    @property
    def has_words(self) -> bool:
        """Encoded data and recalled memories are indexed as a gap."""
        return bool(self.text.replace(GAP, "").strip())

    @property
    def path(self) -> str:
        """Its label, less any header."""
        return parted(self.part, self.label)[0]

    @property
    def rows(self) -> list[Row]:
        """Those of any tables in its message, if that is a note's."""
        if self.known_rows is None:
            header = parted(self.part, self.label)[1]
            self.known_rows = [*rows_in(self.message, header)] if may_have_rows(self.source) else []
        return self.known_rows

    def row_at(self, place: int) -> Row | None:
        """A table's head counts as part of its first row."""
        return next((row for row in self.rows if row.head_start <= place < row.end), None)

    @property
    def header(self) -> str:
        """That of the table whose rows it opens with."""
        if not self.start:
            return parted(self.part, self.label)[1]
        return row.header if (row := self.row_at(self.start)) else ""

    def covers(self, other: Self) -> bool:
        return self.start <= other.start and other.end <= self.end

    def narrowed(self, words: str) -> Self:
        """To these words, or where they run past its end, to as much of them as it holds."""
        start = max(self.message.find(words if words in self.message else words[:20]), 0)
        return self.stretch(start, min(start + len(words), len(self.message)))

    def stretch(self, start: int, end: int) -> Self:
        """Of the same message, with no score. It is several times quicker than `replace`."""
        return type(self)(self.source, self.offset, self.part, self.label, self.message, start, end)


def may_have_rows(source: Excerpt) -> bool:
    """Most passages need no parser to tell."""
    return source.part == NOTE and "|" in source.text


def messages_of(source: Excerpt) -> list[Candidate]:
    if source.part != TURN:
        return [Candidate(source, 0, source.part, source.label, source.text, 0, len(source.text))]
    found, replies = [], source.replies
    starts = replies if 0 in replies else [0, *replies]
    for start, end in zip(starts, [*starts[1:], len(source.text) + 1], strict=True):
        label, _, text = source.text[start : end - 1].partition(": ")
        part = ASSISTANT if start in replies else USER
        found.append(Candidate(source, start, part, label, text, 0, len(text)))
    return found


def quotation(source: Excerpt, words: str) -> Candidate:
    return quoted_from(messages_of(source), words)


def quoted_from(messages: Sequence[Candidate], words: str) -> Candidate:
    """`messages` are those of the passage that holds the words."""
    for one in messages:
        if words in one.message:
            return one.narrowed(words)
    return messages[0].narrowed(words)
