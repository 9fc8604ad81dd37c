"""Gets a reply from the first of a recipe's judges that can be reached."""

from improve import secrets
from improve.errors import ImproveError
from improve.judge.choice import default_model, fallback_for, judge_for, judges_of
from improve.recipe.worker import WorkerSpec
from improve.record.journal import Journal
from improve.workers import worker_for
from improve.workers.base import Question, Worker
from improve.workers.calling import Caller
from improve.workers.failures import NoAnswer, NoAttempt, NotInstalled, OutOfReach, Unavailable


def ask_the_judges(question: Question, journal: Journal, attempt: int) -> str:
    """Raises `NoAnswer` if a judge gave none, and `ImproveError` if none could be reached."""
    reason = ""
    for index, spec in enumerate(judges_of(journal.history.recipe)):
        try:
            return _OneJudge(spec, index, journal, attempt).ask(question)
        except NoAttempt as why:
            reason = secrets.redact(str(why))
    raise ImproveError(
        f"The judge was the cause. {reason} The attempt is saved, and waits for its judgment."
    )


class _OneJudge:
    """Asks one judge, with the worker's model if its default model is refused."""

    def __init__(self, spec: WorkerSpec, index: int, journal: Journal, attempt: int) -> None:
        self.spec = spec
        self.index = index
        self.journal = journal
        self.attempt = attempt

    def ask(self, question: Question) -> str:
        env = question.site.env
        history = self.journal.history
        fallback = fallback_for(self.spec, history.recipe, env)
        if fallback is None:
            return self._call(judge_for(self.spec, env), question)
        if self.index in history.refused_judges:
            return self._call(worker_for(fallback, env), question, is_fallback=True)
        try:
            return self._call(judge_for(self.spec, env), question)
        except (NotInstalled, OutOfReach):
            raise
        except Unavailable as why:  # services refuse a model with many statuses and words
            refusal = why
        reply = self._call(worker_for(fallback, env), question, is_fallback=True)
        # Only now is it known that the model was the cause, and not the login, for example.
        self.journal.say(
            f"The judge's default model, {default_model(self.spec, env)}, was refused, "
            f"so it uses {fallback.model or 'the same model as a worker'}. {refusal}"
        )
        return reply

    def _call(self, judge: Worker, question: Question, is_fallback: bool = False) -> str:
        """Raises `NoAttempt` whenever the lack of a reply says nothing about the change."""
        journal = self.journal
        caller = Caller(
            judge, "judge", self.index, journal.append, journal.step, self.attempt, is_fallback
        )
        try:
            return caller.ask(question)
        except NoAnswer as why:
            if self.spec.command:  # it says by its exit code if it cannot reach a model
                raise
            if why.cut_short:
                raise OutOfReach(f"The {judge.name} judge gave no reply ({why}).") from None
            if why.request_failed:
                raise Unavailable(f"The {judge.name} judge gave no reply ({why}).") from None
            raise
