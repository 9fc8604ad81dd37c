"""The commands that a worker can run during its call: improve-check, improve-rm and improve-mv.

Each is a small client that leaves a request in a folder. The runner does the work, and answers.
"""
