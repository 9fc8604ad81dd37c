"""From a commit to a decision. No worker is involved.

`evaluator.py` runs an attempt through a list of stages. The list for a metric is in `metric.py`,
and that for a task in `task.py`.
"""
