import pytest
from typer.testing import CliRunner

from app.cli import cli


@pytest.fixture
def run(server, owner):
    """A command's output. It runs in this process, for the test's owner."""

    def invoke(*arguments, **variables):
        environment = {"GAM_URL": server.url, "GAM_OWNER": owner, "COLUMNS": "200"} | variables
        words = list(map(str, arguments))
        result = CliRunner().invoke(cli, words, env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke
