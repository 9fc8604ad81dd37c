"""Words the verdict of improve-check. It tells no more than a later prompt would."""

from improve.decide import Verdict
from improve.evaluate.evidence import Evaluation
from improve.prompt import sections
from improve.runs.worker_commands.call import WorkerCall
from improve.runs.worker_commands.draft import DraftCommit
from improve.text import paragraphs
from improve.workers.base import CHECK_COMMAND

_LONGEST_OUTPUT = 6_000  # characters
_MOST_BUGS = 12
_HEADLINES: dict[Verdict, str] = {
    "keep": "This change would be kept",
    "revert": "This change would be reverted",
    "hold": "This change would not be kept, but left in place to build on",
}


def describe_verdict(
    verdict: Verdict, evaluation: Evaluation, draft: DraftCommit, call: WorkerCall, in_place: bool
) -> str:
    decision = evaluation.decision
    headline = _HEADLINES[verdict]
    if evaluation.salvaged:
        headline = "Only a part of this change would be kept"
    parts = [f"{headline} ({decision.outcome}): {decision.reason}"]

    if removed := [it for it in draft.removed if it.why != "agent_state"]:
        parts.append("\n".join(["## Not part of the change", *sections.removals(removed)]))
    if verdict == "keep":
        parts += _about_a_keep(evaluation, call)
    else:
        output = _without_passes(evaluation.output)
        parts.append(sections.quoted("Output", output, _LONGEST_OUTPUT))
        if evaluation.evidence.reading.samples or evaluation.evidence.reading.error:
            parts += _doubts(call, in_place and decision.outcome in ("broken", "rejected"))
    return paragraphs(parts)


def _about_a_keep(evaluation: Evaluation, call: WorkerCall) -> list[str]:
    prefix = call.job.scope.prefix
    bugs = [str(bug).removeprefix(prefix) for bug in evaluation.evidence.missed_bugs[:_MOST_BUGS]]
    remarks = "\n".join(evaluation.evidence.notes)
    parts = [sections.quoted("Planted bugs that the new tests miss", "\n".join(bugs), 3_000)]
    parts.append(sections.quoted("What the report would remark", remarks, 3_000))
    if evaluation.salvaged:
        parts.append(f"If a test was left out, `{CHECK_COMMAND}` with its name shows why it fails.")
    if call.job.recipe.criteria:
        parts.append("The judge was not asked. It reads the change after you have finished.")
    return parts


def _doubts(call: WorkerCall, in_place: bool) -> list[str]:
    """Say why the project's commands may fare better in the real evaluation."""
    doubts = []
    if call.turn.is_parallel:
        doubts.append("Other attempts were under way, and may have held a port or slowed this one.")
    if in_place:
        doubts.append("This was measured in a copy. The runner will measure in your own folder.")
    return doubts


def _without_passes(output: str) -> str:
    return "\n".join(line for line in output.split("\n") if not line.startswith("PASSED "))
