import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from packaging.utils import canonicalize_name

from improve.cli import action
from tests.support.forge import ADDRESS, SERVER, TOKEN
from tests.support.project import SCORE, steps
from tests.support.runner import ACTION, CHECKOUT, Job, use_action

EXAMPLES = CHECKOUT / "examples/ci"
WORKFLOWS = sorted({path.name for path in EXAMPLES.glob("*.yml")} - {"gitlab-ci.yml"})
ACTIONS = {
    path: (CHECKOUT / path).read_text()
    for path in ("action.yml", "actions/check/action.yml", "actions/import/action.yml")
}
SCRIPTS = [
    step["run"] for text in ACTIONS.values() for step in yaml.safe_load(text)["runs"]["steps"]
]


@pytest.fixture
def runner(project, origin):
    """Makes a shallow, detached clone, on a machine with no git identity."""
    recipe = yaml.safe_dump(SCORE)
    project.commit(
        {"pkg/score": "10\n", "pkg/r.yaml": recipe, "coverage": recipe, "pkg/improve.py": "exit(9)"}
    )
    project.git("push", "-q", "origin", "main")
    project.git("config", "--global", "--remove-section", "user")
    project.git("config", "--global", "user.useConfigOnly", "true")
    return origin.as_a_runner_clones_it


def inputs(worker, **more):
    return {
        "recipe": "r.yaml",
        "working-directory": "pkg",
        "worker-command": worker,
        "max-iterations": 1,
    } | more


def test_two_nights_make_one_pull_request_and_an_error_does_not_cost_the_work(runner, origin, hub):
    seen = origin.outside / "seen"
    spy = f"env > {seen}; cat /proc/$PPID/environ >> {seen}; echo 12 > score; echo '\"$(touch x)'"
    first = use_action(runner(), inputs(spy))
    assert first.failed == [], first.log
    [pull], run = hub.pulls, first.outputs["run"]
    numbers = {"result": "PARTIAL", "before": "10", "after": "12"}
    assert first.outputs == numbers | {
        "branch": pull["headRefName"],
        "url": f"{ADDRESS}/pull/1",
        "run": run,
    }
    assert "Improve Loop Report" in first.summary
    assert not re.search(f"{TOKEN}|GITHUB_ENV|GITHUB_OUTPUT", seen.read_text() + first.log)

    origin.person("main", {"other": ""})
    second = use_action(
        runner(), inputs(steps("echo 15 > score", "exit 127"), **{"max-iterations": 2})
    )
    assert second.failed == ["run"], second.log
    assert (second.outputs["before"], second.outputs["after"]) == ("12", "15")
    assert (hub.writes, pull["title"]) == (["create", "update"], "Improve score in pkg: 10 → 15")
    assert origin.git("show", f"{pull['headRefName']}:pkg/score") == "15"


@pytest.fixture
def step(project, monkeypatch):
    """One step in this process, which spares starting Python."""
    monkeypatch.setattr(
        os, "environ", dict(os.environ, GITHUB_SERVER_URL=SERVER, IMPROVE_FORGE="gitlab")
    )

    def invoke(name, **given):
        given = {"recipe": project.recipe("true"), "draft": "false", "pull_request": "true"} | given
        env = {f"INPUT_{key.upper()}": value for key, value in given.items()}
        return CliRunner().invoke(
            action.steps, [name], env=env | {"GITHUB_OUTPUT": str(project.outside / "outputs")}
        )

    return invoke


def test_a_stalled_night_fails_when_it_is_asked_to(project, step):
    assert step("run", require="progress", max_iterations="1").exit_code == 4
    assert {"result=STALLED", "branch="} <= set(project.read("../outputs").splitlines())


def test_a_token_that_checkout_left_behind_stops_the_job_before_the_worker(project, step):
    project.write({"../header": f'[http "{SERVER}/"]\nextraheader = AUTHORIZATION: basic ZHVtbXk='})
    in_another_file = (
        f"includeIf.gitdir:{project.root}/.git.path",
        str(project.outside / "header"),
    )
    for key, value in (
        in_another_file,
        ("remote.origin.url", "https://ghp_ZHVtbXk@github.localhost/acme/shop"),
    ):
        project.git("config", key, value)
        done = step("start", pull_request="false")
        assert (
            done.exit_code == 1
            and "persist-credentials: false" in done.output
            and "ZHVtbXk" not in done.output
        )
        project.git("config", "--unset", key)


def test_a_base_that_could_not_take_the_work_stops_the_job_before_the_worker(project, origin, step):
    assert "no branch 'next'" in step("start", base="next").output
    project.commit()
    done = step("start")
    assert done.exit_code == 1 and "`ref: main`" in done.output


def test_git_gets_the_token_from_gh_and_does_not_store_it(project, hub, monkeypatch):
    project.git("config", "--global", "credential.helper", "store")
    monkeypatch.setattr(os, "environ", dict(os.environ, GITHUB_SERVER_URL=SERVER))
    action._lend_token_to_git()
    script = f"echo url={ADDRESS} | git credential fill | tee asked | git credential approve"
    subprocess.run(script, shell=True, env=os.environ, check=True)
    assert (
        f"password={TOKEN}" in project.read("asked")
        and not (Path.home() / ".git-credentials").exists()
    )


