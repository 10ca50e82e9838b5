"""Checks of the local encoder and the providers. A provider is sent one tiny request."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Iterator
from typing import TypeVar

from app.config import Settings
from app.domain.errors import ProviderError, SetupError
from app.providers.calls import RemoteModel
from app.providers.local import LocalEncoder
from app.providers.local.files import MULTILINGUAL_MODEL, full_name
from app.providers.local.network import is_ready
from app.providers.remote import chat_model, remote_embedder
from app.repository.index.samples import sample_passages
from app.runtime.doctor.findings import Finding
from app.runtime.postgres import Cluster
from app.runtime.wiring import build_encoders
from app.search.foreign import is_foreign

_T = TypeVar("_T")


def check_encoder(settings: Settings) -> Iterator[Finding]:
    is_local = settings.embedding.provider == "local"
    if not (is_local or settings.search.late_interaction):
        return
    model = full_name(settings.embedding.model if is_local else None)
    if not is_ready(model, settings.cache_dir):
        yield Finding(
            "warning",
            f"{model} is not downloaded or not built. Run `gam serve` once where Hugging Face can"
            " be reached, or name a folder in GAM_EMBEDDING__MODEL.",
        )
        return
    encoders = build_encoders(settings)
    asyncio.run(encoders.close())
    yield Finding("ok", f"{model} loads and runs.")
    sample = _stored_text(settings) if is_local else []
    if settings.embedding.follows_languages and encoders.local:
        yield _multilingual(settings, encoders.local, sample)
        return
    unread = Counter(notice for text in sample for notice in encoders.notices([text]))
    for notice, count in unread.most_common():
        yield Finding("warning", f"In {count} of {len(sample)} sampled passages, {notice}")


def _multilingual(settings: Settings, default: LocalEncoder, sample: list[str]) -> Finding:
    what = "The multilingual encoder"
    if is_ready(MULTILINGUAL_MODEL, settings.cache_dir):
        return Finding("ok", f"{what} is downloaded, for owners who write in another language.")
    if not (count := sum(is_foreign(default, text) for text in sample)):
        return Finding("ok", f"{what} will be downloaded if an owner writes in another language.")
    return Finding(
        "warning",
        f"{what} is not downloaded, and {count} of {len(sample)} sampled passages are in another"
        " language. A running server keeps trying, and its log says why it fails. It must reach"
        f" Hugging Face, and be able to write to {settings.cache_dir}.",
    )


def _stored_text(settings: Settings) -> list[str]:
    """A private database that is not running is left so."""
    if settings.database_url:
        return asyncio.run(sample_passages(settings.database_url.get_secret_value()))
    cluster = Cluster(settings.data_dir)
    try:
        return asyncio.run(sample_passages(cluster.address.url())) if cluster.pid() else []
    except OSError:
        return []


def check_embedding(settings: Settings) -> Iterator[Finding]:
    if settings.embedding.provider != "local":
        model = remote_embedder(settings.embedding)
        meanwhile = "stores memories and finds them by keyword"
        vector = _ask(model, model.embed_query("hello"), meanwhile)
        yield Finding("ok", f"{model.name} answers, with {len(vector)} dimensions.")


def check_llm(settings: Settings) -> Iterator[Finding]:
    if model := chat_model(settings.llm):
        _ask(model, model.probe("check"), "runs without its agents")
        yield Finding("ok", f"{model.name} answers.")
    else:
        yield Finding("ok", "None is set, and none is needed. GAM_LLM__PROVIDER adds the agents.")


def _ask(model: RemoteModel, call: Awaitable[_T], meanwhile: str) -> _T:
    """A real call under its real timeout, as only that shows a used-up quota."""

    async def ask() -> _T:
        try:
            return await call
        finally:
            await model.close()

    try:
        return asyncio.run(ask())
    except ProviderError as error:
        raise SetupError(f"{error}. Until it works, GAM {meanwhile}.") from None
