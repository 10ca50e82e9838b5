"""From a page to the passages and terms that are searched."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from app.domain.pages import Page
from app.domain.passages import LANES, Analysis, Lane, Part, Passage
from app.models.words import classifier
from app.text import dates, facets
from app.text.escapes import readings
from app.text.languages import languages
from app.text.layout import (
    Block,
    blocks,
    joined,
    labelled,
    parted,
    searchable,
    titled,
    tokens_under,
)
from app.text.noise import likeness, routine_runs, without_noise
from app.text.notes import note_pieces
from app.text.splitting import fitted, split, split_at_lines
from app.text.terms import index_terms, terms

# Raise it when a page would give other passages or terms. Stored pages are then rebuilt.
VERSION = 4
PASSAGE_CHARS = 800
# Up to here, analysing a page takes less time than handing it to a thread.
_SHORT_PAGE_CHARS = 2_000


async def analyse_all(pages: Sequence[Page]) -> list[Analysis]:
    if len(pages) <= 1 and all(map(is_short, pages)):
        return [analyse(page) for page in pages]
    return await asyncio.to_thread(lambda: [analyse(page) for page in pages])


def analyse(page: Page) -> Analysis:
    """Takes time in step with the text's length."""
    plain = without_noise(page)
    return Analysis(page, VERSION, _passages(plain, _pieces(plain)), abstract_passages(page))


def abstract_passages(page: Page) -> list[Passage]:
    if not page.abstract:
        return []
    summary = Block(Part.SUMMARY, "", page.abstract.summary)
    headers = Block(Part.HEADERS, "", "\n".join(page.abstract.headers))
    return _passages(page, _split([summary, headers]))


def is_short(page: Page) -> bool:
    size = sum(len(message.text) for message in page.messages)
    if size > _SHORT_PAGE_CHARS or page.tool_calls:
        return False
    # Another language takes longer, and may have to be loaded first.
    return languages("\n".join(message.text for message in page.messages)) == ("en",)


def _pieces(page: Page) -> Iterator[Block]:
    """What is said in a short turn is one passage. A long one is split by speaker."""
    if page.kind == "note":
        yield from note_pieces(page, PASSAGE_CHARS)
        return
    rest = blocks(page)
    talk = _talk(rest)
    said = "".join(block.text for block in talk)
    if talk and len(said) <= fitted(PASSAGE_CHARS, said):
        yield Block(Part.TURN, page.title or "", joined(talk))
        rest = rest[len(talk) :]
    yield from _split(one._replace(label=titled(page, one.label)) for one in rest)


def _split(whole: Iterable[Block]) -> Iterator[Block]:
    for block in whole:
        for text, is_routine in routine_runs(block.text) if block.text.strip() else ():
            if is_routine:
                pieces = split_at_lines(text, PASSAGE_CHARS)
                yield from (Block(Part.ROUTINE, block.label, piece) for piece in pieces)
            else:
                size = fitted(PASSAGE_CHARS, text)
                yield from (block._replace(text=piece) for piece in split(text, size))


def _passages(page: Page, pieces: Iterable[Block]) -> list[Passage]:
    own = dict.fromkeys(sorted(facets.of_page(page)), 0)
    return [_passage(page, own, *piece) for piece in pieces]


def _passage(
    page: Page, uncounted: Mapping[str, int], part: Part, label: str, text: str
) -> Passage:
    day, read = page.said_at.date(), searchable(label, text)
    if part == Part.ROUTINE:
        counts = Counter(terms(text))
    else:
        counts = Counter([*index_terms(read), *{*dates.said_on(day), *dates.told_of(read, day)}])
        # After an escaped line end, a word would be known only as `nword`.
        if (unescaped := readings(read)[-1]) != read:
            counts |= Counter(index_terms(unescaped))
    counts.update(uncounted)
    sides = _talk(blocks(page)) if part == Part.TURN else [Block(part, label, text)]
    starts = accumulate((len(labelled(*side)) + 1 for side in sides), initial=0)
    replies = [at for at, side in zip(starts, sides, strict=False) if side.part == Part.ASSISTANT]
    # A log's routine passages are alike, whatever names their lines hold.
    template = str(page.id) if part == Part.ROUTINE else None
    # A table's rows are no repeats of each other, though only their numbers may differ.
    template = read if parted(part, label)[1] else template
    is_own = part != Part.NOTE or not page.document_id
    return Passage(
        part,
        label,
        text,
        tokens_under(part, label, text),
        terms=" ".join(counts),
        counts=bytes(min(count, 255) for count in counts.values()),
        likeness=None if LANES[part] == Lane.ABSTRACT else likeness(read, page.tags, template),
        replies=" ".join(map(str, replies)) if part == Part.TURN else "",
        correction=correction_chance(x.text for x in sides if is_own and LANES[x.part] == Lane.OWN),
    )


def correction_chance(texts: Iterable[str]) -> float:
    """That these words of the user change or take back something that was said before."""
    text = " ".join(texts)
    return classifier("correction").chances(text)["correction"] if text else 0


def _talk(whole: Iterable[Block]) -> list[Block]:
    return [block for block in whole if block.part in (Part.USER, Part.ASSISTANT)]
