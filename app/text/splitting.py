"""Cutting text where a reader would."""

import re
from collections.abc import Iterator

# Each matches up to the last break of its kind. A space goes with the word after it, as in a
# tokenizer, so that the pieces' token counts add up to the whole's.
_SENTENCE_END = (
    r"\n(?!\n)|[.!?…।॥؟۔։።။។][\"'”’»)\]]?(?= )"
    # Chinese and Japanese put no space after a sentence. Japanese goes on after a quotation.
    r"|[。！？｡][。！？…”’」』）]{0,20}+(?<![」』](?=[とっ]))"
    r"|(?<=[ぁ-ヿ一-鿿])[!?．]++(?=[ぁ-ヿ一-鿿])"
    # Thai and Lao have no full stop, and a space ends a sentence or a clause.
    r"|[ก-໿](?= [ก-ฮเ-ไກ-ຮເ-ໄ])"
)
_BREAKS = [re.compile(f".*(?:{end})", re.DOTALL) for end in (_SENTENCE_END, r"\S(?=\s)|[，、；：]")]
_SENTENCE = re.compile(rf".+?(?:{_SENTENCE_END}|\Z)", re.DOTALL)
QUESTION_MARKS = "?？؟"
_ASKS = re.compile(rf"[{QUESTION_MARKS}][^\w{QUESTION_MARKS}]*+$")
# Each of these says about as much as two and a half letters do.
_DENSE = re.compile("[ぁ-ヿ一-鿿가-힣]")
_DENSE_EXTRA = 1.5
_CLOSING_CHARS = 1_000


def fitted(size: int, text: str) -> int:
    """How many of this text's characters say as much as `size` of English."""
    if text.isascii():
        return size
    sample = text[:: len(text) // 1_000 + 1]
    return int(size / (1 + _DENSE_EXTRA * len(_DENSE.findall(sample)) / len(sample)))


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


def is_question(text: str) -> bool:
    return bool(_ASKS.search(text[-8:]))


def closing_question(text: str) -> str:
    """From the question to the end, if it is one of the last two sentences."""
    ending = ""
    for sentence in reversed(sentences(text.rstrip()[-_CLOSING_CHARS:])[-2:]):
        ending = sentence + ending
        if is_question(sentence):
            return ending.lstrip()
    return ""


def sentences(text: str) -> list[str]:
    """They join to `text` exactly."""
    return _SENTENCE.findall(text)
