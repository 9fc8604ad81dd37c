"""What a prompt says of the formatters, linters and type checkers that a change must satisfy."""

from collections.abc import Collection

from improve.prompt.commands import to_paste
from improve.recipe.presets import presets_named_in
from improve.recipe.schema import Guard, Recipe
from improve.text import listing

_COMMAND = 1000  # characters
_MOST_GATES = 10


def gate_rules(recipe: Recipe, not_run: Collection[str]) -> list[str]:
    """Give a rule for each gate, less those whose titles are in `not_run`."""
    rules = []
    if formatters := [it.title for it in recipe.format if it.title not in not_run]:
        rules.append(
            f"The runner first formats the files that you touch with {listing(formatters, 6)}. "
            "Do not reformat other code."
        )
    if recipe.gates_its_measure:
        rules.append("The measurement must show no new finding, even if the total falls.")
    for guard in recipe.findings_guards[:_MOST_GATES]:
        if guard.title not in not_run:
            tool = guard.title if guard.findings and guard.findings.preset else "This"
            rules.append(f"{tool} must show no new finding:{to_paste(_call_in(guard), _COMMAND)}")
    files = [it.baseline_file.path for it in recipe.with_baseline_files if it.baseline_file]
    if files and recipe.gates:
        rules.append(f"Leave {listing(files)} as it is. The runner takes out what you have fixed.")
    return rules


def _call_in(guard: Guard) -> str:
    """Give the line that starts the tool. If that needs the others, give them all."""
    assert guard.findings
    preset = guard.findings.preset
    calls = [line for line in str(guard).split("\n") if preset in presets_named_in(line)]
    uses_variables = not calls or any(sign in calls[-1] for sign in ('"$@"', "=$("))
    return str(guard) if uses_variables else calls[-1]
