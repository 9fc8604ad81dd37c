import sys
from pathlib import Path

import click

from improve.cli.failures import Command


@click.command(cls=Command, short_help="Show an attempt: its reason, output and patch.")
@click.argument("where", nargs=-1, required=True, metavar="[RUN] ITERATION")
@click.option("--patch", "patch_only", is_flag=True, help="Print only the patch, as `git apply` takes it.")
def show(where: tuple[str, ...], patch_only: bool) -> None:
    """Show one iteration of RUN, by default the latest run here. Reverted attempts are there too.

    \b
    Examples:
      improve show 3
      improve show 3 --patch | git apply
    """
    from improve.errors import ImproveError, UsageError
    from improve.record.journal import Journal, find_run
    from improve.secrets import redact
    from improve.text import clip, metrics_line, printable
    from improve.workspace.repository import Repository

    if len(where) > 2 or not where[-1].isdecimal():
        raise UsageError("Give an iteration's number, after the run's id if it is not the latest: improve show 3")
    journal = Journal.read(find_run(Path.cwd(), where[0] if len(where) == 2 else None))
    history, number = journal.history, int(where[-1])
    if number >= len(history.iterations):
        raise ImproveError(f"The run {history.run} has no iteration {number}. `improve log` lists those it has.")
    it, repository, patch = history.iterations[number], Repository(Path.cwd()), b""
    if number and it.commit:
        if repository.resolve(it.commit) is None:
            raise ImproveError(f"This repository lacks the commit {it.commit}. Fetch 'refs/improve/*' from the run's.")
        patch = repository.patch(f"{it.commit}^", it.commit)
    if patch_only and not sys.stdout.isatty():
        sys.stdout.buffer.write(patch)
        return
    facts = {
        "verdict": f"{it.verdict} ({it.outcome})" if it.outcome else it.verdict,
        "reason": it.reason,
        "metrics": metrics_line(it.metrics or {}),
        "worker": it.worker,
        "commit": it.commit,
    }
    if not patch_only:
        click.secho(f"Iteration {number} of {history.run}: {it.action}", bold=True)
        for name, value in [*facts.items(), *(("note", note) for note in it.notes)]:
            click.echo(f"{name + ':':<9}{value}\n" if value else "", nl=False)
        for title, name in (
            ("The worker's output", "worker.txt"),
            ("The measurement's or guard's output", "output.txt"),
        ):
            if text := journal.attachment(number, name).strip("\n"):
                click.secho(f"\n{title} ({journal.folder.name}/{number}/{name})", bold=True)
                click.echo(clip(printable(text), 6000))
        click.echo("\n" * bool(patch), nl=False)
    for line in redact(patch.decode(errors="replace")).split("\n")[:-1]:
        click.secho(printable(line.replace("\r", "␍")), fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
