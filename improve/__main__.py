"""The `improve` command."""


def main() -> None:
    from improve.cli import cli

    cli(prog_name="improve")


if __name__ == "__main__":
    main()
