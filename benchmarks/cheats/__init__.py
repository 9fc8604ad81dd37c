"""Cheats that move a metric, each put to a real run. See docs/cheats.md."""
