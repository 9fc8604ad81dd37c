"""A statement in a normal form, whatever its language."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

Kind = Literal["definition", "if", "else", "exit", "other"]
UNUSED = "_"  # stands for any variable that nothing reads


@dataclass(frozen=True)
class CodeStatement:
    """A statement, or a clause such as `else`, which follows its `if` as a statement of its own."""

    kind: Kind
    description: str  # such as "a call to charge()"
    tokens: tuple[str, ...]  # without those of its body
    lines: tuple[int, ...]  # that run when it does
    body: Sequence["CodeStatement"] = ()
    variables: tuple[str, ...] = ()  # the tokens of a function's own variables, in order
    is_unused: bool = False  # it defines what nothing can refer to

    @cached_property
    def whole(self) -> tuple[object, ...]:
        """What two statements share if they do the same."""
        return self.tokens, *(inner.whole for inner in self.body)

    @property
    def heading(self) -> object:
        """What identifies it while its body changes."""
        return self.description if self.kind == "definition" else self.tokens

    def walk(self) -> Iterator["CodeStatement"]:
        yield self
        for inner in self.body:
            yield from inner.walk()

    def renamed(self, names: Mapping[str, str]) -> "CodeStatement":
        return replace(
            self,
            tokens=tuple(names.get(token, token) for token in self.tokens),
            body=[inner.renamed(names) for inner in self.body],
            variables=tuple(names.get(name, name) for name in self.variables),
        )


def variable(name: str) -> str:
    """Give a variable's token, which differs from that of an attribute of the same name."""
    return f"${name}"


def is_variable(token: str) -> bool:
    return token.startswith("$")


def otherwise(branch: CodeStatement, body: Sequence[CodeStatement]) -> list[CodeStatement]:
    """Give what follows an `if` that has this `else`. After a `return`, `else` says nothing."""
    if not body or _always_exits(branch.body):
        return list(body)
    return [CodeStatement("else", "a branch", ("else",), body[0].lines, body)]


def _always_exits(body: Sequence[CodeStatement]) -> bool:
    if body and body[-1].kind == "else":
        return all(_always_exits(branch.body) for branch in body[-2:])
    return bool(body) and body[-1].kind == "exit"
