"""The command line: a module per command. Each imports what is heavy when it runs, so `--help` stays quick."""

import click

from improve.cli.clean import clean
from improve.cli.completion import attach, completion
from improve.cli.decide import decide
from improve.cli.demo import demo
from improve.cli.hooks import hook, hooks
from improve.cli.init import init
from improve.cli.learn import learn
from improve.cli.log import log
from improve.cli.mcp import mcp
from improve.cli.measure import measure
from improve.cli.memory import memory
from improve.cli.plan import plan
from improve.cli.pr import pr
from improve.cli.propose import propose
from improve.cli.recipes import recipes
from improve.cli.report import report
from improve.cli.resume import resume
from improve.cli.run import run
from improve.cli.schema import schema
from improve.cli.show import show
from improve.cli.task import task
from improve.cli.verify import verify
from improve.cli.work import work


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order that a newcomer needs them


_COMMANDS: list[click.Command] = [
    demo,
    init,
    run,
    task,
    plan,
    work,
    resume,
    measure,
    report,
    log,
    show,
    verify,
    pr,
]
_COMMANDS += [learn, memory, propose, hooks, hook]
_COMMANDS += [recipes, decide, schema, mcp, completion, clean]


@click.group(
    cls=_Group, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="improve-loop", message="improve %(version)s")
def cli() -> None:
    """Move a number toward a goal. A worker proposes changes; code measures them, and keeps or reverts.

    \b
    Examples:
      improve demo
      improve run lint
      improve run coverage --goal 'coverage >= 90'
    """


attach(cli)
