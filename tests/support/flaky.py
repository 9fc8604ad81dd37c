"""A test suite in shell, whose results a test lays down in advance."""


def suite(project, *draws, otherwise="ok"):
    """Give a measure whose test `dice` has these results in turn, and that counts its own runs.

    The test `steady` fails if there is a file `bug`. The metric `score` is the file `score`.
    """
    outside = project.outside
    (outside / "draws").write_text("".join(f"{draw}\n" for draw in draws))
    (outside / "runs").write_text("")
    command = f"""
        echo >> {outside}/runs
        draw=$(sed -n "$(wc -l < {outside}/runs)p" {outside}/draws)
        results=$(echo "${{draw:-{otherwise}}} dice"; test -e bug && printf 'not '; echo ok steady)
        echo "$results"
        echo "$(echo "$results" | grep -c ^ok) passed, $(echo "$results" | grep -c ^not) failed"
        cat score
    """
    return {
        "command": command,
        "patterns": {"score": r"^(\d+)$", "pass": r"(\d+) passed", "fail": r"(\d+) failed"},
        "passed": "^ok (.*)",
        "failed": "^not ok (.*)",
        "noise": "none",
    }


def runs(project):
    return (project.outside / "runs").read_text().count("\n")


def fails_on(project, *numbers):
    """Give a command that fails on these of its runs, counted from 1."""
    tally = project.outside / "runs"
    tally.write_text("")
    failing = "|".join(map(str, numbers))
    return f"echo >> {tally}; case $(($(wc -l < {tally}))) in {failing}) exit 1;; esac"
