"""Running a model's call of a tool. A fault is worded so that the model can correct it."""

import json
from typing import Any

from pydantic import ValidationError

from app.api.bodies import check_values
from app.api.caller import Call
from app.api.problems import describe
from app.api.schemas.tools import ToolOutput
from app.api.tools.definitions import TOOLS, Tool, offered
from app.api.tools.formats import input_schema
from app.errors import InvalidInputError
from app.limits import MAX_JSON_DEPTH

_BY_NAME = {name: tool for tool in TOOLS for name in (tool.name, tool.short_name)}


async def call_tool(call: Call, name: str, arguments: object) -> ToolOutput:
    """`arguments` is an object, or its JSON text."""
    tool = _BY_NAME.get(name)
    if tool is None:
        known = ", ".join(tool.name for tool in offered(call.access))
        raise InvalidInputError(f"Unknown tool {name[:80]!r}. Call one of: {known}.")
    try:
        body = tool.request.model_validate(json_object(arguments, "arguments"))
    except ValidationError as error:
        raise InvalidInputError(f"{describe(error.errors())}. {_usage(tool, call)}") from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{error} {_usage(tool, call)}") from None
    return await tool.run(call, body)


def json_object(value: object, field: str) -> dict[str, Any]:
    # A body may hold the model's JSON text as a string, so it is decoded up to twice.
    for encoded in (bytes, str):
        if isinstance(value, encoded):
            value = _decode(value, field) if value.strip() else None
    if not isinstance(value, dict | None):
        raise InvalidInputError(f"{field}: must be a JSON object.")
    return value or {}


def _decode(text: str | bytes, field: str) -> object:
    """Broken JSON is never repaired: a call that was cut short could delete too much."""
    if isinstance(text, str):
        check_values(text.encode(errors="surrogatepass"))
    try:
        # Models write raw line breaks inside strings, which is not ambiguous.
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON at character {error.pos} ({error.msg})"
    except UnicodeDecodeError:
        cause = "not UTF-8 text"
    except RecursionError:
        cause = f"nested past the limit of {MAX_JSON_DEPTH} levels"
    except ValueError:
        cause = "holds a number that is too long"
    raise InvalidInputError(f"{field}: {cause}.")


def _usage(tool: Tool, call: Call) -> str:
    schema = input_schema(tool, call)
    fields = ", ".join(
        f"{name} ({field['type']}{'' if name in schema['required'] else ', optional'})"
        for name, field in schema["properties"].items()
    )
    return f"Nothing was done. Call {tool.name} again with a JSON object of: {fields}."
