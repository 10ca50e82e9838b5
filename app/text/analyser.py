"""From a page to the passages and terms that are searched."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from app.domain.pages import Page
from app.domain.passages import LANES, Analysis, Lane, Part, Passage
from app.text import dates
from app.text.boilerplate import edge_lines, unwrapped_page
from app.text.documents import searched_sections, split_at_lines
from app.text.escapes import readings
from app.text.languages import languages
from app.text.layout import (
    Block,
    blocks,
    joined,
    note_label,
    searchable,
    speaker_before,
    titled,
    tokens_under,
)
from app.text.noise import ROUTINE_LINES, likeness, routine_runs, without_noise
from app.text.splitting import fitted, split
from app.text.terms import index_terms, terms

# Raise it when a page would give other passages or terms. Stored pages are then rebuilt.
VERSION = 3
PASSAGE_CHARS = 800
# Before the terms of who is speaking. No word's term starts with it.
SPEAKER_MARK = ">"
# Up to here, analysing a page takes less time than handing it to a thread.
_SHORT_PAGE_CHARS = 2_000


async def analyse_all(pages: Sequence[Page]) -> list[Analysis]:
    if len(pages) <= 1 and all(map(_is_short, pages)):
        return [analyse(page) for page in pages]
    return await asyncio.to_thread(lambda: [analyse(page) for page in pages])


def analyse(page: Page, boilerplate: Collection[int] = ()) -> Analysis:
    """Takes time in step with the text's length."""
    plain = without_noise(page)
    edges = edge_lines(plain) if page.kind == "turn" else ()
    if boilerplate:
        plain = unwrapped_page(plain, boilerplate)
    return Analysis(page, VERSION, _passages(plain, _pieces(plain)), abstract_passages(page), edges)


def abstract_passages(page: Page) -> list[Passage]:
    if not page.abstract:
        return []
    summary = Block(Part.SUMMARY, "", page.abstract.summary)
    headers = Block(Part.HEADERS, "", "\n".join(page.abstract.headers))
    return _passages(page, _split([summary, headers]))


def _is_short(page: Page) -> bool:
    size = sum(len(message.text) for message in page.messages)
    if size > _SHORT_PAGE_CHARS or page.tool_calls:
        return False
    # Another language takes longer, and may have to be loaded first.
    return languages("\n".join(message.text for message in page.messages)) == ("en",)


def _pieces(page: Page) -> Iterator[Block]:
    """What is said in a short turn is one passage. A long one is split by speaker."""
    if page.kind == "note":
        for above, own, lines in searched_sections(page.user_message, page.title, PASSAGE_CHARS):
            label = note_label(page, above + own)
            text = "".join(lines)
            size = fitted(PASSAGE_CHARS, text)
            yield from (Block(Part.NOTE, label, x) for x in split_at_lines(text, size))
        return
    rest = blocks(page)
    talk = [block for block in rest if block.part in (Part.USER, Part.ASSISTANT)]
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
    day, found, pieces = page.said_at.date(), [], list(pieces)
    routine, speakers = _routine_terms(pieces), _speakers(page)
    for at, (part, label, text) in enumerate(pieces):
        read = searchable(label, text)
        if part == Part.ROUTINE:
            counts = Counter(term for term in terms(text) if at in routine.get(term, [at]))
        else:
            times = {*dates.said_on(day), *dates.told_of(read, day)}
            counts = Counter(
                [*index_terms(read), *times, *_speaker_terms(page, part, speakers.get(label))]
            )
            # After an escaped line end, a word would be known only as `nword`.
            if (unescaped := readings(read)[-1]) != read:
                counts |= Counter(index_terms(unescaped))
        packed = " ".join(counts), bytes(min(count, 255) for count in counts.values())
        alike = likeness(read, page.tags) if LANES[part] != Lane.ABSTRACT else None
        found.append(Passage(part, label, text, tokens_under(part, label, text), *packed, alike))
    return found


def _routine_terms(pieces: Sequence[Block]) -> dict[str, tuple[int, ...]]:
    """What routine lines keep repeating, each with the only pieces of them that it finds.

    Those are the first and the last that hold it, unless it finds the page's other text.
    """
    places = defaultdict(list)
    for at, one in enumerate(pieces):
        for line in one.text.splitlines() if one.part == Part.ROUTINE else ():
            for term in set(terms(line)):
                places[term].append(at)
    if not places:
        return {}
    said = {term for one in pieces if one.part != Part.ROUTINE for term in terms(one.text)}
    return {
        term: () if term in said else (held[0], held[-1])
        for term, held in places.items()
        if len(held) >= ROUTINE_LINES
    }


def _speakers(page: Page) -> dict[str, str]:
    """By the labels of their words."""
    return {titled(page, one.speaker): one.speaker for one in page.messages if one.speaker}


def _speaker_terms(page: Page, part: Part, speaker: str | None) -> set[str]:
    names = [speaker]
    if part == Part.TURN:
        names = [one.speaker or speaker_before(one.text) for one in page.messages]
    return {SPEAKER_MARK + term for name in names if name for term in terms(name)}
