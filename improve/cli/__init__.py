"""The command line, with a module for each command.

A command imports what is heavy only when it runs, so that `--help` stays quick.
"""

import click

from improve.cli.check import check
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
from improve.cli.status import status
from improve.cli.steer import steer
from improve.cli.stop import stop
from improve.cli.task import task
from improve.cli.verify import verify
from improve.cli.work import work

# In the order that a newcomer needs them, for `--help` and the reference.
COMMANDS_BY_HEADING: dict[str, list[click.Command]] = {
    "Everyday": [demo, init, run, resume, report, pr, check],
    "While a run goes": [status, steer, stop],
    "Inspect and verify": [log, show, measure, decide, verify],
    "Tasks": [task, plan, work],
    "Memory": [learn, memory, propose, hooks, hook],
    "Setup": [recipes, schema, mcp, completion, clean],
}


class _CommandsUnderHeadings(click.Group):
    """The top-level command, whose help lists the others under headings."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # click would sort them

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))  # so that the summaries align across the headings
        for heading, commands in COMMANDS_BY_HEADING.items():
            rows = [(f"{it.name:<{width}}", it.get_short_help_str()) for it in commands]
            with formatter.section(heading):
                formatter.write_dl(rows)


@click.group(
    cls=_CommandsUnderHeadings,
    commands=[command for commands in COMMANDS_BY_HEADING.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="improve-loop", message="improve %(version)s")
def cli() -> None:
    """Move a number toward a goal. A worker proposes changes; code measures them, and keeps or
    reverts.

    \b
    Examples:
      improve demo
      improve run lint
      improve run coverage --goal 'coverage >= 90'
    """


attach(cli)
