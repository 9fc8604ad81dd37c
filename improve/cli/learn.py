"""`improve learn`: find lessons in transcripts and in runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from improve.cli.failures import Command, inert, print_json
from improve.cli.flags import json_option
from improve.errors import ImproveError, UsageError

if TYPE_CHECKING:
    from improve.memory.transcripts import Mined
    from improve.memory.transcripts.asking import Asked
    from improve.recipe.schema import Recipe

_MOST_SHOWN = 20
_STOPS = {
    "max_cost": "The budget is spent",
    "max_calls": "This worker reports no cost, so its calls are capped",
    "error": "The worker kept failing",
}


@click.command(
    cls=Command, short_help="Learn lessons from Claude Code's transcripts and from runs."
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--worker",
    metavar="NAME",
    help="Also have this agent, such as claude, read the prompts that may state a rule.",
)
@click.option(
    "--worker-command", metavar="CMD", help="The same, with a shell command that prints the answer."
)
@click.option("--model", metavar="M", help="The worker's model.")
@click.option(
    "--max-cost",
    metavar="USD",
    help="Stop calling the worker once this much is spent.  [default: 1]",
)
@json_option
def learn(paths: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Find corrections, and errors with their fixes, in this project's transcripts or in those at
    each PATH.

    Only what is new is read. No model is called unless you name a worker.

    \b
    Examples:
      improve learn
      improve learn --worker claude --max-cost 0.50
    """
    import time
    from dataclasses import asdict

    from improve.memory import lessons, transcripts
    from improve.memory.store import Store, path_for
    from improve.report.progress import ProgressPrinter

    folder = Path.cwd()
    recipe = _worker_settings(flags)
    with ProgressPrinter() as progress:
        progress.step("Reading transcripts")
        mined = transcripts.learn(folder, paths)
        from_runs = _learn_from_runs(folder)
        asked = None
        if recipe:
            from improve.memory.transcripts import asking

            asked = asking.ask(folder, paths, recipe, progress.step)
        for name in mined.unreadable:
            progress.note(f"{name} cannot be read.")
        if asked:
            for problem in asked.problems:
                progress.note(problem)
    if asked and asked.problems and len(asked.problems) == asked.calls:
        raise ImproveError("The worker gave no usable answer. What was learned without it is kept.")
    with Store(path_for(str(folder))) as store:
        found = lessons.read(store, time.time())
    applied = [lesson.text for lesson in found if lesson.status == "applied"]
    unconfirmed = sum(lesson.held_back_by == "frequency" for lesson in found)
    if as_json:
        print_json(
            {
                "version": 1,
                **asdict(mined),
                "run_evidence": from_runs,
                "worker": asdict(asked) if asked else None,
                "applied": applied,
            }
        )
        return
    lines = [_what_was_read(mined, paths), *_what_was_found(mined, from_runs, asked)]
    lines += ["", *_what_is_applied(applied, unconfirmed, folder)]
    if mined.prompts and not applied and not asked:
        lines.append("An agent can find more rules in your prompts: improve learn --worker claude")
    click.echo(inert("\n".join(lines)))


def _worker_settings(flags: dict[str, Any]) -> "Recipe | None":
    if flags["worker"] is not None or flags["worker_command"] is not None:
        from improve.memory.transcripts import asking
        from improve.runs.options import Options

        return asking.settings(Options(**flags).applied_to)
    if given := [name for name, value in flags.items() if value is not None]:
        raise UsageError(f"--{given[0].replace('_', '-')} needs a worker, as in --worker claude.")
    return None


def _learn_from_runs(folder: Path) -> int:
    from improve.record.run_folders import runs

    if not runs(folder):
        return 0  # importing what reads a journal would take longer than all the rest
    from improve.memory.runs import learn_from_runs

    return learn_from_runs(folder)


def _what_was_read(mined: "Mined", paths: tuple[Path, ...]) -> str:
    from improve.memory.transcripts.files import default_folder
    from improve.text import count

    if mined.transcripts:
        return _amounts_read(mined)
    if mined.unchanged:
        return f"Nothing is new in {count(mined.unchanged, 'transcript')}."
    if paths:
        return "Found no transcript of a person's conversation there."
    return (
        f"Found no transcript of this project in {default_folder()}. "
        "Name files or folders to read others."
    )


def _amounts_read(mined: "Mined") -> str:
    from improve.text import count

    size = f"{mined.bytes / 1e6:,.1f} MB" if mined.bytes >= 1e5 else f"{mined.bytes / 1e3:.1f} kB"
    held = f"{count(mined.prompts, 'prompt')} and {count(mined.tool_errors, 'tool error')}"
    line = f"Read {count(mined.transcripts, 'transcript')} ({size}): {held}."
    if mined.unchanged:
        line += f" {mined.unchanged} had nothing new."
    if mined.skipped_lines:
        line += f" Skipped {count(mined.skipped_lines, 'broken or oversized line')}."
    return line


def _what_was_found(mined: "Mined", from_runs: int, asked: "Asked | None") -> list[str]:
    from improve.text import count

    lines = [f"New evidence: {mined.evidence} from transcripts, {from_runs} from runs."]
    if asked and not asked.calls:
        lines.append("There was nothing new to ask the worker about.")
    elif asked:
        from improve.report.phrases import dollars

        read = (
            f"{count(asked.candidates, 'candidate')} from {count(asked.transcripts, 'transcript')}"
        )
        calls = f"{count(asked.calls, 'call')} ({dollars(asked.cost_usd)})"
        lines.append(f"The worker read {read} in {calls}. New evidence from it: {asked.evidence}.")
        if asked.dropped:
            dropped = count(asked.dropped, "rule")
            lines.append(f"Dropped {dropped} that the quoted words do not support.")
        for rule in dict.fromkeys(asked.withdrawn):
            lines.append(f"It took back evidence that was no standing preference: {rule}")
        if asked.stop:
            left = count(asked.left, "transcript")
            lines.append(f"{_STOPS[asked.stop]}. Run this again for what is left in {left}.")
    return lines


def _what_is_applied(rules: list[str], unconfirmed: int, folder: Path) -> list[str]:
    from improve.memory.curate import why_none_is_applied
    from improve.memory.store import Store, path_for
    from improve.text import count

    if not rules:
        with Store(path_for(str(folder))) as store:
            return why_none_is_applied(store)
    lines = [f"  - {rule}" for rule in rules[:_MOST_SHOWN]]
    if len(rules) > _MOST_SHOWN:
        lines.append(f"  and {len(rules) - _MOST_SHOWN} more")
    if unconfirmed:
        waiting = count(unconfirmed, "other lesson")
        lines += ["", f"Waiting for more evidence, or for your approval: {waiting}."]
    advice = (
        "Next: review them with `improve memory`, "
        "or get changes to CLAUDE.md with `improve propose`."
    )
    return ["Applied lessons:", *lines, "", advice]