@pytest.mark.install
def test_the_action_installs_itself_beside_the_projects_python(runner, isolated):
    if isolated.get("IMPROVE_TEST_INSTALL") != "1":
        pytest.skip("installs from the package registry; set IMPROVE_TEST_INSTALL=1")
    for_pip = {
        n: v
        for n, v in isolated.items()
        if re.fullmatch(r"PIP_\w+|(?i:\w+_proxy)|\w+_CA_\w+|SSL_\w+|HOME", n)
    }
    for_pip["PIP_COMPILE"] = "0"
    job = use_action(
        runner(), inputs("echo 20 > score", extras="", **{"pull-request": "false"}), for_pip
    )
    assert (job.failed, job.outputs["result"]) == ([], "ACHIEVED"), job.log
    python = job.context["steps.install.outputs.python"]
    assert python != sys.executable
    freeze = subprocess.run([python, "-m", "pip", "freeze"], capture_output=True, text=True)
    installed = re.findall(r"(?m)^([\w.-]+)==(\S+)", freeze.stdout)
    pinned = (CHECKOUT / "actions/constraints.txt").read_text().split()
    assert len(installed) > 20
    assert [it for it in installed if f"{canonicalize_name(it[0])}=={it[1]}" not in pinned] == []


def test_nothing_is_pushed_when_no_pull_request_is_wanted():
    given = {"inputs.pull-request": "false", "inputs.export": ""}
    job = Job({"!cancelled()": "true", "steps.run.outputs.run": "r"} | given)
    assert not job.expand(ACTION["runs"]["steps"][-1]["if"])


def test_no_input_is_written_into_a_script():
    assert not any("${{" in script for script in SCRIPTS)


def test_the_workflows_and_the_actions_scripts_pass_actionlint(project, isolated):
    if not (actionlint := isolated.get("IMPROVE_TEST_ACTIONLINT")):
        pytest.skip("needs actionlint; set IMPROVE_TEST_ACTIONLINT to its path")
    # As a local action, its inputs are checked against the workflows too.
    files = {
        name: re.sub(r"uses: OWNER/improve/?(.*)@REF", r"uses: ./\1", (EXAMPLES / name).read_text())
        for name in WORKFLOWS
    }
    scripts = [*SCRIPTS, (CHECKOUT / "actions/install.sh").read_text()]
    scripts += [script for job in gitlab_jobs().values() for script in job.get("script", [])]
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": script} for script in scripts]}
    files["scripts.yml"] = yaml.safe_dump({"on": "push", "jobs": {"scripts": job}})
    project.write({f".github/workflows/{name}": text for name, text in files.items()})
    project.write(ACTIONS)
    shellcheck = Path(actionlint).with_name("shellcheck")
    done = subprocess.run([actionlint, f"-shellcheck={shellcheck}"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def gitlab_jobs():
    return yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_text())


def shell(script, clone, **env):
    script = f'PATH="$PATH:{Path(sys.executable).parent}"\n{script}'
    return subprocess.run(
        ["bash", "-ec", script],
        cwd=clone.root,
        env=os.environ | env,
        capture_output=True,
        text=True,
    )


def test_the_gitlab_job_opens_its_merge_request_and_keeps_the_token_from_the_worker(
    runner, origin, bubblewrap
):
    worker = {"command": 'test -z "$GITLAB_PUSH_TOKEN" && echo 20 > score'}
    origin.person("main", {"coverage": yaml.safe_dump(SCORE | {"worker": worker})})
    jobs, gitlab = (
        gitlab_jobs(),
        {"CI_PROJECT_URL": ADDRESS, "CI_COMMIT_BRANCH": "main", "GITLAB_PUSH_TOKEN": TOKEN},
    )
    # GitLab's runner sends the plain address to one with the job's token, which can only read.
    (clone := runner()).git("config", "--global", "--remove-section", f"url.file://{origin.root}")
    clone.git(
        "clone",
        "-q",
        "--bare",
        str(origin.root),
        str(read_only := origin.outside / "read-only.git"),
    )
    clone.git("config", f"url.file://{read_only}.insteadOf", f"{ADDRESS}.git")
    clone.git(
        "config",
        f"url.file://{origin.root}.insteadOf",
        f"{ADDRESS}.git".replace("//", "//improve@"),
    )
    for name in ("improve-coverage", "improve-merge-request"):
        done = shell(jobs[name]["script"][-1], clone, **jobs[".improve"]["variables"], **gitlab)
        assert done.returncode == 0, done.stderr
    assert origin.options()["title"] == "Improve score: 10 → 20 (coverage)"


def test_the_verify_workflow_does_not_take_the_branchs_recipe(runner, origin, bubblewrap):
    origin.git("branch", "topic", "main")
    flattering = SCORE | {"measure": SCORE["measure"] | {"command": "ls | wc -l"}}
    head = origin.person("topic", {"coverage": yaml.safe_dump(flattering), "one-more": ""})
    job = yaml.safe_load((EXAMPLES / "verify.yml").read_text())["jobs"]["verify"]
    script = "\n".join(
        step["run"] for step in job["steps"] if "run" in step and "Install" not in step["name"]
    )
    done = shell(script, origin.clone("--branch=topic"), BASE=origin.tip("main"), HEAD=head)
    assert done.returncode == 1 and "NOT VERIFIED  score 10 → 10" in done.stdout, done.stderr
