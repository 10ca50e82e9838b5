"""Cutting a note at its headings and line ends, so that a change to it stays local."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple
from uuid import uuid4

from app.domain.pages import Page
from app.text.splitting import sentences, split

# About how much of a long section one page of a document holds.
PAGE_CHARS = 4_000
_MAX_HEADING_CHARS = 80
# Each section costs a passage and a vector, however little it holds.
MOST_SECTIONS_APART = 200
_PROSE = {".md", ".markdown", ".mdx", ".txt"}
_FILE_ENDING = re.compile(r"\.[A-Za-z]\w{0,9}")
_FILE_NAME = re.compile(r"(?i)\w*(make|docker|gem|proc|just)file|\.\w+")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_FENCE = re.compile(r"[ \t]*(`{3,}+(?!.*`)|~{3,})")


class Section(NamedTuple):
    # The headings that it stands under, and those that it opens with.
    above: list[str]
    own: list[str]
    # A fenced block is one item, and otherwise a line is.
    lines: list[str]


def pages_of(document: Page) -> Iterator[Page]:
    """A note as the pages of a document, whose texts join to its own exactly."""
    [message] = document.messages
    pieces = (
        (section.above + section.own * (at > 0), text)
        for section in sections(message.text, document.title)
        for at, text in enumerate(_cut_by_content(section.lines))
    )
    return (
        replace(
            document,
            id=uuid4(),
            section=path,
            turn_number=at,
            messages=[replace(message, text=text)],
        )
        for at, (path, text) in enumerate(pieces)
    )


def sections(text: str, title: str | None) -> Iterator[Section]:
    """A heading with nothing under it joins the next. In code, `#` starts a comment instead."""
    if not _is_prose(title):
        yield Section([], [], text.splitlines(keepends=True))
        return
    section, path, has_body = Section([], [], []), dict[int, str](), False
    for line in lines_and_fences(text):
        if heading := _HEADING.match(line):
            level = len(heading[1])
            path = {depth: name for depth, name in path.items() if depth < level}
            if has_body:
                yield section
                section = Section([*path.values()], [], [])
            path[level], has_body = heading[2].rstrip("# \t\r")[:_MAX_HEADING_CHARS], False
            above = [name for name in section.above if name in path.values()]
            section = Section(above, [*path.values()][len(above) :], section.lines)
        else:
            has_body = has_body or bool(line.strip())
        section.lines.append(line)
    yield section


def searched_sections(text: str, title: str | None, size: int) -> Iterator[Section]:
    """Past the first ones, neighbours that fit in `size` join, under the headings they share."""
    found = sections(text, title)
    yield from islice(found, MOST_SECTIONS_APART)
    held, room = None, 0
    for section in found:
        length = sum(map(len, section.lines))
        if held and length <= room:
            shared = [name for name in held.above + held.own if name in section.above]
            held.lines.extend(section.lines)
            held, room = Section(shared, [], held.lines), room - length
            continue
        if held:
            yield held
        held, room = section, size - length
    if held:
        yield held


def split_at_lines(text: str, size: int) -> Iterator[str]:
    """Pieces of at most `size` that end with a line, and where they can, with a paragraph."""
    start = 0
    while len(text) - start > size:
        window = text[start : start + size]
        paragraph = max(window.rfind(gap) + len(gap) for gap in ("\n\n", "\n\r\n"))
        end = paragraph if paragraph > size // 2 else window.rfind("\n") + 1
        if not window[:end].strip():
            end = len(next(split(text[start : start + 2 * size], size)))
        yield window[:end]
        start += end
    yield text[start:]


def _is_prose(title: str | None) -> bool:
    name = PurePosixPath(title or "")
    is_other_file = _FILE_ENDING.fullmatch(name.suffix) and name.suffix.lower() not in _PROSE
    return not (is_other_file or _FILE_NAME.fullmatch(name.name))


def lines_and_fences(text: str) -> Iterator[str]:
    lines = iter(text.splitlines(keepends=True))
    for line in lines:
        block = [line]
        if fence := _FENCE.match(line):
            for inner in lines:
                block.append(inner)
                if inner.strip().startswith(fence[1]) and not inner.strip().strip(fence[1][0]):
                    break
        yield "".join(block)


def _cut_by_content(lines: Sequence[str]) -> Iterator[str]:
    """Each cut depends on the line before it, so an edit moves no cut that is far from it."""
    piece: list[str] = []
    size, left = 0, len("".join(lines).rstrip())
    for line in lines:
        is_prose = len(line) > PAGE_CHARS and not _FENCE.match(line)
        for unit in sentences(line) if is_prose else [line]:
            piece.append(unit)
            size, left = size + len(unit), left - len(unit)
            is_chosen = zlib.crc32(unit.encode()) % PAGE_CHARS < len(unit) or size > 4 * PAGE_CHARS
            if is_chosen and min(size, left) > PAGE_CHARS // 4 and unit.strip():
                yield "".join(piece)
                piece, size = [], 0
    yield "".join(piece)
