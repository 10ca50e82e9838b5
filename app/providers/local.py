"""The local encoder: an ONNX sentence model, run in threads beside the event loop."""

import asyncio
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import regex
import tokenizers

from app.errors import SetupError
from app.providers.base import Vectors
from app.providers.local_files import MODEL_FILES, TOKENIZER_FILES, locate

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# Sentence encoders are trained on no more than this, and attention's cost is quadratic.
WINDOW_TOKENS = 256
LEAD_IN_TOKENS = 64
_MAX_THREADS = 4
_LATIN = regex.compile(r"\p{Latin}")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]")


@dataclass(frozen=True)
class Encoded:
    vector: Vectors
    # A unit row for each token with a letter or digit in it.
    token_vectors: Vectors
    # For each of those, its spelling and the word that it is part of.
    tokens: list[tuple[str, str]]


class _Reading(NamedTuple):
    """The model's inputs, each of which opens with `skipped` tokens that are not the text's own."""

    windows: list[dict[str, Any]]
    skipped: int
    tokens: list[tuple[str, str]]


class LocalEncoder:
    def __init__(self, model: str, cache_dir: Path) -> None:
        """Blocks while the model loads, and the first time while it downloads."""
        self.name = f"local/{model}"
        self._latin_only = model == DEFAULT_MODEL
        tokenizer_file = locate(model, TOKENIZER_FILES, cache_dir)
        model_file = locate(model, MODEL_FILES, cache_dir)
        tokenizers.set_max_threads(1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_file))
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
            self._opening, self._closing = self._tokenizer.encode("").ids
            self._session = onnxruntime.InferenceSession(
                model_file, options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [one.name for one in self._session.get_inputs()]
            self.dimensions = len(self._encode("hello").vector)
        except Exception as error:
            raise SetupError(
                f"GAM_EMBEDDING__MODEL: {model} is not a usable ONNX sentence encoder: {error}"
            ) from error
        threads = min(os.cpu_count() or 1, _MAX_THREADS)
        self._queries = ThreadPoolExecutor(threads, "encode-query")
        self._background = ThreadPoolExecutor(max(1, threads - 1), "encode", _yield_to_requests)

    def can_read(self, text: str) -> bool:
        """To the default model, any two texts in another script look alike."""
        if text.isascii() or not self._latin_only:
            return True
        return len(_OTHER_SCRIPT.findall(text)) <= len(_LATIN.findall(text))

    def encode_query(self, text: str) -> "asyncio.Future[Encoded]":
        """Starts at once, so that the caller can do other work meanwhile."""
        # Tokenized here, or the thread would wait for the caller's work to give up the GIL.
        reading = self._tokenize(text)
        return asyncio.get_running_loop().run_in_executor(self._queries, self._read, reading)

    async def encode(self, texts: Sequence[str], lead_ins: Sequence[str] = ()) -> list[Encoded]:
        """The model reads a text's lead-in first, but only the text's own tokens are kept."""
        loop = asyncio.get_running_loop()
        # One text a run: an int8 model scales by the whole batch, so company would change a vector.
        runs = (
            loop.run_in_executor(self._background, self._encode, *pair)
            for pair in zip_longest(texts, lead_ins, fillvalue="")
        )
        return await asyncio.gather(*runs)

    async def close(self) -> None:
        for pool in (self._queries, self._background):
            pool.shutdown(wait=False, cancel_futures=True)

    def _encode(self, text: str, lead_in: str = "") -> Encoded:
        return self._read(self._tokenize(text, lead_in))

    def _tokenize(self, text: str, lead_in: str = "") -> _Reading:
        words = text.split()
        *pieces, earlier = self._tokenizer.encode_batch(
            [*words, lead_in], add_special_tokens=False, encode_special_tokens=True
        )
        # A text with no tokens still needs a vector.
        ids = [token for piece in pieces for token in piece.ids] or [self._closing]
        word_at = [word for word, piece in zip(words, pieces, strict=True) for _ in piece.ids]
        before = [self._opening, *earlier.ids[-LEAD_IN_TOKENS:]]
        windows = []
        for at in range(0, len(ids), WINDOW_TOKENS):
            row = np.array([[*before, *ids[at : at + WINDOW_TOKENS], self._closing]], np.int64)
            feed = {"input_ids": row, "attention_mask": np.ones_like(row)}
            windows.append({name: feed.get(name, np.zeros_like(row)) for name in self._inputs})
        tokens = list(zip(self._tokenizer.decode_tokens(ids), word_at, strict=False))
        return _Reading(windows, len(before), tokens)

    def _read(self, reading: _Reading) -> Encoded:
        runs = [self._session.run(None, window)[0][0] for window in reading.windows]
        states = np.concatenate([run[reading.skipped : -1] for run in runs])
        kept = [at for at, (piece, _) in enumerate(reading.tokens) if any(map(str.isalnum, piece))]
        tokens = [reading.tokens[at] for at in kept]
        return Encoded(_unit(states.sum(axis=0)), _unit(states[kept]), tokens)


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit


def _yield_to_requests() -> None:
    # On Linux alone, a priority belongs to the thread and not to the whole process.
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), os.nice(0) + 5)
