import asyncio
import os
import pty
import subprocess
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from app.cli import cli
from tests.processes import GAM


@pytest.fixture
def run(server, owner):
    """A command's output. It runs in this process, for the test's owner."""

    def invoke(*arguments, typed=None, **variables):
        environment = {"GAM_URL": server.url, "GAM_OWNER": owner, "COLUMNS": "200"} | variables
        words = list(map(str, arguments))
        result = CliRunner().invoke(cli, words, typed, env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke


@pytest.fixture
def on_a_terminal(server, tmp_path_factory):
    """Runs a command up to its question, and answers it when the block ends."""

    @asynccontextmanager
    async def session(*arguments, answer, url=server.url):
        keyboard, terminal = pty.openpty()
        command = [*GAM, *map(str, arguments), "--url", url]
        pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        folder = tmp_path_factory.mktemp("empty")
        process = await asyncio.create_subprocess_exec(*command, cwd=folder, **pipes)
        seen = SimpleNamespace(question=None)
        try:
            with suppress(asyncio.IncompleteReadError):
                seen.question = (await process.stderr.readuntil(b"[y/N]")).decode()
            yield seen
        finally:
            os.write(keyboard, f"{answer}\n".encode())
            seen.output, seen.notes = (one.decode() for one in await process.communicate())
            seen.code = process.returncode
            for end in (keyboard, terminal):
                os.close(end)

    return session
