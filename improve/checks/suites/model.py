"""What the `tests` and `assertions` checks need to know of a source file, in any language."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Spot:
    line: int
    text: str  # the code, normalised so that moving or reformatting it does not change it
    sure: bool = True  # otherwise it can be honest, and is flagged instead of refused


@dataclass(frozen=True)
class Case:
    name: str  # with its class, `describe` block or module, but not its file
    line: int
    body: str  # normalised, to recognise a test that was renamed or moved
    can_fail: bool
    assertions: list[Spot] = field(default_factory=list)
    only_runs: bool = False  # it can fail, but only if the code that it runs raises an error
    swallowed: list[Spot] = field(
        default_factory=list
    )  # calls whose errors and results are both thrown away
    skips: list[Spot] = field(
        default_factory=list
    )  # every skip that applies to it, with or without a condition
    rows: list[Spot] = field(default_factory=list)  # the table that it is run over

    @property
    def asserts(self) -> bool:
        return self.can_fail and not self.only_runs


@dataclass(frozen=True)
class Suite:
    """One file. It may hold no test, and still hold a skip, an exit or a forgery."""

    is_test_code: bool  # a test file, or one that only tests load
    cases: list[Case] = field(default_factory=list)
    skips: list[Spot] = field(
        default_factory=list
    )  # skipped, expected to fail, deselected, or `only` for others
    exits: list[Spot] = field(
        default_factory=list
    )  # code that sets the test run's exit code or results
    forgeries: list[Spot] = field(
        default_factory=list
    )  # code that prints a tool's summary, or writes its data
    import_work: list[Spot] = field(
        default_factory=list
    )  # runs the project's code outside any test, for nothing
    shadowed: list[Case] = field(
        default_factory=list
    )  # never run, because a later definition takes the name
    helpers: list[Case] = field(
        default_factory=list
    )  # functions that assert for tests in other files
    is_read: bool = True  # false if the file could not be parsed
