"""Coding agents, run as programs. Each has a module here, and a row in `recipe/backends.py`."""
