"""Inspects an attempt's diff. Each check is a module with a function `check(diff)`."""
