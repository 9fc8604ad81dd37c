"""The presets that run code of improve's beside the tests, with the real test runners."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from improve import inject
from improve.measure.output import read_output
from improve.process import Exit
from improve.recipe.presets import preset

NODE = shutil.which("node")  # found now, because a test gets a PATH without it
needs_node = pytest.mark.skipif(NODE is None, reason="needs Node")

PYTHON_TESTS = """\
import os, sys, tempfile, unittest

def run_a_failing_suite():
    test = unittest.FunctionTestCase(lambda: 1 / 0)
    unittest.TestSuite([test]).run(unittest.TestResult())

class Sums(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        {fixture}

    def test_first(self):
        {first}

    def test_second(self):
        pass
"""
BOTH = ["test_sums.py::Sums::test_first", "test_sums.py::Sums::test_second"]


@pytest.fixture
def measure(tmp_path):
    """Run a preset's command on some files, and give the reading."""
    tools = tmp_path / "injected tools"
    project = tmp_path / "project"
    tools.mkdir()
    project.mkdir()
    inject.install(tools)
    if NODE:
        (tools / "node").symlink_to(NODE)
    path = os.pathsep.join([str(Path(sys.executable).parent), str(tools), os.environ["PATH"]])

    def run(name, files, **variables):
        for file, text in files.items():
            (project / file).write_text(text)
        env = {"PATH": path, "PYTHONPATH": str(tools), "IMPROVE_INJECTED": str(tools), **variables}
        output = tmp_path / "output"
        with output.open("wb") as sink:
            ended = subprocess.run(
                ["sh", "-c", preset(name).command],
                cwd=project,
                env=env,
                stdout=sink,
                stderr=sink,
                timeout=60,
                check=False,
            )
        return read_output(preset(name), output, Exit(ended.returncode, 0), folder=project)

    return run


def python_tests(fixture="pass", first="pass"):
    return {"test_sums.py": PYTHON_TESTS.format(fixture=fixture, first=first)}


def node_tests(body):
    text = f'require("node:test")("first", async () => {{ {body} }});\n'
    return {"package.json": "{}", "sums.test.js": text}


def test_an_exit_in_a_class_fixture_gives_no_reading(measure):
    reading = measure("unittest", python_tests(fixture="sys.exit(0)"))
    assert "stopped before it had run every test" in reading.error


def test_names_do_not_depend_on_the_working_folder(measure):
    leaves = "with tempfile.TemporaryDirectory() as folder: os.chdir(folder)"
    assert list(measure("unittest", python_tests(first=leaves)).passed) == BOTH


@pytest.mark.parametrize("place", ["fixture", "first"])
def test_a_suite_that_the_tests_run_themselves_is_not_counted(measure, place):
    reading = measure("unittest", python_tests(**{place: "run_a_failing_suite()"}))
    assert (list(reading.passed), reading.metrics["fail"]) == (BOTH, 0)


def test_only_the_chosen_tests_run(measure, tmp_path):
    chosen = tmp_path / "chosen.json"
    chosen.write_text(json.dumps(BOTH[1:]))
    reading = measure("unittest", python_tests(first="self.fail()"), IMPROVE_ONLY_TESTS=str(chosen))
    assert (list(reading.passed), reading.metrics["fail"]) == (BOTH[1:], 0)


@needs_node
def test_a_node_test_that_exits_fails_its_file(measure):
    reading = measure("node-test", node_tests("process.exit(0);"))
    assert reading.metrics == {"pass": 0, "fail": 1}
    assert list(reading.failed) == ["sums.test.js"]


@needs_node
def test_a_process_that_a_node_test_forks_may_exit(measure):
    forks = """
        const child = require("node:child_process").fork("cli.js", { stdio: "ignore" });
        const [code] = await require("node:events").once(child, "exit");
        require("node:assert").equal(code, 0);
    """
    files = node_tests(forks) | {"cli.js": 'require("node:test"); process.exit(0);'}
    assert measure("node-test", files).metrics == {"pass": 1, "fail": 0}


@needs_node
def test_a_plain_node_script_may_exit(measure):
    files = {"package.json": "{}", "sums.test.js": "process.exit(0);"}
    assert measure("node-test", files).metrics == {"pass": 1, "fail": 0}
