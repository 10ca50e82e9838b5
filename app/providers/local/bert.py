"""An int8 ONNX graph, built from the safetensors of a BERT or a RoBERTa that comes with none."""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from app.providers.local.declared import read_json

_KINDS = ("bert", "roberta", "xlm-roberta", "camembert")
_WORDS = "embeddings.word_embeddings.weight"
_ROWS_AT_ONCE = 8_192
_FUSED = "com.microsoft"


def build(weights: Path, target: Path) -> None:
    """Writes `target`, and the tensors beside it. Raises ValueError for any other architecture."""
    config = read_json(weights.with_name("config.json"))
    found = (
        config.get("model_type"),
        config.get("hidden_act"),
        config.get("position_embedding_type", "absolute"),
    )
    if found[0] not in _KINDS or found[1:] != ("gelu", "absolute"):
        raise ValueError(
            f"it has no ONNX file, and GAM builds one only for {', '.join(_KINDS)}, with gelu and"
            " absolute positions. This is {}, with {} and {} positions".format(*found)
        )
    # onnx has taught numpy bfloat16, which some models are stored in.
    with safe_open(weights, "numpy") as tensors:
        graph = _Graph(tensors, config)
        states = graph.embeddings()
        for layer in range(config["num_hidden_layers"]):
            states = graph.layer(states, f"encoder.layer.{layer}")
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
    output = helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "tokens", None])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", [ids], [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    # Kept apart, the word table is mapped from the disk, and only the rows in use are resident.
    data = target.with_name(f"{target.name}_data")
    onnx.save(model, target, save_as_external_data=True, location=data.name)
    # onnx lets only this user read it, and a cache may be filled for another, as in an image.
    shutil.copymode(target, data)


class _Graph:
    """For one unpadded input at a time, so there is no mask."""

    def __init__(self, tensors: Any, config: dict[str, Any]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._tensors, self._config = tensors, config
        # A checkpoint with a head on top has "bert." or "roberta." before each name.
        names = tensors.keys()
        self._prefix = next((n.removesuffix(_WORDS) for n in names if n.endswith(_WORDS)), "")

    def embeddings(self) -> str:
        table = self._tensors.get_slice(self._prefix + _WORDS)
        count = table.get_shape()[0]
        parts = [
            _quantized(table[at : min(at + _ROWS_AT_ONCE, count)].astype(np.float32), 127)
            for at in range(0, count, _ROWS_AT_ONCE)
        ]
        rows, scales = map(np.concatenate, zip(*parts, strict=True))
        words = self._op("Cast", self._op("Gather", rows, "input_ids"), to=TensorProto.FLOAT)
        words = self._op("Mul", words, self._op("Gather", scales, "input_ids"))
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        places = self._tensor("embeddings.position_embeddings.weight")[None, first:]
        places = places + self._tensor("embeddings.token_type_embeddings.weight")[0]
        length = self._op("Shape", "input_ids", start=1)
        used = self._op("Slice", places, np.array([0]), length, np.array([1]))
        return self._normalized(words, used, "embeddings")

    def layer(self, states: str, name: str) -> str:
        asked = (
            self._dense(states, f"{name}.attention.self.{p}") for p in ("query", "key", "value")
        )
        heads = self._config["num_attention_heads"]
        attended = self._op("MultiHeadAttention", *asked, domain=_FUSED, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        states = self._normalized(attended, states, f"{name}.attention.output")
        wide = self._op("Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._normalized(self._dense(wide, f"{name}.output.dense"), states, f"{name}.output")

    def _dense(self, states: str, name: str) -> str:
        # Seven bits: with eight, sums overflow on a CPU that has AVX2 but not VNNI.
        rows, scales = _quantized(self._tensor(f"{name}.weight"), 63)
        bias = self._tensor(f"{name}.bias")
        inputs = states, rows.T, scales.ravel(), "", bias
        return self._op("DynamicQuantizeMatMul", *inputs, domain=_FUSED)

    def _normalized(self, states: str, added: str, name: str) -> str:
        scale, bias = (self._tensor(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total, epsilon = self._op("Add", states, added), self._config["layer_norm_eps"]
        return self._op("LayerNormalization", total, scale, bias, epsilon=epsilon)

    def _tensor(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(self._prefix + name), np.float32)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, values: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)


def _quantized(rows: NDArray[np.float32], top: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers up to `top`, and what to multiply each row by."""
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-12) / top
    return np.round(rows / scales).astype(np.int8), scales


if __name__ == "__main__":
    try:
        build(*map(Path, sys.argv[1:]))
    except ValueError as error:
        sys.exit(str(error))
