"""`improve hooks install` and `uninstall`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from improve.memory import settings

LOCAL = Path(".claude/settings.local.json")
THEIRS = {"hooks": [{"type": "command", "command": "echo improve hook"}]}
FILES = {
    "blank": b"",
    "empty": b"{ }",
    "empty lists": b'{"hooks": {"SessionStart": []}}',
    "one line": json.dumps(
        {"hooks": {"PostToolUse": [THEIRS], "Stop": [THEIRS]}, "model": "}]"}
    ).encode(),
    "from Windows": '\ufeff{\r\n\t"env": {"A": "é\\u00e9", "B": 1.50}\r\n}\r\n'.encode(),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_install_merges_once_and_uninstall_restores_every_byte(empty, content):
    empty.write({LOCAL: content})
    assert "Added" in empty.improve("hooks", "install").stdout
    installed, expected = LOCAL.read_bytes(), json.loads(content or "{}")
    for event, group in settings.groups(settings.command()).items():
        expected.setdefault("hooks", {}).setdefault(event, []).append(group)
    assert json.loads(installed) == expected
    assert installed.count(b"\r\n") == (installed.count(b"\n") if b"\r" in content else 0)
    assert "already" in empty.improve("hooks", "install").stdout and LOCAL.read_bytes() == installed
    assert "Removed" in empty.improve("hooks", "uninstall").stdout and LOCAL.read_bytes() == content
    assert "not in" in empty.improve("hooks", "uninstall").stdout


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ((), LOCAL),
        (("--project",), ".claude/settings.json"),
        (("--user",), "~/.claude/settings.json"),
    ],
)
def test_a_file_that_we_made_is_removed(empty, flags, name):
    path = Path(name).expanduser()
    assert empty.improve("hooks", "install", *flags).code == 0 and path.exists()
    assert empty.improve("hooks", "uninstall", *flags).code == 0 and not path.parent.exists()


def test_the_locale_does_not_matter(empty):
    empty.write({LOCAL: FILES["from Windows"]})
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with empty.spawn("hooks", "install", env=ascii_only) as process:
        assert "Added" in process.communicate()[0]


def test_later_edits_outlive_uninstall(empty):
    empty.write({LOCAL: FILES["from Windows"]})
    empty.improve("hooks", "install")
    LOCAL.write_bytes(LOCAL.read_bytes().replace(b"1.50", b"2.50"))
    empty.improve("hooks", "uninstall")
    assert LOCAL.read_bytes() == FILES["from Windows"].replace(b"1.50", b"2.50")


def test_a_hook_added_to_our_group_stays(empty):
    empty.improve("hooks", "install")
    data = json.loads(LOCAL.read_text())
    data["hooks"]["PreCompact"][0]["hooks"] += THEIRS["hooks"]
    LOCAL.write_text(json.dumps(data))
    empty.improve("hooks", "uninstall")
    assert json.loads(LOCAL.read_text()) == {"hooks": {"PreCompact": [THEIRS]}}


def test_a_moved_installation_replaces_the_old_command(empty):
    settings.install(LOCAL, f"PATH=/gone {settings.CALL}")
    empty.improve("hooks", "install")
    assert "/gone" not in LOCAL.read_text()
    empty.improve("hooks", "uninstall")
    assert not LOCAL.exists()


def test_a_link_and_its_mode_are_kept(empty):
    empty.write({"dotfile": "{}\n", ".claude/other": ""})
    os.chmod("dotfile", 0o600)
    LOCAL.symlink_to("../dotfile")
    for action in ("install", "uninstall"):
        empty.improve("hooks", action)
        assert LOCAL.is_symlink() and LOCAL.stat().st_mode & 0o777 == 0o600
        assert ("hooks" in empty.read("dotfile")) == (action == "install")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n"a": 1,}', ":2: this is not valid JSON. Remove the comma"),
        (b"{\n// mine\n}", "JSON has no comments"),
        (b'{\n"a": "\xe9"}', ":2: this is not UTF-8"),
        (b"[]", "expected an object"),
        (b'{"hooks": {"PreCompact": {}}}', "PreCompact: expected a list"),
    ],
)
def test_a_file_that_is_not_settings_is_refused(empty, content, message):
    empty.write({LOCAL: content})
    for action in ("install", "uninstall"):
        outcome = empty.improve("hooks", action)
        assert outcome.code == 1 and message in outcome.stderr and LOCAL.read_bytes() == content


def test_the_command_needs_no_path_and_never_exits_2(tmp_path, monkeypatch):
    script = tmp_path / "it's here" / "improve"
    script.parent.mkdir()
    script.write_text('#!/bin/sh\necho "$1"; echo noise >&2; exit 2\n')
    script.chmod(0o755)
    monkeypatch.setattr("sys.argv", [str(script)])
    done = subprocess.run(settings.command(), shell=True, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"hook\n", b"")


def test_the_plugin_carries_the_same_hooks():
    groups = settings.groups(f'PATH="$PATH:$HOME/.local/bin" {settings.CALL}')
    plugin = json.loads((Path(__file__).parents[2] / "plugin/hooks/hooks.json").read_text())
    assert plugin == {"hooks": {event: [group] for event, group in groups.items()}}
