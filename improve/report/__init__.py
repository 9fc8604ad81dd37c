"""The views of a run, all drawn from its journal: terminal, Markdown and HTML."""
