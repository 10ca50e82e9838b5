"""How a model says that it must be used, in the files that sentence-transformers writes."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.providers.base import Vectors

# Lengths do not matter, as every vector is scaled to 1.
POOLINGS: dict[str, Callable[[Vectors], Vectors]] = {
    "mean": lambda states: states.sum(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0),
    "max": lambda states: states.max(axis=0),
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}
_OLDER_NAMES = {"mean_tokens": "mean", "max_tokens": "max", "cls_token": "cls"}
_USUAL_POSITIONS = 512
# E5 and its kin declare their prefixes only in the examples of their card, which copies may lack.
_E5_EXAMPLES = re.compile(r"""(["'])query: """), re.compile(r"""(["'])passage: """)
_E5_NAME = re.compile(r"\be5-(small|base|large)(?!-instruct)", re.IGNORECASE)


@dataclass(frozen=True)
class Declared:
    # With none, a vector is the mean of the text's own tokens.
    pooling: str | None
    pools_prefix: bool
    query_prefix: str
    passage_prefix: str
    lower_case: bool
    # Of one input, with its prefix and special tokens.
    max_tokens: int

    @property
    def is_mean(self) -> bool:
        return (self.pooling or "mean").startswith("mean")


def read_declared(folder: Path, model: str) -> Declared:
    """Raises ValueError if the model asks for something that GAM does not do."""
    pooling = _pooling(folder)
    reading = read_json(folder / "sentence_bert_config.json")
    # RoBERTa counts two positions that no token can have.
    positions = read_json(folder / "config.json").get("max_position_embeddings", _USUAL_POSITIONS)
    query_prefix, passage_prefix = _prefixes(folder, model)
    return Declared(
        pooling=_mode(pooling) if pooling else None,
        pools_prefix=pooling.get("include_prompt", True),
        query_prefix=query_prefix,
        passage_prefix=passage_prefix,
        lower_case=reading.get("do_lower_case", False),
        max_tokens=reading.get("max_seq_length") or positions - 2,
    )


def read_json(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.is_file() else {}


def _pooling(folder: Path) -> Any:
    modules = read_json(folder / "modules.json")
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if others := paths.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise ValueError(f"it has a {min(others)} module, which GAM does not run")
    file = folder / paths.get("Pooling", "1_Pooling") / "config.json"
    if "Pooling" in paths and not file.is_file():
        raise ValueError(f"it lacks {file.relative_to(folder)}")
    return read_json(file)


def _mode(pooling: dict[str, Any]) -> str:
    flags = [key.removeprefix("pooling_mode_") for key, value in pooling.items() if value is True]
    older = [_OLDER_NAMES.get(flag, flag) for flag in flags if flag != "include_prompt"]
    modes = pooling.get("pooling_mode") or older or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in POOLINGS:
        raise ValueError(f"it pools by {mode}, and GAM by one of {', '.join(POOLINGS)}")
    return mode


def _prefixes(folder: Path, model: str) -> tuple[str, str]:
    config = read_json(folder / "config_sentence_transformers.json")
    prompts = {name: text for name, text in (config.get("prompts") or {}).items() if text}
    if prompts:
        usual = prompts.get(config.get("default_prompt_name"), "")
        stored = (prompts[name] for name in ("document", "passage", "corpus") if name in prompts)
        return prompts.get("query", usual), next(stored, usual)
    card = folder / "README.md"
    examples = card.read_text("utf-8", "replace") if card.is_file() else ""
    if _E5_NAME.search(Path(model).name) or all(one.search(examples) for one in _E5_EXAMPLES):
        return "query: ", "passage: "
    return "", ""
