import random

import pytest

from improve.git.lines import changed_in_folder, size_of_change
from improve.git.repository import Repository

# Lines that look like parts of a patch.
TRICKY = ["++ b/x", "@@ -1 +9,9 @@", "diff --git a b", "-- a", "\\ No newline", "", "a\rb"]


def between(project, old, new, folder=""):
    first, second = project.commit(old), project.commit(new)
    return changed_in_folder(Repository(project.root / folder), first, second)


@pytest.mark.parametrize("name", ["a b.py", "é.py", 'q"\t.py', "back\\slash", "b/new\nline"])
def test_a_path_is_read_however_git_quotes_it(empty, name):
    assert between(empty, {name: "1\n2\n"}, {name: "1\nx\ny\n"}) == {name: {2, 3}}


@pytest.mark.parametrize("seed", range(8))
def test_exactly_the_new_lines_are_found(empty, seed):
    chance = random.Random(seed)
    old = [f"line {number}" for number in range(30)]
    new = [line for line in old if chance.random() < 0.8]
    for _ in range(6):
        new.insert(chance.randint(0, len(new)), chance.choice(TRICKY))
    expected = {number for number, line in enumerate(new, 1) if line not in old}
    texts = ({"f": "\n".join(lines) + "\n"} for lines in (old, new))
    assert between(empty, *texts) == {"f": expected}


def test_a_renamed_file_has_only_its_edits_and_an_attribute_hides_none(empty):
    text = "".join(f"line {number}\n" for number in range(20))
    old = empty.commit({"old": text, "gone": "a\nb\n"})
    empty.git("rm", "old", "gone")
    new = empty.commit(
        {"new": text + "more\n", ".gitattributes": "hidden -diff\n", "hidden": "x\n"}
    )
    repository = Repository(empty.root)
    assert changed_in_folder(repository, old, new) == {
        "new": {21},
        ".gitattributes": {1},
        "hidden": {1},
    }
    assert size_of_change(repository, old, new) == 4


def test_paths_are_from_the_folder(empty):
    assert between(empty, {"a/x": ""}, {"a/x": "1\n", "ab/x": "1\n"}, "a") == {"x": {1}}
