import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from improve.cli.failures import Command, inert
from improve.errors import ImproveError, UsageError
from improve.secrets import redact
from improve.text import clip, metrics_line

if TYPE_CHECKING:
    from improve.git.repository import Repository
    from improve.record.journal import Journal

_OUTPUTS = {
    "worker.txt": "The worker's output",
    "output.txt": "The measurement's or guard's output",
}


@click.command(cls=Command, short_help="Show an attempt: its reason, output and patch.")
@click.argument("where", nargs=-1, required=True, metavar="[RUN] ITERATION")
@click.option(
    "--patch", "patch_only", is_flag=True, help="Print only the patch, as `git apply` takes it."
)
def show(where: tuple[str, ...], patch_only: bool) -> None:
    """Show one iteration of RUN, by default the latest run here. Reverted and unfinished attempts are there too.

    \b
    Examples:
      improve show 3
      improve show 3 --patch | git apply
    """
    from improve.git.repository import Repository
    from improve.record.journal import Journal, find_run

    if len(where) > 2 or not where[-1].isdecimal():
        raise UsageError(
            "Give an iteration's number, after the run's id if it is not the latest: improve show 3"
        )
    journal = Journal.read(find_run(Path.cwd(), where[0] if len(where) == 2 else None))
    history, number, repository = journal.history, int(where[-1]), Repository(Path.cwd())
    saved = [item for item in history.saved if item.iteration == number]
    attempt = (
        [*history.iterations, history.pending][number]
        if number <= len(history.iterations)
        else None
    )
    if attempt is None and not saved:
        raise ImproveError(
            f"The run {history.run} has no iteration {number}. `improve log` lists those it has."
        )
    commit = attempt.commit if attempt else saved[-1].commit
    patch = _patch(repository, commit) if number and commit else b""
    if patch_only:
        if sys.stdout.isatty():
            echo_patch(patch)
        else:
            sys.stdout.buffer.write(redact(patch.decode("latin-1")).encode("latin-1"))
        return
    click.secho(
        inert(
            f"Iteration {number} of {history.run}: {attempt.action if attempt else '(unfinished)'}"
        ),
        bold=True,
    )
    _describe(journal, number)
    if attempt:
        click.echo("\n" * bool(patch), nl=False)
        echo_patch(patch)
    for item in saved:
        click.secho(f"\nSaved as the commit {item.commit}, because {item.why}", bold=True)
        echo_patch(_patch(repository, item.commit))


def _patch(repository: "Repository", commit: str) -> bytes:
    if repository.resolve(commit) is None:
        raise ImproveError(
            f"This repository lacks the commit {commit}. Fetch 'refs/improve/*' from the run's."
        )
    return repository.patch(f"{commit}^", commit) if repository.resolve(f"{commit}^") else b""


def _describe(journal: "Journal", number: int) -> None:
    facts: list[tuple[str, str | None]] = []
    for it in journal.history.iterations[number : number + 1]:
        facts += [
            ("verdict", f"{it.verdict} ({it.outcome})" if it.outcome else it.verdict),
            ("reason", it.reason),
            ("metrics", metrics_line(it.metrics or {})),
            ("worker", it.worker),
            ("commit", it.commit),
            *(("note", note) for note in it.notes),
        ]
        for item in it.judgment.criteria if it.judgment else []:
            facts.append(("met" if item.met else "not met", f"{item.criterion}: {item.evidence}"))
    folder = journal.folder / str(number)
    facts += [
        ("removed", f"files that no commit holds are in {path}")
        for path in sorted(folder.glob("removed*"))
    ]
    for name, value in facts:
        if value:
            click.echo(f"{name + ':':<9}{inert(value)}")
    for name, title in _OUTPUTS.items():
        if text := journal.attachment(number, name).strip("\n"):
            click.secho(f"\n{title} ({journal.folder.name}/{number}/{name})", bold=True)
            click.echo(clip(inert(text), 6000))


def echo_patch(patch: bytes, err: bool = False) -> None:
    for line in redact(patch.decode(errors="replace")).split("\n")[:-1]:
        colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
        click.secho(inert(line.replace("\r", "␍")), fg=colour, err=err)
