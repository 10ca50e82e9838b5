"""A context provider that recalls before each run and retains after it."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Self, get_args

import httpx
from agent_framework import AgentSession, ContextProvider, SessionContext, SupportsAgentRun

from gam_client import StatusError, _banks, _ids
from gam_client.agent_framework import _texts
from gam_client.agent_framework._links import Client, Links
from gam_client.models import Budget, TagsMatch

# The server's limits.
_MAX_TOKENS = 200_000
_MAX_TAGS = 100

SHORTEST_RETAIN = 32

log = logging.getLogger("gam_client.agent_framework")


class GamProvider(ContextProvider):
    """Long-term memory from GAM or Hindsight. If that fails, the run goes on without it.

    `timeout` bounds the recall and the retain, each in seconds. `is_enabled` is asked once for
    each run.
    """

    def __init__(
        self,
        bank_id: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        budget: Budget = "mid",
        max_tokens: int = 4096,
        context: str = "agent-framework",
        tags: Sequence[str] | None = None,
        recall_tags: Sequence[str] | None = None,
        recall_tags_match: TagsMatch = "any",
        mission: str | None = None,
        auto_recall: bool = True,
        auto_retain: bool = True,
        max_retain_length: int = 32768,
        is_enabled: Callable[[], bool | Awaitable[bool]] = lambda: True,
        timeout: float = 4,
        http_client: httpx.AsyncClient | None = None,
        source_id: str = "gam",
    ) -> None:
        super().__init__(source_id)
        # Failures of a run are quiet, so a wrong option has to be refused here.
        faults = {
            f"budget: must be one of {get_args(Budget)}": budget not in get_args(Budget),
            f"recall_tags_match: must be one of {get_args(TagsMatch)}": (
                recall_tags_match not in get_args(TagsMatch)
            ),
            f"max_tokens: must be 0 to {_MAX_TOKENS}": not 0 <= max_tokens <= _MAX_TOKENS,
            f"max_retain_length: must be {SHORTEST_RETAIN} or more": (
                max_retain_length < SHORTEST_RETAIN
            ),
            "is_enabled: must be a callable": not callable(is_enabled),
            "timeout: must be above 0": timeout <= 0,
        }
        if any(faults.values()):
            raise ValueError("; ".join(fault for fault, found in faults.items() if found))
        self.bank_id = _ids.checked("bank_id", bank_id)
        self.budget: Budget = budget
        self.max_tokens = max_tokens
        self.context = context
        self.tags = _tags("tags", tags)
        self.recall_tags = _tags("recall_tags", recall_tags)
        self.recall_tags_match: TagsMatch = recall_tags_match
        self.mission = mission
        self.auto_recall = auto_recall
        self.auto_retain = auto_retain
        self.max_retain_length = max_retain_length
        self.is_enabled = is_enabled
        self.timeout = timeout
        self._links = Links(base_url, api_key, http_client)
        self._bank_created = False

    async def before_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        async with _harmless("recall", self.timeout):
            if not (await self._enabled(context) and self.auto_recall):
                return
            if not (query := _texts.query(_texts.new_input(context.input_messages))):
                return
            recall = _banks.recall(
                self.bank_id,
                query,
                budget=self.budget,
                max_tokens=self.max_tokens,
                tags=self.recall_tags,
                tags_match=self.recall_tags_match,
            )
            if texts := await (await self._client()).texts(recall):
                context.extend_instructions(self.source_id, _texts.instructions(texts))

    async def after_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        async with _harmless("retain", self.timeout):
            if not (await self._enabled(context) and self.auto_retain and context.response):
                return
            said = _texts.new_input(context.input_messages)
            said += _texts.spoken(context.response.messages)
            if not said:
                return
            await (await self._client()).retain(
                self.bank_id,
                _texts.transcript(said, self.max_retain_length),
                context=self.context,
                tags=self.tags,
                metadata={"session_id": context.session_id} if context.session_id else None,
            )

    async def aclose(self) -> None:
        await self._links.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _enabled(self, context: SessionContext) -> bool:
        # Kept on the run's context, as runs share both the provider and a session's state.
        key = f"{self.source_id}:{id(self)}:enabled"
        if key not in context.metadata:
            # Stands if the callable fails.
            context.metadata[key] = False
            answer = self.is_enabled()
            context.metadata[key] = await answer if inspect.isawaitable(answer) else answer
        return bool(context.metadata[key])

    async def _client(self) -> Client:
        link = self._links.current()
        if self.mission and not self._bank_created:
            async with _harmless("creating the bank", self.timeout / 2), link.creating_bank:
                if not self._bank_created:
                    await link.client.create_bank(self.bank_id, mission=self.mission)
                    self._bank_created = True
        return link.client


@asynccontextmanager
async def _harmless(what: str, seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except Exception as error:
        # A server's message may quote what was sent, so it stays out of the log.
        cause = f"HTTP {error.status}" if isinstance(error, StatusError) else type(error).__name__
        log.debug("%s failed (%s); the run goes on", what, cause)


def _tags(name: str, given: Sequence[str] | None) -> list[str] | None:
    if given is None:
        return None
    tags = [_ids.checked(name, tag) for tag in ([given] if isinstance(given, str) else given)]
    if len(tags) > _MAX_TAGS:
        raise ValueError(f"{name}: must be at most {_MAX_TAGS}")
    return tags
