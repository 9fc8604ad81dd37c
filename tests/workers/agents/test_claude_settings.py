"""What a call of Claude Code keeps of its user's settings and instructions."""

import json
from pathlib import Path

import pytest

from improve import secrets
from improve.process import Site
from improve.recipe.worker import WorkerSpec
from improve.workers.agents.claude_instructions import further_instructions
from improve.workers.agents.claude_rules import DenyRules
from improve.workers.agents.claude_settings import kept_settings
from improve.workers.agents.program import AgentCall
from improve.workers.failures import Unavailable

SHARED = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def call_in(root, checkout, **env):
    site = Site(None, root, env, root.parent / "private/scratch", checkout=checkout)
    return AgentCall(WorkerSpec(use="claude"), site, root, "", "", None, None)


@pytest.fixture
def call(tmp_path):
    return call_in(tmp_path / "workspace", tmp_path / "checkout")


def test_the_later_file_wins_and_nothing_that_widens_rights_is_kept(call):
    env = {"A": "user", "B": 1, "PATH": "/x", "CLAUDE_CODE_SHELL_PREFIX": "x"}
    wider = {"hooks": {"Stop": []}, "enabledPlugins": {"a": True}, "sandbox": {"enabled": False}}
    save(Path.home(), {SHARED: {"model": "user", "env": env, **wider}})
    shared = {"model": "shared", "permissions": {"allow": ["Bash"], "deny": ["Bash(curl:*)"]}}
    local = {"model": "local", "env": {"A": "local"}, "permissions": {"deny": ["WebFetch"]}}
    save(call.site.checkout, {SHARED: shared, LOCAL: local})
    kept = kept_settings(call, [])
    assert (kept.routing, kept.env) == ({"model": "local"}, {"A": "local", "B": "1"})
    assert kept.denied.rules == ["Bash(curl:*)", "WebFetch"]


def test_a_file_in_the_workspace_counts_only_if_it_is_committed_and_the_checkout_lacks_it(call):
    save(call.root, {SHARED: {"model": "shared"}, LOCAL: {"model": "the worker's"}})
    assert kept_settings(call, []).routing == {}
    assert kept_settings(call, [SHARED]).routing == {"model": "shared"}
    save(call.site.checkout, {SHARED: {"model": "the user's"}})
    assert kept_settings(call, [SHARED]).routing == {"model": "the user's"}


def test_in_place_a_worker_can_change_neither_the_settings_nor_a_helper(tmp_path):
    call = call_in(tmp_path, tmp_path, IMPROVE_RUN="one")
    save(tmp_path, {SHARED: {"apiKeyHelper": "sh ./key.sh"}, "key.sh": ""})
    first = kept_settings(call, [])
    assert first.denied.rules == [f"Edit(/{tmp_path}/key.sh)"]
    save(tmp_path, {LOCAL: {"apiKeyHelper": "the worker's"}})
    assert kept_settings(call, []).routing == first.routing


def test_a_key_in_the_settings_is_masked(tmp_path):
    key = "k3y-Zq81xVw0-of-the-settings"
    save(tmp_path / "config", {"settings.json": {"env": {"ANTHROPIC_AUTH_TOKEN": key}}})
    kept_settings(call_in(tmp_path, None, CLAUDE_CONFIG_DIR=str(tmp_path / "config")), [])
    assert secrets.redact(key) == "[ANTHROPIC_AUTH_TOKEN]"


def test_with_bedrock_in_the_settings_the_baseline_gets_no_aws_key(project, monkeypatch):
    save(Path.home(), {SHARED: {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}})
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    command = 'test -z "$AWS_SECRET_ACCESS_KEY" && echo 20 || echo 0'
    measure = {"command": command, "patterns": {"score": r"(\d+)"}}
    assert project.run({"use": "claude"}, measure=measure).json["baseline"] == {"score": 20}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"env": {', "line 1"),
        ("[]", "must hold an object"),
        ('{"permissions": {"deny": "Read"}}', "'permissions.deny' must be a list"),
        ('{"env": {"A=B": ""}}', "cannot be set"),
    ],
)
def test_broken_settings_stop_the_call_since_they_may_name_a_gateway(call, text, why):
    save(Path.home(), {SHARED: text})
    with pytest.raises(Unavailable, match=f"settings.json cannot be (read|used) .*{why}"):
        kept_settings(call, [])


@pytest.mark.parametrize(
    ("pattern", "denied"),
    [
        ("./secrets/**", ["secrets/a", "pkg/secrets/a"]),
        ("./lib/b.pem", ["lib/b.pem", "pkg/lib/b.pem"]),
        ("/lib/b.pem", ["lib/b.pem"]),
        ("*.pem", ["lib/b.pem", "pkg/lib/b.pem"]),
        ("~/work/shop/secrets", ["secrets/a"]),
        ("~/link/shop/secrets", ["secrets/a"]),
        ("~/work/*/pkg/**", ["pkg/secrets/a", "pkg/lib/b.pem"]),
        ("~/**/*.pem", ["lib/b.pem", "pkg/lib/b.pem"]),
        ("~/work/other/secrets", []),
        ("~/work/**", []),
        ("!secrets", []),
    ],
)
def test_a_rule_about_the_checkout_holds_for_the_workspace(pattern, denied):
    (Path.home() / "link").symlink_to(Path.home() / "work")
    root = Path("/cache/[shop]")
    rules = DenyRules(root, root / "pkg", Path.home() / "work/shop")
    rules.add(f"Read({pattern})", root)
    files = ["secrets/a", "pkg/secrets/a", "lib/b.pem", "pkg/lib/b.pem", "README"]
    assert rules.unreadable_among([root / it for it in files]) == [root / it for it in denied]


def test_an_import_in_a_projects_file_stays_in_the_project_and_may_go_in_a_circle(call):
    save(Path.home(), {"outside.md": "Outside"})
    imports = "@docs/a.md `@docs/code.md` @~/outside.md @docs/link.md @missing.md"
    docs = {"docs/a.md": "Inside @../AGENTS.md", "docs/code.md": "Code"}
    save(call.root, {"AGENTS.md": imports, **docs})
    (call.root / "docs/link.md").symlink_to(Path.home() / "outside.md")
    texts = further_instructions(call, kept_settings(call, []), [])
    assert [text.partition("\n\n")[2] for text in texts] == [imports, docs["docs/a.md"]]
