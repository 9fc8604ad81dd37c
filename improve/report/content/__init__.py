"""What a report says, apart from how it looks. Markdown, HTML and the terminal each draw it."""
