"""Text into vectors, in threads beside the event loop."""

import asyncio
import hashlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from app.providers.base import Vectors, unit
from app.providers.local.declared import POOLINGS, read_declared
from app.providers.local.files import LACKS_FILES, full_name, locate, refusal, weights_in
from app.providers.local.network import Network
from app.providers.local.scripts import letters_by_script, scripts_of
from app.providers.local.tokenizer import load_tokenizer

# Sentence encoders are trained on little more than this, and attention's cost is quadratic.
WINDOW_TOKENS = 256
LEAD_IN_TOKENS = 64
THREADS = min(os.cpu_count() or 1, 4)
# How many calls of `encode` run side by side.
CALLERS = 4
# The space before a word is part of its first token, for some tokenizers.
_WORD = re.compile(r"\s*\S+")

_T = TypeVar("_T")


@dataclass(frozen=True)
class Encoded:
    vector: Vectors
    # A unit row for each token with a letter or digit in it.
    token_vectors: Vectors
    # For each of those, its spelling and the word that it is part of.
    tokens: list[tuple[str, str]]
    # Whether `vector` is their mean, so that any other mean of them can be compared with one.
    is_mean: bool


class _Reading(NamedTuple):
    """An input is the opening, the prefix, the lead-in, one window of the text and the closing."""

    prefix: list[int]
    lead_in: list[int]
    windows: list[list[int]]
    # By their place in the text.
    tokens: dict[int, tuple[str, str]]


