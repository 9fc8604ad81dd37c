"""Commits are signed where the user's git signs."""

import shutil
import subprocess

import pytest

from tests.support.nights import exported, imported, night
from tests.support.project import scores


@pytest.fixture
def start_signing(project, isolated):
    if not (keygen := shutil.which("ssh-keygen", path=isolated["PATH"])):
        pytest.skip("needs ssh-keygen")
    key = project.outside / "key"
    subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    project.write({"../signers": f"* {project.read('../key.pub')}"})
    settings = {
        "commit.gpgSign": "true",
        "gpg.format": "ssh",
        "gpg.ssh.program": keygen,
        "gpg.ssh.allowedSignersFile": str(project.outside / "signers"),
        "user.signingKey": str(key),
    }
    return lambda: [project.git("config", "--global", *setting) for setting in settings.items()]


def signatures(repository, branch):
    return repository.git("log", "--format=%G?", f"main..{branch}").split()


def test_kept_and_rebuilt_commits_are_signed(project, gitlab, words, start_signing):
    gitlab.person(words, {"words/a": "almond\napple\n"})
    gitlab.person("main", {"words/m": "melon\n"})
    start_signing()
    night(project, "c=cherry")
    assert project.improve("pr").code == 0
    assert signatures(gitlab, words) == ["G"] * 4


def test_the_job_that_imports_signs_once(project, gitlab, start_signing):
    project.run(scores(12, 15), "--max-iterations=2")
    file = exported(project)
    start_signing()
    done = imported(gitlab, file).json
    assert signatures(gitlab, done["branch"]) == ["G", "G"]
    assert f"--head {gitlab.tip(done['branch'])[:12]}" in done["body"]
    project.git("config", "--global", "user.name", "Another")  # so that a new copy would differ
    assert imported(gitlab, file).json["result"] == "unchanged"
    project.git("config", "--global", "commit.gpgSign", "false")
    assert imported(gitlab, file).json["result"] == "unchanged"


def test_a_signer_that_fails_costs_no_work_and_is_reported_once(project):
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", "false")
    run = project.run(scores(12, 20))
    assert run.code == 0 and run.stderr.count("The commits are not signed") == 1
