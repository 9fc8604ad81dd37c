"""The Markdown report: its first screen, its size, and what outside text can do to it."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from improve.report import html, mermaid
from improve.report.escape import for_commit, for_markdown
from improve.report.markdown import report
from improve.text import one_line
from tests.report.histories import history_of

PIECES = [
    *"\\`|*_~$[]()<>!#&:-+=/. \n\r\t1aé\u2028\udcff",
    *(
        "```",
        "`" * 90,
        "~~~",
        "\\|",
        "\n\n",
        "---",
        "1. ",
        "# ",
        "&lt;",
        "&#64;",
        "<!--",
        "</details>",
        "<img src=x>",
    ),
    *(
        "[a](b)",
        "![a](b)",
        "[^1]",
        "https://example.com/a",
        "www.example.com",
        "a@example.com",
        ":shipit:",
        "@someone",
    ),
    *(
        "fixes #12",
        "Closes: a/b#3",
        "resolved GH-4",
        "fix https://example.com/a/b/issues/5",
        "[skip ci]",
    ),
    *(
        "\n::error::x",
        " ::set-output name=a::b",
        "##[error]x",
        "#\u200b#[error]x",
        "##vso[task.complete]",
    ),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
# What a forge makes live in text after rendering it, and what it obeys in a commit or a log.
LIVE = re.compile(r"@\w|#\d|GH-\d|https?://|www\.|(?<!\w):shipit:")
OBEYED = re.compile(
    r"(?i)(fix|fixes|closes|resolved):?\s+(\S*#\d|GH-\d|https://)"
    r"|\[skip ci]|^\s*::|#\u200b?#(vso)?\[",
    re.M,
)
render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.prose, self.in_code = [], [], False
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.in_code |= tag == "code"
        self.tags.append(tag)

    def handle_endtag(self, tag):
        self.in_code &= tag != "code"
        self.tags.append(f"/{tag}")

    def handle_data(self, data):
        self.prose += [] if self.in_code else [data]


@settings(max_examples=50)
@given(hostile.filter(one_line))
@example("".join(PIECES))
def test_outside_text_changes_no_element_and_sets_nothing_off(words):
    history = history_of([1, 2, 0, 3], words)
    text = report(history)
    page, harmless = (
        Page(render(text)),
        Page(render(report(history_of([1, 2, 0, 3], "x" * len(one_line(words)))))),
    )
    assert page.tags == harmless.tags
    assert not LIVE.search(" ".join(page.prose))
    assert not OBEYED.search(text)
    whole = html.page(history, lambda commit: words)
    assert {*Page(whole).tags} <= {
        *Page(html.page(history_of([1, 2, 0, 3], "x" * 300), lambda commit: "x")).tags
    }
    assert not re.search(r"^\s*::|##\[|<!--", whole, re.M)


@given(hostile.filter(one_line))
def test_escaped_text_reads_as_it_was_written(words):
    page = Page(render(f"- {for_markdown(words)}"))
    assert page.tags == ["ul", "li", "/li", "/ul"]
    assert "".join(page.prose).replace("\u2060", "").strip() == one_line(words)


@given(hostile)
def test_a_commit_message_sets_nothing_off(words):
    message = for_commit(words).replace(":shipit:", "")
    assert not LIVE.search(message) and not OBEYED.search(message) and "\n" not in message


@pytest.mark.parametrize("metric", ["www.example.com", "__bold__", "GH-1"])
def test_a_metrics_name_is_outside_text_too(metric):
    page = Page(render(report(history_of([1, 2, 3], metric=metric))))
    assert page.tags == Page(render(report(history_of([1, 2, 3])))).tags
    assert not LIVE.search(" ".join(page.prose))


@pytest.mark.parametrize("limit", [65_536, 20_000, 6_000, 1_500, 100, 0])
def test_it_fits_and_says_what_it_left_out(limit):
    text = report(history_of([n * (n % 9 == 0) for n in range(400)], "😀<b" * 20), limit)
    assert limit * 0.7 <= len(text.encode()) <= limit or len(text.encode()) <= limit < 2_000
    assert text.count("<details>") == text.count("</details>") and text.count("```") % 2 == 0
    assert "left out" in text or not limit
    assert "score 0 → 396" in text or limit < 1_000
    if limit >= 20_000:
        verdicts = re.findall(r"^\| \d+ \|.* (\S+) \|$", text, re.M)
        keeps = 44 - verdicts.count("keep")
        assert f"{400 - len(verdicts)} more left out, {keeps or 'none'} of them kept" in text
        assert verdicts.count("revert") == 1 or not keeps
        assert "improve verify run-1" in text


def test_a_long_run_is_folded_and_its_remarks_are_grouped():
    history = history_of(range(40))
    history.keeps[:] = [
        replace(it, notes=[f"{it.iteration} fixes in a/{it.iteration}.py"]) for it in history.keeps
    ]
    first_screen, _, folded = report(history).partition("<details>")
    assert (
        "Iteration 1: 1 fixes in a/1.py (38 more like it, in iterations 2, 3, 4, 5, 6 and 33 more)"
        in first_screen
    )
    assert len(first_screen.partition("```mermaid")[0].splitlines()) < 20
    assert "### Iterations\n| # | Action | Score | Verdict |\n" in folded
    assert "| 39 | Try something | 39 | keep |" in folded and "39 fixes in a/39.py" in folded


def test_a_keep_that_a_person_forced_is_not_said_to_have_passed():
    history = history_of([1, 2])
    assert "Checks passed" in report(history)
    history.keeps[0] = replace(history.keeps[0], overruled="revert")
    assert "Checks passed" not in report(
        history
    ) and "overruled the verdict to keep iteration 1" in report(history)


def test_a_run_that_has_not_ended_has_a_report():
    history = history_of([1, 2])
    history.ended = None
    assert "The run has not ended" in report(history) and "--recipe RECIPE" in report(history)


def test_the_chart_is_short_keeps_its_ends_and_has_no_exponent():
    chart = mermaid.charts(history_of([n / 1e7 for n in range(3000)], goal=">= 0.001"))
    assert len(chart) < 2000 and "0 --> 2999" in chart
    assert re.search(r"line \[0, 0\.0000051, .*, 0\.0002999]\n  line \[0\.001, 0\.001]", chart)
    assert mermaid.charts(history_of([5, 4, None])) == ""
