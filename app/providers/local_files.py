"""Finding a local encoder's files, in a folder or on the Hugging Face Hub."""

from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import RemoteEntryNotFoundError

from app.errors import SetupError

# The int8 file comes first: it is the smallest and the quickest.
MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER_FILES = ("tokenizer.json",)


def locate(model: str, candidates: tuple[str, ...], cache_dir: Path) -> Path:
    """The first of these files that the model has. The Hub is asked only if none is cached."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        found = next((folder / name for name in candidates if (folder / name).is_file()), None)
    else:
        try:
            found = _from_hub(model, candidates, cache_dir / "models")
        except Exception as error:
            raise SetupError(
                f"GAM_EMBEDDING__MODEL: {model} is no folder, and downloading it from Hugging Face"
                f" failed ({type(error).__name__}). Check the name and the network."
            ) from error
    if found is None:
        raise SetupError(f"GAM_EMBEDDING__MODEL: {model} has none of {', '.join(candidates)}")
    return found


def _from_hub(model: str, candidates: tuple[str, ...], cache: Path) -> Path | None:
    for name in candidates:
        cached = huggingface_hub.try_to_load_from_cache(model, name, cache_dir=cache)
        if isinstance(cached, str):
            return Path(cached)
    for name in candidates:
        try:
            return Path(huggingface_hub.hf_hub_download(model, name, cache_dir=cache))
        except RemoteEntryNotFoundError:
            continue
    return None
