import json
import stat

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.cli.hook_link import Link, load_link
from app.domain.errors import InvalidInputError

THEIRS = {"type": "command", "command": "notify-send ✓"}
SETTINGS = {"model": "opus", "hooks": {"Stop": [{"hooks": [THEIRS]}], "PreToolUse": []}}
SERVERS = {"numStartups": 3, "mcpServers": {"other": {"command": "other"}}}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    files = tmp_path / "settings.json", tmp_path / ".claude.json"
    for file, content in zip(files, (SETTINGS, SERVERS), strict=True):
        file.write_text(json.dumps(content))
    return files


@pytest.fixture
def connect(refusing_url):
    def run(*arguments):
        command = ["connect", "claude-code", "--url", refusing_url, *arguments]
        return CliRunner().invoke(cli, command, env={"GAM_API_KEY": "k"}, catch_exceptions=False)

    return run


def read(files):
    return [json.loads(file.read_bytes()) for file in files]


def test_connecting_twice_adds_once_and_removing_leaves_the_rest(files, connect, refusing_url):
    assert "gam serve" in connect().stderr
    connect("--owner", "Zoë & co")
    settings, servers = read(files)
    [theirs], [ours] = (group["hooks"] for group in settings["hooks"]["Stop"])
    assert theirs == THEIRS and ours["command"].endswith("gam hook")
    for event in ("SessionStart", "UserPromptSubmit"):
        assert settings["hooks"][event] == [{"hooks": [ours]}]
    assert servers["mcpServers"]["gam"] == {
        "type": "http",
        "url": f"{refusing_url}/mcp?owner_id=Zo%C3%AB+%26+co",
        "headers": {"Authorization": "Bearer k"},
    }
    assert {stat.S_IMODE(file.stat().st_mode) for file in files[0].parent.iterdir()} == {0o600}

    connect("--remove")
    assert read(files) == [SETTINGS, SERVERS]
    assert set(files[0].parent.iterdir()) == set(files)


def test_the_saved_key_goes_to_no_other_server(files, connect, refusing_url, monkeypatch):
    connect("--person", "ann")
    assert load_link() == Link(refusing_url, "k", "", "ann")
    monkeypatch.setenv("GAM_URL", "elsewhere.invalid/")
    assert load_link() == Link("http://elsewhere.invalid", "", "", "ann")


def test_a_server_that_was_set_up_by_hand_is_kept(files, connect):
    own = {"mcpServers": {"gam": {"command": "gam", "args": ["mcp"]}}}
    files[1].write_text(json.dumps(own))
    assert "by hand" in connect().stdout
    connect("--remove")
    assert read(files)[1] == own


@pytest.mark.parametrize("broken", ['{"mcpServers": ', "[]", '{"mcpServers": 3}'])
def test_broken_settings_are_named_and_nothing_changes(files, connect, broken):
    files[1].write_text(broken)
    with pytest.raises(InvalidInputError, match=r"\.claude\.json"):
        connect()
    assert (read(files[:1]), files[1].read_text()) == ([SETTINGS], broken)
