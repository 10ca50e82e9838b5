"""The numbers of the profile's judge, for each encoder that it is fitted to and for words alone."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from app.models.files import numbers
from app.models.network import Column, Network, network_of

PARTS = ("form", "topics", "slips")


@dataclass(frozen=True)
class SentenceModel:
    """A hidden layer on a sentence's vectors, beside a weight for each of its cues."""

    cues: Column
    by_cue: Column
    hidden: Column
    hidden_bias: Column
    output: Column
    output_bias: Column

    def outputs(self, vectors: Column, cues: Mapping[str, float]) -> Column:
        known = sorted((self._rows[cue], x) for cue, x in cues.items() if cue in self._rows)
        rows, values = np.array(known, np.float32).reshape(-1, 2).T
        units = np.maximum(vectors @ self.hidden + self.hidden_bias, 0)
        found: Column = units @ self.output + values @ self.by_cue[rows.astype(int)]
        return found + self.output_bias

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {cue: row for row, cue in enumerate(self.cues.tolist())}


class JudgeCuts(NamedTuple):
    """The least chances that are acted on."""

    # That a sentence is stored at all, for search or for what it may take back.
    kept: float
    kept_retraction: float
    fact: float
    passing: float
    change: float
    retraction: float
    forget: float
    # "Forget that" asks to withhold something only if something was just told.
    forget_after_fact: float
    manner: float
    voice: float
    question: float
    two_questions: float
    earlier: float


class Decision(NamedTuple):
    network: Network
    cut: float

    def holds(self, table: Column) -> Column:
        return self.network.chances(table) >= self.cut


class JudgeModel(NamedTuple):
    # The mean of the examples' vectors. Empty for words alone.
    centre: Column
    form: SentenceModel
    topics: SentenceModel
    slips: SentenceModel
    cuts: JudgeCuts
    # By effect, whether one statement has it on another. `direct` is for a question, and `slips`
    # for a sentence and one just before it.
    decisions: Mapping[str, Decision]


def load_judge_model(name: str) -> JudgeModel:
    with files(__package__).joinpath(f"judge_{name}.npz").open("rb") as file, np.load(file) as kept:
        arrays = {k: x if k.endswith("cues") else x.astype(np.float32) for k, x in kept.items()}
    form, topics, slips = (
        SentenceModel(*(arrays[f"{part}_{one.name}"] for one in fields(SentenceModel)))
        for part in PARTS
    )
    saved = numbers(f"judge_{name}")
    decisions = {x: Decision(network_of(y), cut) for x, (y, cut) in saved["decisions"].items()}
    return JudgeModel(arrays["centre"], form, topics, slips, JudgeCuts(**saved["cuts"]), decisions)
