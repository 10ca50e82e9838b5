"""The agents' prompts, and the three ways to change them: a setting, a folder, or a class."""

import json
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from app.config import Prompts
from app.domain.errors import SetupError
from app.resources import PROMPTS

Name = Literal["memory", "plan", "reflect"]
NAMES: tuple[Name, ...] = get_args(Name)


class PromptProvider:
    """Subclass this, and name the subclass in `GAM_PROMPTS__PROVIDER`."""

    def __init__(self, settings: Prompts) -> None:
        self.settings = settings
        files = _read(PROMPTS) | (_read(settings.directory) if settings.directory else {})
        self._system: dict[Name, str] = {
            name: getattr(settings, f"{name}_system") or files[name] for name in NAMES
        }

    def system(self, name: Name) -> str:
        """The instructions. They never hold stored text."""
        return self._system[name]

    def user(self, name: Name, data: Mapping[str, Any]) -> str:
        """What the model works on. As JSON, stored text cannot leave its string."""
        return json.dumps(data, ensure_ascii=False)


def load_prompts(settings: Prompts) -> PromptProvider:
    """Reads files and imports a module, so it blocks."""
    if not settings.provider:
        return PromptProvider(settings)
    try:
        provider = pkgutil.resolve_name(settings.provider)
        if not (isinstance(provider, type) and issubclass(provider, PromptProvider)):
            raise TypeError("it is not a subclass of app.prompts.PromptProvider")
        return provider(settings)
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            f"GAM_PROMPTS__PROVIDER: cannot load {settings.provider}: {error}."
            " Write it as package.module:Class, with the package installed or on PYTHONPATH."
        ) from error


def _read(folder: Path) -> dict[Name, str]:
    paths = {name: folder.expanduser() / f"{name}_system.txt" for name in NAMES}
    texts = {name: _text(path) for name, path in paths.items() if path.exists()}
    if not texts:
        names = ", ".join(path.name for path in paths.values())
        raise SetupError(f"GAM_PROMPTS__DIRECTORY: {folder} is not a folder with any of {names}")
    return texts


def _text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise SetupError(f"GAM_PROMPTS__DIRECTORY: cannot read {path} as UTF-8: {error}") from None
    if not text:
        raise SetupError(f"GAM_PROMPTS__DIRECTORY: {path} is empty; fill it or delete it")
    return text
