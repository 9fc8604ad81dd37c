import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from improve.errors import UsageError
from improve.recipe.goal import Goal, parse_duration
from improve.recipe.json_schema import json_schema
from improve.recipe.load import load
from improve.recipe.presets import bundled_recipes
from improve.recipe.schema import Recipe

CLEAN = r"""goal: coverage >= 80
measure:
  command: make cover
  patterns:
    coverage: '(\d+)%'
  exit_codes: [0]
scope: [tests/]
max_iterations: 5
"""


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def parse(content, name="r.yaml"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(name, Path.cwd()).recipe

    return parse


@pytest.mark.parametrize(
    "variant",
    [
        *(
            CLEAN.encode(name)
            for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32")
        ),
        *(
            CLEAN.replace(*change)
            for change in [
                ("\n", "\r\n"),
                ("\n", "\r"),
                ("  ", "\t"),
                (": ", ":\t"),
                ("80", "80%"),
                ("80", "80 %"),
                (" >= ", "≥"),
                (": 5", ': "5"'),
                (": 5", ": 5.0"),
                (": 5", ": 05"),
                ("max_iterations", "max-iterations"),
                ("max_iterations", "maxIterations"),
                ("[tests/]", "tests/"),
                ("[0]", "0"),
                ("goal", "---\nguards:\nGoal"),
            ]
        ),
        f"```yaml\n{CLEAN}```\n",
        json.dumps(yaml.safe_load(CLEAN), indent="\t"),
    ],
)
def test_recipes_as_people_save_and_type_them(parse, variant):
    assert parse(variant) == parse(CLEAN)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (("scope", "goal"), "r.yaml:7: 'goal' is already set on line 1"),
        (
            ("scope: [tests/]", "max-iterations: 2"),
            "r.yaml:8: 'max_iterations' is already set on line 7",
        ),
        (("'", '"'), "r.yaml:5: this is not valid YAML.*single quotes"),
        ((r"'(\d+)%'", r'"\b([0-9]+)"'), "r.yaml:5: .*backspace"),
        ((r"'(\d+)%'", r"“(\d+)%”"), "r.yaml:5: .*curly quotes"),
        ((r"'(\d+)%'", r"'(\d{999}){999}'"), "r.yaml:5: .*counts multiply"),
        (("  command", "\u00a0\u00a0command"), "r.yaml:3: .*special space"),
        (("make cover", "echo a: b"), "r.yaml:3: .*quote a value"),
        (("make cover", "! grep x"), "r.yaml:3: .*starts with '!'"),
        (("make cover", "'make"), r"r.yaml:\d: this is not valid YAML"),
        (("[tests/]", "*.py"), "r.yaml:7: .*starts with '\\*'"),
        (("80", "80,5"), "r.yaml:1: goal: '80,5' is not a number"),
        ((": 5", ": 2.5"), "r.yaml:8: max_iterations: expected a whole number"),
        (("goal: coverage >= 80\n", ""), "r.yaml:1: goal: this key is required"),
        (("scope", "extends: r.yaml\nscope"), "r.yaml:7: extends: .*circle"),
        (("scope", "extends: lnt\nscope"), "r.yaml:7: extends: .*Did you mean 'lint'"),
        ((CLEAN, ""), "r.yaml:1: expected lines"),
    ],
)
def test_a_mistake_is_reported_with_file_line_and_cause(parse, change, expected):
    with pytest.raises(UsageError, match=expected):
        parse(CLEAN.replace(*change))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("#" * 1_000_001, "1 MB at most"),
        (BOMB, "with its aliases written out"),
        ("a: &a [*a]", "with its aliases written out"),
        ("a: " + "[" * 5000, "levels deep"),
        (b"prompt: caf\xe9", "r.yaml:1: this is not Unicode text"),
    ],
    ids=["large", "bomb", "circular", "deep", "latin-1"],
)
def test_limits(parse, content, expected):
    with pytest.raises(UsageError, match=expected):
        parse(content)


