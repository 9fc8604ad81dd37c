"""The second half of an iteration: from a commit to a decision. No worker is involved."""

from improve.evaluate.evaluator import Evaluator
from improve.evaluate.evidence import Evaluation, Evidence

__all__ = ["Evaluation", "Evaluator", "Evidence"]
