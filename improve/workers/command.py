"""Any shell command as a worker."""

from pathlib import Path

from improve.files import write_whole
from improve.process import Site, read_tail
from improve.recipe.worker import WorkerSpec
from improve.text import last_line, one_line
from improve.workers.base import Bill, Busy, Job, NoAnswer, Question, Unavailable, Work

_BUSY = 75  # EX_TEMPFAIL


class CommandWorker:
    name = "command"
    reports_cost = False

    def __init__(self, spec: WorkerSpec) -> None:
        assert spec.command
        self.command, self.timeout = spec.command, spec.timeout

    def bill(self, scratch: Path) -> Bill:
        return Bill()

    def edit(self, job: Job) -> Work:
        return self._run(job.site, job.prompt_file)[0]

    def ask(self, question: Question) -> str:
        write_whole(prompt_file := question.site.scratch / "question.md", question.text)
        work, stdout = self._run(
            question.site.adding({"IMPROVE_PROMPT_FILE": str(prompt_file)}), prompt_file
        )
        if failure := work.crash or work.complaint:
            raise NoAnswer(failure.replace("the worker", "the command", 1))
        return stdout

    def _run(self, site: Site, prompt_file: Path) -> tuple[Work, str]:
        ended = site.run(self.command, self.timeout, stdin=prompt_file, split=True)
        stdout, stderr = read_tail(site.stdout), read_tail(site.stderr)
        said = one_line(last_line(stderr) or last_line(stdout), 200)
        how = f"the worker {ended}" + (f": {said}" if said else "")
        if ended.code == _BUSY and not ended.abnormal:
            raise Busy(how)
        if ended.code in (126, 127) and not ended.abnormal:
            raise Unavailable(
                f"The worker command could not be run ({said or ended}). Install the program. A script of "
                "the project's must be executable, and committed or listed under 'copy'."
            )
        crash, complaint = how if ended.abnormal else None, how if ended.code else None
        return Work(last_line(stdout), stdout + stderr, crash, complaint), stdout


create = CommandWorker
