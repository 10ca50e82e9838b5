"""Values to and from JSON."""

import json
from collections.abc import Callable, Container, Mapping
from dataclasses import is_dataclass
from datetime import date, datetime
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints
from uuid import UUID

Reader = Callable[[Any], Any]


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def encode(body: Mapping[str, Any], *, nullable: Container[str] = ()) -> bytes:
    fields = {name: value for name, value in body.items() if value is not None or name in nullable}
    text = json.dumps(fields, default=plain, ensure_ascii=False, separators=(",", ":"))
    # Half of a surrogate pair, which UTF-8 cannot hold, becomes its JSON escape.
    return text.encode(errors="backslashreplace")


def plain(value: object) -> Any:
    match value:
        case date():
            return value.isoformat()
        case UUID():
            return str(value)
        case Mapping():
            return dict(value)
        case set() | frozenset():
            return list(value)
        case _ if is_dataclass(value):
            return given(vars(value))
        # A message of OpenAI's or Anthropic's SDK.
        case _ if hasattr(value, "model_dump"):
            return value.model_dump(mode="json", exclude_none=True)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


@cache
def reader(kind: Any) -> Reader:
    """Makes a value of this type from parsed JSON, or raises a TypeError or ValueError."""
    if kind is Any:
        return lambda value: value
    if kind is datetime:
        return datetime.fromisoformat
    if is_dataclass(kind):
        return _object_reader(kind)
    origin = get_origin(kind)
    if origin is UnionType:
        present = reader(get_args(kind)[0])
        return lambda value: None if value is None else present(value)
    if origin is list:
        element = reader(get_args(kind)[0])
        return lambda value: [element(inner) for inner in _checked(value, list)]
    accepted = (int, float) if kind is float else origin or kind
    return lambda value: _checked(value, accepted)


def _object_reader(kind: Any) -> Reader:
    hints = get_type_hints(kind)
    readers = [(name, reader(hint)) for name, hint in hints.items()]
    nullable = {name: None for name, hint in hints.items() if get_origin(hint) is UnionType}

    def read(value: Any) -> Any:
        get = _checked(value, dict).get
        fields = {name: read(found) for name, read in readers if (found := get(name)) is not None}
        return kind(**nullable | fields)

    return read


def _checked(value: Any, accepted: Any) -> Any:
    if not isinstance(value, accepted):
        raise TypeError(f"unexpected {type(value).__name__}")
    return value
