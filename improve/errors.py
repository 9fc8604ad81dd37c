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
    """Write a sentence that points at the nearest known word, or lists them all."""
    from difflib import get_close_matches

    choices = sorted(known)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}."


def describe(error: ImproveError | OSError) -> str:
    """Give the message for a failure that is the user's to mend."""
    if isinstance(error, ImproveError):
        return str(error)
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"The disk is full{where}. Free some space; "
            "`improve resume` then continues a run that was going."
        )
    return f"{error.strerror or error}{where}. Check that the path exists and that you may use it."


def command_failed(why: str, command: str, output: str, *hints: str | None) -> ImproveError:
    """Make the error for a command of the user's, with the end of its output."""
    from improve.text import indented_tail

    lines = [
        why if why.endswith((".", "?")) else f"{why}.",
        f"  $ {indented_tail(command).lstrip()}",
        indented_tail(output),
    ]
    lines += [hint for hint in hints if hint]
    return ImproveError("\n".join(lines))
