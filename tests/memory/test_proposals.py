import re

import pytest

from tests.support.tasks import task, write_plan

FILE = "CLAUDE_IMPROVEMENTS.md"


def teach(project, *rules):
    return [project.improve("memory", "add", rule).stdout.split()[1].rstrip(",") for rule in rules]


@pytest.mark.parametrize(
    "text",
    [
        "# Rules\n\n- Use npm, not pnpm.\n- Be kind.\n",
        "# Rules\r\n\r\n- Be kind.\r\n* Use npm, not pnpm\r\n",
        "Use npm, not pnpm",
        "\ufeff- Use npm, not pnpm\n",
        "**Use npm, not pnpm**\n",
        "\ufeff# Rules\n1. Use npm, not pnpm\n\n```\ncode\n```",
    ],
)
def test_the_patches_apply_alone_and_together_and_a_contradiction_is_replaced(project, text):
    project.commit({"CLAUDE.md": text})
    teach(project, "Never commit to main", "Use pnpm, not npm", "Tests go in tests/")
    proposed = project.improve("propose")
    page = (project.root / FILE).read_bytes().decode()
    assert (
        "contradicts CLAUDE.md" in proposed.stdout
        and project.git("status", "--porcelain") == f"?? {FILE}"
    )
    patches = re.findall(r"````diff\n(.*?)````", page, re.DOTALL)
    assert len(patches) == 3
    for patch in patches:
        (project.outside / "one.patch").write_bytes(patch.encode())
        project.git("apply", "--check", project.outside / "one.patch")
    project.git("apply", FILE)
    now = (project.root / "CLAUDE.md").read_bytes().decode()
    assert "Use npm" not in now and now.count("\r\n") == now.count("\n") * ("\r" in text)
    assert now.startswith("\ufeff") == text.startswith("\ufeff") and "*Use" not in now
    assert {"- Never commit to main.", "- Tests go in tests/."} <= {*now.splitlines()}
    assert "already say" in project.improve("propose").stdout and not (project.root / FILE).exists()


def test_what_is_said_or_rejected_is_skipped_and_a_busy_line_is_not_replaced(project):
    project.commit(
        {"AGENTS.md": "- **Always use pnpm.**\n- Indent with spaces, not tabs. Keep lines short.\n"}
    )
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    *_, rejected = teach(
        project, "Use pnpm, not npm", "Indent with tabs, not spaces", "Never commit to main"
    )
    project.improve("memory", "reject", rejected)
    (proposal,) = project.improve("propose", "--json").json["proposals"]
    assert (proposal["file"], proposal["contradicts"][0]) == ("AGENTS.md", 2)
    project.git("apply", FILE)
    assert project.read("AGENTS.md").endswith(
        "Keep lines short.\n- Indent with tabs, not spaces.\n"
    )
    assert "already say" in project.improve("propose").stdout


def test_a_patch_is_not_taken_for_an_addition_because_of_the_text_that_it_quotes(project):
    project.commit({"CLAUDE.md": "- Use npm, not pnpm\n- A hunk starts with @@ -1,0 +1 @@\n"})
    teach(project, "Use pnpm, not npm")
    project.improve("propose")
    page = project.read(FILE)
    assert "-- Use npm, not pnpm\n+- Use pnpm, not npm.\n" in page
    assert "only adds the new rule" not in page


def test_work_ends_with_proposals_that_can_start_a_file_and_replace_none_of_the_users(project):
    teach(project, "Never commit to main", "Use pnpm, not npm")
    write_plan(project, task("A"))
    assert FILE in project.improve("work", "--worker-command", "touch A").stderr
    project.git("apply", FILE)
    assert len(project.read("CLAUDE.md").splitlines()) == 2
    teach(project, "Be brief")
    project.write({FILE: "mine"})
    assert project.improve("propose").code == 1 and project.read(FILE) == "mine"


@pytest.mark.parametrize("files", [{}, {"CLAUDE.md": "# Rules\n"}])
def test_lessons_that_find_no_room_are_counted(project, files):
    project.commit(files)
    teach(project, *(f"Leave the folder {name} alone" for name in "bcdefgh"))
    assert "run this again for 2 more lessons" in project.improve("propose").stdout
    project.git("apply", FILE)
    assert "run this again" not in project.improve("propose").stdout


def test_a_rejection_names_the_file_that_still_has_the_rule(project):
    project.commit({"AGENTS.md": "- Never commit to main.\n"})
    written, unwritten = teach(project, "Never commit to main", "Use pnpm, not npm")
    assert "AGENTS.md still has" in project.improve("memory", "reject", written).stdout
    assert "still has" not in project.improve("memory", "reject", unwritten).stdout
