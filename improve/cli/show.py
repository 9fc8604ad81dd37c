"""`improve show`: print one iteration's facts, output and patch."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from improve.cli.failures import Command, inert
from improve.errors import ImproveError, UsageError

if TYPE_CHECKING:
    from improve.git.repository import Repository
    from improve.record.events import Iteration, Proposed
    from improve.record.history import History
    from improve.record.journal import Journal

_OUTPUTS = {
    "worker.txt": "The worker's output",
    "output.txt": "The measurement's or guard's output",
}
_MOST_OUTPUT = 6000
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command(cls=Command, short_help="Show an attempt: its reason, output and patch.")
@click.argument("where", nargs=-1, required=True, metavar="[RUN] ITERATION")
@click.option(
    "--patch", "patch_only", is_flag=True, help="Print only the patch, as `git apply` takes it."
)
def show(where: tuple[str, ...], patch_only: bool) -> None:
    """Show one iteration of RUN, by default the latest run here. Reverted and unfinished attempts
    are there too.

    \b
    Examples:
      improve show 3
      improve show 3 --patch | git apply
    """
    from improve.git.repository import Repository
    from improve.record.journal import Journal
    from improve.record.run_folders import find_run

    if len(where) > 2 or not where[-1].isdecimal():
        raise UsageError(
            "Give an iteration's number, after the run's id if it is not the latest: improve show 3"
        )
    run = where[0] if len(where) == 2 else None
    number = int(where[-1])
    journal = Journal.read(find_run(Path.cwd(), run))
    history = journal.history
    repository = Repository(Path.cwd())
    attempt = _attempt(history, number)
    saved = [item for item in history.saved if item.iteration == number]
    if attempt is None and not saved:
        raise ImproveError(
            f"The run {history.run} has no iteration {number}. `improve log` lists those it has."
        )
    is_a_baseline = any(
        row.verdict == "baseline" for row in history.iterations[number : number + 1]
    )
    commit = attempt.commit if attempt else saved[-1].commit
    patch = _patch(repository, commit) if commit and not is_a_baseline else b""
    if patch_only:
        _print_patch_alone(patch)
        return
    action = attempt.action if attempt else "(unfinished)"
    click.secho(inert(f"Iteration {number} of {history.run}: {action}"), bold=True)
    _print_facts(journal, number)
    _print_outputs(journal, number)
    if attempt and patch:
        click.echo()
        echo_patch(patch)
    for item in saved:
        click.secho(f"\nSaved as the commit {item.commit}, because {item.why}", bold=True)
        echo_patch(_patch(repository, item.commit))


def _attempt(history: "History", number: int) -> "Iteration | Proposed | None":
    """Find the iteration with this number, or the attempt that is about to become it."""
    if number < len(history.iterations):
        return history.iterations[number]
    return history.pending if number == len(history.iterations) else None


def _patch(repository: "Repository", commit: str) -> bytes:
    if repository.resolve(commit) is None:
        raise ImproveError(
            f"This repository lacks the commit {commit}. Fetch 'refs/improve/*' from the run's."
        )
    return repository.patch(f"{commit}^", commit) if repository.resolve(f"{commit}^") else b""


def _print_patch_alone(patch: bytes) -> None:
    from improve.secrets import redact
    from improve.text import decode

    if sys.stdout.isatty():
        echo_patch(patch)
    else:  # Latin-1 gives back every byte, so that the patch still applies
        redacted = redact(decode(patch, "latin-1"))
        click.echo(redacted.encode("latin-1"), nl=False)


def _print_facts(journal: "Journal", number: int) -> None:
    iterations = journal.history.iterations
    facts = _facts_of(iterations[number]) if number < len(iterations) else []
    for path in sorted((journal.folder / str(number)).glob("removed*")):
        facts.append(("removed", f"files that no commit holds are in {path}"))
    for name, value in facts:
        if value:
            click.echo(f"{name + ':':<9}{inert(value)}")


def _facts_of(it: "Iteration") -> list[tuple[str, str | None]]:
    from improve.text import metrics_line

    facts = [
        ("verdict", f"{it.verdict} ({it.outcome})" if it.outcome else it.verdict),
        ("reason", it.reason),
        ("dropped", f"in row {it.dropped_by}" if it.dropped_by else None),
        ("metrics", metrics_line(it.metrics or {})),
        ("worker", it.worker),
        ("commit", it.commit),
    ]
    facts += [("note", note) for note in it.notes]
    if it.judgment:
        for item in it.judgment.criteria:
            facts.append(("met" if item.met else "not met", f"{item.criterion}: {item.evidence}"))
    return facts


def _print_outputs(journal: "Journal", number: int) -> None:
    from improve.text import clip

    for name, title in _OUTPUTS.items():
        if text := journal.attachment(number, name).strip("\n"):
            click.secho(f"\n{title} ({journal.folder.name}/{number}/{name})", bold=True)
            click.echo(clip(inert(text), _MOST_OUTPUT))


def echo_patch(patch: bytes, err: bool = False) -> None:
    """Print a patch for a person: in colour, and with carriage returns made visible."""
    from improve.secrets import redact
    from improve.text import decode

    for line in redact(decode(patch)).split("\n")[:-1]:
        click.secho(inert(line.replace("\r", "␍")), fg=_DIFF_COLOURS.get(line[:1]), err=err)
