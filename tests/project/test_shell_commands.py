"""The reader of shell commands."""

import shlex
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from improve.project.commands import commands_in, parse


def lines(text):
    return [" ".join(command.words) for command in commands_in(text)]


def test_words_lose_their_quotes():
    [command] = parse("""a 'b c'"d\\"" e\\ f 2>x <y""")
    assert (command.words, command.stdin) == (["a", 'b cd"', "e f"], "y")


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("A=1 a >log b 2>&1 c 3>&- d", ["A=1 a b c d"]),
        ("if a; then b; elif c; then d; else { e; }; fi", ["a", "b", "c", "d", "e"]),
        ("for f in x y; do a $f; done", ["for f in x y", "a $f"]),
        ("case $x in bin/a | b) c;; *' '*) d;; esac; e", ["case $x in", "c", "d", "e"]),
        ("f() { a; }; f", ["a", "f"]),
        ("[[ -f a && $b < c ]] && d", ["[[ -f a && $b < c ]]", "d"]),
        ('a "$(b `c`)" <(d)', ["c", "b $(c)", "d", "a $(b `c`) <(d)"]),
        ("a $((1 << 4))\nb", ["a $((1 << 4))", "b"]),
        ("a # ; b\nc d#e", ["a", "c d#e"]),
        ("a <<END | b\nc $(d)\nEND\ne", ["a", "b", "d", "e"]),
        ("a <<-'END'\n\t$(b)\n\tEND\nc", ["a", "c"]),
        ("a <<END\nb", ["a"]),
        ("a\r\nb\r\n", ["a", "b"]),
        ("a ) b; c 'd", ["a", "b", "c 'd"]),
        # The grammar alone gets each of these wrong.
        ("a | b\nc | d | e\nf > g", ["a", "b", "c", "d", "e", "f"]),
        ("a\n\\rm b", ["a", "rm b"]),
        ("a b\\\nc \\ d", ["a bc  d"]),
        ("a <<END; b\nc\nEND\nd", ["a", "b", "d"]),
        ("((./a 2>&1) || b)", ["./a", "b"]),
        ("((./a\nb) | c)", ["./a", "b", "c"]),
        ("a ${b#$(c)}", ["c", "a ${b#$(c)}"]),
        ("((./a && b))", ["./a", "b"]),
        ("x=$((./a) | b)", ["./a", "b", "x=$((./a) | b)"]),
        ("((i++ < 3)) && a $((b/c))", ["((i++ < 3))", "a $((b/c))"]),
        ('a "`bb`" "c"\n./d\na "e `bb`"', ["bb", "a $(bb) c", "./d", "bb", "a e $(bb)"]),
        ("a '`'; ./d; a '`' `bb`", ["a `", "./d", "bb", "a ` $(bb)"]),
        ("a {\U000e0100 é", ["a {\U000e0100 é"]),
    ],
)
def test_each_command_is_found(text, commands):
    assert lines(text) == commands


def test_backticks_side_by_side_are_two_commands():
    assert lines("a `b` `c`")[:2] == ["b", "c"]


def test_a_subshell_is_a_list_and_its_last_command_has_the_operator():
    [[first, second], third] = parse("(a; b) |\n c &")
    found = [(command.words, command.operator) for command in (first, second, third)]
    assert found == [(["a"], ";"), (["b"], "|"), (["c"], "&")]


WORDS = st.text([*"ab1 \t\n'\"\\$`;|&()<>#*?={}[]~!é😀-"], max_size=6)
OPERATORS = st.sampled_from(["&&", "||", "|", ";", "\n", "&"])


def double_quoted(word):
    return '"' + "".join(f"\\{char}" if char in '$`"\\' else char for char in word) + '"'


def escaped(word):
    return "".join("'\n'" if char == "\n" else f"\\{char}" for char in word) or "''"


QUOTED = st.builds(
    lambda quote, word: quote(word), st.sampled_from([shlex.quote, double_quoted, escaped]), WORDS
)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.lists(WORDS, max_size=3), OPERATORS), max_size=6))
def test_commands_that_are_written_out_read_back(commands):
    expected = [(["run", *words], operator) for words, operator in commands] + [(["end"], "")]
    text = " ".join(f"{shlex.join(words)} {operator}" for words, operator in expected)
    assert [(found.words, found.operator) for found in commands_in(text)] == expected


@settings(max_examples=100)
@given(st.lists(QUOTED, min_size=1, max_size=4))
def test_words_are_those_that_sh_passes(quoted):
    text = " ".join([r"printf '%s\0'", *quoted])
    printed = subprocess.run(["sh", "-c", text], capture_output=True, check=True).stdout
    [command] = commands_in(text)
    assert command.words[2:] == printed.decode().split("\0")[:-1]
    assert command.typed[2:] == quoted


PIECES = [
    *"'\"`\\$(){}[]<>|&;#*=\n\t\0 a1\ud800",
    *(
        "$(",
        "${",
        "$((",
        "((",
        "))",
        "`a a`",
        "<<",
        "<<a\n",
        "[[ ",
        "if ",
        "case a in ",
        "for ",
        "do ",
        "esac",
    ),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
@example("(" * 5000 + "a" + ")" * 5000)
@example('"$(' * 5000 + "a" + ')"' * 5000)
@example("a && " * 5000 + "a")
@example("a|" * 5000)
@example("((a " * 2000)
@example("a <<END " * 500)
def test_no_text_is_refused_and_each_word_is_where_it_is_said_to_be(text):
    for command in commands_in(text):
        assert len(command.words) == len(command.typed) > 0
        assert [text[start:end] for start, end in command.spans] == command.typed
