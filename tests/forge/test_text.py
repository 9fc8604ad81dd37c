import subprocess

import pytest

from improve.forge import body, gitlab
from improve.forge.base import PullRequest
from improve.forge.github import repository_of
from improve.forge.names import stable_branch
from improve.forge.offer import RunOffer
from improve.forge.receipt import Receipt
from improve.measure.reading import PlantedBug
from improve.recipe.schema import Recipe
from improve.record.events import Ended, Iteration, Started, Suspect
from improve.record.history import History
from improve.report.markdown import GITHUB_LIMIT
from tests.support.project import SCORE


def test_every_recipe_folder_and_scope_has_a_valid_branch_of_its_own():
    odd = ["a/b", "a-b", "A b", "..", "x.lock", "@{", "日本", "中国", "-", "n" * 300]
    recipe = Recipe.model_validate(SCORE | {"name": "coverage"})
    names = [stable_branch(recipe, f"{word}/", []) for word in odd] + [
        stable_branch(recipe, "", [w]) for w in odd
    ]
    names += [stable_branch(recipe.model_copy(update={"name": word}), "", []) for word in odd]
    assert len(set(names)) == len(names)
    for name in names:
        subprocess.run(
            ["git", "check-ref-format", "--branch", name], check=True, capture_output=True
        )
    assert stable_branch(recipe, "packages/api/", []).startswith(
        "improve-pr/coverage-packages-api-"
    )
    aimed = [recipe.model_copy(update=keys) for keys in ({"focus": ["a"]}, {"changed_since": "c"})]
    others = {stable_branch(it, "", [], branch) for it in [recipe, *aimed] for branch in "xy"}
    assert len(others) == 4
    assert stable_branch(recipe, "", ["a", "b"]) == stable_branch(recipe, "", ["b", "a"])


@pytest.mark.parametrize(
    ("address", "repository"),
    [
        ("https://github.com/acme/shop.git", "github.com/acme/shop"),
        ("git@github.com-work:acme/shop.js.git", "acme/shop.js"),
        ("ssh://git.example.com:2222/acme/shop", "git.example.com/acme/shop"),
        ("git@github.company.com:acme/shop.git", "github.company.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", "acme/shop"),
        ("/srv/acme/shop.git", None),
    ],
)
def test_the_repository_is_read_from_the_remotes_address(address, repository):
    assert repository_of([address]) == repository


def facts(attempts, nights=1, folder="", **keys):
    recipe = SCORE | {"name": "r", "worker": "ruff"} | keys
    history = History.begin(Started("r", recipe, "a" * 40, "main", "log"))
    history.apply(Iteration(0, "(baseline)", "baseline", metrics={"score": 0}))
    suspect = Suspect("test_x", "+<!-- improve:end -->\n+tail")
    for n in range(1, attempts + 1):
        row = {
            "metrics": {"score": n},
            "commit": "b" * 40,
            "notes": [f"note {n} " * 30],
            "suspects": [suspect],
            "bugs": [f"bug {n}"],
            "missed_bugs": [PlantedBug("a.py", n, "> → >=")],
        }
        history.apply(Iteration(n, "é\\n" * 90, "keep", "improved", **row))
    history.apply(Ended("max_iterations", "A limit."))
    offer = RunOffer(folder, history)
    receipt = Receipt(base="main", tip="b" * 40, only_ours=True, shares=[offer.share()] * nights)
    return body.Facts(offer, receipt, None, changed_lines=7)


def on_github(text):
    return len(text) - GITHUB_LIMIT


@pytest.mark.parametrize("theirs", [0, 40_000, 64_000])
def test_a_long_history_fits_beside_a_persons_text(theirs):
    text = body.body(
        facts(150, nights=200), PullRequest(True, "main", "", body="x" * theirs), on_github
    )
    assert len(text) <= GITHUB_LIMIT and text.startswith("x" * theirs)
    assert ("170 runs left out" in text and "Read closely" in text) == (theirs < 64_000)


def test_the_title_gives_the_numbers_of_a_metric_and_the_name_of_a_task():
    assert body.title(facts(2, folder="pkg/"), None) == "Improve score in pkg: 0 → 2"
    assert body.title(facts(1, task={"title": "Add a greeting"}), None) == "Add a greeting"


def test_the_title_names_a_bundled_recipe_whose_metric_does_not_say_what_the_work_is():
    assert body.title(facts(1, name="lint"), None) == "Improve score: 0 → 1 (lint)"
    assert body.title(facts(1, name="lint-node"), None) == "Improve score: 0 → 1 (lint)"
    existing = PullRequest(True, "main", "", title="Improve score: 0 → 1 (lint)")
    assert body.title(facts(2, name="lint"), existing) == "Improve score: 0 → 2 (lint)"


def test_the_first_screen_is_for_the_reviewer():
    first_screen, _, folded = body.body(facts(2), None, on_github).partition("<details>")
    assert "**Improve score: 0 → 2**, with 7 changed lines." in first_screen
    for point in ("- bug 2", "- `a.py:2` `> → >=`", "1 suspected bug", "- note 2"):
        assert point in first_screen
    assert "git merge" not in first_screen and "git merge" in folded


def test_a_description_fits_a_push_option():
    assert gitlab.GitLab(None).excess(
        body.body(facts(150), None, gitlab.GitLab(None).excess)
    ) in range(-30_000, 1)


def test_a_patch_cannot_end_our_part_of_the_body():
    first = body.body(facts(1), None, on_github)
    assert "+tail" in first
    assert body.body(facts(1), PullRequest(True, "main", "", body=first), on_github) == first


def test_a_persons_text_outlives_the_marker_that_they_deleted():
    text = body.body(facts(1), None, on_github).replace("<!-- improve:end -->", "Mine")
    for night in (2, 3):
        text = body.body(facts(night), PullRequest(True, "main", "", body=text), on_github)
    assert "Mine" in text and text.count("<!-- improve:begin") == 2


def test_a_title_mentions_nobody():
    title = body.title(facts(1, folder="@acme/fixes #1\n[skip ci]/"), None)
    assert not any(active in title for active in ("@acme", "#1", "\n", "[skip ci]"))


def test_a_title_keeps_a_persons_words_and_no_stale_number_whatever_became_of_the_body():
    titles = {
        "More tests, up to 3": "More tests, up to 3",
        "test: raise it: 0 → 1 (OPS-4)": "test: raise it: 0 → 2 (OPS-4)",
        "[api] Improve score to 1.5e-07.": "[api] Improve score: 0 → 2.",
        "Upgrade 3 → 4, Improve score: 0 → 1": "Upgrade 3 → 4, Improve score: 0 → 2",
    }
    assert {
        old: body.title(facts(2), PullRequest(True, "main", "", title=old)) for old in titles
    } == titles
