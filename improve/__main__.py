"""The `improve` command."""

import sys

from improve import NEEDS_WSL


def main() -> None:
    if sys.platform == "win32":  # what follows needs fcntl, sessions and signals
        sys.exit(f"error: {NEEDS_WSL}")
    if sys.argv[1:] == ["hook"]:  # importing click would take longer than a whole hook may
        from improve.memory import hook

        hook.main()

    import atexit
    import gc

    gc.set_threshold(200_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # or Python would search them all once more on its way out

    from improve.cli import cli, streams

    streams.install()
    cli(prog_name="improve")


if __name__ == "__main__":
    main()
