"""Judging sentences: whether they last, whether they change something, and on what matter.

A kernel ridge regression on a sentence's vector and its small words, fitted to `app.text.examples`
for whichever local encoder is in use. A second one, on the words alone, serves where there is no
local encoder, or it cannot read the text.
"""

import asyncio
import hashlib
import uuid
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.models.words import cue_weight, cues
from app.providers.base import Vectors, unit
from app.providers.local import LocalEncoder
from app.repository.index.spaces import Space
from app.text.examples import CHANGE, LASTING, OTHER_VOICE, examples
from app.text.terms import terms

_FORMS = [(LASTING, CHANGE), (CHANGE,), (OTHER_VOICE,)]
_RIDGE = 1.2
# Beside the vector, which tells a matter better than the words do.
_WORDS_FOR_MATTER = 0.4
# Of a point. The rest is the sentence's own vector.
_MATTER_SHARE = 0.3
# A sentence whose matters score less than this is only faintly on them.
_CLEAR_MATTER = 0.4
_DIMENSIONS_WITHOUT_ENCODER = 256


class Verdict(NamedTuple):
    """The first three run from about 0 to about 1."""

    lasting: float
    change: float
    other_voice: float
    matter: str
    point: Vectors


class _Fit(NamedTuple):
    # The examples' vectors, less their centre. With no columns in the fit on words alone.
    vectors: Vectors
    # For each example, what being like it says of each form.
    forms: Vectors
    # For each dimension, then for each cue, then always, what it says of each matter.
    matters: Vectors


class Judge:
    def __init__(self, encoder: LocalEncoder | None, centre: Vectors, *fits: Vectors) -> None:
        self.encoder = encoder
        self._centre, self._full, self._by_words = centre, _Fit(*fits[:3]), _Fit(*fits[3:])
        self.space = Space(encoder.space_name if encoder else "", len(centre) + len(_matters())).id

    def can_read(self, text: str) -> bool:
        return self.encoder is not None and not self.encoder.unreadable(text)

    async def judge_all(self, texts: Sequence[str]) -> list[Verdict]:
        vectors = await _encoded(self.encoder, texts)
        return await asyncio.to_thread(lambda: [self._judge(x, vectors.get(x)) for x in texts])

    def point(self, text: str, vector: Vectors | None) -> Vectors:
        """Its direction, then its matters. `vector` is the encoder's, if it can read the text."""
        (fit, own), known = self._fit_for(vector), _known_cues(text)
        said = fit.matters[len(own) :][known].sum(axis=0) * cue_weight(len(known))
        matters = np.maximum(own @ fit.matters[: len(own)] + said + fit.matters[-1], 0)
        matters /= max(float(np.linalg.norm(matters)), _CLEAR_MATTER)
        # The first is no matter at all, which two sentences cannot have in common.
        matters[0] = 0
        direction = own if len(own) else _hashed(text, len(self._centre))
        return np.concatenate(
            [direction * (1 - _MATTER_SHARE) ** 0.5, matters * _MATTER_SHARE**0.5]
        )

    def _judge(self, text: str, vector: Vectors | None) -> Verdict:
        (fit, own), point = self._fit_for(vector), self.point(text, vector)
        # Not by `@`, whose threads cost more than they save at this size.
        alike = _likeness(np.einsum("ij,j", fit.vectors, own), _shared_cues(text), len(own) > 0)
        lasting, change, other_voice = (alike @ fit.forms).tolist()
        matter = _matters()[point[len(self._centre) :].argmax()]
        return Verdict(lasting, change, other_voice, matter, point)

    def _fit_for(self, vector: Vectors | None) -> tuple[_Fit, Vectors]:
        if vector is None:
            return self._by_words, self._centre[:0]
        return self._full, unit(vector - self._centre)


async def load_judge(encoder: LocalEncoder | None, cache_dir: Path) -> Judge:
    """Fitting takes some seconds, so its result is kept."""
    texts = [example.text for example in examples()]
    probe = b"".join(map(np.ndarray.tobytes, (await _encoded(encoder, texts[:1])).values()))
    recipe = await asyncio.to_thread(Path(__file__).read_bytes)
    key = hashlib.sha256(probe + recipe + repr(examples()).encode()).hexdigest()
    file = cache_dir / "judges" / f"{key[:24]}.npz"
    await asyncio.to_thread(_example_cues)
    if await asyncio.to_thread(file.is_file):
        return Judge(encoder, *await asyncio.to_thread(_read, file))
    fitted = await asyncio.to_thread(_fit_both, await _encoded(encoder, texts))
    await asyncio.to_thread(_keep, file, fitted)
    return Judge(encoder, *fitted)