def test_scalars_mean_what_was_typed(parse):
    recipe = parse(CLEAN + "env: {FLAG: no, MODE: 010, V: 3.10, EMPTY: ''}\nguards: {run: true}\n")
    assert (recipe.env, recipe.guards[0].run) == (
        {"FLAG": "no", "MODE": "010", "V": "3.10", "EMPTY": ""},
        "true",
    )


def test_extends_merges_mappings_accumulates_guards_and_replaces_the_rest(parse):
    parse(
        CLEAN + "guards: coverage > 1\nprotect: a\nworker: {use: ruff, unsafe: true}\n", "base.yaml"
    )
    child = (
        "extends: base.yaml\nmeasure: {patterns: {n: '(\\d)'}}\nguards: [n > 2]\n"
        "protect: [b]\nscope: src/\n"
    )
    recipe = parse(child + "worker: {command: mine}\n")
    assert (recipe.name, recipe.measure.command, recipe.measure.metrics) == (
        "r",
        "make cover",
        ["coverage", "n"],
    )
    assert (list(map(str, recipe.guards)), recipe.protect) == (
        ["coverage > 1", "n > 2"],
        ["a", "b"],
    )
    assert (recipe.scope, recipe.worker[0].name) == (["src/"], "command")
    with pytest.raises(UsageError, match=r"r\.yaml:3: guards"):
        parse(child.replace("n > 2", "m > 2"))


def test_keys_beside_a_preset_win(parse):
    measure = parse(
        "goal: fail == 0\nmeasure: {preset: pytest, command: tox, patterns: {fail: 'F(\\d)'}}"
    ).measure
    assert (measure.command, measure.patterns["fail"][0].pattern, "pass" in measure.patterns) == (
        "tox",
        r"F(\d)",
        True,
    )


@pytest.mark.parametrize("name", bundled_recipes())
def test_bundled_recipes_load_survive_the_journal_and_fit_the_schema(name):
    recipe = load(name, Path("/")).recipe
    assert Recipe.model_validate(json.loads(json.dumps(recipe.as_data()))) == recipe
    assert recipe.description and recipe.max_cost
    jsonschema.validate(yaml.safe_load(bundled_recipes()[name].read_text()), json_schema())


@pytest.mark.parametrize(
    "wrong", [{"stal": 3}, {"worker": "nobody"}, {"measure": {"patterns": {"x": {"pick": "a"}}}}]
)
def test_the_schema_refuses_mistakes(wrong):
    jsonschema.validate(
        yaml.safe_load(CLEAN) | {"env": {"N": 1}, "guards": "fail == 0"}, json_schema()
    )
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(CLEAN) | wrong, json_schema())


@given(
    st.from_regex(r"[a-z_][a-z0-9_]{0,8}", fullmatch=True),
    st.sampled_from(
        [
            (">=", ">="),
            ("≥", ">="),
            ("=>", ">="),
            ("<", "<"),
            ("≤", "<="),
            ("=", "=="),
            ("==", "=="),
        ]
    ),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(["", " ", "\u00a0"]),
    st.sampled_from(["", "%"]),
)
def test_a_goal_reads_the_same_however_it_is_spelt(metric, signs, target, space, unit):
    goal = Goal.parse(f"{metric}{space}{signs[0]}{space}{target!r}{unit}")
    assert goal == Goal(metric, signs[1], target)
    assert Goal.parse(str(goal)) == goal


@given(st.text("ax <>=!≥%.,-e0129\n", max_size=14))
def test_any_other_text_is_a_goal_or_a_plain_refusal(text):
    try:
        goal = Goal.parse(text)
    except ValueError as error:
        assert "Write it like" in str(error)
    else:
        assert Goal.parse(str(goal)) == goal


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("1.5m", 90), ("1h 30min", 5400), ("2 hours", 7200)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
