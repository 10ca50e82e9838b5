"""`examples/chat.py`, run as a user would, with the real SDK."""

import os
import subprocess
import sys
from pathlib import Path

from tests.agents.script import until_all
from tests.calls import memorize, pages

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat.py"


async def test_the_chat_example_recalls_and_stores(server, api, llm, provider, owner):
    await memorize(api, owner, "My cat is called Miso.")
    provider.chat = lambda request: "Miso." if "called Miso" in request.system else "No idea."
    done = subprocess.run(  # noqa: ASYNC221 (the servers run in threads of their own)
        [sys.executable, EXAMPLE, "--owner", owner, "--url", server.url, "--model", "scripted"],
        input="What is my cat called?\n\nThanks.\n",
        env=os.environ | {"OPENAI_BASE_URL": f"{provider.url}/v1", "OPENAI_API_KEY": provider.key},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("you> assistant> Miso.\n")
    await until_all(api, owner)
    thanks, asked, _ = await pages(api, owner)
    assert asked["content"] == "User: What is my cat called?\nAssistant: Miso."
    assert thanks["conversation_id"] == asked["conversation_id"]
    assert provider.chats[1].user == "What is my cat called?\nThanks."
