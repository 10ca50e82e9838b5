"""The manual's commands exist, and its examples of files can be imported."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from app.cli import cli

DOCS = Path(__file__).parents[2] / "docs"
IMPORTING = (DOCS / "importing.md").read_text()


def commands_shown():
    for page in sorted(DOCS.glob("*.md")):
        for block in re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.DOTALL):
            for line in re.findall(r"^(?:\$ )?(?:\w+=\S+ +)*gam ([^|\n\\]*)", block, re.MULTILINE):
                yield shlex.split(line, comments=True)


def test_every_command_and_flag_in_an_example_exists():
    shown = list(commands_shown())
    assert ["keys", "list"] in shown
    for words in shown:
        command, rest = typer.main.get_command(cli), list(words)
        while rest and hasattr(command, "commands") and not rest[0].startswith("-"):
            command = command.commands[rest.pop(0)]
        flags = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
        assert {word for word in rest if word.startswith("--")} <= {*flags, "--help"}, words


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_the_example_of_a_file_is_imported(run, tmp_path, kind):
    [example] = re.findall(rf"```{kind}\n(.*?)```", IMPORTING, re.DOTALL)
    file = tmp_path / f"chats.{kind}"
    file.write_text(example)
    assert run("import", file) == "Stored 1 turn; 0 already there.\n"
