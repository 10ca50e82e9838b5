"""Where a provider is and which key it gets, from GAM's settings and the provider's usual ones."""

import re
from dataclasses import dataclass, field

import httpx
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.config import Embedding, Llm
from app.domain.errors import SetupError

OPENAI_CHAT_MODEL = "gpt-6-luna"
_OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_MODELS = {"GAM_LLM__": OPENAI_CHAT_MODEL, "GAM_EMBEDDING__": "text-embedding-3-small"}
# No stable dated version takes the o-series.
_AZURE_API_VERSION = "2025-04-01-preview"
_OLLAMA_PORT = 11434

# Each provider's usual variables for its address and key, and its address when none is given.
_USUAL = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY", _OPENAI_URL),
    "azure": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", ""),
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY", "127.0.0.1"),
}
# The SDKs add the route themselves, and people often paste an address that has it.
_ROUTES = {
    "openai": r"/(chat/completions|embeddings)$",
    "azure": r"(?<=/openai/v1)/.*$|/openai(?!/v1(/|$))(/.*)?$",
    "ollama": r"/(v1|api(/chat|/embed)?)$",
}


class _Variables(BaseSettings):
    model_config = SettingsConfigDict(
        env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore"
    )

    OPENAI_BASE_URL: str = ""
    OPENAI_API_KEY: str = ""
    OPENAI_API_VERSION: str = ""
    AZURE_OPENAI_ENDPOINT: str = ""
    AZURE_OPENAI_API_KEY: str = ""
    AZURE_OPENAI_API_VERSION: str = ""
    AZURE_OPENAI_AD_TOKEN: str = ""
    OLLAMA_HOST: str = ""
    OLLAMA_API_KEY: str = ""


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: httpx.URL
    # Empty but for Azure's dated API. Its `/openai/v1` is OpenAI's own.
    api_version: str
    key: str = field(repr=False)
    timeout_seconds: float
    max_concurrency: int
    # The names that an error tells the user to fix.
    prefix: str
    url_setting: str
    key_setting: str

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"


def find_endpoint(settings: Llm | Embedding) -> Endpoint:
    provider = settings.provider
    prefix = "GAM_LLM__" if isinstance(settings, Llm) else "GAM_EMBEDDING__"
    usual: dict[str, str] = _Variables().model_dump()
    url_variable, key_variable, default_url = _USUAL[provider]
    if provider == "azure" and not usual[key_variable] and usual["AZURE_OPENAI_AD_TOKEN"]:
        key_variable = "AZURE_OPENAI_AD_TOKEN"

    def needs(what: str) -> SetupError:
        return SetupError(f"{prefix}PROVIDER={provider} needs {what}")

    address = settings.base_url or usual[url_variable] or default_url
    if not address:
        raise needs(f"the resource's address: set {prefix}BASE_URL or {url_variable}")
    from_variable = usual[url_variable] and not settings.base_url
    url_setting = url_variable if from_variable else f"{prefix}BASE_URL"
    url = _parse(address, provider, url_setting)

    # A usual key belongs to the usual address, and is not handed to another server.
    home = usual[url_variable] or (_OPENAI_URL if provider == "openai" else address)
    at_home = _origin(url) == _origin(_parse(home, provider, url_variable))
    key, key_setting = "", f"{prefix}API_KEY"
    if settings.api_key:
        key = settings.api_key.get_secret_value().strip()
    elif at_home and usual[key_variable]:
        key, key_setting = usual[key_variable].strip(), key_variable
    if not key and (provider == "azure" or url.host == httpx.URL(_OPENAI_URL).host):
        raise needs(f"a key: set {key_setting}" + (f" or {key_variable}" if at_home else ""))
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"{key_setting}: holds a character that no key has")

    model = (settings.model or "").strip() or (provider == "openai" and _OPENAI_MODELS[prefix])
    if not model:
        raise needs(f"a {'deployment' if provider == 'azure' else 'model'}: set {prefix}MODEL")

    path = re.sub(_ROUTES[provider], "", url.path.rstrip("/"))
    api_version = (
        settings.api_version
        or url.params.get("api-version")
        or usual["AZURE_OPENAI_API_VERSION"]
        or usual["OPENAI_API_VERSION"]
        or _AZURE_API_VERSION
    )
    return Endpoint(
        provider=provider,
        model=model,
        url=url.copy_with(path=path, query=None),
        api_version=api_version if provider == "azure" and not path.endswith("/openai/v1") else "",
        key=key,
        timeout_seconds=settings.timeout_seconds,
        max_concurrency=settings.max_concurrency,
        prefix=prefix,
        url_setting=url_setting,
        key_setting=key_setting,
    )


def _parse(address: str, provider: str, setting: str) -> httpx.URL:
    address = address.strip()
    # Ollama's own convention: `host`, `host:port` or `:port`, with no scheme.
    bare = provider == "ollama" and "://" not in address
    if bare:
        address = "http://" + re.sub(r"^:", "127.0.0.1:", address)
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise SetupError(f"{setting}: must look like https://host/path or http://host:port/path")
    return (
        url.copy_with(port=_OLLAMA_PORT) if bare and not re.search(r":\d+(/|$)", address) else url
    )


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
