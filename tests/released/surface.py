"""What users can depend on, as {section: {name: [fact, ...]}}.

A later version may add names and facts, and must keep the old ones. A fact that starts with
"needs" is a demand on the caller, so for it the reverse holds: it may go, and may not be added.
"""

import dataclasses
import enum
import importlib
import inspect
import json
import typing

import httpx
import platformdirs
import typer
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from app.cli import cli
from app.prompts import PromptProvider

NEEDS = "needs "
CLIENT_MODULES = [
    "gam_client",
    "gam_client.errors",
    "gam_client.models",
    "gam_client.agent_framework",
]
# These differ from one machine to the next.
FOLDERS = {
    platformdirs.user_data_path("gam"): "the user's data folder",
    platformdirs.user_cache_path("gam"): "the user's cache folder",
}


def surface(server):
    document = httpx.get(f"{server.url}/openapi.json", timeout=60).raise_for_status().json()
    tools = httpx.get(f"{server.url}/tools", timeout=60).raise_for_status().json()
    sections = {
        "routes": _routes(document),
        "schemas": _schemas(document),
        "tools": _tools(tools),
        "commands": _commands(typer.main.get_command(cli), "gam"),
        "settings": _settings(type(server.settings)),
        "client": _client(),
        "prompts": _python("app.prompts.PromptProvider", PromptProvider),
    }
    return {
        section: {name: sorted(set(facts)) for name, facts in entries}
        for section, entries in sections.items()
    }


def breaks(then, now):
    """What a user of one section, as it was then, would trip over now."""
    found = []
    for name, old in then.items():
        if name not in now:
            found.append(f"{name} is gone")
            continue
        lost, added = set(old) - set(now[name]), set(now[name]) - set(old)
        found += [f"{name} lost: {fact}" for fact in lost if not fact.startswith(NEEDS)]
        found += [f"{name} now {fact}" for fact in added if fact.startswith(NEEDS)]
    return sorted(found)


def _routes(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}", _operation(operation, document["components"])


def _operation(operation, components):
    def in_full(part, kind):
        return components[kind][_target(part)] if "$ref" in part else part

    named = components["schemas"]
    yield f"id {operation['operationId']}"
    for parameter in operation.get("parameters", []):
        parameter = in_full(parameter, "parameters")
        name = f"{parameter['in']} {parameter['name']}"
        yield name
        yield from _shape(name, parameter["schema"], named, sent=True)
        if parameter.get("required"):
            yield NEEDS + name
    body = operation.get("requestBody", {})
    if body.get("required"):
        yield NEEDS + "body"
    for media, content in body.get("content", {}).items():
        yield f"takes {media}"
        yield from _shape("body", content.get("schema", {}), named, sent=True)
    for status, response in operation["responses"].items():
        yield f"gives {status}"
        for media, content in in_full(response, "responses").get("content", {}).items():
            yield f"gives {status} {media}"
            yield from _shape(status, content.get("schema", {}), named, given=True)


def _schemas(document):
    named = document["components"]["schemas"]
    operations = [one for path in document["paths"].values() for one in path.values()]
    sent = _reached([[one.get("requestBody"), one.get("parameters")] for one in operations], named)
    given = _reached([one["responses"] for one in operations], named)
    for name, schema in named.items():
        # One that no request names is an answer, such as an event of a stream.
        is_given = name in given or name not in sent
        yield name, _shape("", schema, named, sent=name in sent, given=is_given)


def _reached(start, named):
    """The names of the schemas that are referred to from `start`, at any depth."""
    names, waiting = set(), [start]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            waiting += value.values()
            if (name := _target(value)) in named and name not in names:
                names.add(name)
                waiting.append(named[name])
    return names


def _target(schema):
    return schema.get("$ref", "").rpartition("/")[2]


def _shape(at, schema, named, *, sent=False, given=False):
    """The types, values and fields of a JSON schema. Named objects are named, and not entered."""
    if not isinstance(schema, dict):
        return
    parts = [(at, part) for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, [])]
    parts += [(f"{at}[]", schema.get("items")), (f"{at}{{}}", schema.get("additionalProperties"))]
    if name := _target(schema):
        if "properties" in named[name]:
            yield f"{at}: {name}"
        else:
            parts.append((at, named[name]))
    for kind in _types(schema):
        # An answer may stop being null.
        if at and (kind != "null" or sent):
            yield f"{at}: {kind}"
    for value in [schema["const"]] if "const" in schema else schema.get("enum", []):
        yield f"{at} = {json.dumps(value)}"
    for field, part in schema.get("properties", {}).items():
        path, required = f"{at}.{field}".lstrip("."), field in schema.get("required", [])
        yield path
        if required and sent:
            yield NEEDS + path
        if required and given:
            yield f"always {path}"
        if given and not any("null" in _types(one) for one in [part, *part.get("anyOf", [])]):
            yield f"never null {path}"
        parts.append((path, part))
    for path, part in parts:
        yield from _shape(path, part, named, sent=sent, given=given)


