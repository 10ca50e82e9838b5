"""Settings, read from `GAM_*` variables and `.env`."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from app.domain.errors import SetupError
from app.domain.limits import MAX_AGE_DAYS, MAX_CONTEXT_TOKENS, MAX_OWNERS_SEARCHED
from app.domain.owners import checked_patterns
from app.domain.research import DEFAULT_MIN_RELEVANCE


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    # An IPv6 address opens with a bracket too, but has a colon before the closing one.
    if not re.match(r"""\s*\[(\s*["']|[^:]*\]\s*$)""", value):
        return [part.strip() for part in value.split(",") if part.strip()]
    try:
        return json.loads(value, parse_int=str)
    except ValueError:
        raise ValueError('must be like one,two or like ["one", "two"]') from None


def _web_address(url: str) -> str:
    """It stays as it was written, since an issuer is compared exactly."""
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", url):
        raise ValueError("must be an address like https://example.com")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]
Words = Annotated[list[str], NoDecode, BeforeValidator(_split)]
Secrets = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Remote(Section):
    """How to reach a model provider."""

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    api_version: str | None = None
    timeout_seconds: Positive = 60
    max_concurrency: Count = 4


class Llm(Remote):
    provider: Literal["none", "openai", "azure", "ollama"] = "none"
    context_window: Count = 8192


class Embedding(Remote):
    provider: Literal["local", "openai", "azure", "ollama"] = "local"
    dimensions: Annotated[int, Field(ge=1, le=16_000)] | None = None

    @property
    def follows_languages(self) -> bool:
        """Whether an owner may be moved to the multilingual encoder. A named model stays."""
        return self.provider == "local" and not self.model


class Search(Section):
    late_interaction: bool = True
    keyword_engine: Literal["builtin", "auto", "pg_textsearch", "pg_search", "vchord_bm25"] = (
        "builtin"
    )


class Research(Section):
    max_iterations: Count = 5
    max_pages_per_iteration: Count = 10
    max_context_tokens: Annotated[int, Field(ge=1, le=MAX_CONTEXT_TOKENS)] = 8000
    min_relevance_score: Annotated[float, Field(ge=0, le=1)] = DEFAULT_MIN_RELEVANCE
    deadline_seconds: Positive = 30


class Ttl(Section):
    enabled: bool = False
    max_age_days: Annotated[Positive, Field(le=MAX_AGE_DAYS)] = 30
    cleanup_interval_hours: Annotated[Positive, Field(le=8_760)] = 1
    owner_ids: Annotated[Words, AfterValidator(checked_patterns)] = []

    @field_validator("owner_ids")
    @classmethod
    def _names_an_owner(cls, owner_ids: list[str]) -> list[str]:
        if not owner_ids:
            raise ValueError("lists no owner. Name some, or unset it to clean up every owner")
        return owner_ids


class Forgetting(Section):
    tombstone_days: Annotated[float, Field(ge=0, le=MAX_AGE_DAYS)] = 365
    secret: SecretStr | None = None


class Prompts(Section):
    directory: Path | None = None
    memory_system: str | None = None
    plan_system: str | None = None
    reflect_system: str | None = None
    provider: str | None = None
    include_tool_calls: bool = True
    include_conversation_id: bool = True
    content_preview_length: Count = 200
    max_pages_in_plan_prompt: Count = 5
    max_pages_in_reflect_prompt: Count = 7


class Enrichment(Section):
    enabled: bool = True
    max_attempts: Count = 8
    retry_seconds: Positive = 5
    lease_seconds: Positive = 15
    wait_seconds: Positive = 30


class Limits(Section):
    max_body_bytes: Count = 32 * 2**20
    max_import_bytes: Count = 16 * 2**30
    max_file_bytes: Count = 128 * 2**20
    conversion_seconds: Positive = 120
    conversion_memory_bytes: Count = 2 * 2**30
    max_in_flight: Count = 256
    requests_per_minute: Count | None = None


class ScopedKey(Section):
    key: Annotated[SecretStr, Field(min_length=1)]
    owners: Annotated[list[str], Field(min_length=1), AfterValidator(checked_patterns)] | None = (
        None
    )
    read_only: bool = False


class Jwt(Section):
    """Sign-in with an identity provider."""

    issuer: WebAddress | None = None
    audience: str | None = None
    owner_claim: str = "sub"
    owner_prefix: str = ""
    shared_owners: Annotated[Words, Field(max_length=MAX_OWNERS_SEARCHED - 1)] = []
    jwks_url: Annotated[str, Field(pattern="^https?://")] | None = None
    public_url: WebAddress | None = None
    scopes: Words = []

    @field_validator("shared_owners")
    @classmethod
    def _exact_names(cls, owner_ids: list[str]) -> list[str]:
        if any(one.endswith("*") for one in owner_ids):
            raise ValueError("takes exact names and no prefix, since each owner is searched")
        return owner_ids

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        # With no audience, a token for any of the company's other apps would be taken.
        if bool(self.issuer) != bool(self.audience):
            raise ValueError("sign-in needs both GAM_JWT__ISSUER and GAM_JWT__AUDIENCE")
        return self


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GAM_",
        env_nested_delimiter="__",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    database_url: SecretStr | None = None
    database_pool_size: Annotated[int, Field(ge=2)] = 10
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("gam"))
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("gam"))

    api_keys: Secrets = []
    scoped_keys: list[ScopedKey] = []
    jwt: Jwt = Jwt()
    allow_unauthenticated: bool = False
    allowed_hosts: Words = []
    cors_origins: Words = []

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"

    llm: Llm = Llm()
    embedding: Embedding = Embedding()
    search: Search = Search()
    research: Research = Research()
    ttl: Ttl = Ttl()
    forgetting: Forgetting = Forgetting()
    prompts: Prompts = Prompts()
    enrichment: Enrichment = Enrichment()
    limits: Limits = Limits()

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.scoped_keys or self.jwt.issuer)

    @field_validator("database_url")
    @classmethod
    def _names_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        scheme, _, rest = url.get_secret_value().partition("://")
        # SQLAlchemy's spelling, postgresql+asyncpg://, is what many people have at hand.
        if scheme.partition("+")[0] not in ("postgres", "postgresql"):
            raise ValueError("must look like postgresql://user:password@host:5432/database")
        return SecretStr(f"postgresql://{rest}")

    @field_validator("data_dir", "cache_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _keys_are_distinct(self) -> Self:
        keys = [*set(self.api_keys), *(scoped.key for scoped in self.scoped_keys)]
        if len(set(keys)) < len(keys):
            raise ValueError("GAM_SCOPED_KEYS repeats a key, so its rights would be ambiguous")
        return self


def load_settings() -> Settings:
    """Read the settings, or raise one line that names the bad one and never shows its value."""
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = "__".join(str(part) for part in first["loc"]).upper()
        cause = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        cause = cause.removeprefix("Value error, ")
        raise SetupError(f"GAM_{name}: {cause}" if name else cause) from None
    except SettingsError as error:
        field = str(error).split('"')[1].upper()
        raise SetupError(f"GAM_{field}: not valid JSON") from None
