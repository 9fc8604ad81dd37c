"""The journal, and its views: terminal, TSV, Markdown and JSON."""
