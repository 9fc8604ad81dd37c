"""Lessons from Claude Code's transcripts."""

from improve.memory.transcripts.merge import Mined, learn

__all__ = ["Mined", "learn"]
