"""Making a method out of a function that describes a call."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def named_after(describe: Callable[..., object]) -> Callable[[F], F]:
    """So that `help` shows the name, the text and the parameters."""

    def rename(method: F) -> F:
        own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        parameters = inspect.signature(describe).parameters.values()
        method.__name__ = method.__qualname__ = describe.__name__
        method.__doc__ = describe.__doc__
        vars(method)["__signature__"] = inspect.Signature([own, *parameters])
        return method

    return rename
