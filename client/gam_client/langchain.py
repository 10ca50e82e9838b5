"""Automatic memory for LangChain's agents. Needs the extra `langchain`."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.channels.untracked_value import UntrackedValue
from langgraph.runtime import Runtime
from langgraph.types import Command

from gam_client._memory.memory import Memory, MemoryOptions, OpenTurn, PerRun
from gam_client._memory.messages import Item, called, returned, said

__all__ = ["GamMiddleware"]


class _Run(str):
    """An empty string to whoever reads a stream of state updates, which may be a browser."""

    turn: OpenTurn | None
    # The messages that were there when it opened.
    known: set[str | None]


class _State(AgentState[Any]):
    # Untracked, so that no checkpoint holds memories, and each run starts without it.
    gam_run: NotRequired[Annotated[_Run, UntrackedValue, PrivateStateAttr]]


class GamMiddleware(AgentMiddleware[_State, Any]):
    """`create_agent(model, middleware=[GamMiddleware("ann")])`. Callables get the `Runtime`."""

    state_schema = _State

    def __init__(self, owner: PerRun[str], **options: Unpack[MemoryOptions]) -> None:
        self._memory = Memory(owner, **options)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        if (run := _opened(request)) is None:
            run = self._memory.blocking(self._open(request))
        return _keeping(run, handler(_reminded(request, run)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        if (run := _opened(request)) is None:
            run = await self._open(request)
        return _keeping(run, await handler(_reminded(request, run)))

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        self._memory.blocking(self.aafter_agent(state, runtime))

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        if isinstance(run := state.get("gam_run"), _Run):
            new = (one for one in state["messages"] if one.id not in run.known)
            await self._memory.close(run.turn, _items(new))

    async def aclose(self) -> None:
        await self._memory.aclose()

    async def _open(self, request: ModelRequest[Any]) -> _Run:
        # The state's messages lack what other middleware adds for the model alone.
        messages, execution = request.state["messages"], request.runtime.execution_info
        thread = str(execution.thread_id) if execution and execution.thread_id else None
        run = _Run()
        run.turn = await self._memory.open(
            request.runtime, thread, _items(messages), _items(request.messages)
        )
        run.known = {one.id for one in messages}
        return run


def _opened(request: ModelRequest[Any]) -> _Run | None:
    run = request.state.get("gam_run")
    return run if isinstance(run, _Run) else None


def _keeping(run: _Run, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
    return ExtendedModelResponse(response, Command(update={"gam_run": run}))


def _reminded(request: ModelRequest[Any], run: _Run) -> ModelRequest[Any]:
    if not (run.turn and (memories := run.turn.instructions)):
        return request
    system = request.system_message or SystemMessage("")
    if isinstance(system.content, list):
        content: object = [*system.content, {"type": "text", "text": memories}]
    else:
        content = f"{system.content}\n\n{memories}" if system.content else memories
    return request.override(system_message=system.model_copy(update={"content": content}))


def _items(messages: Iterable[AnyMessage]) -> Iterator[Item]:
    for message in messages:
        match message:
            # A summary of the history poses as the user's message.
            case HumanMessage() if "lc_source" not in message.additional_kwargs:
                yield from said("user", message.text, message.name)
            case AIMessage():
                yield from said("assistant", message.text, message.name)
                yield from (
                    called(one["id"], one["name"], one["args"]) for one in message.tool_calls
                )
            case ToolMessage():
                yield returned(message.tool_call_id, message.text)
