"""Running an example as its user would, with only the model scripted."""

import os
import subprocess
from pathlib import Path

from app.providers.endpoints import OPENAI_CHAT_MODEL
from tests import scripted_llm
from tests.scripted_llm import ScriptedLlm, ToolCall

ROOT = Path(__file__).parents[3]
KEY, READER = "full-key", "reading-key"
ORIGIN = "https://app.example"
MAX_BODY_BYTES = 200_000


def run(*command, cwd=ROOT, **environment):
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_user(server, owner):
    return {"GAM_URL": server.url, "GAM_API_KEY": KEY, "GAM_OWNER": owner}


def _model(request):
    """Stores a turn, asks badly, asks well, and answers with the last tool result."""
    if request.model == OPENAI_CHAT_MODEL:
        assert request.body.get("reasoning_effort") == "none", "OpenAI refuses tools with reasoning"
    results = [m["content"] for m in request.body["messages"] if m["role"] == "tool"]
    calls = [
        ToolCall("gam_memorize", {"user_message": "I moved to Porto.", "assistant_message": ""}),
        ToolCall("gam_research", {"query": " "}),
        ToolCall("gam_research", {"query": "Who moved to Porto?"}),
    ]
    return calls[len(results)] if len(results) < len(calls) else results[-1]


def check_agent(server, owner, *command, cwd=ROOT, model=OPENAI_CHAT_MODEL):
    """Returns the tools that the model was shown."""
    with ScriptedLlm(_model, models=[model]) as llm:
        openai = {
            "OPENAI_BASE_URL": f"{llm.url}/v1",
            "OPENAI_API_KEY": scripted_llm.KEY,
            "OPENAI_MODEL": model,
        }
        answer = run(*command, "Where do I live?", cwd=cwd, **openai, **as_user(server, owner))
    assert "# Relevant Memory Context" in answer
    assert "I moved to Porto." in answer
    assert "query: must not be blank" in llm.chats[2].body["messages"][-1]["content"]
    tools = llm.chats[0].body["tools"]
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    assert "query" in schemas["gam_research"]["required"]
    assert "owner_id" not in str(tools)
    return tools
