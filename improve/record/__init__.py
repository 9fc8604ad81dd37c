"""The journal of a run, the state folded from it, and loop-log.tsv."""
