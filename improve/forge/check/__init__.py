"""`improve check`: what a branch changes for the worse, by the project's own tools."""
