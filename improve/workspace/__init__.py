"""A folder in which the project runs, and in which attempts are made and measured."""
