"""The commands that a worker can run during its call: improve-check, -show, -rm and -mv.

Each is a small client that leaves a request in a folder. The runner does the work, and answers.
"""
