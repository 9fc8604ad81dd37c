"""The table that each language fills in.

A `bytes` pattern is searched for in a file's code, in which comments and strings are blank.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from improve.source.node import Node

NEVER = rb"(?!)"


@dataclass(frozen=True)
class Declaration:
    """A test, or a group of tests such as a class or a `describe` block."""

    title: str  # with * for each part that is only known when it runs
    start: int  # an offset, before any decorators or attributes
    end: int
    body: Node
    is_group: bool = False
    asserts: bool = False  # in a comment or a string, as a doctest does


@dataclass(frozen=True)
class FormsOfTests:
    """How tests are written."""

    may_hold_tests: Callable[[str, bytes], bool]  # is given a file's path and content
    declaration: Callable[[Node], Declaration | None]
    assertion: bytes
    skip: bytes  # in a test, or before the body of a group
    hollow_assertion: bytes = NEVER  # it matches where one begins that can never fail
    conditional_skip: str = "(?!)"  # a pattern for the line of a skip that takes a condition
    skip_of_file: bytes = NEVER
    override: bytes = NEVER  # code that chooses which tests run, or sets their result
    names_are_unique: bool = False  # a second test of one name replaces the first


@dataclass(frozen=True)
class Templates:
    """The text that plants each kind of bug. `{code}` is what was there, and `{n}` its number."""

    expression: str  # `{bug}` is the expression that takes its place
    dropped: str  # a statement that does not run
    early_return: str  # before a function's first statement, whose indent is `{indent}`
    wrong_value: str = ""  # without it, `wrong_values` are planted as expressions
    header: str = ""  # before a file's first statement
    # These load the switch, from the folder that `{folder}` gives as a string literal.
    prelude: str = ""  # after a file's docstring and directives
    footer: str = ""


@dataclass(frozen=True)
class FormsOfBugs:
    """Where bugs can be planted, and how. A set of names is one of node types."""

    templates: Templates
    has_switch: bool  # all bugs are written in at once, and one is turned on as the tests run
    failed_assertion: str  # a pattern for a test runner's output
    conditions: Mapping[str, int]  # which part is the condition, where no field has that name
    negation: str
    operations: frozenset[str]
    operators: Mapping[str, str]
    numbers: frozenset[str]
    booleans: Mapping[str, str]
    returned: Callable[[Node], Node | None]  # the value that a node returns or yields
    is_droppable: Callable[[Node], bool]
    closed: frozenset[str]  # nothing within these is changed
    left_alone: str  # a pattern for the start of code, such as logging, that gets no bug
    valueless: frozenset[str]  # expressions, other than functions, that cannot be made wrong
    # A pattern for the output of a failed assertion that checks no more than a type.
    failed_type_check: str = "(?!)"
    constructors: frozenset[str] = frozenset()  # by name. An emptied one would plant missing values
    assigned: Mapping[str, str] = field(default_factory=dict)  # the field that holds the value
    wrong_values: Mapping[str, str] = field(default_factory=dict)  # by a pattern for the type
    may_run_as_built: bool = False  # tests may load a build, which source maps lead back from
    statements_end_with_lines: bool = False


@dataclass(frozen=True)
class Marker:
    """A comment or an attribute that silences a tool. Its first group, if any, lists rules."""

    pattern: str
    is_wide: bool = False  # it applies to a region or a file
    is_for_coverage: bool = False
    is_a_comment: bool = True  # otherwise it is one of the language's `marker_nodes`


@dataclass(frozen=True)
class TypeEscape:
    """Code that gets past a type checker."""

    pattern: bytes
    name: str
    refuses: bool = False  # it has no honest use as a mend for a type error


@dataclass(frozen=True)
class SourceLanguage:
    """One grammar, and the forms that its code takes."""

    suffixes: tuple[str, ...]
    grammar: str  # tree-sitter's, as "module.function"
    functions: frozenset[str]
    classes: frozenset[str]
    tests: FormsOfTests
    bugs: FormsOfBugs
    markers: tuple[Marker, ...]
    marker_nodes: frozenset[str] = frozenset()  # other than comments
    type_escapes: tuple[TypeEscape, ...] = ()
