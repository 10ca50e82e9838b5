"""A context provider that recalls before each run and retains after it."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import Any, Self, get_args

import httpx
from agent_framework import AgentSession, ContextProvider, SessionContext, SupportsAgentRun

from gam_client import AsyncGamClient, InvalidRequestError, NotFoundError, _ids
from gam_client._memory import options
from gam_client._memory.failures import OnError, harmless
from gam_client._memory.links import Links
from gam_client._memory.recall import instructions, local_time, recall
from gam_client.agent_framework import _texts
from gam_client.models import Budget, TagsMatch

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
        shared_owners: Sequence[str] = (),
        timezone: str | None = None,
        on_error: OnError | None = None,
    ) -> None:
        super().__init__(source_id)
        faults = {
            f"recall_tags_match: must be one of {get_args(TagsMatch)}": (
                recall_tags_match not in get_args(TagsMatch)
            ),
            f"max_retain_length: must be {SHORTEST_RETAIN} or more": (
                max_retain_length < SHORTEST_RETAIN
            ),
            "is_enabled: must be a callable": not callable(is_enabled),
        }
        options.check(budget, max_tokens, timeout, faults)
        self.bank_id = _ids.checked("bank_id", bank_id)
        self.budget: Budget = budget
        self.max_tokens = max_tokens
        self.context = context
        self.tags = options.names("tags", tags, options.MAX_TAGS)
        self.recall_tags = options.names("recall_tags", recall_tags, options.MAX_TAGS)
        self.recall_tags_match: TagsMatch = recall_tags_match
        self.mission = mission
        self.auto_recall = auto_recall
        self.auto_retain = auto_retain
        self.max_retain_length = max_retain_length
        self.is_enabled = is_enabled
        self.timeout = timeout
        self.shared_owners = options.names("shared_owners", shared_owners, options.MAX_OWNERS - 1)
        self.timezone = options.zone(timezone)
        self.on_error = on_error
        self._links = Links(base_url, api_key, http_client)
        self._bank_created = False
        self._is_hindsight = False

    async def before_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        async with self._harmless("recall", self.timeout):
            if not (await self._enabled(context) and self.auto_recall):
                return
            words = "\n".join(one.text for one in _texts.new_input(context.input_messages))
            now = local_time(self.timezone)
            if text := instructions(await self._recall(words, now), now):
                context.extend_instructions(self.source_id, text)

    async def after_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        async with self._harmless("retain", self.timeout):
            if not (await self._enabled(context) and self.auto_retain and context.response):
                return
            said = _texts.new_input(context.input_messages)
            said += _texts.spoken(context.response.messages)
            if not said:
                return
            await (await self._client()).retain(
                self.bank_id,
                _texts.transcript(said, self.max_retain_length),
                timestamp=local_time(self.timezone),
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

    async def _client(self) -> AsyncGamClient:
        link = self._links.current()
        if self.mission and not self._bank_created:
            async with self._harmless("creating the bank", self.timeout / 2), link.creating_bank:
                if not self._bank_created:
                    await link.client.create_bank(self.bank_id, mission=self.mission)
                    self._bank_created = True
        return link.client

    async def _recall(self, words: str, now: datetime) -> str:
        client = await self._client()
        asked: dict[str, Any] = {
            "budget": self.budget,
            "max_tokens": self.max_tokens,
            "tags": self.recall_tags,
            "tags_match": self.recall_tags_match,
        }
        if not self._is_hindsight:
            owners = [self.bank_id, *(self.shared_owners or ())]
            try:
                return await recall(
                    client, words, owner_ids=owners, now=now, timezone=self.timezone, **asked
                )
            except (NotFoundError, InvalidRequestError) as error:
                # Hindsight has no such route, and GAM 0.1.0 refuses the profile.
                self._is_hindsight = isinstance(error, NotFoundError)
        if not words:
            return ""
        memories = await client.recall(self.bank_id, _texts.query(words), **asked)
        return _texts.lines(one.text for one in memories)

    def _harmless(self, what: str, seconds: float) -> AbstractAsyncContextManager[None]:
        return harmless(what, seconds, log, logging.DEBUG, self.on_error)
