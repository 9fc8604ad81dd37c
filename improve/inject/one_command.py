"""Stands in for an agent's shell. It runs one of a few programs, and expands nothing.

Usage: one_command.py FOLDER NAMES ADVICE [OPTION]... COMMAND
"""

import os
import shlex
import sys

_OPERATORS = "();<>|&\n"


def words_of(command: str) -> "list[str]":
    """Split a command as a shell would. If it has an operator or an open quote, it has no words."""
    # Outside POSIX mode the quotes stay on, so a quoted operator is told from a real one.
    lexer = shlex.shlex(command, punctuation_chars=_OPERATORS)
    lexer.whitespace = " \t"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        if any(token[0] in _OPERATORS for token in lexer):
            return []
        return shlex.split(command)
    except ValueError:
        return []


def main() -> None:
    folder, names, advice = sys.argv[1:4]
    words = words_of(sys.argv[-1].strip())
    if not words or words[0] not in names.split():
        sys.exit(f"This was not run. {advice}")
    os.execv(os.path.join(folder, words[0]), words)


if __name__ == "__main__":
    main()