async def _encoded(encoder: LocalEncoder | None, texts: Sequence[str]) -> dict[str, Vectors]:
    """Those that the encoder can read."""
    vectors: dict[str, Vectors] = {}
    distinct = list(dict.fromkeys(texts))
    # In parts, as each result holds its tokens' vectors too.
    for start in range(0, len(distinct), 64):
        if encoder:
            part = [text for text in distinct[start : start + 64] if not encoder.unreadable(text)]
            vectors |= {x: y.vector for x, y in zip(part, await encoder.encode(part), strict=True)}
    return vectors


def _read(file: Path) -> list[Vectors]:
    with np.load(file) as kept:
        return list(kept.values())


def _keep(file: Path, arrays: Sequence[Vectors]) -> None:
    # A cache that cannot be written costs only time.
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f"{uuid.uuid4().hex}.npz")
        np.savez(draft, *arrays)
        draft.replace(file)


def _fit_both(vectors: dict[str, Vectors]) -> list[Vectors]:
    """The centre of the examples' vectors, and the fits with and without them."""
    is_read = np.array([one.text in vectors for one in examples()])
    by_words = _fit(np.zeros((len(is_read), 0), np.float32), np.ones_like(is_read))
    if not vectors:
        return [np.zeros(_DIMENSIONS_WITHOUT_ENCODER, np.float32), *by_words, *by_words]
    centre = np.mean(list(vectors.values()), axis=0)
    own = np.array([vectors.get(one.text, centre) for one in examples()])
    return [centre, *_fit(unit(own - centre), is_read), *by_words]


def _fit(vectors: Vectors, is_used: NDArray[np.bool_]) -> _Fit:
    known = examples()
    forms = np.array([[one.kind in kinds for kinds in _FORMS] for one in known], np.float32)
    matters = np.array([[one.matter == name for name in _matters()] for one in known], np.float32)
    has_cue, shares = _example_cues()
    words, cosines = has_cue.T * shares[:, None], vectors @ vectors.T
    shared, has_vectors = words @ words.T, vectors.shape[1] > 0

    def solved(likeness: Vectors, wanted: Vectors) -> Vectors:
        # An example that is not used is like no other, and gets no weight.
        likeness *= is_used & is_used[:, None]
        likeness[np.diag_indices_from(likeness)] += _RIDGE
        return np.linalg.solve(likeness, wanted * is_used[:, None]).astype(np.float32)

    share = _WORDS_FOR_MATTER**2 if has_vectors else 1
    weights = solved(cosines + share * shared + 1, matters)
    linear = np.vstack([vectors.T @ weights, share * words.T @ weights, weights.sum(axis=0)])
    return _Fit(vectors, solved(_likeness(cosines, shared, has_vectors), forms), linear)


def _likeness(cosines: Vectors, shared_cues: Vectors, has_vectors: bool) -> Vectors:
    """Cubed, so that what goes together counts: "I" with "never", and not each by itself."""
    likeness: Vectors = (1 + 0.35 * (cosines + shared_cues * (1 if has_vectors else 2))) ** 3
    return likeness


def _shared_cues(text: str) -> Vectors:
    """With each example, as a cosine."""
    (has_cue, shares), known = _example_cues(), _known_cues(text)
    shared: Vectors = has_cue[known].sum(axis=0, dtype=np.float32) * shares * cue_weight(len(known))
    return shared


@cache
def _example_cues() -> tuple[NDArray[np.bool_], Vectors]:
    """For each cue, the examples that have it. For each example, what one cue weighs in it."""
    has_cue = np.zeros((len(_vocabulary()), len(examples())), np.bool_)
    for column, example in zip(has_cue.T, examples(), strict=True):
        column[_known_cues(example.text)] = True
    return has_cue, np.array([cue_weight(count) for count in has_cue.sum(axis=0)], np.float32)


def _known_cues(text: str) -> list[int]:
    vocabulary = _vocabulary()
    return sorted(vocabulary[cue] for cue in cues(text) if cue in vocabulary)


@cache
def _vocabulary() -> dict[str, int]:
    counts = Counter(cue for example in examples() for cue in cues(example.text))
    return {cue: at for at, cue in enumerate(sorted(cue for cue in counts if counts[cue] > 1))}


@cache
def _matters() -> list[str]:
    return sorted({example.matter for example in examples()})


def _hashed(text: str, size: int) -> Vectors:
    """A vector by which two texts are as alike as their terms."""
    vector = np.zeros(size, np.float32)
    for code in (zlib.crc32(term.encode()) for term in set(terms(text))):
        vector[(code >> 1) % size] += 1 if code & 1 else -1
    return unit(vector)
