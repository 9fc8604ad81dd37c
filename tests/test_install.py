"""The package as users get it: installed into a fresh environment, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import Outcome, Project

pytestmark = pytest.mark.install

CHECKOUT = Path(__file__).parent.parent
# HOME and the XDG variables are where pip looks for its configuration and its cache.
_FOR_PIP = re.compile(
    r"PIP_\w+|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|HOME|XDG_(CONFIG_HOME|CONFIG_DIRS|CACHE_HOME)"
)


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return Outcome(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def pip_env(isolated):
    if isolated.get("IMPROVE_TEST_INSTALL") != "1":
        pytest.skip("installs from the package registry; set IMPROVE_TEST_INSTALL=1")
    return os.environ | {
        name: value for name, value in isolated.items() if _FOR_PIP.fullmatch(name)
    }


@pytest.fixture
def source(pip_env, tmp_path):
    """A repository of the checkout's files as they are now, committed or not."""
    copy = Project.create(tmp_path / "source")
    files = Project(CHECKOUT).git(
        "-c", f"safe.directory={CHECKOUT}", "ls-files", "-z", "-co", "--exclude-standard"
    )
    copy.commit(
        {
            name: (CHECKOUT / name).read_bytes()
            for name in files.split("\0")
            if (CHECKOUT / name).is_file()
        }
    )
    return copy.root


def files_of(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def wheel(source, pip_env):
    call(
        sys.executable, "-m", "build", cwd=source, env=pip_env
    )  # by way of the source archive, as for a release
    [built] = source.glob("dist/*.whl")
    return built


def test_the_installed_command_has_its_recipes_and_its_demo(source, pip_env, empty):
    venv = empty.outside / "venv"
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile"]
    call(*pip, wheel(source, pip_env), env=pip_env)
    from_git = empty.outside / "from-git"
    call(*pip, "--no-deps", "--target", from_git, f"git+{source.as_uri()}", env=pip_env)
    installed = next(venv.glob("lib/*/site-packages/improve"))
    assert files_of(from_git / "improve") == files_of(installed)
    shutil.rmtree(source)
    improve = venv / "bin/improve"

    test = "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
    tidy = "def total(prices):\n    return sum(prices)\n"
    empty.commit({"shop.py": f"import os\n\n\n{tidy}", "test_shop.py": test})
    run = call(improve, "run", "lint", "--json")
    assert (run.json["result"], run.column("verdict")) == ("ACHIEVED", ["keep"])
    assert empty.git("show", f"{run.json['branch']}:shop.py") == tidy.strip()

    demo = call(improve, "demo", cwd=empty.outside)
    assert "ACHIEVED" in demo.stderr
    assert {row["verdict"] for row in Project(empty.outside / "improve-demo").log()} == {
        "baseline",
        "keep",
        "revert",
    }


def test_coverage_works_with_a_pytest_older_than_7(empty, pip_env):
    call(sys.executable, "-m", "venv", empty.root / ".venv")
    call(empty.root / ".venv/bin/pip", "install", "pytest==6.2.5", "coverage", env=pip_env)
    test = "import shop\n\ndef test_{0}():\n    assert shop.{0}(1) == 3\n"
    source = "def one(x):\n    return x + 2\n\ndef two(x):\n    return x * 3\n"
    empty.commit({".gitignore": ".venv\n", "shop.py": source, "test_a.py": test.format("one")})
    worker = f"printf '{test.format('two')}' > test_b.py"
    run = empty.improve(
        "run", "coverage", "--goal", "coverage >= 100", "--worker-command", worker, "--json"
    )
    assert "the project's .venv is used" in run.stderr
    assert run.json["result"] == "ACHIEVED" and run.json["iterations"][1]["mutants"]
