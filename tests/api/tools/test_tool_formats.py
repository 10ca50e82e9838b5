import pytest
from jsonschema import Draft202012Validator
from openai.types.chat import ChatCompletionFunctionTool
from openai.types.responses import FunctionTool

from app.api.tools.definitions import TOOLS
from tests.api.tools.support import READER

NAMES = ["gam_memorize", "gam_research", "gam_forget"]


async def listed(api, headers=None, **params):
    response = await api.get("/tools", params=params, headers=headers)
    assert response.status_code == 200, response.text
    return response.json()


async def schemas(api, headers=None, **params):
    tools = await listed(api, headers, **params)
    return {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}


async def test_the_default_form_is_chat_completions(api):
    tools = await listed(api)
    assert [ChatCompletionFunctionTool(**tool).function.name for tool in tools] == NAMES
    assert set(tools[0]["function"]) == {"name", "description", "parameters"}
    found = await schemas(api)
    assert found["gam_memorize"]["required"] == ["owner_id"]
    assert found["gam_research"]["required"] == ["owner_id", "query"]
    assert found["gam_research"]["properties"]["max_tokens"]["default"] == 8000
    assert {"user_message", "assistant_message", "text"} < set(found["gam_memorize"]["properties"])
    assert {"all", "before", "page_ids", "containing"} < set(found["gam_forget"]["properties"])


@pytest.mark.parametrize("strict", [False, True])
async def test_every_form_holds_the_same_schemas(api, strict):
    chat = await schemas(api, strict=strict)
    responses = [FunctionTool(**t) for t in await listed(api, format="responses", strict=strict)]
    anthropic = await listed(api, format="anthropic", strict=strict)
    assert {tool.name: tool.parameters for tool in responses} == chat
    assert {tool.strict for tool in responses} == {strict}
    assert {tool["name"]: tool["input_schema"] for tool in anthropic} == chat
    assert set(anthropic[0]) - {"strict"} == {"name", "description", "input_schema"}
    for schema in chat.values():
        Draft202012Validator.check_schema(schema)


async def test_strict_mode_requires_every_field_and_lets_optional_ones_be_null(api):
    plain = await schemas(api)
    for name, schema in (await schemas(api, strict=True)).items():
        assert schema["additionalProperties"] is False
        assert schema["required"] == list(plain[name]["properties"])
        for field, rules in schema["properties"].items():
            assert "default" not in rules
            assert Draft202012Validator(rules).is_valid(None) != (field in plain[name]["required"])


@pytest.mark.parametrize("form", ["chat", "responses", "anthropic"])
@pytest.mark.parametrize("strict", [False, True])
async def test_a_pin_leaves_the_owner_out(api, form, strict):
    tools = await listed(api, {"X-GAM-Owner": "ann"}, format=form, strict=strict)
    assert len(tools) == 3
    assert "owner_id" not in str(tools)


async def test_a_format_may_go_by_its_maker_and_an_unknown_one_lists_the_known(api):
    assert await listed(api, format="OpenAI") == await listed(api)
    assert await listed(api, format="openai-responses") == await listed(api, format="responses")
    response = await api.get("/tools", params={"format": "other"})
    assert response.status_code == 422
    assert "'anthropic'" in response.json()["detail"]


async def test_a_key_that_only_reads_is_offered_only_research(keyed):
    assert list(await schemas(keyed, {"Authorization": f"Bearer {READER}"})) == ["gam_research"]


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_every_parameter_is_a_field_of_the_request(tool):
    assert set(tool.parameters) < set(tool.request.model_fields)
