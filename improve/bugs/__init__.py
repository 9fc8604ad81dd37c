"""Small bugs for tests to catch: where they can go, how they are written, and what a catch earns.

Nothing here runs a test. `evaluate/bug_runs.py` does.
"""
