"""The one place where a failure becomes a message and an exit code."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NoReturn

import click

from improve.errors import ImproveError, describe

BUG = 70  # EX_SOFTWARE
_JSON_ON_FAILURE: dict[str, dict[str, object]] = {
    "measure": {"metrics": None},
    "decide": {"outcome": None, "verdict": None},
    "check": {"version": 1, "passed": False},
    "verify": {"version": 1, "verified": False},
    "status": {"version": 1, "run": None, "state": None},
}


class Command(click.Command):
    """A command whose failures, and whose ending by a signal, become a message and an exit code."""

    handles_signals = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if os.environ.get("NO_COLOR"):
            ctx.color = False  # every click.echo consults this; rich reads the variable itself
        as_json = "--json" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if as_json:
                self._print_json(error.format_message())
            raise

    def invoke(self, ctx: click.Context) -> Any:
        from improve.memory.store import StoreError
        from improve.process.interrupts import Interrupted, raising_on_termination
        from improve.project.credentials import declare_credentials

        for stream in (sys.stdout, sys.stderr):
            if reconfigure := getattr(stream, "reconfigure", None):
                reconfigure(errors="replace")
        try:
            with raising_on_termination() if self.handles_signals else nullcontext():
                declare_credentials(Path.cwd())
                return super().invoke(ctx)
        except (click.exceptions.Exit, click.ClickException):
            raise
        except ImproveError as error:
            self._fail(ctx, str(error), error.exit_code)
        except StoreError as error:
            self._fail(ctx, str(error), 1)
        except Interrupted as interrupt:
            self._fail(ctx, f"Interrupted by {interrupt}.", 128 + interrupt.signum)
        except (KeyboardInterrupt, click.Abort):
            self._fail(ctx, "Interrupted.", 130)
        except OSError as error:
            self._fail(ctx, describe(error), 1)
        except Exception as error:
            if _is_wrapped_interrupt(error):
                self._fail(ctx, "Interrupted.", 130)
            self._fail(ctx, _describe_bug(error), BUG)

    def _fail(self, ctx: click.Context, message: str, code: int) -> NoReturn:
        from improve.secrets import redact

        message = inert(redact(message))
        if ctx.params.get("as_json"):
            self._print_json(message)
        click.echo(f"{click.style('error:', fg='red', bold=True)} {message}", err=True)
        ctx.exit(code)

    def _print_json(self, message: str) -> None:
        fields = _JSON_ON_FAILURE.get(self.name or "", {"version": 1, "result": None})
        print_json(fields | {"error": message})


class ServerCommand(Command):
    """A command that runs an event loop, which would swallow an exception from a signal handler.

    A signal simply kills it, and its children end when their input closes.
    """

    handles_signals = False


def print_json(value: object) -> None:
    import json

    # The escape leaves the JSON's value as it is, and a CI runner finds no ##[command] in it.
    click.echo(json.dumps(value).replace("##", r"#\u0023"))


def inert(text: str) -> str:
    """Make outside text safe to print: it drives neither a terminal nor a CI runner."""
    from improve.report.escape import for_log
    from improve.text import printable

    return for_log(printable(text))


def _is_wrapped_interrupt(error: Exception) -> bool:
    """Recognise a Ctrl+C that pydantic caught while it built a validator, and kept only as text."""
    return type(error).__name__ == "SchemaError" and "KeyboardInterrupt" in str(error)


def _describe_bug(error: Exception) -> str:
    """Save the traceback to a file, and return a message that names it."""
    import tempfile
    import traceback

    from improve.secrets import redact

    message = f"This is a bug in improve ({type(error).__name__}: {error}). What was kept is safe."
    try:
        with tempfile.NamedTemporaryFile(
            "w", prefix="improve-bug-", suffix=".txt", delete=False
        ) as file:
            file.write(redact(traceback.format_exc()))
    except OSError:
        return message
    return f"{message} Please report it, with {file.name}."
