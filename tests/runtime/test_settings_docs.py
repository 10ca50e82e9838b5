"""`.env.example` and the configuration page list every setting, with its true default."""

import re
from pathlib import Path

from pydantic import BaseModel

from app.config import Settings

ROOT = Path(__file__).parents[2]
EXAMPLE = dict(re.findall(r"^# (GAM_\w+)=(.*)$", (ROOT / ".env.example").read_text(), re.MULTILINE))
PAGE = dict(
    re.findall(
        r"^\| `(GAM_\w+)` \| `?([^|`]*)`? \|",
        (ROOT / "docs/configuration.md").read_text(),
        re.MULTILINE,
    )
)


def names(model, prefix="GAM_"):
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from names(type(field.default), f"{prefix}{name.upper()}__")
        else:
            yield prefix + name.upper()


def read(tmp_path, values):
    file = tmp_path / ".env"
    file.write_text("".join(f"{name}={value}\n" for name, value in values.items()))
    return Settings(_env_file=file)


def test_every_setting_is_listed_in_both():
    assert set(EXAMPLE) == set(PAGE) == set(names(Settings))


def test_the_stated_defaults_are_the_real_ones(tmp_path):
    assert read(tmp_path, PAGE) == Settings(_env_file=None)
    assert all(EXAMPLE[name] == default for name, default in PAGE.items() if default)


def test_every_example_value_is_valid(tmp_path):
    assert read(tmp_path, EXAMPLE).scoped_keys[0].read_only
