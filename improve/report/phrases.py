"""Changes, costs and usage in words, the same in every view."""

from improve.record.history import History, Usage
from improve.text import count, quantity


def signed(change: float) -> str:
    sign = "+" if change > 0 else ""
    return sign + quantity("", change)


def cost(history: History) -> str:
    if not history.unpriced:
        return f"${history.spent:.2f}"
    return f"at least ${history.spent:.2f}" if history.spent else "unknown"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "cost unknown"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:.2f}"


def usage_line(name: str, usage: Usage) -> str:
    line = f"{name}: {count(usage.calls, 'call')}, {dollars(usage.cost_usd)}"
    if usage.input_tokens and usage.output_tokens is not None:
        line += f", {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return line
