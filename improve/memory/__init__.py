"""Lessons from runs, transcripts and hooks.

A source turns what happened into sightings. `store` keeps them, `lessons` scores them, and `levels`
words the applied ones for a prompt. What a hook imports from here must be quick to import.
"""
