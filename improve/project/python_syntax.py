"""Parses Python with its own parser, whose tree is the same however the code is spelled."""

import ast
import sys
import warnings
from contextlib import suppress

Function = ast.FunctionDef | ast.AsyncFunctionDef
UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if sys.version_info < (3, 11):
            # Here `ast.parse` overflows the C stack on a very deep tree, where the compiler
            # raises an error.
            # A bad `__future__` import would stop the compiler before it looked at the depth.
            with suppress(SyntaxError):
                compile(source.replace(b"__future__", b"__past__"), "", "exec", dont_inherit=True)
        return ast.parse(source)
