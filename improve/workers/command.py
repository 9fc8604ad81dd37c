"""Runs any shell command as a worker."""

from pathlib import Path

from improve.files import write_whole
from improve.process import Exit, Site, read_tail
from improve.recipe.worker import WorkerSpec
from improve.record.events import Role
from improve.text import last_line, one_line
from improve.workers.base import Bill, Job, Question, Work
from improve.workers.failures import Busy, NoAnswer, Unavailable
from improve.workers.final_reply import read_reply

_BUSY = 75  # EX_TEMPFAIL


class CommandWorker:
    """A command that gets the prompt on standard input, and ends its output with what it did."""

    name = "command"
    reports_cost = False

    def __init__(self, spec: WorkerSpec) -> None:
        assert spec.command
        self.command = spec.command
        self.timeout = spec.timeout

    def edit(self, job: Job) -> Work:
        prompt = job.read_prompt()  # now, since the command may delete the file
        ended = self._run(job.site, job.prompt_file, "worker")
        stdout = read_tail(job.site.stdout)
        failure = _ending("worker", ended, job.site)
        reply = read_reply(stdout, is_markdown=False, prompt=prompt)
        return Work(
            action=reply.action,
            reply=reply,
            output=stdout + read_tail(job.site.stderr),
            crash=failure if ended.abnormal else None,
            complaint=failure if ended.code else None,
        )

    def ask(self, question: Question) -> str:
        prompt_file = question.site.scratch / "question.md"
        write_whole(prompt_file, question.text)
        site = question.site.adding({"IMPROVE_PROMPT_FILE": str(prompt_file)})
        ended = self._run(site, prompt_file, question.role)
        if ended.abnormal or ended.code:
            raise NoAnswer(_ending("command", ended, site), cut_short=bool(ended.abnormal))
        return read_tail(site.stdout)

    def bill(self, scratch: Path) -> Bill:
        return Bill()

    def _run(self, site: Site, prompt_file: Path, role: Role) -> Exit:
        """Run the command. Raises if its exit code says that it made no attempt."""
        ended = site.run(self.command, self.timeout, stdin=prompt_file, split=True)
        if ended.abnormal:
            return ended
        if ended.code == _BUSY:
            raise Busy(_ending(role, ended, site))
        if ended.could_not_start:
            raise Unavailable(
                f"The {role} command could not be run ({_last_output(site) or ended}). "
                "Install the program. A script of the project's must be executable, "
                "and committed or listed under 'copy'."
            )
        return ended


def _ending(subject: str, ended: Exit, site: Site) -> str:
    """Say how the command ended, as in "the worker exited with 1: no such file"."""
    said = _last_output(site)
    return f"the {subject} {ended}: {said}" if said else f"the {subject} {ended}"


def _last_output(site: Site) -> str:
    line = last_line(read_tail(site.stderr)) or last_line(read_tail(site.stdout))
    return one_line(line, 200)


create = CommandWorker
