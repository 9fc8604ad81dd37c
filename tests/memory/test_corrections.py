import cProfile
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.preferences.examples import PRECISION, RECALL, score
from benchmarks.repetition import PIECES, read_repeated
from improve.memory import corrections, levels
from improve.memory.corrections import preferences, stated_in, topic_of
from improve.memory.sighting import LONGEST_RULE, OWN_LESSONS, PREFERENCE, Sighting

ROOT = Path(__file__).parents[2]
DATA = Path(corrections.__file__).parent


def read(text: str) -> list[Sighting]:
    return preferences(text, id="row", conversation="talk", time=5)


def one(text: str) -> Sighting:
    (found,) = read(text)
    return found


def test_a_preference_is_found_within_a_request() -> None:
    it = one("Fix the redirect. From now on, run ruff before committing, because CI is slow.")
    assert (it.kind, it.id, it.conversation, it.time) == (PREFERENCE, "row", "talk", 5)
    assert it.text == "Run ruff before committing"
    assert it.quote == "From now on, run ruff before committing, because CI is slow."


@pytest.mark.parametrize(
    "wordings",
    [
        "Use pnpm, not npm|No, pnpm please, not npm!|always use pnpm|no use pnpm"
        "|don't use npm, use pnpm"
        "|用 pnpm，不要用 npm|Nutze pnpm statt npm"
        "|npmではなくpnpmを使って|Вместо npm используй pnpm",
        "always run the tests after changes|Führe nach Änderungen immer die Tests aus"
        "|每次修改后都要跑测试"
        "|変更したら必ずテストを実行して|Всегда запускай тесты после изменений",
        "never commit to main|Never, ever commit directly to the main branch"
        "|Niemals auf main committen"
        "|mainに直接コミットしないで|永远不要提交到 main|Никогда не коммить в main",
        "stop adding comments|Hör auf, Kommentare zu schreiben"
        "|别再加注释了|Хватит добавлять комментарии",
        "tests go in tests/|always put tests in tests/|测试放在 tests 目录",
    ],
)
def test_wordings_of_one_rule_share_a_key(wordings: str) -> None:
    assert len({one(it).key for it in wordings.split("|")}) == 1


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("use bun, not node", "do:bun"),
        ("do not commit unless you are told", "dont:commit @told unless"),
        ("use vitest", "do:vitest"),
        ("vitestを使って", "do:vitest"),
        ("run tests after changes", "do:test @after change"),
        ("Always put settings in config.py", "do:config.py place setting"),
        ("Stop, never sleep in commands", "dont:command sleep"),
        ("Always use unittest in this repo", "do:unittest"),
        ("Always run unit tests", "do:test"),
        ("Rules you must follow:\n- Never push to main", "dont:main push"),
        ("Don't commit without running the tests", "dont:commit @test without"),
        ("prefer small functions so that tests stay easy", "do:function small"),
        ("oh and remember to use prepared statements", "do:prepar"),
        ("ok, commit, no co-author", "dont:coauthor"),
        ("we never edit migrations", "dont:change migration"),
        ("Write the parser. " * 20 + "From now on, sort imports.", "do:import sort"),
        ("Never access production", "dont:acces production"),
        ("don't merge without my approval", "dont:merge @approval without"),
    ],
)
def test_short_rules(text: str, key: str) -> None:
    assert one(text).key == key


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("put in CLAUDE.md that you should ask before deploying", "Ask before deploying"),
        ("add to AGENTS.md that claude must not edit the lockfile", "Do not edit the lockfile"),
        ("add this to AGENTS.md: use UTC for timestamps", "Use UTC for timestamps"),
        ("note in claude.md to never squash commits", "Never squash commits"),
    ],
)
def test_a_rule_dictated_for_the_instruction_file(text: str, rule: str) -> None:
    found = one(text)
    assert (found.text, found.quote) == (rule, text)


def test_a_wording_keeps_its_verb_and_is_never_half_a_quotation() -> None:
    assert one("from now on just use pnpm").text == "Just use pnpm"
    found = read("you shall always use `uv run -e (env)` to run python scripts, do not use pip")
    assert [it.text for it in found] == ["Do not use pip"]


def test_different_rules_have_different_keys() -> None:
    rules = [
        "always run tests",
        "never run tests",
        "tests go in tests/",
        "always lint before tests",
        "always test before linting",
    ]
    assert len({one(it).key for it in rules}) == 5


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("npm, not pnpm", "always use pnpm"),
        ("Don't use yarn anymore", "we use yarn"),
        ("以后不使用 yarn", "we use yarn"),
        ("I prefer pnpm to npm", "we use npm"),
        ("we use yarn", "use pnpm, not npm"),
        ("never use npm or yarn", "we use yarn"),
        ("always add comments", "stop adding comments"),
        ("never squash commits", "always squash commits"),
        ("From now on answer in English", "以后都用中文回答"),
    ],
)
def test_a_reversal_opposes_the_old_rule(later: str, earlier: str) -> None:
    assert one(earlier).key in one(later).opposes


def test_tools_for_different_places_do_not_oppose() -> None:
    assert (
        one("always use yarn in the backend").key
        not in one("always use pnpm in the frontend").opposes
    )


