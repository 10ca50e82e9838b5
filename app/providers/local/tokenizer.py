"""Text as a model's tokens."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import ijson
import numpy as np
import sentencepiece
import tokenizers

# A sign that no vocabulary has.
_UNKNOWN_SIGN = "\U00013000"


class Tokenizer(Protocol):
    # The special tokens around each input.
    opening: list[int]
    closing: list[int]
    # Empty if every text can be spelt, as from bytes.
    unknown: set[int]

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Text that looks like a special token stays text."""

    def spell(self, token: int) -> str: ...

    def vocabulary(self) -> Iterator[str]: ...


def load_tokenizer(folder: Path) -> Tokenizer:
    described, pieces = folder / "tokenizer.json", folder / "sentencepiece.bpe.model"
    return _SentencePieces(described, pieces) if pieces.is_file() else _Described(described)


class _Described:
    def __init__(self, file: Path) -> None:
        tokenizers.set_max_threads(1)
        editable = tokenizers.Tokenizer.from_file(file)
        editable.padding = editable.truncation = None
        self._tokenizer = editable.compile()
        own, strange = self.encode(["a", _UNKNOWN_SIGN])
        framed = self._tokenizer.encode("a").ids
        at = framed.index(own[0])
        self.opening, self.closing = framed[:at], framed[at + len(own) :]
        self.unknown = set(strange) & self._tokenizer.added_tokens.keys()

    def encode(self, texts: list[str]) -> list[list[int]]:
        encoded = self._tokenizer.encode_batch(
            texts, add_special_tokens=False, encode_special_tokens=True
        )
        return [one.ids for one in encoded]

    def spell(self, token: int) -> str:
        return self._tokenizer.decode([token], skip_special_tokens=False).strip()

    def vocabulary(self) -> Iterator[str]:
        return map(self.spell, range(self._tokenizer.get_vocab_size()))


class _SentencePieces:
    """XLM-R's 250,000 pieces take 50 MB in the library that made them, and 300 in `tokenizers`."""

    def __init__(self, described: Path, file: Path) -> None:
        pieces = self._pieces = sentencepiece.SentencePieceProcessor(model_file=str(file))
        # The model numbers the pieces in its own way.
        self._token_of = np.full(pieces.get_piece_size(), -1, np.int32)
        with described.open("rb") as stream:
            for token, (spelling, _) in enumerate(ijson.items(stream, "model.vocab.item")):
                piece = pieces.piece_to_id(spelling)
                if pieces.id_to_piece(piece) == spelling:
                    self._token_of[piece] = token
        if self._token_of.min() < 0:
            raise ValueError(f"{file.name} has pieces that {described.name} lacks")
        self._piece_of = np.zeros(self._token_of.max() + 1, np.int32)
        self._piece_of[self._token_of] = np.arange(len(self._token_of))
        first, last, unknown = self._token_of[[pieces.bos_id(), pieces.eos_id(), pieces.unk_id()]]
        self.opening, self.closing, self.unknown = [int(first)], [int(last)], {int(unknown)}

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [self._token_of[self._pieces.encode(text)].tolist() for text in texts]

    def spell(self, token: int) -> str:
        return str(self._pieces.id_to_piece(int(self._piece_of[token]))).lstrip("▁")

    def vocabulary(self) -> Iterator[str]:
        return map(self.spell, self._token_of.tolist())
