"""`improve mcp`: start the MCP server."""

import click

from improve.cli import streams
from improve.cli.failures import ServerCommand
from improve.errors import ImproveError


@click.command(cls=ServerCommand, short_help="Serve the loop as tools for an agent (MCP).")
def mcp() -> None:
    """Serve measure, decide, log and the other tools on standard input and output. An agent program
    starts this.

    \b
    Example:
      claude mcp add improve -- improve mcp
    """
    try:
        from improve.mcp.server import server
    except ImportError as error:
        raise ImproveError(
            f"`improve mcp` needs version 2 of the MCP SDK ({error}). Install it beside "
            "improve: `pipx inject improve-loop mcp`, or `pip install '.[mcp]'` in a clone."
        ) from None
    streams.use_a_copy_of_stdout()
    server.run()
