"""Cutting text where a reader would."""

import re
from collections.abc import Iterator

# Each matches up to the last break of its kind. A space goes with the word after it, as in a
# tokenizer, so that the pieces' token counts add up to the whole's.
_SENTENCE_END = r"\n(?!\n)|[.!?…][\"'”’)\]]?(?= )|[。！？]"
_BREAKS = [re.compile(f".*(?:{end})", re.DOTALL) for end in (_SENTENCE_END, r"\S(?=\s)")]
_SENTENCE = re.compile(rf".+?(?:{_SENTENCE_END}|\Z)", re.DOTALL)


def split(text: str, size: int) -> Iterator[str]:
    """Pieces of at most `size` characters that join to `text` exactly."""
    start = 0
    while len(text) - start > size:
        # The last two pieces share what is left, so that neither is a scrap.
        left = len(text) - start
        limit = start + (size if left > 1.5 * size else min(size, left * 2 // 3 + 1))
        found = (pattern.match(text, start + size // 4, limit) for pattern in _BREAKS)
        end = next((match.end() for match in found if match), limit)
        yield text[start:end]
        start = end
    yield text[start:]


def sentences(text: str) -> list[str]:
    """They join to `text` exactly."""
    return _SENTENCE.findall(text)
