import pytest

from improve.checks.suites.unused_imports import without_unused_imports


@pytest.mark.parametrize(
    ("language", "rest", "dropped", "tidied"),
    [
        (
            "python",
            "from __future__ import annotations\n\nimport time\n\nimport a\n\na.f()\n",
            "time.time()\n",
            "from __future__ import annotations\n\nimport a\n\na.f()\n",
        ),
        ("python", "import time\n\nimport a\n\na.f()\n", "time.time()\n", "import a\n\na.f()\n"),
        ("python", "import fixture\nimport time\n", "time.time()\n", None),
        (
            "typescript",
            "import { é, b as c, d } from './m';\nimport fs from 'fs';\nimport 'setup';\né(d);\n",
            "c(fs);\n",
            "import { é, d } from './m';\nimport 'setup';\né(d);\n",
        ),
        (
            "typescript",
            "import React from 'react';\nimport { a } from 'm';\na();\n",
            "a();\n",
            None,
        ),
        (
            "javascript",
            "const { a, b } = require('m');\nconst os = require('os');\nb();\n",
            "a(os);\n",
            "const { b } = require('m');\nb();\n",
        ),
        (
            "go",
            'package m\n\nimport (\n\t"os"\n\t"path/filepath"\n)\n\nvar a = os.Args\n',
            "var b = filepath.Join()\n",
            'package m\n\nimport (\n\t"os"\n)\n\nvar a = os.Args\n',
        ),
    ],
)
def test_only_the_imports_of_the_dropped_tests_go(language, rest, dropped, tidied):
    result = without_unused_imports(rest.encode(), (rest + dropped).encode(), language)
    assert result.decode() == (tidied or rest)
