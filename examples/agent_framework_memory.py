"""An agent that knows in one conversation what it was told in another.

Start `gam serve`, then:

    pip install "./client[agent-framework]"
    python examples/agent_framework_memory.py

It needs no model or key: a stand-in prints the instructions that a model would get. For a
real one, pass any of the framework's chat clients to `Agent` in its place.
"""

import asyncio
from collections.abc import Awaitable, Mapping
from typing import Any

from agent_framework import Agent, BaseChatClient, ChatResponse, Message

from gam_client.agent_framework import GamProvider


class ShowInstructions(BaseChatClient[Any]):
    def _inner_get_response(
        self, *, options: Mapping[str, Any], **_: Any
    ) -> Awaitable[ChatResponse]:
        async def reply() -> ChatResponse:
            print(f"The model's instructions:\n{options['instructions']}\n")
            return ChatResponse(messages=[Message("assistant", ["Noted."])])

        return reply()


async def main() -> None:
    async with GamProvider("example-user") as memory:
        agent = Agent(ShowInstructions(), instructions="Be brief.", context_providers=[memory])

        print("The first conversation")
        await agent.run("My cat is called Miso.", session=agent.create_session())

        print("A new conversation")
        await agent.run("What is my cat called?", session=agent.create_session())


if __name__ == "__main__":
    asyncio.run(main())
