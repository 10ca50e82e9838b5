"""The whole function-calling loop, with the `openai` SDK.

OPENAI_API_KEY=... python examples/openai_tools.py "Remember that I moved to Porto."
"""

import os
import sys

import httpx
from openai import OpenAI

MAX_STEPS = 8

# The application chooses the owner, so the model cannot.
headers = {"X-GAM-Owner": os.getenv("GAM_OWNER", "user-1").encode()}
if key := os.getenv("GAM_API_KEY"):
    headers["Authorization"] = f"Bearer {key}".encode()
gam = httpx.Client(
    base_url=os.getenv("GAM_URL", "http://127.0.0.1:5000"), headers=headers, timeout=60
)
openai = OpenAI()
model = os.getenv("OPENAI_MODEL", "gpt-6-luna")
# On Chat Completions, this model takes tools only with its reasoning off.
options = {"reasoning_effort": "none"} if model == "gpt-6-luna" else {}


def execute(name: str, arguments: str) -> str:
    response = gam.post("/tools/execute", json={"name": name, "arguments": arguments})
    if response.status_code == 400:
        return response.json()["error"]  # Worded for the model, which can try again.
    return response.raise_for_status().json()["content"]


def answer(question: str) -> str:
    tools = gam.get("/tools", params={"strict": True}).raise_for_status().json()
    messages = [{"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        reply = openai.chat.completions.create(
            model=model, messages=messages, tools=tools, **options
        )
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            content = execute(call.function.name, call.function.arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
    raise RuntimeError(f"The model gave no answer in {MAX_STEPS} steps.")


print(answer(" ".join(sys.argv[1:]) or "What do you remember about me?"))
