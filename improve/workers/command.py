"""Any shell command as a worker."""

from pathlib import Path

from improve.process import read_tail
from improve.recipe.schema import WorkerSpec
from improve.text import last_line, one_line
from improve.workers.base import Bill, Busy, Job, Unavailable, Work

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
        ended = job.site.run(self.command, self.timeout, stdin=job.prompt_file, split=True)
        stdout, stderr = read_tail(job.site.stdout), read_tail(job.site.stderr)
        said = one_line(last_line(stderr) or last_line(stdout), 200)
        how = f"the worker {ended}" + (f": {said}" if said else "")
        if ended.code == _BUSY and not ended.abnormal:
            raise Busy(how)
        if ended.code in (126, 127) and not ended.abnormal:
            raise Unavailable(
                f"The worker command could not be run ({said or ended}). Install the program. A script of "
                "the project's must be executable, and committed or listed under 'copy'."
            )
        return Work(
            action=last_line(stdout),
            output=stdout + stderr,
            crash=how if ended.abnormal else None,
            complaint=how if ended.code else None,
        )


create = CommandWorker
