"""Lessons from runs, transcripts and hooks. What a hook imports from here uses nothing that is slow to import."""
