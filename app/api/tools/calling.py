"""Running a model's call of a tool. A fault is worded so that the model can correct it."""

from pydantic import ValidationError

from app.api.caller import Call
from app.api.problems import describe
from app.api.schemas.tools import ToolOutput
from app.api.tools.arguments import json_object, tidied
from app.api.tools.definitions import TOOLS, Tool, offered
from app.api.tools.formats import input_schema
from app.domain.errors import InvalidInputError

_BY_NAME = {name: tool for tool in TOOLS for name in (tool.name, tool.short_name)}


async def call_tool(call: Call, name: str, arguments: object) -> ToolOutput:
    """`arguments` is an object, or its JSON text."""
    tool = _BY_NAME.get(name)
    if tool is None:
        known = ", ".join(tool.name for tool in offered(call.access))
        raise InvalidInputError(f"Unknown tool {name[:80]!r}. Call one of: {known}.")
    try:
        given, ignored = tidied(tool, json_object(arguments, "arguments"))
        body = tool.request.model_validate(given)
    except ValidationError as error:
        raise InvalidInputError(f"{describe(error.errors())}. {_usage(tool, call)}") from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{error} {_usage(tool, call)}") from None
    output = await tool.run(call, body)
    if ignored:
        output.metadata["ignored"] = ignored
        if not tool.read_only:
            output.content += f" These unknown fields were not stored: {', '.join(ignored)}."
    return output


def _usage(tool: Tool, call: Call) -> str:
    schema = input_schema(tool, call)
    fields = ", ".join(
        f"{name} ({field['type']}{'' if name in schema['required'] else ', optional'})"
        for name, field in schema["properties"].items()
    )
    return f"Nothing was done. Call {tool.name} again with a JSON object of: {fields}."
