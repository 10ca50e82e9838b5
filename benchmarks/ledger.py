"""What clients were told about their writes and deletes, to hold the stored pages against."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

# `sent` and `doomed` wait for an answer, or never got one: either outcome is right for them.
State = Literal["sent", "stored", "doomed", "deleted"]

_MARK = re.compile(r"\bmark_\d+_\d+\b")


@dataclass(eq=False)
class Write:
    """Turns that were sent together. Each holds a mark of its own."""

    owner: str
    conversation: str
    marks: list[str]
    state: State = "sent"
    page_ids: list[str] | None = None


class Ledger:
    def __init__(self) -> None:
        self.writes: list[Write] = []
        self.problems: list[str] = []
        self._by_mark: dict[str, Write] = {}

    def open(self, owner: str, turns: int) -> Write:
        number = len(self.writes)
        write = Write(owner, f"talk-{number}", [f"mark_{number}_{at}" for at in range(turns)])
        self.writes.append(write)
        self._by_mark |= dict.fromkeys(write.marks, write)
        return write

    def turns(self, state: State) -> int:
        return sum(len(write.marks) for write in self.writes if write.state == state)

    def check_answer(self, write: Write, state_when_asked: State, answer: str) -> None:
        """`answer` is what a search of the write's owner for its first mark gave."""
        marks = set(_MARK.findall(answer))
        if state_when_asked == write.state == "stored" and write.marks[0] not in marks:
            self.problems.append(f"not found: {write.marks[0]}")
        if state_when_asked == "deleted" and marks & set(write.marks):
            self.problems.append(f"found after its deletion: {write.marks[0]}")
        self.check_owner(write.owner, answer)

    def check_owner(self, owner: str, answer: str) -> None:
        for mark in _MARK.findall(answer):
            if self._by_mark[mark].owner != owner:
                self.problems.append(f"shown to another owner: {mark}")

    def check_pages(self, messages: Iterable[str]) -> None:
        """Against the user's message of every page that is stored."""
        copies = Counter(mark for message in messages for mark in _MARK.findall(message))
        for write in self.writes:
            counts = {copies[mark] for mark in write.marks}
            if max(counts) > 1:
                self.problems.append(f"doubled: {write.conversation}")
            elif len(counts) > 1:
                self.problems.append(f"half stored: {write.conversation}")
            elif write.state == "stored" and counts == {0}:
                self.problems.append(f"lost: {write.conversation}")
            elif write.state == "deleted" and counts == {1}:
                self.problems.append(f"brought back: {write.conversation}")
