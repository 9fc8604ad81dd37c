"""The worker that runs an agent program, whichever it is."""

import json
import re
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from improve import secrets
from improve.process import Exit, Site, read_tail
from improve.process.site import STDOUT
from improve.project.instructions import project_instructions
from improve.recipe.backends import BACKENDS
from improve.recipe.worker import WorkerSpec
from improve.record.events import Role
from improve.text import last_line, one_line
from improve.workers.agents.program import AgentCall, AgentOutput, Program
from improve.workers.base import Bill, Job, Question, Work
from improve.workers.failures import NoAnswer, NoAttempt, NotInstalled, OutOfReach, Unavailable
from improve.workers.final_reply import read_reply
from improve.workers.http_errors import HttpCause, cause_of, passing_error
from improve.workers.prices import bill_for, has_price

_OUTPUT_LIMIT = 20_000_000
_BAD_FLAG = re.compile(
    r"(?im)^.*(unknown (option|argument)|unexpected argument|unrecognized arguments).*"
    r"|^\w+ run \[message\.\.\]"  # opencode only prints its usage
)
# How the programs say that the model was reached, and ran into a limit of the call itself.
_OWN_LIMIT = re.compile(
    r"(?i)max\w*[ _][\w ]{0,20}(turns|budget)|loop detected|token (limit|maximum)|reflections"
)


