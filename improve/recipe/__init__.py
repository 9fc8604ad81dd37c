"""Recipes: what to measure, what to aim for, and who does the work."""
