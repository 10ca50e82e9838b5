"""Finding a local encoder's files, in a folder or on the Hugging Face Hub."""

import io
import logging
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import HFValidationError
from tqdm import tqdm

from app.domain.errors import SetupError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ALIASES = {"multilingual": MULTILINGUAL_MODEL}

# The int8 files come first: they are the smallest and the quickest.
WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)
LACKS_FILES = f"needs tokenizer.json and one of {', '.join(WEIGHTS)}"
_DESCRIPTIONS = (
    "tokenizer.json",
    "sentencepiece.bpe.model",
    "config.json",
    "modules.json",
    "*Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "README.md",
)
PROGRESS_SECONDS = 5

log = logging.getLogger(__name__)


def full_name(model: str | None) -> str:
    return ALIASES.get(model.strip().lower(), model) if model else DEFAULT_MODEL


def refusal(model: str, cause: str) -> SetupError:
    return SetupError(f"GAM_EMBEDDING__MODEL: {model} {cause}")


def weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)


def at_hand(model: str, cache_dir: Path) -> Path | None:
    """The model's folder, if it is the user's own or has been downloaded."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    try:
        found = huggingface_hub.try_to_load_from_cache(
            model, "tokenizer.json", cache_dir=cache_dir / "models"
        )
    except HFValidationError:
        raise refusal(model, "is neither a folder nor a Hugging Face model's name.") from None
    return Path(found).parent if isinstance(found, str) and weights_in(Path(found).parent) else None


def locate(model: str, cache_dir: Path) -> Path:
    """The model's folder. The Hub is asked only for a model that has not been downloaded."""
    if folder := at_hand(model, cache_dir):
        return folder
    try:
        return _download(model, cache_dir / "models")
    except SetupError:
        raise
    except Exception as error:
        cause = f"downloading it from Hugging Face failed ({type(error).__name__})"
        raise refusal(
            model, f"is no folder, and {cause}. Check the name and the network."
        ) from error


def _download(model: str, cache: Path) -> Path:
    offered = huggingface_hub.list_repo_files(model)
    weights = next((name for name in WEIGHTS if name in offered), None)
    if weights is None or "tokenizer.json" not in offered:
        raise refusal(model, LACKS_FILES)
    # A large graph keeps its weights beside it, as model.onnx_data or model.onnx.data.
    patterns = (*_DESCRIPTIONS, f"{weights}?*")
    wanted = [name for name in offered if any(fnmatch(name, pattern) for pattern in patterns)]
    log.info("downloading %s, which is done once", model)
    # The weights come last, so that a download that was cut short is not taken for a whole one.
    for name in (*wanted, weights):
        path = huggingface_hub.hf_hub_download(model, name, cache_dir=cache, tqdm_class=_Progress)
    return Path(path.removesuffix(str(Path(weights))))


class _Progress(tqdm):  # type: ignore[type-arg]
    """Log lines in place of a bar, which shows only in a terminal."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(delay=PROGRESS_SECONDS, mininterval=PROGRESS_SECONDS, miniters=1)
        options.update(file=io.StringIO(), disable=False)
        super().__init__(*args, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        log.info("downloaded %d of %d MB", self.n // 10**6, (self.total or self.n) // 10**6)