@pytest.mark.parametrize(
    "text",
    [
        "Should I always use pnpm?",
        "we always get a lint error",
        "we always run out of memory in the tests",
        "use a set here, not a list",
        "use pnpm, not npm, for now",
        "it never returns",
        "The function should never return null",
        "```\nalways use pnpm\n```",
        "<note>\nalways use pnpm\n</note>",
        'Explain "Hello there. Always use pnpm. Never commit to main."',
        "Anna wrote:\nalways use pnpm",
        "I'll always use pnpm",
        "Add a script for the release. Use python.",
        "use fetch to load the list",
        "run the tests after the change",
        "Always hangs in CI",
        "Never tested on main",
        "Don't stop using pnpm",
        "we also have a flaky lint job",
        "we should add type hints to the loader",
        "ok, but we don't need to push",
        "we dropped jest in favor of vitest",
        "all imports must start in the first column",
        "not as a comment, but in the pull request's text",
        "Save the choice, and if it is in the profile do not ask anymore.",
        "remember this only has to run in the test job",
        "stop when you have found the commit",
        "yes, I like the plan",
        "You should always begin with, since it is quicker",
        "by default sort by date",
        "I don't want to rebuild every time I commit",
        "每次我提交都报错",
        "开始吧，sql文件放在D:\\work",
        "You should always begin with:",
        "Update the script to use pnpm instead of npm",
        "don't add a mock customer",
        "Write a parser for the export. " * 8 + "Do not add comments.",
        "Write a parser for the export. " * 8 + "Never use underscores.",
        "always group by wallet",
        "把 git 链接放到 readme.md 里",
        "正常に動くかテストして",
        "基本的にはブランチの変更を使いたいです",
        "i told you to use red for errors",
        "just use defaults from now on",
        "please do not touch the ts",
        "Don't write a docstring",
        "no sorry, take the other one",
        "yarn stop server",
        "Let's use python instead of bash",
        "in general go from light to dark",
        "又变成默认回答了",
        "drop the model field and always use the settings in agent.py",
        "always follow rules, cont",
        "If not, always go back to main",
        "Ten test nie przechodzi, bo agent czyta stary plik",
        "I'd prefer a fixture",
        "The script hardcodes the branch and always uses main",
        "Always show the tooltip on hover",
        "Whenever you commit, you forget a file",
        "The bot should be brief, and never add emojis",
        "The importer must:\n- Never duplicate a row",
        "update CLAUDE.md to mention the new tests",
        "Remove the note in CLAUDE.md that you should always push to main",
        "Don't add to CLAUDE.md that you should skip the tests",
        "Did you add to CLAUDE.md that you should skip the tests",
        "Write a CLAUDE.md: describe the architecture and the tests",
        "add a section to CLAUDE.md, commit and push",
        f"{OWN_LESSONS} Follow them:\n- Use pnpm, not npm.",
        "look at this\nApplied lessons:\n  - Never commit to main",
        "5c6d118   L0   applied   0.54   2026-12-25  Always use pnpm",
        "Some prose. " * 200 + "Always use pnpm.",
    ],
    ids=lambda text: text[:30],
)
def test_other_text_is_no_preference(text: str) -> None:
    assert read(text) == []


def test_a_known_rule_needs_no_cue() -> None:
    assert [it.key for it in stated_in("- Use `pnpm`.")] == [one("no, use pnpm").key]
    assert stated_in("Frobnicate the widgets")[0].key == stated_in("* frobnicate widgets!")[0].key
    assert [it.text for it in stated_in("Just do")] == ["Just do"]
    assert stated_in(" - ") == []


def test_topics() -> None:
    assert {
        topic_of(it) for it in ("use vitest", "tests go in tests/", "run tests after changes")
    } == {"testing"}
    assert topic_of("feed the cat") == ""
    shared = json.loads((DATA / "shared.json").read_bytes())
    assert {*shared["topics"], *(it["topic"] for it in shared["rivals"])} == set(levels.TOPICS)


def test_no_mixture_of_words_and_marks_crashes() -> None:
    chance = random.Random(1)
    marks = [*",.!?:;-—()`\"'/*\n\0\ud800İ…。、「」", "```", " - ", "pnpm", "npm", "tests/"]
    for path in sorted((DATA / "languages").glob("*.json")):
        roles = [it.split("|") for it in json.loads(path.read_bytes())["roles"].values()]
        for _ in range(400):
            pieces = (
                chance.choice(chance.choice([marks] * 12 + roles))
                for _ in range(chance.randrange(9))
            )
            text = chance.choice([" ", " ", ""]).join(pieces)
            assert all(0 < len(it.text) <= LONGEST_RULE for it in read(text))
            assert all(it.key and it.key not in it.opposes for it in stated_in(text))
            assert topic_of(text) in {"", *levels.TOPICS}


def calls_to_read(piece: str, size: int) -> int:
    """Counts function calls, which unlike seconds are the same on any machine."""
    profile = cProfile.Profile()
    profile.runcall(read_repeated, piece, size)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("piece", PIECES)
def test_the_work_on_repetition_is_at_most_quadratic(piece: str) -> None:
    read_repeated(piece, 250)  # loads the language
    calls = calls_to_read(piece, 250)
    assert calls < 1_000_000
    assert calls_to_read(piece, 500) < 5 * calls


@pytest.mark.parametrize("piece", ["no ", "always use pnpm, ", "不要用"])
def test_the_work_on_repetition_stops_growing(piece: str) -> None:
    assert calls_to_read(piece, 100_000) < 1.1 * calls_to_read(piece, 1900)


def test_nothing_slow_is_imported() -> None:
    program = (
        "import sys, os, re, json, unicodedata, __future__, improve.memory;"
        "before = set(sys.modules);"
        "from improve.memory.corrections import preferences;"
        "assert preferences('no, use pnpm', id='', conversation='', time=0);"
        "print([it for it in set(sys.modules) - before if not it.startswith('improve.memory.')])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "[]\n"


def test_the_examples_meet_the_targets() -> None:
    counts = score()["all"]
    assert counts["right"] >= PRECISION * counts["extracted"]
    assert counts["found"] >= RECALL * counts["stated"]