class Agent:
    """Starts an agent program for a job or a question, and reads what it printed."""

    def __init__(self, program: Program, spec: WorkerSpec) -> None:
        self.program = program
        self.spec = spec
        self.name = spec.name

    @cached_property
    def reports_cost(self) -> bool:
        spec = self.spec
        return self.program.prices_all_models or has_price(spec.model, spec.prices, spec.base_url)

    def edit(self, job: Job) -> Work:
        site = job.site
        self._prepare(site, "worker")
        ended = self._run(self._call(site, job.root, job.read_prompt(), job.budget, job))
        return self.interpret(self._output(site.scratch), ended, read_tail(site.stderr))

    def ask(self, question: Question) -> str:
        site = question.site
        prompt = secrets.redact(
            f"Answer the question below. Change no file.\n\n{question.text}\n\n"
            "Reply with one JSON value that fits this schema, and nothing else:\n"
            f"{json.dumps(question.schema)}\n"
        )
        self._prepare(site, question.role)
        ended = self._run(self._call(site, question.root, prompt, question.budget, job=None))
        output = self._output(site.scratch)
        work = self.interpret(output, ended, read_tail(site.stderr))
        if failure := work.crash or work.complaint:
            request_failed = not _reached_its_model(output)
            raise NoAnswer(failure, bool(ended.abnormal), request_failed)
        return output.text or ""

    def bill(self, scratch: Path) -> Bill:
        if not scratch.exists():  # all trace of the call is gone
            return Bill()
        if not (scratch / STDOUT).exists():  # it never started
            return Bill(0)
        output = self._output(scratch)
        if output.tokens is None:
            return Bill(output.cost)
        by_our_prices = bill_for(
            output.tokens, self.spec.model, self.spec.prices, self.spec.base_url
        )
        if self.spec.prices or output.cost is None:
            return by_our_prices
        return replace(by_our_prices, cost_usd=output.cost)

    def interpret(self, output: AgentOutput, ended: Exit, stderr: str) -> Work:
        """Turn a finished call into work. Raises `NoAttempt` if it does not count as an attempt."""
        program = self.program
        text = output.error or output.text or last_line(stderr)
        said = one_line(secrets.redact(text), 200)
        log = "\n".join(part for part in (text, stderr, output.note) if part)
        code_is_a_status = program.exits_with_status and output.error
        reply = read_reply(output.text or "")
        if ended.cut or (ended.abnormal and not code_is_a_status):
            return Work("", log, crash=f"{self.name} {ended}", reply=reply)
        if output.error:
            if why := self._error_for(output, said):
                why.edits_stand = True
                why.output = log
                raise why
            complaint = f"{self.name} stopped early: {said}"
            return Work(f"Unfinished: {said}", log, complaint=complaint, reply=reply)
        if output.text is not None:
            return Work(reply.action, log, reply=reply)
        if flag := _BAD_FLAG.search(stderr):
            raise Unavailable(
                f"This {program.title} is too old, or 'args' is wrong ({one_line(flag[0], 200)}). "
                f"Run `{program.update}`."
            )
        if ended.could_not_start:
            raise Unavailable(
                f"{program.title} could not be run ({said}). Run `{program.install}`."
            )
        return Work("", log, complaint=f"{self.name} {ended} and gave no result: {said}")

    def _prepare(self, site: Site, role: Role) -> None:
        """Clear the previous call's output, and check that the program is installed."""
        site.stdout.unlink(missing_ok=True)
        if shutil.which(self.name, path=site.env["PATH"]) is None:
            raise NotInstalled(
                f"{self.program.title} is not installed. Run `{self.program.install}`, "
                f"or choose another {role} with --{role} or --{role}-command."
            )
        site.scratch.mkdir(parents=True, exist_ok=True)

    def _call(
        self, site: Site, root: Path, prompt: str, budget: float | None, job: Job | None
    ) -> AgentCall:
        granted = job.untrusted.env if job else {}  # by the recipe's `env`
        env = {
            name: value
            for name, value in site.env.items()
            if not secrets.is_forge_token(name) or name in granted
        }
        env["PWD"] = str(site.folder)  # opencode believes PWD over the real folder
        # Our flags turn off a program's own search for these, and few look for another's file.
        texts = project_instructions(root, str(site.folder.relative_to(root)))
        instructions = "\n\n".join(texts)
        return AgentCall(self.spec, replace(site, env=env), root, prompt, instructions, budget, job)

    def _run(self, call: AgentCall) -> Exit:
        launch = self.program.launch(call)
        message = launch.stdin
        if message.lstrip().startswith(("/", "!")):  # it would be one of the program's commands
            message = f"The task:\n{message}"
        stdin = Path(call.write_file("message.md", message))
        new_files = [path for path in launch.leftovers if not path.exists()]
        command = [self.name, *launch.arguments, *(self.spec.args or ())]
        try:
            return call.site.adding(launch.env).run(
                command,
                self.spec.timeout,
                stdin=stdin,
                split=True,
                stop_signal=self.program.stop_signal,
            )
        finally:
            for path in new_files:
                path.unlink(missing_ok=True)

    def _output(self, scratch: Path) -> AgentOutput:
        stdout = read_tail(scratch / STDOUT, _OUTPUT_LIMIT)
        return self.program.read(stdout, read_tail(scratch / "stderr"))

    def _error_for(self, output: AgentOutput, said: str) -> NoAttempt | None:
        """The exception for a failed request, unless the request itself may be at fault."""
        title = self.program.title
        message = f"{output.error} {output.response}"
        match cause_of(output.status, message):
            case HttpCause.NO_CREDIT:
                return Unavailable(f"{title} has no credit ({said}). Add credit to the account.")
            case HttpCause.NO_ACCESS:
                return Unavailable(f"{title} could not log in ({said}). {self._login_advice()}.")
            case HttpCause.NO_MODEL:
                return Unavailable(
                    f"{title}'s request was not understood ({said}). Check --model and base_url."
                )
            case HttpCause.NO_CLOUD_LOGIN:
                return OutOfReach(
                    f"{title} has no credentials for its cloud provider ({said}). "
                    "Log in there, or set the provider's variables."
                )
            case HttpCause.BAD_CERTIFICATE:
                return OutOfReach(
                    f"{title} does not trust the server's certificate ({said}). Check base_url, "
                    "or name the issuer's certificate in NODE_EXTRA_CA_CERTS and SSL_CERT_FILE."
                )
            case HttpCause.NO_CONNECTION:
                return OutOfReach(
                    f"{title} cannot reach its model ({said}). Check the network and base_url."
                )
            case _:
                return passing_error(output.status, message, said)

    def _login_advice(self) -> str:
        variables = BACKENDS[self.name].key_variables
        if not variables:
            return self.program.log_in
        return f"{self.program.log_in}, or set {variables[0]}"


def _reached_its_model(output: AgentOutput) -> bool:
    """Whether a call without an answer ended at a limit that the same question would meet again."""
    error = output.error or ""
    return bool(_OWN_LIMIT.search(error)) or cause_of(output.status, error) == HttpCause.TOO_LONG
