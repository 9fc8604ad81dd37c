"""Kills, unruly workers and signals, aimed at real runs in a repository full of a user's unfinished work."""
