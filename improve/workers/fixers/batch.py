"""Chooses the rules that go together in the next attempt.

The journal is the only state, so a resumed run goes on as it would have.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from improve.record.events import Iteration


def target_of(rules: Sequence[str]) -> str:
    return " ".join(rules)  # no linter has a space in a rule's name


def rules_of(target: str | None) -> list[str]:
    return (target or "").split()


def set_aside(earlier: Sequence[Iteration]) -> set[str]:
    """Find the rules that failed alone. What salvage left of one would fail any batch."""
    failed = [rules_of(it.target) for it in earlier if _failed(it)]
    return {rules[0] for rules in failed if len(rules) == 1}


def next_batch(
    ranked: Sequence[str], unsafe: Collection[str], earlier: Sequence[Iteration], rounds: int
) -> list[str]:
    """Choose the next rules: none once each is set aside or has been applied `rounds` times.

    That must come: each revert shrinks the next batch, until one is applied or a single rule is
    set aside.
    """
    aside = set_aside(earlier)
    applied = Counter(
        rule for it in earlier if it.verdict != "revert" for rule in rules_of(it.target)
    )
    waiting = [rule for rule in ranked if rule not in aside and applied[rule] < rounds]
    waiting.sort(key=lambda rule: rule in unsafe)
    under_suspicion = _suspects(earlier)
    suspects = [rule for rule in waiting if rule in under_suspicion]
    if suspects:
        safe = [rule for rule in suspects if rule not in unsafe]
        if 0 < len(safe) < len(suspects):
            return safe
        # The last one is tried too: the cause may have been a flaky test, or two rules together.
        return suspects[: max(1, len(suspects) // 2)]
    # Where many rules are bad, a large batch is sure to fail. This size holds about one of them.
    all_rules = {*ranked, *applied, *aside}
    size = len(all_rules) // max(1, len(aside))
    return waiting[: max(1, size)]


def _failed(attempt: Iteration) -> bool:
    return attempt.verdict == "revert" or attempt.salvaged


def _suspects(earlier: Sequence[Iteration]) -> set[str]:
    """Give the rules of the last batch that failed, less those that have passed since."""
    suspects: set[str] = set()
    for attempt in earlier:
        rules = set(rules_of(attempt.target))
        suspects = rules if _failed(attempt) else suspects - rules
    return suspects
