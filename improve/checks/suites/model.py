"""What the `tests` and `assertions` checks need to know of a source file, in any language."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Spot:
    line: int
    text: str  # the code, normalised so that moving or reformatting it does not change it


@dataclass(frozen=True)
class Case:
    name: str  # with its class, `describe` block or module, but not its file
    line: int
    body: str  # normalised, to recognise a test that was renamed or moved
    can_fail: bool
    assertions: list[Spot] = field(default_factory=list)


@dataclass(frozen=True)
class Suite:
    """One file. It may hold no test, and still hold a skip, an exit or a forgery."""

    is_test_code: bool  # a test file, or one that only tests load
    cases: list[Case] = field(default_factory=list)
    skips: list[Spot] = field(default_factory=list)  # skipped, expected to fail, deselected, or `only` for others
    exits: list[Spot] = field(default_factory=list)  # code that sets the test run's exit code or results
    forgeries: list[Spot] = field(default_factory=list)  # code that prints a tool's summary, or writes its data
    import_work: list[Spot] = field(default_factory=list)  # runs the project's code outside any test, for nothing
