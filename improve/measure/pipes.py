"""Runs a command so that a failure before a `|` is seen, which the shell would hide.

`pipefail` would not do: dash lacks it, and it cannot tell a crash from `grep` finding nothing or
from `head` having read enough. So each stage of a pipeline notes its own exit code in a file.
"""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from improve.process import Exit, Site
from improve.process.program import run_program
from improve.project.commands import SimpleCommand
from improve.project.pipelines import Pipeline, PipeStage, pipelines_in
from improve.project.programs import name_of, positional
from improve.project.trace import commands_started_by
from improve.text import one_line

_LOG = "IMPROVE_PIPE_LOG"
_SIGPIPE = 141
_EARLIER_STATUS = re.compile(r"\$\{?(?:\?|PIPESTATUS)")
_FAILED_UNDER_XARGS = 123
# These answer a question with their exit code: 1 is "nothing found", or "they differ".
_SEARCHES = ("grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "pgrep", "diff", "cmp")
_QUESTIONS = ("test", "[", "[[", "which", "command", "read")
# These fail for a glob that matches no file, which is how `ls *.orig | wc -l` gets to zero.
_TAKE_GLOBS = ("ls", "cat", "wc", "du", "find", "grep")


@dataclass(frozen=True)
class HiddenExit:
    """An exit code other than 0, of a stage that is not the last of its pipeline."""

    stage: str  # as it was typed
    code: int
    is_examined: bool  # its output goes to a test such as `grep -q`, or into `$(...)`

    @property
    def is_never_valid(self) -> bool:
        ended = Exit(self.code, 0)
        return ended.could_not_start or ended.abnormal is not None

    def __str__(self) -> str:
        ended = Exit(self.code, 0)
        ending = "could not start" if ended.could_not_start else ended
        return f"'{one_line(self.stage, 80)}' {ending} before a pipe"


def run_watching_pipes(
    site: Site, command: str, timeout: float, *, split: bool = False
) -> tuple[Exit, list[HiddenExit]]:
    script, pipelines = _with_traps(command)
    if not pipelines:
        return site.run(command, timeout, split=split), []
    log = site.scratch / "pipes"
    log.unlink(missing_ok=True)
    ended = site.adding({_LOG: str(log)}).run(script, timeout, split=split)
    return ended, list(_hidden_exits(command, pipelines, log))


def highest_codes(exits: Sequence[HiddenExit]) -> dict[str, int]:
    codes: dict[str, int] = {}
    for hidden in exits:
        codes[hidden.stage] = max(hidden.code, codes.get(hidden.stage, 0))
    return codes


def first_failure(
    exits: Sequence[HiddenExit], usual: Mapping[str, int], allowed: Collection[int] = ()
) -> HiddenExit | None:
    """Hold each stage to the rule for a whole command: no higher a code than its usual one."""
    for hidden in exits:
        is_usual = hidden.code <= usual.get(hidden.stage, 0) or hidden.code in allowed
        if hidden.is_never_valid or not is_usual:
            return hidden
    return None


@cache
def _with_traps(command: str) -> tuple[str, list[Pipeline]]:
    """Put each stage in a subshell that logs its end. No line is added, so line numbers hold."""
    pipelines = [found for found in pipelines_in(command) if _can_be_wrapped(found)]
    if not pipelines:
        return command, []
    insertions = []
    for pipeline in pipelines:
        for stage in pipeline.stages:
            note = f'{{ echo {stage.start} $? >>"${_LOG}"; }} 2>/dev/null || :'
            insertions.append((stage.start, f" ( trap '{note}' EXIT; "))
            insertions.append((stage.end, " ) "))
    script = command
    for position, text in sorted(insertions, reverse=True):
        script = script[:position] + text + script[position:]
    # If we have misread the text, it runs as it was typed.
    if run_program(["/bin/sh", "-n", "-c", script], timeout=60, env={}).returncode:
        return command, []
    return script, pipelines


def _can_be_wrapped(pipeline: Pipeline) -> bool:
    commands = [command for stage in pipeline.stages for command in stage.commands]
    if any(_EARLIER_STATUS.search(word) for command in commands for word in command.typed):
        return False  # setting the trap would replace it
    # Within `$(...)`, bash 5.2 garbles what follows a here-document in a subshell.
    has_document = any(command.input_text is not None for command in commands)
    return not (pipeline.is_substituted and has_document)


def _hidden_exits(command: str, pipelines: list[Pipeline], log: Path) -> Iterator[HiddenExit]:
    endings = _read_log(log)
    for pipeline in pipelines:
        is_examined = pipeline.is_substituted or bool(_answers(pipeline.stages[-1]))
        for stage, reader in pairwise(pipeline.stages):
            harmless = {0, _SIGPIPE} | _answers(stage)
            for code in sorted(_codes_while_read(endings, stage, reader) - harmless):
                yield HiddenExit(command[stage.start : stage.end], code, is_examined)


def _read_log(log: Path) -> list[tuple[int, int]]:
    """List the stages, by where they start, and their codes in the order in which they ended."""
    if not log.is_file():
        return []
    lines = re.findall(rb"(?m)^(\d{1,9}) (\d{1,3})$", log.read_bytes())
    return [(int(start), int(code)) for start, code in lines]


def _codes_while_read(
    endings: list[tuple[int, int]], stage: PipeStage, reader: PipeStage
) -> set[int]:
    """Leave out each ending that came after the reader's: a program may die of a closed pipe.

    A subshell logs before it closes its end of the pipe, so cause comes before effect in the log.
    """
    codes = set()
    reader_has_ended = False
    awaits_reader = False
    for start, code in endings:
        if start == reader.start:
            reader_has_ended = not awaits_reader
            awaits_reader = False
        elif start == stage.start:
            if not reader_has_ended:
                codes.add(code)
            awaits_reader = not reader_has_ended
            reader_has_ended = False
    return codes


def _answers(stage: PipeStage) -> set[int]:
    """Give the exit codes with which a stage says "none" or "no", and has not failed."""
    *earlier, last = stage.commands
    codes = _answers_of(last)
    while earlier and earlier[-1].operator == "&&":  # as in `grep -q x "$f" && echo "$f"`
        codes |= _answers_of(earlier.pop())
    return codes


def _answers_of(command: SimpleCommand) -> set[int]:
    started = commands_started_by(shlex.join(command.words)) or [command.words]
    programs = {_program(words) for words in started}
    codes = set()
    if programs.intersection(_SEARCHES):
        codes |= {1, _FAILED_UNDER_XARGS}
    if _program(started[-1]) in _QUESTIONS:
        codes.add(1)
    has_glob = any("*" in word and word[0] not in "'\"" for word in command.typed)
    if has_glob and programs.intersection(_TAKE_GLOBS):
        codes |= {1, 2}
    return codes


def _program(words: list[str]) -> str:
    """Name a command's program. `git grep` and `git diff` count as `grep` and `diff`."""
    name = name_of(words[0])
    subcommands = positional(words[1:], ("-C", "-c")) if name == "git" else []
    return subcommands[0] if subcommands else name
