"""The journal, and its views: terminal, TSV, Markdown, HTML and JSON."""
