"""Turns that were stored one by one have no marks. They get them when a history may repeat them."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from app.domain.pages import Page
from app.transcripts.alignment import Transcript
from app.transcripts.marks import Mark, marks


def with_marks(pages: Sequence[Page], transcript: Transcript) -> list[Page]:
    """A conversation's pages, of which those with no mark must be whole.

    A page that says what one of the turns says takes that turn's mark, since a history often has
    times, names and tool calls that its turns lacked when they were sent by themselves.
    """
    alike: dict[tuple[str, str], deque[Mark]] = defaultdict(deque)
    for turn, mark in zip(transcript.turns, transcript.marks, strict=True):
        for words in _words(turn):
            alike[words].append(mark)
    edited = transcript.forgotten.turns_by_page()
    marked, history = [], ""
    for page in _paired(pages):
        if not page.mark:
            if page.number in edited:
                mark = transcript.marks[edited[page.number]]
            elif same := alike.get(max(_words(page), key=lambda words: len(words[1]))):
                mark = same.popleft() if len(same) > 1 else same[0]
            else:
                [mark] = marks([page], transcript.marks[0].scope)
            page = replace(page, mark=str(mark.after(history)._replace(opening="")))
        marked.append(page)
        history = Mark.of(page).history
    return marked


def _paired(pages: Iterable[Page]) -> list[Page]:
    """A question and its reply may each have come by itself."""
    turns: list[Page] = []
    for page in pages:
        if turns and not (turns[-1].mark or page.mark or page.user_message):
            turns[-1] = replace(turns[-1], messages=[*turns[-1].messages, *page.messages])
        else:
            turns.append(page)
    return turns


def _words(turn: Page) -> set[tuple[str, str]]:
    """The question with all of the reply, and with its last message."""
    asked, said = (
        [one.text.strip() for one in turn.messages if one.role == role and one.text]
        for role in ("user", "assistant")
    )
    return {("\n\n".join(asked), "\n\n".join(reply)) for reply in (said, said[-1:])}
