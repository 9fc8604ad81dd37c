"""Reads the commands in a noxfile.py, or in Invoke's tasks.py, without running it.

Each function is read from top to bottom, as if it were called with no arguments.
"""

import ast
import shlex
from collections.abc import Iterator
from contextlib import suppress

from improve.project.python_syntax import UNREADABLE, parse
from improve.project.python_values import UNKNOWN, Values


def functions_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name of each function, and what it hands to `run`, as shell text."""
    with suppress(*UNREADABLE):
        module = parse(text.encode())
        constants = Values()
        for statement in module.body:
            constants.follow(statement)
        for function in module.body:
            if isinstance(function, ast.FunctionDef):
                values = constants.with_defaults(function.args)
                yield function.name, "\n".join(_commands(function.body, values))


def _commands(statements: list[ast.stmt], values: Values) -> Iterator[str]:
    for statement in statements:
        match statement:
            case ast.If(test, body, orelse) if (holds := values.truth(test)) is not None:
                yield from _commands(body if holds else orelse, values)
            case ast.If(_, body, orelse) | ast.For(body=body, orelse=orelse):
                # What is assigned there may never happen, so it holds only there.
                yield from _commands(body, values.copy())
                yield from _commands(orelse, values.copy())
            case ast.With(body=body) | ast.Try(body=body):
                yield from _commands(body, values)
            case _:
                calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
                yield from (_command(call, values) for call in calls)
                values.follow(statement)


def _command(call: ast.Call, values: Values) -> str:
    """nox is given a command's words, and Invoke its text."""
    words = [text for argument in call.args for text in values.texts(argument)]
    match call.func:
        case ast.Attribute(value=ast.Name("session"), attr="run"):
            return _shell_text([*_assignments(call, values), *words])
        case ast.Attribute(value=ast.Name("session"), attr="install"):
            return _shell_text(["pip", "install", *words])
        case ast.Attribute(attr="run") | ast.Name("run"):
            return " ".join(words)
    return ""


def _assignments(call: ast.Call, values: Values) -> list[str]:
    """Write the call's `env={...}` as the words of `env NAME=VALUE`."""
    words = []
    for keyword in call.keywords:
        if keyword.arg == "env" and isinstance(keyword.value, ast.Dict):
            for key, value in zip(keyword.value.keys, keyword.value.values, strict=True):
                if key is not None:  # which stands for `**others`
                    words.append("=".join([*values.texts(key), *values.texts(value)]))
    return ["env", *words] if words else []


def _shell_text(words: list[str]) -> str:
    return " ".join(word if word == UNKNOWN else shlex.quote(word) for word in words)
