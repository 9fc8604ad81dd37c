"""Failures that are the user's to mend. Anything else that is raised is a bug of ours."""

import errno
from collections.abc import Iterable


class ImproveError(Exception):
    """A known failure. Its message names the cause and the fix."""

    exit_code = 1


class UsageError(ImproveError):
    """A bad recipe or option, found before any command runs."""

    exit_code = 2


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that points at the nearest known word, or lists them all."""
    from difflib import get_close_matches

    choices = sorted(known)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}."


def describe(error: ImproveError | OSError) -> str:
    if isinstance(error, ImproveError):
        return str(error)
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk is full{where}. Free some space; `improve resume` then continues a run that was going."
    return f"{error.strerror or error}{where}. Check that the path exists and that you may use it."


def command_failed(why: str, command: str, output: str, *hints: str | None) -> ImproveError:
    from improve.text import indented_tail

    shown = f"  $ {indented_tail(command).lstrip()}\n{indented_tail(output)}"
    return ImproveError(
        "\n".join(filter(None, [why if why.endswith((".", "?")) else f"{why}.", shown, *hints]))
    )
