"""Value types of the recipe schema: each takes what people type, and writes itself back as text."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import pathspec
import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from improve.errors import suggest
from improve.recipe.goal import METRIC_NAME, Goal, MinDelta, parse_duration, typed_number

T = TypeVar("T")
_TEXT_OR_NUMBER = WithJsonSchema({"type": ["string", "number"]})
_MOST_REPEATS = 100_000


class Mistake(ValueError):
    """A validation failure that belongs to a key below the one being validated."""

    def __init__(self, message: str, *where: str | int) -> None:
        super().__init__(message)
        self.where = where


class Section(BaseModel):
    """A part of a recipe. It refuses unknown keys, and takes an empty one for unset."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    def expand(cls, value: Any) -> Any:
        """The mapping that a short form stands for."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        value = cls.expand(value)
        if not isinstance(value, dict):
            return value
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in value:
            if key not in known:
                raise Mistake(f"unknown key. {suggest(str(key), known)}", key)
        return {key: item for key, item in value.items() if item is not None}


def from_text(parse: Callable[[str], T]) -> Callable[[Any], T]:
    def validate(value: Any) -> T:
        if isinstance(value, list | dict | bool):
            raise ValueError("expected a single value here")
        return parse(str(value))

    return validate


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _one_or_many(schema: dict[str, Any]) -> None:
    many = {key: schema.pop(key) for key in ("type", "items")}
    schema["anyOf"] = [many["items"], many]


Many = Annotated[list[T], BeforeValidator(as_list), Field(json_schema_extra=_one_or_many)]


def _command(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("expected a shell command")
    return text.strip()


def _pattern(source: str) -> str:
    if "\b" in source:
        raise ValueError(r"in double quotes, \b is a backspace. Put the pattern in single quotes")
    # Compiling unrolls counted repeats, and has no timeout.
    amounts = re.findall(r"(?<!\\)\{(\d+)", source)
    repeats = math.prod(max(1, int(amount)) for amount in amounts)
    if repeats > _MOST_REPEATS:
        raise ValueError(
            f"the pattern's {{n}} counts multiply to over {_MOST_REPEATS:,}. Use + or *"
        )
    try:
        regex.compile(source)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"the pattern does not compile: {error}") from None
    return source


def _glob(line: str) -> str:
    """Validates gitignore syntax, in which the `./` that people type means `/`."""
    if line.startswith("../") or "/../" in line:
        raise ValueError(f"'{line}' leaves the folder. Start improve in a folder that holds it")
    line = "*" if line in (".", "./") else re.sub(r"^(!?)\./", r"\1/", line)
    try:
        pathspec.GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        raise ValueError(f"'{line}' is not valid gitignore syntax") from None
    return line


def _named(pattern: str, what: str) -> AfterValidator:
    def validate(name: str) -> str:
        if not re.fullmatch(pattern, name):
            raise ValueError(f"'{name}' cannot name {what}. Use letters, digits and _")
        return name

    return AfterValidator(validate)


def _amount(value: Any) -> Any:
    return typed_number(value.strip().removeprefix("$")) if isinstance(value, str) else value


Command = Annotated[str, AfterValidator(_command)]
Pattern = Annotated[str, Field(min_length=1), AfterValidator(_pattern)]
Glob = Annotated[str, Field(min_length=1), AfterValidator(_glob)]
MetricName = Annotated[str, _named(METRIC_NAME, "a metric")]
VariableName = Annotated[str, _named(r"[A-Za-z_]\w*", "a variable")]
Number = Annotated[float, BeforeValidator(_amount)]
Count = Annotated[int, BeforeValidator(_amount)]
Duration = Annotated[
    float, PlainValidator(from_text(parse_duration)), PlainSerializer(float), _TEXT_OR_NUMBER
]
GoalField = Annotated[
    Goal,
    PlainValidator(from_text(Goal.parse)),
    PlainSerializer(str),
    WithJsonSchema({"type": "string"}),
]
MinDeltaField = Annotated[
    MinDelta, PlainValidator(from_text(MinDelta.parse)), PlainSerializer(str), _TEXT_OR_NUMBER
]
