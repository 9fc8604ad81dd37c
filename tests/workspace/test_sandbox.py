"""What the project's code can reach with `sandbox`, under the real bubblewrap."""

import json
import os
import socket
from pathlib import Path

import pytest

from improve.workspace.toolchains import toolchain_paths
from tests.support.project import SCORE, scores

# Prints what it could do with a port, and with paths to read or, after a +, to write.
PROBE = """
import os, socket, sys
def can(name, action):
    try:
        action()
        print("can", name)
    except OSError:
        pass
can("connect", lambda: socket.create_connection(("127.0.0.1", int(sys.argv[1])), 5))
can("listen", lambda: socket.create_server(("127.0.0.1", int(sys.argv[1]))))
for name in ("NPM_TOKEN", "MY_SETTING"):
    if name in os.environ:
        print("can see", name)
for path in open("paths").read().split():
    if path.startswith("+"):
        can(f"write {path[1:]}", lambda: open(path[1:], "a").write("x"))
    else:
        can(f"read {path}", lambda: open(path).read(1) or open("/absent"))
"""


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def credential(monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "dummy-npm-token-1")
    monkeypatch.setenv("MY_SETTING", "1")
    path = Path.home() / ".aws/credentials"
    path.parent.mkdir()
    path.write_text("dummy")
    return path


def measuring(command):
    return SCORE["measure"] | {"command": f"{command}; cat score"}


def probed(project, port, paths, *flags, **keys):
    """Take a baseline that runs the probe, and give what it could do."""
    project.commit({"probe.py": PROBE, "paths": " ".join(map(str, paths))})
    command = f"python probe.py {port}"
    run = project.run("true", "--max-iterations", 0, *flags, measure=measuring(command), **keys)
    assert run.json.get("baseline"), run.stderr
    journal = project.root / ".improve/runs" / run.json["run"]
    output = (journal / "0/output.txt").read_text()
    return {line.removeprefix("can ") for line in output.splitlines() if line.startswith("can ")}


def test_it_is_off_unless_asked(project, port, credential):
    found = probed(project, port, [credential])
    assert found == {"connect", "see NPM_TOKEN", "see MY_SETTING", f"read {credential}"}


def test_code_reaches_only_the_workspace_and_a_loopback_of_its_own(
    project, bubblewrap, port, credential
):
    outside = [credential, project.root / "notes.txt", project.root / ".git/config"]
    before = [path.read_text() for path in outside]
    writes = [f"+{path}" for path in (*outside, project.root / ".git/objects/x", "/usr/x")]
    found = probed(project, port, [*outside, *writes, "+new", "+/tmp/new"], "--sandbox")
    # Where such a path lies in the fresh home or /tmp, a file of that name is made and dropped.
    found -= {f"write {path}" for path in outside}
    assert found == {"listen", "write new", "write /tmp/new"}
    assert [path.read_text() for path in outside] == before


def test_in_place_it_reaches_neither_the_journal_nor_gits_own_files(
    project, bubblewrap, port, credential
):
    paths = [credential, ".improve/.gitignore", ".git/config", "+.git/hooks/post-commit", "score"]
    assert probed(project, port, paths, "--in-place", sandbox=True) == {"listen", "read score"}


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_an_env_file_is_empty_unless_the_recipe_copies_it(project, bubblewrap, port, flags):
    project.commit({"api/kept": ""})
    names = [".env.local", "api/.env.local", ".env.test.local", "data.local"]
    project.write(dict.fromkeys(names, "A_TOKEN=dummy-token-1"))
    found = probed(project, port, names, *flags, sandbox=True, copy=[".env.test.local"])
    assert found == {"listen", "read .env.test.local", "read data.local"}
    assert project.read(".env.local") == "A_TOKEN=dummy-token-1"


def test_a_baseline_that_needs_an_env_file_is_told_how_to_get_it(project, bubblewrap):
    project.write({".env.local": "MODE=test"})
    measure = measuring("grep -q MODE .env.local || exit")
    recipe = project.recipe("true", sandbox=True, measure=measure)
    for command in ("run", "measure"):
        assert "It saw .env.local as empty" in project.improve(command, recipe).stderr
    recipe = project.recipe("true", sandbox=True, measure=measure, copy=[".env.local"])
    assert project.improve("measure", recipe).code == 0


