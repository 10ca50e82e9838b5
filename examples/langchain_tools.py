"""A LangChain agent with GAM's tools. It needs `langchain` and `langchain-openai`.

OPENAI_API_KEY=... python examples/langchain_tools.py "Where do I live?"
"""

import os
import sys

import httpx
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool

# The application chooses the owner, so the model cannot.
headers = {"X-GAM-Owner": os.getenv("GAM_OWNER", "user-1").encode()}
if key := os.getenv("GAM_API_KEY"):
    headers["Authorization"] = f"Bearer {key}".encode()
gam = httpx.Client(
    base_url=os.getenv("GAM_URL", "http://127.0.0.1:5000"), headers=headers, timeout=60
)


def as_tool(function: dict) -> StructuredTool:
    def run(**arguments: object) -> str:
        response = gam.post(f"/v1/tools/{function['name']}", json=arguments)
        if response.status_code == 400:
            return response.json()["error"]
        return response.raise_for_status().json()["content"]

    return StructuredTool(
        name=function["name"],
        description=function["description"],
        args_schema=function["parameters"],
        func=run,
    )


tools = [as_tool(tool["function"]) for tool in gam.get("/tools").raise_for_status().json()]
agent = create_agent(f"openai:{os.getenv('OPENAI_MODEL', 'gpt-6-luna')}", tools)
question = " ".join(sys.argv[1:]) or "What do you remember about me?"
print(agent.invoke({"messages": [("user", question)]})["messages"][-1].text)
