"""Kills, unruly workers and signals, in real runs beside a user's unfinished work."""
