"""A run from start to end. Read start.py, then session.py, then loop.py.

The package is not called `run`, because that is the name of the public function `improve.run`.
"""
