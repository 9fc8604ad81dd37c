"""The `improve` command."""

import sys


def main() -> None:
    if sys.argv[1:] == ["hook"]:  # importing click would take longer than a whole hook may
        from improve.memory import hook

        hook.main()

    from improve.cli import cli

    cli(prog_name="improve")


if __name__ == "__main__":
    main()
