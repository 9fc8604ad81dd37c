"""The parts in which a run for a metric and a run for a task differ."""

from collections.abc import Callable
from dataclasses import dataclass

from improve.evaluate.evaluator import Evaluator
from improve.evaluate.metric import MetricEvaluator
from improve.evaluate.task import TaskEvaluator
from improve.measure.reading import Reading
from improve.prompt.metric import MetricPromptWriter
from improve.prompt.task import TaskPromptWriter
from improve.prompt.writer import PromptWriter
from improve.recipe.schema import Kind
from improve.record.events import Iteration
from improve.record.history import History
from improve.runs import commit_message


@dataclass(frozen=True)
class RunParts:
    """How one kind of run prompts, evaluates and describes a kept commit."""

    prompt_writer: type[PromptWriter]
    evaluator: type[Evaluator]
    commit_message: Callable[[History, Iteration, Reading], str]


PARTS: dict[Kind, RunParts] = {
    "metric": RunParts(MetricPromptWriter, MetricEvaluator, commit_message.for_metric),
    "task": RunParts(TaskPromptWriter, TaskEvaluator, commit_message.for_task),
}
