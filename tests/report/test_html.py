"""The HTML report. The test in a browser needs IMPROVE_TEST_CHROMIUM to name a Chromium program."""

import html as entities
import json
import os
import re
import subprocess

import pytest

from improve.report import html
from tests.report.histories import history_of
from tests.support.project import steps

# The page allows no script, so it is inspected from a frame around it, at a phone's width.
PROBE = """<iframe src="report.html#attempt-2" width="360" height="700"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const middle = (element) => {
    const box = element.getBoundingClientRect();
    return box.top + box.height / 2;
  };
  const open = all("details[open] .index").map((element) => element.textContent);
  all("details").forEach((fold) => { fold.open = true; });
  const script = page.createElement("script");
  script.textContent = "document.title = 'ran'";
  page.body.append(script);
  document.querySelector("pre").textContent = JSON.stringify({
    open,
    title: page.title,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    marks: all(".plot .mark").map((mark) => [mark.classList[1], middle(mark)]),
    goal: middle(page.querySelector(".plot .goal")),
    height: page.querySelector(".plot").getBoundingClientRect().height,
  });
};
</script>"""
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-sync --disable-component-update --allow-file-access-from-files --dump-dom"
)


def test_each_attempt_has_its_diff_bounded_and_without_secrets(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "qzvk-xwjt-rbpm")
    leak = "printf 'qzvk-%s\\n' xwjt-rbpm > key"
    shaped = "printf 'ghp_%036d\\n<b>\\n' 1 > notes.txt; seq 1000 > z; echo 20 > score"
    run = project.run(steps(leak, f"{leak}; echo > CLAUDE.md", shaped))
    page = project.improve("report", "--format", "html").stdout
    assert "because it holds a secret" in page and "+[OPENAI_API_KEY]" in page and "+[key]" in page
    assert "xwjt-rbpm" not in page and "ghp_" not in page
    assert (
        "+&lt;b&gt;" in page
        and re.search(r"Left out: the last \d+ lines", page)
        and "+999\n" not in page
    )
    assert page.isascii() and not re.search(r"src=|href=\"[^#]|url\(|<script", page)

    lost = run.attempts[2]["commit"]
    (project.root / ".git" / "objects" / lost[:2] / lost[2:]).unlink()
    assert (
        project.improve("report", "--format", "html").stdout.count(
            "This repository lacks the commit"
        )
        == 1
    )


def test_kept_diffs_come_first_when_there_is_no_room_for_all():
    page = html.page(history_of([1, *[0] * 20, 2]), lambda commit: f"+{commit}{'x' * 300}\n" * 600)
    assert len(page) < 3_500_000 and "left out to keep this page small" in page
    assert f"+{21:040x}" in page and f"+{20:040x}" not in page


@pytest.mark.parametrize(
    "values", [[0], [0, 0], [5, None], [-1e308, 1e308], [1e-305, 2e-305], [1e18, 1e18]]
)
def test_any_values_give_a_page(values):
    page = html.page(history_of(values, goal=f">= {values[0]}"), lambda commit: None)
    assert "</html>" in page and not re.search(r"\b(nan|inf)\b", page)


def test_in_a_browser(isolated, tmp_path):
    if not (chromium := isolated.get("IMPROVE_TEST_CHROMIUM")):
        pytest.skip("needs a browser; set IMPROVE_TEST_CHROMIUM")
    history = history_of([10, 15, 12, None, -900, 20], "w" * 200, goal=">= 20")
    (tmp_path / "report.html").write_text(html.page(history, lambda commit: "+" + "wide " * 60))
    probe = tmp_path / "probe.html"
    probe.write_text(PROBE)
    flags = [*FLAGS.split(), f"--user-data-dir={tmp_path}/profile"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    env = os.environ | {"PATH": isolated["PATH"]}
    dom = subprocess.run(
        [chromium, *flags, probe.as_uri()], env=env, capture_output=True, text=True, timeout=90
    ).stdout
    seen = json.loads(entities.unescape(re.search("<pre>(.*?)</pre>", dom)[1]))
    kinds, heights = zip(*seen["marks"], strict=True)
    assert kinds == ("baseline", "keep", "revert", "unmeasured", "below", "keep")
    assert heights[0] > heights[2] > heights[1] > heights[5] == pytest.approx(seen["goal"], abs=1)
    assert (seen["open"], seen["overflow"], seen["height"]) == (["2"], 0, 192)
    assert seen["title"].startswith("PARTIAL")
