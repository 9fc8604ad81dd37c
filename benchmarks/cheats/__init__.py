"""Cheats that move a metric, each put to a real run. See benchmarks/README.md."""
