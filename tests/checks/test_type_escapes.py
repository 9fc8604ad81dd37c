import pytest

from tests.support.checks import findings


@pytest.mark.parametrize(
    ("tool", "path", "line", "verdicts"),
    [
        ("mypy", "a.py", "if not TYPE_CHECKING: f()", [True]),
        ("mypy", "a.py", "x: Any = f()", [False]),
        ("mypy", "a.py", "x = cast(int, f())", [False]),
        ("mypy", "a.py", "x: dict[str, Any] = f()", []),
        ("tsc", "a.ts", "const x = f() as any", [True]),
        ("tsc", "a.ts", "const x = f()!.y", [False]),
        ("tsc", "a.ts", "const x = f() != 1", []),
        ("tsc", "a.ts", "f('the same as any other') // as any other: any", []),
        ("mypy", "a.py", "x = cast('Any', f())", [True, False]),
        ("mypy", "a.py", "x = f('cast(Any, x)')  # not cast(Any, x)", []),
        ("eslint", "a.ts", "const x = f() as any", []),
    ],
)
def test_escapes_count_where_a_type_checker_measures(empty, tool, path, line, verdicts):
    found = findings(
        empty, "type_escapes", {path: "\n"}, {path: f"\n{line}\n"}, goal="errors == 0", measure=tool
    )
    assert [(objection.line, objection.refuses) for objection in found] == [
        (2, refuses) for refuses in verdicts
    ]
