"""Types the commands of each page of the manual, in order, in a small project.

The files that a page shows are written as it gives them. The agent is the `anthropic` worker, with
a scripted model.
"""

import json
import os
import re
import shlex
import shutil

import pytest

from tests.evaluate.test_gates import RUFF
from tests.support.bugs import EXACT, PYTHON, python_tests
from tests.support.model import Call, Model
from tests.support.project import scores
from tests.support.tasks import answer, task
from tests.test_docs import ROOT, tokens

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Other tests run these, with the program, the second terminal or the worker's shell that they need.
NEEDS_MORE = re.compile(r"--worker (claude|codex)|--cluster|^improve (status|steer|stop)")
AFTER_A_RUN = ("ci.md", "troubleshooting.md", "verdicts.md")  # these speak of an earlier one
SHOP = PYTHON | RUFF | {
    ".gitignore": "__pycache__/\n.ruff_cache/\ndist/\nloop-log.tsv\n",
    "score": "10\n",
    "a.py": "import os\n",
    "src/billing/bill.py": "def bill():\n    return 1\n",
    "tests/unit/__init__.py": "",
    "inflection.py": "pluralize = singularize = str.lower\n",
    "src/app.js": f"// {'x' * 70}\ngo();\n",
    "build.sh": "mkdir -p dist; cp src/app.js dist/\n",
    "test.sh": "grep -q go src/app.js\n",
    "my-agent.sh": "#!/bin/sh\necho GIVE UP: nothing to do\n",
}  # fmt: skip
# By words of the prompt. Each is made once on a page, and after that the model gives up.
EDITS = {
    "goal: coverage >= 90": (
        "tests/test_stock.py",
        python_tests(EXACT).removeprefix("import pytest\n\n"),
    ),
    "goal: bytes <= 50": ("src/app.js", "go();\n"),
    "Do this task": ("README.md", "A discount.\n"),
}


def scripted(edits):
    def reply(request):
        if "You are judging" in request.text:
            return answer("pass")
        if "Plan the work" in request.text:
            return json.dumps({"tasks": [task("T001", checks=["true"])]})
        if request.results:
            return "Make the change"
        for words in edits:
            if words in request.text:
                path, text = edits.pop(words)
                return Call("write", path=path, text=text)
        return "GIVE UP: there is no more to do"

    return reply


def steps_of(page):
    """List the page's files, as a path and a text, and its commands, as a line and None."""
    steps = []
    for fence in (token for token in tokens(page) if token.type == "fence"):
        if named := re.match(r"# (\S+\.(?:yaml|py))\n", fence.content):
            steps.append((named[1], fence.content))
        elif fence.info in ("sh", "console"):
            start = r"\$ " if fence.info == "console" else ""
            lines = re.findall(rf"(?m)^{start}((?:improve|cd) .*?)(?: > \S+.*)?$", fence.content)
            steps += [(line, None) for line in lines if not NEEDS_MORE.search(line)]
    return steps


def has_a_command(page):
    return any(text is None for _, text in steps_of(page))


@pytest.fixture
def shop(empty):
    empty.write(SHOP)
    (empty.root / "my-agent.sh").chmod(0o755)
    empty.commit()
    empty.git("init", "-q", "--bare", empty.outside / "origin.git")
    empty.git("remote", "add", "origin", empty.outside / "origin.git")
    empty.git("push", "-q", "origin", "main")
    return empty


def make_a_run(shop):
    """It has four attempts. There is also a branch `topic`, which adds a test."""
    shop.git("switch", "-qc", "topic")
    shop.commit(dict([EDITS["goal: coverage >= 90"]]))
    shop.git("switch", "-q", "main")
    shop.run(scores(11, 12, 5, 6), max_iterations=4)


def add_npm(shop, machine, monkeypatch):
    programs = shop.outside / "node"
    programs.mkdir()
    for name in ("node", "npm"):
        found = shutil.which(name, path=machine["PATH"]) or pytest.skip(f"there is no {name}")
        (programs / name).symlink_to(found)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{programs}")
    scripts = {"build": "sh build.sh", "test": "sh test.sh"}
    shop.commit({"package.json": json.dumps({"scripts": scripts})})


@pytest.mark.parametrize("page", list(filter(has_a_command, PAGES)), ids=lambda page: page.stem)
def test_the_commands_of_a_page_work(shop, page, isolated, monkeypatch):
    with Model([scripted(dict(EDITS))]) as model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-a-dummy-key-for-the-manual")
        if page.name in AFTER_A_RUN:
            make_a_run(shop)
        for line, text in steps_of(page):
            if text is not None:
                shop.commit({line: text})
                if "npm " in text:
                    add_npm(shop, isolated, monkeypatch)
                continue
            program, *words = shlex.split(line.replace("RECIPE", "lint"), comments=True)
            if program == "cd":
                os.chdir(words[0])
                continue
            done = shop.improve(*words)
            assert done.code in (0, 3, 4), f"{line}\n{done.stderr}{done.stdout}"
