"""`improve hooks` and `improve hook`: the memory's connection to Claude Code."""

import click

from improve.cli.failures import Command, inert


@click.command(cls=Command, short_help="Connect the memory to Claude Code, or disconnect it.")
@click.argument("action", type=click.Choice(["install", "uninstall"]))
@click.option("--project", is_flag=True, help="Use .claude/settings.json, which the team shares.")
@click.option("--user", is_flag=True, help="Use your own settings.json, for all your projects.")
def hooks(action: str, project: bool, user: bool) -> None:
    """Add the memory's hooks to Claude Code's settings, or take them out. Other settings stay as
    they are.

    The default file is this project's .claude/settings.local.json, which is yours alone, as the
    memory is.

    \b
    Examples:
      improve hooks install
      improve hooks uninstall --user
    """
    from improve.memory import settings

    if project and user:
        raise click.UsageError("Give --project or --user, not both.")
    if user:
        path = settings.path_for("user")
    elif project:
        path = settings.path_for("project")
    else:
        path = settings.path_for("local")
    if action == "install" and settings.install(path, settings.command()):
        message = f"Added the hooks to {path}. They apply from Claude Code's next conversation."
    elif action == "install":
        message = f"The hooks are already in {path}."
    elif settings.uninstall(path):
        message = f"Removed the hooks from {path}."
    else:
        message = (
            f"Our hooks are not in {path}. --project and --user choose the other settings files."
        )
    click.echo(inert(message))


@click.command(cls=Command, short_help="Handle one event from Claude Code.")
def hook() -> None:
    """Handle one event from Claude Code, given as JSON on stdin. It always exits 0.

    Claude Code calls this once the plugin is installed, or after `improve hooks install`.

    \b
    Example:
      improve hook < event.json
    """
    from improve.memory.hook import main

    main()
