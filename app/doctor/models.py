"""Checks of the local encoder and the providers. A provider is sent one tiny request."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import TypeVar

from huggingface_hub import try_to_load_from_cache

from app.config import Settings
from app.doctor.findings import Finding
from app.errors import ProviderError, SetupError
from app.providers.local import DEFAULT_MODEL
from app.providers.local_files import MODEL_FILES, TOKENIZER_FILES
from app.providers.remote import chat_model, remote_embedder
from app.wiring import PROVIDER_CHECK_SECONDS, build_encoders

_T = TypeVar("_T")


def check_encoder(settings: Settings) -> Iterator[Finding]:
    is_local = settings.embedding.provider == "local"
    if not (is_local or settings.search.late_interaction):
        return
    model = (is_local and settings.embedding.model) or DEFAULT_MODEL
    if not _is_at_hand(model, settings.cache_dir / "models"):
        yield Finding(
            "warning",
            f"{model} is not downloaded. Run `gam serve` once where Hugging Face can be reached,"
            " or name a folder in GAM_EMBEDDING__MODEL.",
        )
        return
    encoders = build_encoders(settings)
    asyncio.run(encoders.close())
    yield Finding("ok", f"{model} loads and runs.")


def _is_at_hand(model: str, cache: Path) -> bool:
    if Path(model).expanduser().is_dir():
        return True
    try:
        return all(
            any(isinstance(try_to_load_from_cache(model, name, cache), str) for name in names)
            for names in (MODEL_FILES, TOKENIZER_FILES)
        )
    except ValueError:
        raise SetupError(
            f"GAM_EMBEDDING__MODEL: {model} is neither a folder nor a Hugging Face model's name."
        ) from None


def check_embedding(settings: Settings) -> Iterator[Finding]:
    if settings.embedding.provider != "local":
        model = remote_embedder(settings.embedding)
        vector = asyncio.run(_ask("EMBEDDING", model.embed_query("hello"), model.close))
        yield Finding("ok", f"{model.name} answers, with {len(vector)} dimensions.")


def check_llm(settings: Settings) -> Iterator[Finding]:
    if model := chat_model(settings.llm):
        asyncio.run(_ask("LLM", model.check(), model.close))
        yield Finding("ok", f"{model.name} answers.")
    else:
        yield Finding("ok", "None is set, and none is needed. GAM_LLM__PROVIDER adds the agents.")


async def _ask(section: str, probe: Awaitable[_T], close: Callable[[], Awaitable[None]]) -> _T:
    fix = f"Check that the provider is up, and GAM_{section}__BASE_URL."
    try:
        async with asyncio.timeout(PROVIDER_CHECK_SECONDS):
            return await probe
    except TimeoutError:
        raise SetupError(f"No answer in {PROVIDER_CHECK_SECONDS} seconds. {fix}") from None
    except ProviderError as error:
        if error.misconfigured:
            raise
        raise SetupError(f"{str(error).rstrip('.')}. {fix}") from None
    finally:
        await close()
