"""Reads the commands in a noxfile.py, or in Invoke's tasks.py, without running it."""

import ast
import shlex
from collections import Counter
from collections.abc import Iterator

UNKNOWN = "$UNKNOWN"  # stands for a value that only the task's runner could give
_MOST_NESTED = 5  # constants that are made of constants


def functions_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name of each function, and what it hands to `run`, as shell text."""
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return
    for function in module.body:
        if isinstance(function, ast.FunctionDef):
            constants = _Constants([*module.body, *function.body], _changed_in(function))
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            yield function.name, "\n".join(_command(call, constants) for call in calls)


def _changed_in(function: ast.FunctionDef) -> set[str]:
    """Name the variables that a function assigns more than once, or adds to."""
    assigned: Counter[str] = Counter()
    for node in ast.walk(function):
        match node:
            case ast.Name(name, ast.Store()):
                assigned[name] += 1
            case ast.Attribute(ast.Name(name), "append" | "extend" | "insert"):
                assigned[name] += 2
    return {name for name, times in assigned.items() if times > 1}


class _Constants:
    """The texts, and lists of texts, that some statements give a name."""

    def __init__(self, statements: list[ast.stmt], changed: set[str]) -> None:
        self._values: dict[str, ast.expr] = {}
        for statement in statements:
            match statement:
                case (
                    ast.Assign(targets=[ast.Name(name)], value=value)
                    | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
                ) if name not in changed:
                    self._values[name] = value

    def texts(self, node: ast.expr, depth: int = 0) -> list[str]:
        match node:
            case ast.Constant(str(text)):
                return [text]
            case ast.Name(name) if name in self._values and depth < _MOST_NESTED:
                return self.texts(self._values[name], depth + 1)
            case ast.Attribute(attr="posargs"):  # nox's, when it is given none
                return []
            case (
                ast.BoolOp(ast.Or(), [ast.Attribute(attr="posargs"), default])
                | ast.IfExp(test=ast.Attribute(attr="posargs"), orelse=default)
            ):
                return self.texts(default, depth)
            case ast.Starred(value) | ast.FormattedValue(value):
                return self.texts(value, depth)
            case ast.List(items) | ast.Tuple(items):
                return [text for item in items for text in self.texts(item, depth)]
            case ast.JoinedStr(parts):
                return ["".join(" ".join(self.texts(part, depth)) for part in parts)]
            case ast.Call(func=ast.Attribute(value=ast.Constant(" "), attr="join"), args=[items]):
                return [" ".join(self.texts(items, depth))]
        return [UNKNOWN]


def _command(call: ast.Call, constants: _Constants) -> str:
    """nox is given a command's words, and Invoke its text."""
    words = [text for argument in call.args for text in constants.texts(argument)]
    match call.func:
        case ast.Attribute(value=ast.Name("session"), attr="run"):
            return _shell_text([*_assignments(call, constants), *words])
        case ast.Attribute(value=ast.Name("session"), attr="install"):
            return _shell_text(["pip", "install", *words])
        case ast.Attribute(attr="run") | ast.Name("run"):
            return " ".join(words)
    return ""


def _assignments(call: ast.Call, constants: _Constants) -> list[str]:
    """Write the call's `env={...}` as the words of `env NAME=VALUE`."""
    for keyword in call.keywords:
        match keyword:
            case ast.keyword("env", ast.Dict(keys, values)):
                pairs = [(key, value) for key, value in zip(keys, values, strict=True) if key]
                texts = [[*constants.texts(key), *constants.texts(value)] for key, value in pairs]
                return ["env", *map("=".join, texts)]
    return []


def _shell_text(words: list[str]) -> str:
    return " ".join(word if word == UNKNOWN else shlex.quote(word) for word in words)
