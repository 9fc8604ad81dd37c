"""The steps of action.yml, and of the two Actions in actions/.

Each is a process of its own, so that the one with the worker never holds the token.
"""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from tempfile import NamedTemporaryFile

import click
from pydantic import TypeAdapter

from improve import secrets
from improve.cli import streams
from improve.cli.check import check as check_command
from improve.cli.failures import Command
from improve.cli.run import run as run_command
from improve.errors import ImproveError, UsageError
from improve.forge.publish import publish, publish_file
from improve.forge.remote import Remote
from improve.forge.request import Request
from improve.forge.start import Start, find_start
from improve.git.repository import Repository
from improve.record.figures import before_and_after
from improve.record.journal import Journal
from improve.record.result import run_of
from improve.record.run_folders import runs
from improve.report.escape import for_log
from improve.runs.options import Options
from improve.text import number, one_line

_FLAGS = (
    "goal",
    "worker",
    "worker-command",
    "model",
    "max-iterations",
    "max-cost",
    "max-time",
    "max-changed-lines",
    "require",
)
# Through these files a command could set the environment of the later step that has the token.
_RUNNER_FILES = ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE")
_CREDENTIAL = re.compile(
    r"authorization:|://([^/\s:]+:|gh[a-z]_|github_pat_)[^/\s]+@", re.IGNORECASE
)


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def _switch(name: str) -> bool:
    if _input(name) not in ("true", "false"):
        raise UsageError(f"The input {name} must be true or false, not '{_input(name)}'.")
    return _input(name) == "true"


def _lines(name: str) -> list[str]:
    return [line.strip() for line in _input(name).splitlines() if line.strip()]


def _flags(names: tuple[str, ...]) -> list[str]:
    return [f"--{name}={_input(name)}" for name in names if _input(name)]


def _request() -> Request:
    labels, reviewers = _lines("labels"), _lines("reviewers")
    return Request(_base(), draft=_switch("draft"), labels=labels, reviewers=reviewers)


def _base() -> str | None:
    checked_out = Repository(Path.cwd()).branch()
    ref = os.environ.get("GITHUB_REF", "")
    from_event = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
    return _input("base") or checked_out or from_event


def _set_outputs(path: str, **outputs: str | None) -> None:
    with open(path, "a", encoding="utf-8") as file:
        for name, value in outputs.items():
            file.write(f"{name}={one_line(value or '', 1000)}\n")


def _lend_token_to_git() -> None:
    """Have git ask gh for the token, in this process alone. Nothing is written to disk."""
    helper = f"credential.{os.environ['GITHUB_SERVER_URL']}.helper"
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    values = ("", "!gh auth git-credential")  # the empty one drops helpers that would store it
    for index, value in enumerate(values, first):
        os.environ.update({f"GIT_CONFIG_KEY_{index}": helper, f"GIT_CONFIG_VALUE_{index}": value})
    os.environ["GIT_CONFIG_COUNT"] = str(first + len(values))


def _refuse_stored_token() -> None:
    keys = r"^(http\.(.*\.)?extraheader|remote\..*\.(push)?url)$"
    stored = Repository(Path.cwd()).git("config", "--get-regexp", keys, ok=(0, 1))
    if _CREDENTIAL.search(stored):
        raise ImproveError(
            "The checkout has a token in git's configuration, where a worker or a test could read "
            "it. Give actions/checkout `persist-credentials: false`."
        )


def _refuse_wrong_base() -> None:
    remote = Remote(Repository(Path.cwd()), None)
    base = _base() or remote.default_branch()
    tip = remote.tip(base) if base else None
    if not tip:
        raise ImproveError(
            f"{remote.name} has no branch '{base or 'HEAD'}' to merge into. Set the input `base`."
        )
    if not remote.holds(tip, remote.repository.head()):
        raise ImproveError(
            f"The checkout has commits that {base} lacks, so no pull request could be made from "
            f"it. Give actions/checkout `ref: {base}`, or set the input `base` to the branch that "
            "has them."
        )


@click.group()
def steps() -> None:
    pass


@steps.command(cls=Command)
def start() -> None:
    """Refuse what would fail after the money is spent, and find the commit to start from."""
    _refuse_stored_token()
    _request()
    refresh = bool(_input("refresh")) and _switch("refresh")
    if not _switch("pull-request"):
        return
    _lend_token_to_git()
    options = Options(goal=_input("goal") or None, scope=_lines("scope"), focus=_lines("focus"))
    found = find_start(_input("recipe"), options, Path.cwd(), _base(), refresh)
    if not found.commit:
        _refuse_wrong_base()
    click.echo(for_log(found.message))
    with NamedTemporaryFile(dir=os.environ.get("RUNNER_TEMP"), delete=False) as file:
        file.write(json.dumps(asdict(found)).encode())
    _set_outputs(os.environ["GITHUB_OUTPUT"], file=file.name, branch=found.branch, url=found.url)


@steps.command(cls=Command)
def run() -> None:
    """Do the run, without the forge's token, and set the outputs however it ends."""
    args = _flags(_FLAGS)
    args += [f"--{name}={glob}" for name in ("scope", "focus") for glob in _lines(name)]
    if _input("sandbox") and _switch("sandbox"):
        args.append("--sandbox")
    args += ["--", _input("recipe")]
    found = None
    if _input("start"):
        found = TypeAdapter(Start).validate_python(json.loads(Path(_input("start")).read_bytes()))
    outputs = os.environ["GITHUB_OUTPUT"]
    earlier = runs(Path.cwd())
    for name in list(os.environ):
        if name in _RUNNER_FILES or secrets.is_forge_token(name):
            del os.environ[name]
    try:
        run_command.main(args, "improve run", obj=found)
    finally:
        for folder in set(runs(Path.cwd())) - set(earlier):  # the cache brings other nights' runs
            _set_run_outputs(outputs, Journal.read(folder))


def _set_run_outputs(outputs: str, journal: Journal) -> None:
    if not journal.history.iterations:
        return
    record = run_of(journal.history)
    before, after = before_and_after(journal.history)
    _set_outputs(
        outputs,
        run=record.run,
        result=record.result,
        before=number(before),
        after=number(after),
        branch=record.branch,
    )


@steps.command(cls=Command)
def pr() -> None:
    """Push what the run kept or the file holds, and open or update its pull request."""
    _lend_token_to_git()
    if _input("file") or not _input("run"):
        done = publish_file(Path.cwd(), Path(_input("file")), _request())
    else:
        done = publish(Path.cwd(), _input("run"), _request())
    click.echo(for_log(f"{done.message} {done.url or ''}"))
    _set_outputs(os.environ["GITHUB_OUTPUT"], branch=done.branch, url=done.url)


@steps.command(cls=Command)
def check() -> None:
    """Report on the branch that is checked out."""
    check_command.main(_flags(("base", "min-coverage", "recipe")), "improve check")


if __name__ == "__main__":
    streams.install()
    steps()