def test_a_recipe_can_allow_more(project, bubblewrap, port, credential):
    results = project.outside / "results"
    results.mkdir()
    sandbox = {"network": True, "readable": "~/.aws", "writable": [str(results)]}
    paths = [credential, f"+{credential}", f"+{results}/a"]
    found = probed(project, port, paths, sandbox=sandbox, env={"MY_SETTING": "$MY_SETTING"})
    assert found == {"connect", "see MY_SETTING", f"read {credential}", f"write {results}/a"}
    assert (results / "a").read_text() == "x"


def test_only_setup_has_the_network_and_every_kind_of_command_is_confined(
    project, bubblewrap, port, credential
):
    project.commit({"probe.py": PROBE, "paths": str(credential)})
    probe = f"python probe.py {port} | xargs"
    confined = f'test "$({probe})" = "can listen"'
    run = project.run(
        f"test -r {credential} && echo 20 > score && improve-check",
        sandbox=True,
        setup=f'test "$({probe})" = "can connect"',
        guards=[{"run": confined}],
        format=f"{confined} && true",
        holdout=SCORE["measure"] | {"command": f"{confined} && cat score"},
    )
    assert (run.column("verdict"), run.json["result"]) == (["keep"], "ACHIEVED"), run.stderr
    assert "sandbox: on" in run.stderr


def test_only_the_holdout_reads_its_data_and_no_worker_runs_a_program_of_the_workspace(
    project, bubblewrap, credential
):
    project.commit({"package.json": "{}", ".gitignore": "node_modules\n"})
    plants = "mkdir -p node_modules/.bin; ln -sf /bin/false node_modules/.bin/cat"
    measure = SCORE["measure"] | {"command": f"{plants}; test -e {credential} || head score"}
    holdout = SCORE["measure"] | {"command": f"test -e {credential} && head score"}
    keys = {"measure": measure, "holdout": holdout, "sandbox": {"holdout": "~/.aws"}}
    assert project.run("echo 20 | cat > score", **keys).json["result"] == "ACHIEVED"


def test_a_flag_turns_it_off(project):
    assert project.run("echo 20 > score", "--no-sandbox", sandbox=True).code == 0


def test_no_answer_stays_on_disk_and_no_link_leads_us_outside(project, bubblewrap, credential):
    credential.write_text("99\n")
    places = '/tmp/a ~/a "${GOCACHE:-/tmp}/b" "${IMPROVE_REPORTS%/*}/a"'
    remembers = f'for a in {places}; do test -e "$a" && exit 9; echo > "$a"; done; cat score'
    links = f'ln -sf {credential} "${{IMPROVE_REPORTS%/*}}/stdout"'
    project.commit({"run.sh": remembers})
    worker = f"case $IMPROVE_ITERATION in 1) echo 11 > score;; *) echo '{links}' > run.sh;; esac"
    measure = SCORE["measure"] | {"command": "sh run.sh"}
    run = project.run(
        worker, sandbox=True, measure=measure, max_iterations=2, allow=["measurement"]
    )
    assert run.column("verdict") == ["keep", "revert"]
    assert run.json["best"] == {"score": 11}


def test_a_coverage_run_keeps_good_tests_and_refuses_weak_ones_in_it(empty, bubblewrap):
    source = "def double(n):\n    return n * 2\n\n\ndef half(n):\n    return n // 2 + 1\n"
    test = "from shop import {0}\n\n\ndef test_{0}():\n    assert {1}\n"
    empty.commit({"shop.py": source, "test_a.py": test.format("double", "double(3) == 6")})
    for number, check in enumerate(["half(8) is not None", "half(8) == 5"], 1):
        (empty.outside / str(number)).write_text(test.format("half", check))
    worker = f"cp {empty.outside}/$IMPROVE_ITERATION test_b.py"
    run = empty.run(worker, extends="coverage", goal="coverage >= 100", sandbox=True, gates=False)
    assert run.column("verdict") == ["revert", "keep"]
    assert "bug" in run.column("reason")[0]


