"""Automatic memory for Pydantic AI. Needs the extra `pydantic-ai`."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import dropwhile
from typing import Any, Self, Unpack

from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    BaseToolCallPart,
    BaseToolReturnPart,
    InstructionPart,
    ModelMessage,
    TextContent,
    TextPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from gam_client._memory.memory import Memory, MemoryOptions, OpenTurn, PerRun
from gam_client._memory.messages import Item, called, returned, said

__all__ = ["GamMemory"]


class GamMemory(AbstractCapability[Any]):
    """`Agent(model, capabilities=[GamMemory("ann")])`. Callables get the `RunContext`."""

    def __init__(self, owner: PerRun[str], **options: Unpack[MemoryOptions]) -> None:
        self._memory = Memory(owner, **options)
        self._is_open = False
        self._turn: OpenTurn | None = None

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy(self)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if not self._is_open:
            self._is_open = True
            messages, prompt = _items(ctx.messages), _items(request_context.messages)
            self._turn = await self._memory.open(ctx, ctx.conversation_id, messages, prompt)
        if self._turn and self._turn.instructions:
            parameters = request_context.model_request_parameters
            memories = InstructionPart(self._turn.instructions, dynamic=True)
            request_context.model_request_parameters = replace(
                parameters, instruction_parts=[*(parameters.instruction_parts or ()), memories]
            )
        return request_context

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        # A run that waits for approval is stored by the one that resumes it.
        if not isinstance(result.output, DeferredToolRequests):
            reply = dropwhile(lambda one: one.kind == "request", result.new_messages())
            await self._memory.close(self._turn, _items(reply))
        return result

    async def aclose(self) -> None:
        await self._memory.aclose()


def _items(messages: Iterable[ModelMessage]) -> Iterator[Item]:
    for part in (part for message in messages for part in message.parts):
        match part:
            case UserPromptPart(content=str(text)):
                yield from said("user", text)
            case UserPromptPart(content=pieces):
                texts = (one.content if isinstance(one, TextContent) else one for one in pieces)
                yield from said("user", "\n\n".join(one for one in texts if isinstance(one, str)))
            case TextPart():
                yield from said("assistant", part.content)
            case BaseToolCallPart():
                yield called(part.tool_call_id, part.tool_name, part.args or {})
            case BaseToolReturnPart():
                yield returned(part.tool_call_id, part.model_response_str())
