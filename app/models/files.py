"""Reading a model's numbers."""

import json
from importlib.resources import files
from typing import Any


def numbers(name: str) -> Any:
    return json.loads(files(__package__).joinpath(f"{name}.json").read_bytes())
