"""The local encoder: an ONNX sentence model, run in threads beside the event loop."""

import asyncio
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers

from app.errors import SetupError
from app.providers.base import Vectors
from app.providers.local_files import MODEL_FILES, TOKENIZER_FILES, locate

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# Sentence encoders are trained on no more than this, and attention's cost is quadratic.
WINDOW_TOKENS = 256
_MAX_THREADS = 4


@dataclass(frozen=True)
class Encoded:
    vector: Vectors
    # A row for each token with a letter or digit in it, and the word that the token is part of.
    token_vectors: Vectors
    token_words: list[str]


class LocalEncoder:
    def __init__(self, model: str, cache_dir: Path) -> None:
        """Blocks while the model loads, and the first time while it downloads."""
        self.name = f"local/{model}"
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

    def encode_query(self, text: str) -> "asyncio.Future[Encoded]":
        """Starts at once, so that the caller can do other work meanwhile."""
        return asyncio.get_running_loop().run_in_executor(self._queries, self._encode, text)

    async def encode(self, texts: Sequence[str]) -> list[Encoded]:
        loop = asyncio.get_running_loop()
        # One text a run: an int8 model scales by the whole batch, so company would change a vector.
        runs = (loop.run_in_executor(self._background, self._encode, text) for text in texts)
        return await asyncio.gather(*runs)

    async def close(self) -> None:
        for pool in (self._queries, self._background):
            pool.shutdown(wait=False, cancel_futures=True)

    def _encode(self, text: str) -> Encoded:
        words = text.split()
        pieces = self._tokenizer.encode_batch(
            words, add_special_tokens=False, encode_special_tokens=True
        )
        ids = [token for piece in pieces for token in piece.ids]
        owners = [
            word for word, piece in zip(words, pieces, strict=True) for _ in range(len(piece))
        ]
        starts = range(0, max(len(ids), 1), WINDOW_TOKENS)
        windows = [self._run(ids[at : at + WINDOW_TOKENS]) for at in starts]
        total = np.sum([window.sum(axis=0) for window in windows], axis=0)
        spelled = self._tokenizer.decode_tokens(ids)
        kept = [at for at, token in enumerate(spelled) if any(map(str.isalnum, token))]
        return Encoded(
            vector=total / np.linalg.norm(total),
            token_vectors=np.concatenate([window[1:-1] for window in windows])[kept],
            token_words=[owners[at] for at in kept],
        )

    def _run(self, ids: list[int]) -> Vectors:
        row = np.array([[self._opening, *ids, self._closing]], dtype=np.int64)
        feed = {"input_ids": row, "attention_mask": np.ones_like(row)}
        inputs = {name: feed.get(name, np.zeros_like(row)) for name in self._inputs}
        states: Vectors = self._session.run(None, inputs)[0][0]
        return states


def _yield_to_requests() -> None:
    # On Linux alone, a priority belongs to the thread and not to the whole process.
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), os.nice(0) + 5)
