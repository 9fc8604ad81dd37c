"""The worker that runs an agent program, whichever it is."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

from improve import secrets
from improve.process import Exit, Site, read_tail
from improve.process.site import STDOUT
from improve.project.instructions import project_instructions
from improve.recipe.worker import WorkerSpec
from improve.text import last_line, one_line
from improve.workers.agents.program import UNREACHABLE, Call, Program, Report
from improve.workers.base import (
    Bill,
    Busy,
    Job,
    NoAnswer,
    NotInstalled,
    Question,
    Unavailable,
    Work,
)
from improve.workers.prices import bill_for, has_price

_OUTPUT_LIMIT = 20_000_000
_BAD_FLAG = re.compile(
    r"(?im)^.*(unknown (option|argument)|unexpected argument|unrecognized arguments).*"
    r"|^\w+ run \[message\.\.\]"  # opencode only prints its usage
)
# Not "quota" or "billing" alone: Google's reply to a passing rate limit has both words.
_NO_CREDIT = re.compile(
    r"credit balance|insufficient[ _](quota|credit|balance|funds)|quota exceeded\. check",
    re.IGNORECASE,
)


class Agent:
    def __init__(self, program: Program, spec: WorkerSpec) -> None:
        self.program, self.spec, self.name = program, spec, program.name
        self.reports_cost = program.prices_all_models or has_price(spec.model, spec.prices)

    def edit(self, job: Job) -> Work:
        ended = self._run(
            job.site, job.root, job.prompt_file.read_text("utf-8", "replace"), job.budget, job
        )
        return self.interpret(self._report(job.site.scratch), ended, read_tail(job.site.stderr))

    def ask(self, question: Question) -> str:
        prompt = (
            f"Answer the question below. Change no file.\n\n{question.text}\n\n"
            f"Reply with one JSON value that fits this schema, and nothing else:\n{json.dumps(question.schema)}\n"
        )
        ended = self._run(
            question.site, question.root, secrets.redact(prompt), question.budget, None
        )
        report = self._report(question.site.scratch)
        work = self.interpret(report, ended, read_tail(question.site.stderr))
        if failure := work.crash or work.complaint:
            raise NoAnswer(failure)
        return report.text or ""

    def bill(self, scratch: Path) -> Bill:
        if not (scratch / STDOUT).exists():
            return Bill(
                0 if scratch.exists() else None
            )  # it never started, or all trace of it is gone
        report = self._report(scratch)
        if (tokens := report.tokens) is None:
            return Bill(report.cost)
        ours = bill_for(tokens, self.spec.model, self.spec.prices)
        return (
            ours if self.spec.prices or report.cost is None else replace(ours, cost_usd=report.cost)
        )

    def interpret(self, report: Report, ended: Exit, stderr: str) -> Work:
        text = report.error or report.text or last_line(stderr)
        said, output = one_line(text, 200), "\n".join(filter(None, [text, stderr, report.note]))
        if ended.cut or (ended.abnormal and not (self.program.exits_with_status and report.error)):
            return Work("", output, crash=f"{self.name} {ended}")
        if report.error:
            self._raise_if_no_attempt(report.error, report.status)
            return Work(
                f"Unfinished: {said}", output, complaint=f"{self.name} stopped early: {said}"
            )
        if report.text is not None:
            return Work(_subject(report.text), output)
        if flag := _BAD_FLAG.search(stderr):
            raise Unavailable(
                f"This {self.program.title} is too old, or 'args' is wrong ({one_line(flag[0], 200)}). "
                f"Run `{self.program.update}`."
            )
        if ended.code in (126, 127):
            raise Unavailable(
                f"{self.program.title} could not be run ({said}). Run `{self.program.install}`."
            )
        return Work("", output, complaint=f"{self.name} {ended} and gave no result: {said}")

    def _run(
        self, site: Site, root: Path, prompt: str, budget: float | None, job: Job | None
    ) -> Exit:
        program = self.program
        site.stdout.unlink(missing_ok=True)
        if shutil.which(self.name, path=site.env["PATH"]) is None:
            raise NotInstalled(
                f"{program.title} is not installed. Run `{program.install}`, "
                "or choose another worker with --worker or --worker-command."
            )
        site.scratch.mkdir(parents=True, exist_ok=True)
        granted = job.untrusted.env if job else {}  # by the recipe's `env`
        env = {
            name: value
            for name, value in site.env.items()
            if not secrets.is_forge_token(name) or name in granted
        }
        site = replace(
            site, env=env | {"PWD": str(site.folder)}
        )  # opencode believes PWD over the real folder
        # Least privilege turns off a program's own search for these, and few look for another's file.
        instructions = "\n\n".join(project_instructions(root, str(site.folder.relative_to(root))))
        call = Call(self.spec, site, root, prompt, instructions, budget, job)
        launch = program.launch(call)
        # At the very start, these would make it one of the program's own commands.
        heading = "The task:\n" if launch.stdin.lstrip().startswith(("/", "!")) else ""
        stdin = Path(call.file("message.md", heading + launch.stdin))
        litter = [path for path in launch.litter if not path.exists()]
        command = [self.name, *launch.arguments, *(self.spec.args or ())]
        try:
            return site.adding(launch.env).run(
                command, self.spec.timeout, stdin=stdin, split=True, stop_signal=program.stop_signal
            )
        finally:
            for path in litter:
                path.unlink(missing_ok=True)

    def _report(self, scratch: Path) -> Report:
        return self.program.read(
            read_tail(scratch / STDOUT, _OUTPUT_LIMIT), read_tail(scratch / "stderr")
        )

    def _raise_if_no_attempt(self, error: str, status: int | None) -> None:
        title, said = self.program.title, one_line(error, 200)
        if (
            status == 402
            or _NO_CREDIT.search(error)
            or (status != 429 and "billing" in error.lower())
        ):
            raise Unavailable(f"{title} has no credit ({said}). Add credit to the account.")
        if status in (401, 403):
            raise Unavailable(f"{title} could not log in ({said}). {self.program.log_in}.")
        if status == 404:
            raise Unavailable(
                f"{title}'s request was not understood ({said}). Check --model and base_url."
            )
        if status == UNREACHABLE:
            raise Unavailable(
                f"{title} cannot reach its model ({said}). Check the network and base_url."
            )
        if status is not None and (status in (408, 429) or status >= 500):
            raise Busy(said)


def _subject(reply: str) -> str:
    """The last line, but not of a code block: aider's edits are part of the reply, each below its file's name."""
    prose = re.sub(r"(?ms)^(\S+\n)?(`{3,})[^\n`]*\n.*?^\2$", "", reply)
    return last_line(prose).strip("*`_ ")
