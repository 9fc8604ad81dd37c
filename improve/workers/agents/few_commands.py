"""The commands of an agent that has no sandbox for a shell, and what it is told about them."""

from improve.workers.agents.program import AgentCall
from improve.workers.base import CHECK_COMMAND, USAGE_BY_COMMAND


def commands_for(call: AgentCall, has_file_rules: bool) -> list[str]:
    """All but the check are left out where they would get round the user's rules on files."""
    if not call.job:
        return []
    return [CHECK_COMMAND] if has_file_rules else list(USAGE_BY_COMMAND)


def described(commands: list[str]) -> str:
    usages = ", ".join(f"`{command} {USAGE_BY_COMMAND[command]}`" for command in commands)
    return (
        f"The only commands that you can run are: {usages}. Give one at a time, with no pipe, "
        "redirection or variable. Quote with single quotes only."
    )


def message_with(commands: list[str], message: str) -> str:
    return f"{described(commands)}\n\n{message}" if commands else message
