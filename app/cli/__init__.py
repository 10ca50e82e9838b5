"""The `gam` command. Server code is imported by the commands that need it, as it loads slowly."""

import sys

import typer

from app.cli import abstracts, doctor, exporting, failures, importing, mcp, memory, server
from app.errors import GamError

cli = typer.Typer(
    help="GAM: long-term memory for AI agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command(rich_help_panel="Run")(server.serve)
cli.command(rich_help_panel="Run")(server.worker)
cli.command(rich_help_panel="Run")(mcp.mcp)
cli.command(rich_help_panel="Run")(server.migrate)
cli.command(rich_help_panel="Run")(doctor.doctor)
cli.command(rich_help_panel="Talk to a running server")(memory.memorize)
cli.command(rich_help_panel="Talk to a running server")(memory.research)
cli.command(rich_help_panel="Talk to a running server")(memory.forget)
cli.command(rich_help_panel="Talk to a running server")(memory.cleanup)
cli.command("import", rich_help_panel="Talk to a running server")(importing.import_)
cli.command(rich_help_panel="Talk to a running server")(exporting.export)
cli.command(rich_help_panel="Talk to a running server")(abstracts.abstracts)
cli.command(rich_help_panel="Talk to a running server")(failures.failures)


def main() -> None:
    try:
        cli(prog_name="gam")
    except GamError as error:
        sys.exit(f"gam: {error}")
