import json
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from app.api.routes.health import VERSION
from app.cli import cli, remote
from app.domain.errors import GamError, SetupError
from app.repository.migrations import migrate
from tests.processes import gam
from tests.servers import sql

EXAMPLES = Path(__file__).parents[2] / "examples"
PAGE = str(uuid.uuid4())


def test_memorize_research_forget_and_cleanup(server, owner):
    target = ["--url", server.url, "--owner", owner]
    gam("memorize", "My bike is [red]\x1b[2J", "--timestamp", "2020-01-01", *target)
    gam("memorize", "I ride it to work", "Good for you", *target)

    shown = gam("research", "bike colour", *target).stdout
    assert "My bike is [red]" in shown
    assert "\x1b[2J" not in shown
    by_prefix = gam("cleanup", "--max-age-days", 30, "--dry-run", *target[:-1], f"{owner}*")
    assert "not a prefix" in by_prefix.stderr
    assert gam("cleanup", "--max-age-days", 30, *target).stdout.startswith("Deleted 1 page ")
    assert json.loads(gam("forget", "--all", "--json", *target).stdout)["deleted"] == 1


def test_the_profile_alone_and_before_research(server, owner):
    target = ["--url", server.url, "--owner", owner]
    assert gam("profile", *target).stdout == ""
    turn = {"user_message": "I'm a midwife.\x1b[2J", "timestamp": "2020-01-01", "in_profile": True}
    httpx.post(f"{server.url}/memorize", json={"owner_id": owner, **turn}).raise_for_status()
    for command in (["profile"], ["research", "parking", "--profile"]):
        assert "- 2020-01-01: I'm a midwife.\ufffd[2J" in gam(*command, *target).stdout


@pytest.mark.parametrize(
    ("arguments", "key", "expected"),
    [
        (["forget"], "", "Give exactly one of --all, and conditions such as"),
        (["forget", "--all", "--before", "2020-01-01"], "", "Give exactly one of --all, "),
        (["forget", "--containing", ""], "", "--containing: "),
        (["forget", "--metadata", "{}"], "", "--metadata: is empty"),
        (["forget", "--before", "2020-01-01", "--metadata", "null"], "", "--metadata: must be"),
        (["forget", "--all", "--redact"], "", "--redact needs the phrase"),
        (["edit", PAGE, "--version", "1"], "", "Say what to change"),
        (["edit", PAGE, "--messages", "{}"], "", "--messages: must be a JSON array"),
        (["edit", PAGE, "--messages", '[{"role": "me"}]'], "", "--messages[0].role: "),
        (["cleanup", "--max-age-days", "-1", "--dry-run"], "", "--max-age-days: must be above 0"),
        (["cleanup", "--before", "soon", "--dry-run"], "", "--before: "),
        (["cleanup"], "", "Give exactly one of --max-age-days and --before."),
        (["cleanup", "--max-age-days", "inf"], "", "--max-age-days: must be a finite number."),
        (["research", "x", "--min-relevance", "nan"], "", "--min-relevance: must be a finite"),
        (["research"], "", "Give a question, or a chat with --messages."),
        (["research", "--messages", '[{"role": "ai", "content": "Hi"}]'], "", "--messages: none"),
        (["research", "x", "--exclude-page", "seven"], "", "--exclude-page: "),
        (["forget", "--page", "seven"], "", "--page: "),
        (["research", "x", "--max-tokens", "-1"], "", "--max-tokens: "),
        (["memorize", "caf\udce9"], "", "user_message is not UTF-8 text at character 4."),
        (["research", "x", "--tag", "\udce9"], "", "--tag is not UTF-8 text at character 1."),
        (["memorize", "x"], "clé", "Character 3 of the key is not printable ASCII"),
    ],
)
def test_a_mistake_is_told_in_the_terms_of_the_command_line(
    server, owner, arguments, key, expected
):
    target = ["--url", server.url, "--owner", owner]
    result = CliRunner().invoke(cli, [*arguments, *target], env={"GAM_API_KEY": key} if key else {})
    assert isinstance(result.exception, GamError)
    assert str(result.exception).startswith(expected)


def test_a_key_is_sent_without_its_line_end(server, monkeypatch):
    monkeypatch.setenv("GAM_API_KEY", "secret\r")
    with remote.connect(server.url) as client:
        assert client.headers["Authorization"] == "Bearer secret"


def test_version():
    assert CliRunner().invoke(cli, ["--version"]).stdout == f"gam {VERSION}\n"


def test_a_missing_server_is_one_line():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{unheard.getsockname()[1]}"
        result = gam("research", "x", "--owner", "a", "--url", url)
    [line] = result.stderr.splitlines()
    assert "gam serve" in line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GAM_TTL__MAX_AGE_DAYS", "-1"),
        ("GAM_TTL__MAX_AGE", "3"),
        ("GAM_LLM__PROVIDER", "gpt"),
        ("GAM_DATABASE_URL", "mysql://user:hunter2@db/x"),
        ("GAM_SCOPED_KEYS", "hunter2"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it(name, value):
    result = gam("serve", **{name: value})
    [line] = result.stderr.splitlines()
    assert (result.returncode, name in line, "hunter2" in line) == (1, True, False)


def test_another_address_needs_a_key():
    result = gam("serve", "--host", "0.0.0.0")
    assert (result.returncode, "GAM_API_KEYS" in result.stderr) == (1, True)


def test_a_busy_port_names_the_flag(server):
    result = gam("serve", "--port", server.url.rpartition(":")[2])
    assert (result.returncode, "--port" in result.stderr) == (1, True)


async def test_migrate_makes_the_tables(database_url):
    assert gam("migrate", GAM_DATABASE_URL=database_url).returncode == 0
    assert await sql(database_url, "SELECT FROM pages") == []


async def test_a_role_is_told_which_right_it_lacks(database_url):
    role = f"role_{uuid.uuid4().hex}"
    await sql(database_url, f"CREATE ROLE {role}")
    as_role = f"{database_url}&role={role}"

    with pytest.raises(SetupError, match="CREATE EXTENSION vector"):
        await migrate(as_role)
    await sql(database_url, "CREATE EXTENSION vector")
    with pytest.raises(SetupError, match="GRANT CREATE"):
        await migrate(as_role)
    await sql(database_url, f"GRANT CREATE ON SCHEMA public TO {role}")
    await migrate(as_role)


def test_the_quickstart_example(server):
    command = [sys.executable, EXAMPLES / "quickstart.py", server.url]
    assert "Porto" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


async def test_mcp_over_stdio_leaves_a_servers_models_alone(server, db):
    before = await db.fetch("TABLE shared_state")
    other = {"GAM_DATABASE_URL": server.database_url, "GAM_SEARCH__LATE_INTERACTION": "false"}
    result = gam("mcp", **other)
    assert (result.returncode, "GAM_SEARCH__LATE_INTERACTION" in result.stderr) == (1, True)
    assert await db.fetch("TABLE shared_state") == before
