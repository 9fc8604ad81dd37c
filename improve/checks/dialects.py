"""Deals with valid code that is too new for our parsers.

Such code is rewritten in older syntax, or is shown to the language's own tools.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from improve.process import run_program
from improve.workspace.environment import our_ruff

_TIMEOUT = 20
_VARIABLES = ("PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN")
_SCRIPT = [
    (rb"""(\bfrom\s*["'][^"'\n]*["'])\s*(?:with|assert)\s*\{[^{}]*\}""", rb"\1"),
    (rb"\bimport\s+(?:defer|source)\s+(?=\*|\w+\s+from\b)", rb"import "),
    (rb"\baccessor[ \t]+(?=[\w#\[])", rb""),
    (rb"(?<!&)&(?![&=])", rb"|"),  # a bare ampersand in JSX
]
_TYPESCRIPT = [
    *_SCRIPT,
    (rb"\bexport\s+type\s+\*", rb"export *"),
    (rb"(?m)([<,][ \t]*|^[ \t]*)(?:in\s+out|in|out)[ \t]+(?=[A-Z_])", rb"\1"),
    (rb"<<(?=\w+(?: extends |>\(|,))", rb"< <"),
    (rb"([}\]])\?:", rb"\1:"),
    (rb"\((?:any|string|number|boolean)\)(?=\s*=>)", rb"(name)"),
    (rb"""\bimport\(\s*["'][^"'\n]*["']\s*(?:,\s*\{[^()]*\}\s*)?\)""", rb"imported"),
    (
        rb"(?m)([\w>\])}])"
        rb"([ \t]*(?://.*)?\r?\n(?:\s*(?://.*|/?\*.*)\n)*"
        rb"[ \t]*<(?:\w+[,>]|\w+ (?:extends|=)|$))",
        rb"\1;\2",
    ),
    (rb"\b(?:abstract|unique|using)(?=\s*\??[:.,;=)])", rb"name"),
]
# The result is only parsed, so it need not mean the same.
_REWRITES = {
    "javascript": _SCRIPT,
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "rust": [
        (rb"\bsafe\s+(?=(?:fn|static)\b)|\bunsafe\s+(?=static\b)", rb""),
        (rb"\b(?:try|str|[iuf](?:8|16|32|64|128|size)|bool|char)!(?!=)", rb"name!"),
        (rb"(?m)^([ \t]*)#\[[\w:]+(?:\(.*\))?\]", rb"\1"),  # attributes on patterns and expressions
        (rb"(\bwhere\s+)\(\)(?=\s*:)", rb"\1T"),
        (rb"~|\$(?![\w(])", rb"+"),  # tokens that only macros take
    ],
    "go": [
        # new(value), from Go 1.26
        (rb"(?<!func )\bnew\((?![\[*]|(?:struct|map|chan|func|interface)\b)", rb"name("),
        (rb"(?m)^(func \([^()]*\) \w+)\[[^()]*\](?=\()", rb"\1"),  # generic methods
    ],
}
# Each only parses the file. Node is asked twice, as a module and as CommonJS.
_OWN_PARSERS = {
    "javascript": [("file.mjs", ["node", "--check"]), ("file.cjs", ["node", "--check"])],
    "rust": [
        ("file.rs", ["rustfmt", "--emit=stdout", "--edition=2024"]),
        ("file.rs", ["rustfmt", "--emit=stdout", "--edition=2021"]),
        ("file.rs", ["rustfmt", "--emit=stdout", "--edition=2015"]),
    ],
    "go": [("file.go", ["gofmt", "-l"])],
}
# Syntax errors are reported whatever is selected, and E902 is only about unreadable files.
_RUFF = [
    "check",
    "--isolated",
    "--no-cache",
    "--ignore-noqa",
    "--select=E902",
    "--preview",
    "--target-version=py314",
]
_JSON_EXTRAS = re.compile(rb'("(?:[^"\\\n]|\\.)*")|//.*|/\*(?s:.*?)\*/')
_JSON_COMMA = re.compile(rb'("(?:[^"\\\n]|\\.)*")|,(?=\s*[\]}])')
_TOML_TOKEN = re.compile(
    r'''"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#[^\n]*|.''', re.S
)


def in_older_syntax(source: bytes, language: str) -> bytes:
    for pattern, replacement in _REWRITES.get(language, []):
        source = re.sub(pattern, replacement, source)
    return source


def as_strict_json(source: bytes) -> bytes:
    """Removes the comments and trailing commas that tsconfig.json and its like may have."""
    bare = _JSON_EXTRAS.sub(lambda match: match[1] or b"\n" * match[0].count(b"\n"), source)
    return _JSON_COMMA.sub(rb"\1", bare)


def as_older_toml(text: str) -> str:
    """Rewrites inline tables, which from TOML 1.1 may span lines and end in a comma."""
    kept: list[str] = []
    depth = 0
    for token in _TOML_TOKEN.findall(text):
        if token == "}" and kept[-1:] == [","]:
            kept.pop()
        if token == "{":
            depth += 1
        elif token == "}":
            depth -= 1
        is_filler = token.isspace() or token.startswith("#")
        if not (depth and is_filler):
            kept.append(token)
    return "".join(kept)


def ruff_accepts(source: bytes) -> bool:
    return _accepts([our_ruff(), *_RUFF], "file.py", source)


def own_tools_accept(source: bytes, language: str) -> bool:
    """Asks the language's own parser which, if installed, is as new as the project needs."""
    parsers = _OWN_PARSERS.get(language, [])
    return any(_accepts(command, name, source) for name, command in parsers)


def _accepts(command: list[str], name: str, source: bytes) -> bool:
    """Runs a parser in an empty folder with few variables, so that no project setting applies."""
    program = shutil.which(command[0])
    if not program:
        return False
    arguments = [program, *command[1:]]
    if command[0] != "rustfmt":  # given a file, it would look for that file's modules
        arguments.append(name)
    env = {key: os.environ[key] for key in _VARIABLES if key in os.environ}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(source)
        try:
            done = run_program(arguments, stdin=source, cwd=folder, env=env, timeout=_TIMEOUT)
        except (OSError, subprocess.TimeoutExpired):
            return False
    return done.returncode == 0
