"""Text that a provider cuts where a citation starts or ends, also in mid-sentence."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any


def as_text_part(part: Any) -> Any:
    """Bedrock's cited words in Anthropic's form. Any other part stays as it is."""
    match part:
        case {"citationsContent": {"content": list(pieces)}} if all(map(_has_text, pieces)):
            text = "".join(piece["text"] for piece in pieces)
            return {"type": "text", "text": text, "citations": True}
    return part


def paragraphs(read: Iterable[tuple[Any, str]]) -> Iterator[str]:
    """The words of each part. Text parts in a row are one text, if any of them is cited."""
    # The AI SDK puts a source after the words that cite it.
    said = ((part, words) for part, words in read if words or not _is_source(part))
    for is_text, group in groupby(said, lambda one: _is_text(one[0])):
        run = list(group)
        texts = (words for _, words in run if words)
        yield from _mended(texts) if is_text and any(_is_cut(part) for part, _ in run) else texts


def anthropic_fields(part: Mapping[str, Any]) -> Mapping[str, Any]:
    """What the AI SDK keeps of the block that a part was made from."""
    match part.get("providerMetadata") or part.get("providerOptions"):
        case {"anthropic": dict(kept)}:
            return kept
    return {}


def _mended(texts: Iterable[str]) -> Iterator[str]:
    pieces: list[str] = []
    for text in texts:
        # Two sentences with no space between them were never one text.
        if pieces and pieces[-1].endswith((".", "!", "?")) and text[0].isupper():
            yield "".join(pieces)
            pieces = []
        pieces.append(text)
    if pieces:
        yield "".join(pieces)


def _is_cut(part: Mapping[str, Any]) -> bool:
    match part.get("annotations"):
        # LangChain's form. A citation that gives its place in the text has left the text whole.
        case [{"type": "citation"} as citation, *_] if citation.get("start_index") is None:
            return True
    return bool(part.get("citations") or anthropic_fields(part).get("citations"))


def _has_text(part: Any) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def _is_text(part: Any) -> bool:
    return _has_text(part) and part.get("type") in ("text", None)


def _is_source(part: Any) -> bool:
    return isinstance(part, dict) and str(part.get("type")).startswith("source")
