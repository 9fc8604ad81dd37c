import os

import pytest

from improve.checks.scope import Scope
from improve.process import Shell
from improve.project.instructions import project_instructions
from improve.workers.api import tools
from improve.workers.api.chat import ChatToolCall
from improve.workers.api.files import WorkspaceFiles
from improve.workers.api.requests import Clock
from improve.workers.api.running_bill import RunningBill, read_bill
from improve.workers.base import Bill


@pytest.fixture
def use(empty):
    files = WorkspaceFiles(empty.root, empty.root, Scope(""), hidden=["recipe.yaml"])
    box = tools.Toolbox(files, Clock(Shell(), 60), job=object())
    return lambda tool, **arguments: box.run(ChatToolCall("id", tool, arguments)).text


def test_an_edit_keeps_line_endings_and_mode(empty, use):
    empty.write({"run.sh": b"a\r\nb\r\nb\r\n"})
    path = empty.root / "run.sh"
    path.chmod(0o755)
    assert "occurs 2 times" in use("edit", path="run.sh", old="b", new="c")
    use("edit", path="run.sh", old="a\nb", new="c\nd")
    assert path.read_bytes() == b"c\r\nd\r\nb\r\n" and os.access(path, os.X_OK)


def test_a_byte_order_mark_is_not_shown_and_an_edit_keeps_it(empty, use):
    empty.write({"marked": b"\xef\xbb\xbfold\n"})
    assert use("search", pattern="^old") == "marked:1: old"
    use("edit", path="marked", old="old", new="new")
    assert (empty.root / "marked").read_bytes() == b"\xef\xbb\xbfnew\n"


def test_the_model_sees_the_tools_by_their_short_names():
    described = tools.Toolbox(files=None, clock=None, job=object()).described()
    names = ["list", "search", "read", "edit", "write", "delete", "rename", "check", "show"]
    assert [tool["name"] for tool in described] == names
    assert [tool["parameters"]["title"].lower() for tool in described] == names


def test_files_are_created_listed_and_deleted(empty, use):
    empty.write(
        {".gitignore": "build/\n", "build/out": "", "recipe.yaml": "", ".env.local": "", "old": ""}
    )
    use("write", path="a/b/new.py", text="")
    use("delete", path="old")
    assert use("list") == ".gitignore\na/b/new.py"
    assert use("list", path="build") == "build/out"


def test_a_rename_makes_folders_and_replaces_nothing(empty, use):
    empty.write({"old": "text", "taken": "", "recipe.yaml": ""})
    assert "exists already" in use("rename", old="old", new="taken")
    assert "is private" in use("rename", old="recipe.yaml", new="shown")
    assert use("rename", old="old", new="a/b/new") == "Renamed."
    assert empty.read("a/b/new") == "text" and not (empty.root / "old").exists()


def test_results_are_bounded(empty, use):
    empty.write({"long": ("x" * 5000 + "\n") * 300})
    for text in (use("read", path="long"), use("search", pattern="x")):
        assert len(text) < 21_000 and "There is more" in text
    assert use("read", path="long", start=300).startswith("300\txxx")


def test_odd_files_and_names_are_errors_for_the_model(empty, use):
    empty.write({"binary": b"\0", "latin": b"caf\xe9"})
    os.mkfifo(empty.root / "pipe")
    (empty.root / "loop").symlink_to("loop")
    for path in ("binary", "pipe", "loop", "missing", ".", "a\0b", "\ud800", "x" * 5000):
        assert use("read", path=path).startswith("Error")
    assert use("edit", path="latin", old="caf", new="tea").startswith("Error")
    assert use("search", pattern="caf") == "latin:1: caf\ufffd"


def test_a_bad_or_slow_pattern_is_an_error_for_the_model(empty, use, monkeypatch):
    monkeypatch.setattr(tools, "SEARCH_SECONDS", 0.05)
    empty.write({"text": "a" * 100 + "!"})
    assert "invalid" in use("search", pattern="(")
    assert "too long" in use("search", pattern="(a|aa)+$")


def test_a_reply_without_token_counts_makes_the_bill_unknown(tmp_path):
    RunningBill(tmp_path, "claude-haiku-4-5", None).add(None)
    assert read_bill(tmp_path) == Bill()


def test_instructions_are_read_once_and_not_through_a_link_to_a_secret(empty):
    empty.write({"AGENTS.md": "top", "app/AGENTS.md": "near", ".env": "secret"})
    (empty.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (empty.root / "app/CLAUDE.md").symlink_to("../.env")
    texts = project_instructions(empty.root, "app/")
    assert [text.split()[-1] for text in texts] == ["top", "near"]
