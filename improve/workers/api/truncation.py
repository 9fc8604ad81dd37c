"""Notices a server that drops what does not fit its context, and says nothing, as Ollama does.

Such a server counts only the tokens that it kept. Its tokenizer is unknown, but no tokenizer makes
much less than one token of a word, so the words that were sent give a floor for its count.
"""

from dataclasses import dataclass

# Tokens by which a count may fall short, since a server may word the conversation in its own way.
_LEEWAY = 500


@dataclass
class TruncationWatch:
    """Compares the tokens that a server counts with the least that it was sent."""

    warning: str | None = None  # about the first request that was cut
    _least: int = 0  # tokens in the next request

    def start_with(self, prompt: str) -> None:
        """Begin again, where earlier parts of the conversation may rightly be gone."""
        self._least = 0
        self.add(prompt)

    def add(self, *texts: str) -> None:
        self._least += sum(len(text.split()) for text in texts)

    def compare(self, counted: int) -> None:
        if not counted:  # the server does not count
            return
        if counted < self._least - _LEEWAY and not self.warning:
            self.warning = (
                f"the server read only {counted:,} of at least {self._least:,} tokens, so its "
                "context seems too small. For Ollama, start it with OLLAMA_CONTEXT_LENGTH=65536"
            )
        self._least = counted