def _types(schema):
    kind = schema.get("type", [])
    return [kind] if isinstance(kind, str) else kind


def _tools(tools):
    for tool in tools:
        function = tool["function"]
        parameters = function["parameters"]
        yield function["name"], _shape("", parameters, parameters.get("$defs", {}), sent=True)


def _commands(command, name):
    yield name, _command(command)
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(subcommand, f"{name} {word}")


def _command(command):
    position = 0
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            position += 1
            name = f"argument {position}"
            yield f"{name} is {parameter.name}"
        else:
            name = parameter.opts[0]
            for flag in [*parameter.opts, *parameter.secondary_opts]:
                yield flag if parameter.is_flag else f"{flag} VALUE"
        if parameter.required:
            yield NEEDS + name
        if parameter.multiple or parameter.nargs == -1:
            yield f"{name} repeats"
        if parameter.envvar:
            yield f"{name} from {parameter.envvar}"
        if parameter.default is not None:
            yield f"{name} default {_json(parameter.default)}"
        for choice in _choices(parameter.type_descriptor.annotation):
            yield f"{name} = {_json(choice)}"


def _choices(kind):
    if isinstance(kind, enum.EnumType):
        return list(kind)
    return typing.get_args(kind) if typing.get_origin(kind) is typing.Literal else []


def _settings(settings):
    config = settings.model_config

    def variables(section, prefix):
        schema = type(section).model_json_schema()
        named = schema.get("$defs", {})
        for field, value in section:
            name = prefix + field.upper()
            if isinstance(value, BaseModel):
                yield from variables(value, name + config["env_nested_delimiter"])
                continue
            part = schema["properties"][field]
            facts = [f"default {_json(value)}", *_shape("value", part, named, sent=True)]
            for inner in _reached(part, named):
                facts += _shape(inner, named[inner], named, sent=True)
            yield name, facts

    return variables(settings.model_construct(), config["env_prefix"])


def _json(value):
    for folder, words in FOLDERS.items():
        if value == folder:
            return words
    return json.dumps(to_jsonable_python(value))


def _client():
    for module in map(importlib.import_module, CLIENT_MODULES):
        for name in getattr(module, "__all__", None) or _own_names(module):
            yield from _python(f"{module.__name__}.{name}", getattr(module, name))


def _own_names(module):
    """Without `__all__`: its public names, but for those that it takes from other packages."""
    for name, value in vars(module).items():
        is_alias = typing.get_origin(value) is not None
        if not name.startswith("_") and (is_alias or _is_ours(value)):
            yield name


def _is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] in ("app", "gam_client")


def _python(name, value):
    if not inspect.isclass(value):
        yield name, [f"= {_json(one)}" for one in _choices(value)]
        return
    ours = [base for base in value.__mro__ if _is_ours(base)]
    facts = [f"is a {base.__name__}" for base in ours[1:] if not base.__name__.startswith("_")]
    members = {member for base in ours for member in vars(base)}
    if dataclasses.is_dataclass(value):
        facts += [f"has {field.name}" for field in dataclasses.fields(value)]
        members = {member for member in members if not member.startswith("_")} | {"__init__"}
    special = {"__init__", "__enter__", "__exit__", "__aenter__", "__aexit__"}
    for member in sorted(one for one in members if one in special or not one.startswith("_")):
        if inspect.isroutine(method := getattr(value, member)):
            # Users read the models that the client gives, and build only those that it takes.
            if member != "__init__" or not _is_answer(name, value):
                yield f"{name}.{member}", _signature(method)
        else:
            facts.append(f"has {member}")
    yield name, facts


def _is_answer(name, value):
    taken = {"Item", "ToolCall", "Turn"}
    return dataclasses.is_dataclass(value) and name.rpartition(".")[2] not in taken


def _signature(function):
    if inspect.iscoroutinefunction(function):
        yield "is awaited"
    parameters = inspect.signature(function).parameters.values()
    for position, one in enumerate(one for one in parameters if one.name != "self"):
        if typing.get_origin(one.annotation) is typing.Unpack:
            (options,) = typing.get_args(one.annotation)
            yield from options.__annotations__
            yield from (NEEDS + key for key in options.__required_keys__)
        elif one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield "*" if one.kind is one.VAR_POSITIONAL else "**"
        else:
            yield one.name
            if one.kind is not one.KEYWORD_ONLY:
                yield f"{one.name} at {position}"
            if one.default is one.empty:
                yield NEEDS + one.name
