"""The real Claude Code and `mcp-remote`. `scripts/test-node` installs and runs them."""

import json
import os
import re
import subprocess
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.calls import memorize, pages
from tests.processes import GAM
from tests.scripted_llm import ScriptedLlm, Status

PROGRAMS = Path(__file__).parent / "programs/node_modules"
CLAUDE = ["node", PROGRAMS / "@anthropic-ai/claude-code/cli-wrapper.cjs"]
KEY = "agent-key"


def streamed(block):
    """One block, as Anthropic's Messages API streams it."""
    if block["type"] == "text":
        opening, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        opening = {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": os.urandom(8).hex(), "role": "assistant", "model": "m", "usage": usage}
    reason = "end_turn" if block["type"] == "text" else "tool_use"
    events = {
        "message_start": {"message": message | {"type": "message", "content": []}},
        "content_block_start": {"index": 0, "content_block": block | opening},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
        "message_stop": {},
    }
    body = "".join(
        f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n"
        for name, data in events.items()
    )
    return Status(200, headers={"Content-Type": "text/event-stream"}, body=body.encode())


async def test_what_is_said_in_one_run_reaches_the_model_in_the_next(start, owner, tmp_path):
    server = start(api_keys=[KEY])
    server.api.headers["Authorization"] = f"Bearer {KEY}"
    await memorize(server.api, owner, "I am vegan.", in_profile=True)
    home, repository = tmp_path / "home", tmp_path / "shop"
    for folder in (home, repository / "src"):
        folder.mkdir(parents=True)
    clean = {"PATH": os.environ["PATH"], "HOME": str(home)}

    def run(*command, cwd=repository, **variables):
        done = subprocess.run(
            command,
            cwd=cwd,
            env=clean | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def claude(prompt, cwd, tool=None, flags=()):
        """All that the model was sent in its last call."""

        def model(body):
            if tool and body.get("tools") and '"tool_result"' not in json.dumps(body["messages"]):
                return streamed({"type": "tool_use", "id": "toolu_1", **tool})
            return streamed({"type": "text", "text": "Noted."})

        with ScriptedLlm() as llm:
            llm.elsewhere = model
            run(
                *(*CLAUDE, "-p", prompt, *flags, "--allowedTools", "mcp__gam__gam_research"),
                cwd=cwd,
                ANTHROPIC_BASE_URL=llm.url,
                ANTHROPIC_API_KEY="scripted",
                CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            )
        return [body for body in llm.strays if body.get("tools")][-1]["messages"]

    run("git", "init")
    run(*GAM, "connect", "claude-code", "--url", server.url, "--person", owner, GAM_API_KEY=KEY)
    first = str(claude("We deploy with Nomad.", repository))
    assert "I am vegan." in first and f"repo:{repository}" in first
    assert "We deploy with Nomad." in str(claude("How do we deploy?", repository / "src"))

    stored = await pages(server.api, f"repo:{repository}")
    assert [(page["user_message"], page["assistant_message"]) for page in stored[::-1]] == [
        ("We deploy with Nomad.", "Noted."),
        ("How do we deploy?", "Noted."),
    ]
    # A session that goes on asks with its transcript.
    await memorize(server.api, f"repo:{repository}", "The staging port is 8081.")
    assert "8081" in str(claude("Which port is staging on?", repository, flags=["--continue"]))
    assert "Nomad" not in str(claude("How do we deploy?", home))
    search = {"owner_id": f"repo:{repository}", "query": "deploy"}
    assert "Nomad" in str(
        claude("Look.", home, {"name": "mcp__gam__gam_research", "input": search})
    )


async def test_the_manuals_bridge_for_claude_desktop(start, tmp_path):
    server = start(api_keys=[KEY])
    manual = (Path(__file__).parents[2] / "docs/integrations.md").read_text()
    [block] = [one for one in re.findall(r"```json\n(.*?)```", manual, re.S) if "mcp-remote" in one]
    block = block.replace("http://127.0.0.1:5000", server.url).replace("YOUR_KEY", KEY)
    entry = json.loads(block)["mcpServers"]["gam"]
    assert server.url in entry["args"][2]
    bridge = StdioServerParameters(
        command=str(PROGRAMS / ".bin/mcp-remote"),
        args=entry["args"][2:],
        env=entry["env"] | {"HOME": str(tmp_path)},
    )
    async with Client(bridge) as client:
        await client.call_tool("gam_memorize", {"text": "The bridge holds."})
    server.api.headers["Authorization"] = f"Bearer {KEY}"
    assert [page["text"] for page in await pages(server.api, "me")] == ["The bridge holds."]
