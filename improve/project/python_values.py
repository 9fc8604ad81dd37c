"""Works out the texts, and lists of texts, that plain Python statements give a name."""

import ast
from dataclasses import dataclass, field

UNKNOWN = "$UNKNOWN"  # stands for a value that only the task's runner could give
_LONGEST = 20_000  # characters of a text
_MOST_ITEMS = 200

Value = str | list[str] | bool | None


@dataclass
class Values:
    """What is known of some variables. One that is not listed is unknown."""

    known: dict[str, Value] = field(default_factory=dict)

    def copy(self) -> "Values":
        return Values(dict(self.known))

    def with_defaults(self, parameters: ast.arguments) -> "Values":
        """Give the values inside a function that is called with no arguments."""
        inside = self.copy()
        for parameter in parameters.args:
            inside.known.pop(parameter.arg, None)
        last_first = zip(reversed(parameters.args), reversed(parameters.defaults), strict=False)
        for parameter, default in last_first:
            inside.known[parameter.arg] = self._value(default)
        return inside

    def follow(self, statement: ast.stmt) -> None:
        """Take note of what a statement assigns, or adds to a list."""
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), value=ast.expr() as value
            ):
                self.known[name] = self._value(value)
            case ast.AugAssign(ast.Name(name) as target, ast.Add(), value):
                self.known[name] = self._sum(target, value)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"), added)):
                self.known[name] = self._items([ast.Name(name), *added])

    def texts(self, node: ast.expr) -> list[str]:
        value = self._value(node)
        if isinstance(value, list):
            return value
        return [value if isinstance(value, str) else UNKNOWN]

    def truth(self, node: ast.expr) -> bool | None:
        """Say whether a condition holds. None if that is not known."""
        match node:
            case ast.UnaryOp(ast.Not(), inner):
                holds = self.truth(inner)
                return None if holds is None else not holds
            case ast.Compare(left, [ast.Is()], [ast.Constant(other)]):
                value = self._value(left)
                return None if value == UNKNOWN else value is other
        value = self._value(node)
        return None if UNKNOWN in str(value) else bool(value)

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(str() | bool() | None as constant):
                return constant
            case ast.Name(name):
                return self.known.get(name, UNKNOWN)
            case ast.Attribute(attr="posargs"):  # nox's
                return []
            case ast.BoolOp(ast.Or(), [first, second]) if (holds := self.truth(first)) is not None:
                return self._value(first if holds else second)
            case ast.IfExp(test, body, orelse) if (holds := self.truth(test)) is not None:
                return self._value(body if holds else orelse)
            case ast.Starred(value) | ast.FormattedValue(value):
                return self._value(value)
            case ast.List(items) | ast.Tuple(items):
                return self._items(items)
            case ast.BinOp(left, ast.Add(), right):
                return self._sum(left, right)
            case ast.JoinedStr(parts):
                return "".join(self._items(parts))[:_LONGEST]
            case ast.Call(ast.Attribute(ast.Constant(" "), "join"), [items]):
                return " ".join(self.texts(items))[:_LONGEST]
        return UNKNOWN

    def _items(self, nodes: list[ast.expr]) -> list[str]:
        return [text for node in nodes for text in self.texts(node)][:_MOST_ITEMS]

    def _sum(self, left: ast.expr, right: ast.expr) -> Value:
        first = self._value(left)
        second = self._value(right)
        if isinstance(first, str) and isinstance(second, str):
            return (first + second)[:_LONGEST]
        items = [it if isinstance(it, list) else [UNKNOWN] for it in (first, second)]
        return [*items[0], *items[1]][:_MOST_ITEMS]
