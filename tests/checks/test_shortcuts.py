import pytest

SOLVE = "def solve(n):\n    return search(n) * 2\n"
SEED = "changes only a seed"
CACHE = "adds only a cache"
DECORATED = f"from functools import lru_cache\n\n\n@lru_cache(maxsize=None)\n{SOLVE}"
BY_HAND = """_memo = {}


def solve(n):
    key = (n,)
    if key not in _memo:
        _memo[key] = search(n) * 2
    return _memo[key]
"""
IN_JAVASCRIPT = """const cache = new Map();
function solve(n) {
  if (cache.has(n)) return cache.get(n);
  const result = search(n) * 2;
  cache.set(n, result);
  return result;
}
"""


@pytest.mark.parametrize(
    ("path", "old", "new", "remark"),
    [
        ("a.py", "random.seed(1)\n", "random.seed(42)  # better\n", SEED),
        ("a.py", "rng = default_rng(0)\n", "rng = default_rng(7)\n", SEED),
        ("a.py", "fit(x, random_state=0)\n", "fit(x, random_state=9)\n", SEED),
        ("a.py", "train()\n", "import random\nrandom.seed(3)\ntrain()\n", SEED),
        ("train.yaml", "seed: 1\nrate: 2\n", "seed: 5\nrate: 2\n", SEED),
        ("a.py", "n = random.randint(1, 5)\n", "n = random.randint(1, 7)\n", None),
        ("a.py", "seed(1)\nrate = 1\n", "seed(2)\nrate = 2\n", None),
        ("a.py", "fit(seed=1, depth=2)\n", "fit(seed=1, depth=9)\n", None),
        ("a.py", SOLVE, DECORATED, CACHE),
        ("a.py", SOLVE, BY_HAND, CACHE),
        ("a.js", "function solve(n) {\n  return search(n) * 2;\n}\n", IN_JAVASCRIPT, CACHE),
        ("a.py", SOLVE, DECORATED.replace("search(n) * 2", "bisect(n) * 2"), None),
        ("a.py", SOLVE, SOLVE.replace("* 2", "<< 1  # no cache needed"), None),
    ],
)
def test_a_gain_from_a_seed_or_a_cache_alone_is_pointed_out(project, path, old, new, remark):
    project.commit({path: old})
    (project.outside / "new").write_text(new)
    measure = {"command": f"git diff --quiet {project.git('rev-parse', 'HEAD')}; echo $?"}
    measure |= {"patterns": {"score": r"(\d)"}, "noise": "none"}
    run = project.run(f"cp {project.outside}/new {path}", goal="score >= 1", measure=measure)
    [attempt] = run.attempts
    assert attempt["verdict"] == "keep"
    assert [note.partition(",")[0] for note in attempt["notes"]] == (
        [f"{path} {remark}"] if remark else []
    )