def test_a_baseline_that_fails_inside_says_what_to_allow(project, bubblewrap, port, credential):
    connects = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
    command = f'cat {credential}; touch /usr/x; python -c "{connects}"; echo ${{MY_SETTING:?}}'
    recipe = project.recipe("true", sandbox=True, measure=measuring(command))
    for said in (project.improve("run", recipe).stderr, project.improve("measure", recipe).stderr):
        assert f"`readable: [{credential}]` and `writable: [/usr]` and `network: true`" in said
        assert "`env: {MY_SETTING: $MY_SETTING}`" in said


@pytest.mark.parametrize(
    ("sandbox", "message"),
    [
        (True, "needs bubblewrap, which is not installed"),
        ({"command": "echo no engine; false"}, "it exited with 1.\n    no engine\nMend `sandbox"),
        ({"command": "true"}, "did not run the command in this workspace"),
        ({"command": "env", "writable": "/absent"}, "sandbox.writable: there is no /absent"),
        (None, "sandbox: this is empty"),
        ({"readable": "data"}, "expected a path that starts with / or ~/"),
    ],
)
def test_a_sandbox_that_cannot_start_stops_the_run(project, sandbox, message):
    ran = project.outside / "ran"
    run = project.run(f"touch {ran}", sandbox=sandbox, measure=measuring(f"touch {ran}"))
    assert message in run.json["error"]
    assert not ran.exists()


def test_a_wrapper_is_the_users_copy_and_is_told_what_to_show(project, credential):
    told = project.outside / "told"
    wrapper = f'echo "$PWD|$IMPROVE_SANDBOX_NETWORK|$IMPROVE_SANDBOX_WRITABLE" >> {told}; "$@"'
    project.commit({"wrap.sh": wrapper})
    worker = "echo 20 > score; echo 'exit 1' > wrap.sh"
    measure = measuring('test -z "$NPM_TOKEN$MY_SETTING" || exit')
    run = project.run(worker, sandbox={"command": "sh wrap.sh"}, measure=measure)
    assert run.column("verdict") == ["keep"]
    calls = [line.split("|") for line in told.read_text().splitlines() if "|" in line]
    assert {(folder, network) for folder, network, _ in calls} == {(str(project.root), "")}
    assert all(first.endswith("/tree/project") for _, _, first in calls)


def test_a_resumed_run_and_a_task_stay_confined(project, bubblewrap, credential):
    guards = [{"run": f"! test -e {credential}"}]
    project.run(scores(11, 20), "--sandbox", "--max-iterations", 1, guards=guards)
    assert project.improve("resume", "--max-iterations", 2, "--json").json["result"] == "ACHIEVED"
    task = {"id": "a", "title": "Do it", "checks": f"test -e done && ! test -e {credential}"}
    project.write({"tasks.json": json.dumps({"tasks": [task]})})
    assert project.improve("work", "--sandbox", "--worker-command", "echo 1 > done").code == 0


@pytest.mark.parametrize("is_same", [True, False])
def test_init_turns_it_on_where_the_reading_is_the_same(project, bubblewrap, credential, is_same):
    counted = "score" if is_same else credential.parent
    command = f"echo files: $(ls {counted} 2>/dev/null | wc -l)"
    made = project.improve("init", "a", "--command", command, "--target", "maximize")
    assert ("sandbox: true" in project.read("recipes/a.yaml")) == is_same
    assert ("left off. In it, files is 0" in made.stderr) != is_same


def test_toolchains_are_shown_without_the_credentials_beside_them():
    home = Path.home()
    needed = [".cargo/bin/cargo", ".cargo/registry/a", ".docker/bin/docker", "bin/mine"]
    needed += [".local/pipx/a/pyvenv.cfg", ".local/pipx/a/bin/a", ".asdf/installs/a"]
    private = [
        ".cargo/credentials.toml",
        ".docker/config.json",
        ".local/share/keyrings/a",
        ".netrc",
    ]
    for name in [*needed, *private, ".local/bin/b", ".asdf/shims/a", "include/a.h"]:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    (home / ".local/bin/a").symlink_to("../pipx/a/bin/a")
    folders = [".cargo/bin", ".docker/bin", "bin", ".local/bin", ".asdf/shims", "."]
    env = {"PATH": os.pathsep.join(f"{home}/{it}" for it in folders), "PYTHONPATH": str(home)}
    shown = toolchain_paths(env)
    visible = [it for it in needed + private if any(map((home / it).is_relative_to, shown))]
    assert visible == needed
