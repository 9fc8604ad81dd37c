"""Turns a run into a pull request, and finds where the next run continues an open one."""