class LocalEncoder:
    def __init__(self, model: str, cache_dir: Path) -> None:
        """Blocks while the model loads, and the first time while it downloads."""
        self.model = model = full_name(model)
        self.name = f"local/{model}"
        folder = locate(model, cache_dir)
        weights = weights_in(folder)
        if not (weights and (folder / "tokenizer.json").is_file()):
            raise refusal(model, LACKS_FILES)
        try:
            self._declared = read_declared(folder, model)
            self._tokenizer = load_tokenizer(folder)
            self._network = Network(weights, cache_dir)
            self.dimensions = len(self._encode("hello").vector)
        except Exception as error:
            raise refusal(model, f"is not a usable sentence encoder: {error}") from error
        self.scripts = scripts_of(self._tokenizer.vocabulary())
        self._queries = ThreadPoolExecutor(THREADS, "encode-query")
        self._background = ThreadPoolExecutor(CALLERS * THREADS, "encode", _yield_to_requests)

    @cached_property
    def space_name(self) -> str:
        """Names the model and how it is read, as vectors made in two ways cannot be compared.

        Stored vectors are marked with it, so a change here has every page embedded again.
        """
        way = self._declared
        together, first, second = self._tokenizer.encode(["a b", "a", "b"])
        # The plain way needs no mark: the mean of the text's tokens, where spaces change no token.
        if together == first + second and not (way.pooling or way.passage_prefix or way.lower_case):
            return self.name
        return f"{self.name} {hashlib.sha256(repr(way).encode()).hexdigest()[:8]}"

    def unreadable(self, text: str, share: float = 0.5) -> str | None:
        """What the model cannot read here, if that is over this share of the letters.

        To the model, any two texts that are mostly so look alike.
        """
        if text.isascii():
            return None
        letters = letters_by_script(text)
        if not letters:
            [ids] = self._tokenizer.encode([text])
            is_unknown = self._tokenizer.unknown.intersection(ids)
            return "these symbols" if is_unknown and not any(map(str.isdigit, text)) else None
        unread = [script for script, _ in letters.most_common() if script not in self.scripts]
        is_much = sum(letters[script] for script in unread) > share * letters.total()
        return f"{unread[0]} script" if is_much else None

    def knows(self, words: list[str]) -> list[bool]:
        """For each word, whether the vocabulary has it whole."""
        return [len(ids) == 1 for ids in self._tokenizer.encode(words)]

    def encode_query(self, text: str) -> "asyncio.Future[Encoded]":
        """Starts at once, so that the caller can do other work meanwhile."""
        # Tokenized here, or the thread would wait for the caller's work to give up the GIL.
        reading = self._tokenize(text, is_query=True)
        return asyncio.get_running_loop().run_in_executor(self._queries, self._read, reading)

    async def encode(self, texts: Sequence[str], lead_ins: Sequence[str] = ()) -> list[Encoded]:
        """The model reads a text's lead-in first, but only the text's own tokens are kept."""
        return await self._each(self._encode, zip_longest(texts, lead_ins, fillvalue=""))

    async def vectors(self, texts: Sequence[str]) -> list[Vectors]:
        """Those that `encode` gives, with less work."""
        return await self._each(self._vector, zip(texts))

    async def close(self) -> None:
        for pool in (self._queries, self._background):
            pool.shutdown(wait=False, cancel_futures=True)

    async def _each(self, work: Callable[..., _T], inputs: Iterable[tuple[str, ...]]) -> list[_T]:
        """One text a run: an int8 model scales by a whole batch, so company changes a vector."""
        loop, todo, done = asyncio.get_running_loop(), list(inputs), dict[int, _T]()
        untaken = enumerate(todo)

        def run() -> None:
            for at, arguments in untaken:
                done[at] = work(*arguments)

        # A caller has a few threads to itself, so that no text waits behind another caller's.
        threads = [loop.run_in_executor(self._background, run) for _ in todo[:THREADS]]
        try:
            await asyncio.gather(*threads)
        finally:
            # This stops the threads of a call that is cancelled.
            todo.clear()
        return [done[at] for at in sorted(done)]

    def _encode(self, text: str, lead_in: str = "") -> Encoded:
        return self._read(self._tokenize(text, lead_in))

    def _vector(self, text: str) -> Vectors:
        return self._run(self._tokenize(text, with_words=False))[0]

    def _tokenize(
        self, text: str, lead_in: str = "", *, is_query: bool = False, with_words: bool = True
    ) -> _Reading:
        declared, tokenizer = self._declared, self._tokenizer
        opening = declared.query_prefix if is_query else declared.passage_prefix
        # A prefix's last space is part of the text's first token too.
        spaced = opening[len(opening.rstrip()) :] + text.strip()
        words = _WORD.findall(spaced) if with_words else []
        # Only a mean can leave the lead-in out.
        parts = [opening.rstrip(), lead_in if declared.is_mean else "", spaced, *words]
        prefix, earlier, ids, *by_word = tokenizer.encode(
            [part.lower() for part in parts] if declared.lower_case else parts
        )
        # Where a token spans two words, the counts differ a little, and are stretched to agree.
        word_at = [word.strip() for word, own in zip(words, by_word, strict=True) for _ in own]
        tokens = {
            at: (piece, word_at[at * len(word_at) // len(ids)])
            for at, piece in enumerate(map(tokenizer.spell, ids if word_at else []))
            # In a query, an unknown token would match every other.
            if any(map(str.isalnum, piece)) and not (is_query and ids[at] in tokenizer.unknown)
        }
        # A text with no tokens still needs a vector.
        ids = ids or tokenizer.closing or [0]
        room = declared.max_tokens - len(tokenizer.opening + prefix + tokenizer.closing)
        size = min(WINDOW_TOKENS, room)
        spare = min(LEAD_IN_TOKENS, len(earlier), room - min(size, len(ids)))
        windows = [ids[at : at + size] for at in range(0, len(ids), size)]
        return _Reading(prefix, earlier[len(earlier) - spare :], windows, tokens)

    def _read(self, reading: _Reading) -> Encoded:
        vector, states = self._run(reading)
        places, tokens = list(reading.tokens), list(reading.tokens.values())
        return Encoded(vector, unit(states[places]), tokens, self._declared.is_mean)

    def _run(self, reading: _Reading) -> tuple[Vectors, Vectors]:
        """The text's vector, and the state of each of its tokens."""
        declared, tokenizer = self._declared, self._tokenizer
        head = tokenizer.opening + reading.prefix
        before = head + reading.lead_in
        own, pooled = [], []
        for window in reading.windows:
            states = self._network(before + window + tokenizer.closing)
            own.append(states[len(before) : len(before) + len(window)])
            if declared.pooling:
                pooled_head = len(head) if declared.pools_prefix or not reading.prefix else 0
                rows = np.concatenate([states[:pooled_head], states[len(before) :]])
                pooled.append(len(window) * unit(POOLINGS[declared.pooling](rows)))
        states = np.concatenate(own)
        return unit(np.sum(pooled if declared.pooling else states, axis=0)), states


def _yield_to_requests() -> None:
    # On Linux alone, a priority belongs to the thread and not to the whole process.
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), os.nice(0) + 5)
