"""Running a model's ONNX graph: token ids in, a vector for each token out."""

import hashlib
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock

from app.providers.base import Vectors
from app.providers.local.files import at_hand, weights_in

_STATES = ("last_hidden_state", "token_embeddings")
_BUILDER = "app.providers.local.bert"
_ROOT = Path(__file__).parents[3]

log = logging.getLogger(__name__)


class Network:
    def __init__(self, weights: Path, cache_dir: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            _built(weights, cache_dir), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [one.name for one in self._session.get_inputs()]
        if others := set(self._inputs) - _feed([0]).keys():
            raise ValueError(f"it takes the input {min(others)}, which GAM cannot give")
        outputs = [one.name for one in self._session.get_outputs()]
        self._output = next((name for name in _STATES if name in outputs), outputs[0])
        if self._output.endswith("logits") or self([0, 0, 0]).shape[:-1] != (3,):
            raise ValueError(f"its output, {self._output}, is not a vector for each token")

    def __call__(self, ids: list[int]) -> Vectors:
        feed = _feed(ids)
        [[states]] = self._session.run([self._output], {name: feed[name] for name in self._inputs})
        return np.asarray(states, np.float32)


def _feed(ids: list[int]) -> dict[str, object]:
    row = np.array([ids], np.int64)
    return {
        "input_ids": row,
        "attention_mask": np.ones_like(row),
        "token_type_ids": np.zeros_like(row),
        "position_ids": np.arange(len(ids), dtype=np.int64)[None],
    }


def graph_of(weights: Path, cache_dir: Path) -> Path:
    """Where the graph is, or will be once it is built."""
    if weights.suffix == ".onnx":
        return weights
    facts = f"{weights.resolve()} {weights.stat().st_size} {weights.stat().st_mtime}"
    return cache_dir / "graphs" / hashlib.sha256(facts.encode()).hexdigest()[:16] / "model.onnx"


def is_ready(model: str, cache_dir: Path) -> bool:
    """Whether loading it would download and build nothing."""
    folder = at_hand(model, cache_dir)
    if not folder:
        return False
    weights = weights_in(folder)
    return not weights or graph_of(weights, cache_dir).is_file()


def _built(weights: Path, cache_dir: Path) -> Path:
    graph = graph_of(weights, cache_dir)
    if graph.is_file():
        return graph
    draft = graph.parent.with_suffix(".draft")
    with FileLock(graph.parent.with_suffix(".lock")):
        if not graph.is_file():
            log.info("building the encoder's int8 graph, which is done once")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            # A process of its own gives back the memory that building takes.
            command: list[str | Path] = [
                sys.executable,
                "-m",
                _BUILDER,
                weights.absolute(),
                draft / graph.name,
            ]
            done = subprocess.run(command, cwd=_ROOT, capture_output=True, text=True, check=False)
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2]
                raise ValueError(cause or "the process that builds its graph was killed")
            draft.rename(graph.parent)
    return graph
