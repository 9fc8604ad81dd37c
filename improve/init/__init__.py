"""`improve init`: from a project to a recipe that works."""
