"""Hindsight's plug-ins, unchanged, with their frameworks."""

import json

import agents
import hindsight_langgraph
import hindsight_openai_agents
import hindsight_pydantic_ai
import pydantic_ai
import pytest
from agents.tool_context import ToolContext
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

CALLS = {
    "hindsight_retain": {"content": "The boat is moored at Kiel."},
    "hindsight_recall": {"query": "Where is the boat?"},
    "hindsight_reflect": {"query": "Where is the boat?"},
}


async def with_pydantic_ai(client, bank):
    calls, results = iter(CALLS.items()), []

    def model(messages, _):
        results.append(messages[-1].parts[-1].content)
        call = next(calls, None)
        return ModelResponse([ToolCallPart(*call) if call else TextPart("Done.")])

    tools = hindsight_pydantic_ai.create_hindsight_tools(client=client, bank_id=bank)
    await pydantic_ai.Agent(FunctionModel(model), tools=tools).run("Remember the boat.")
    return results[1:]


async def with_langgraph(client, bank):
    tools = hindsight_langgraph.create_hindsight_tools(client=client, bank_id=bank)
    return [await tool.ainvoke(CALLS[tool.name]) for tool in tools]


async def with_openai_agents(client, bank):
    agents.set_tracing_disabled(True)
    results = []
    for tool in hindsight_openai_agents.create_hindsight_tools(client=client, bank_id=bank):
        arguments = json.dumps(CALLS[tool.name])
        call = ToolContext(None, tool_name=tool.name, tool_call_id="c", tool_arguments=arguments)
        results.append(await tool.on_invoke_tool(call, arguments))
    return results


@pytest.mark.parametrize("run", [with_pydantic_ai, with_langgraph, with_openai_agents])
async def test_its_tools_retain_recall_and_reflect(hindsight, owner, run):
    _, recalled, reflected = await run(hindsight, owner)
    assert "moored at Kiel" in recalled
    assert reflected.startswith("No language model") and "moored at Kiel" in reflected


async def test_langgraphs_nodes_carry_a_fact_to_the_next_run(hindsight, owner):
    await hindsight.acreate_bank(owner)
    graph = StateGraph(MessagesState).add_sequence(
        [
            ("recall", hindsight_langgraph.create_recall_node(client=hindsight, bank_id=owner)),
            ("retain", hindsight_langgraph.create_retain_node(client=hindsight, bank_id=owner)),
        ]
    )
    run = graph.add_edge(START, "recall").compile().ainvoke
    await run({"messages": [HumanMessage("The boat is moored at Kiel.")]})
    state = await run({"messages": [HumanMessage("Where is the boat?")]})
    assert "Kiel" in state["messages"][-1].content
