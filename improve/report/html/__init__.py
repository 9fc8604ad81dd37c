"""The report as one page, which runs no script and asks the network for nothing."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

from improve.record.history import History
from improve.record.result import run_of
from improve.report.content import attention, outline, work
from improve.report.content.blocks import Bullets, Overview, ReportSection
from improve.report.html import attempts, chart
from improve.report.html.attempts import ReadPatch
from improve.report.html.markup import block, phrase, text
from improve.report.phrases import cost
from improve.report.wording import headline, wording_for
from improve.text import decode, duration

_MOST_ROWS = 1000
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<main>
{body}
</main>
</body>
</html>
"""


def page(history: History, read_patch: ReadPatch) -> str:
    body = [
        _header(history),
        _worth_a_look(history),
        _part("Progress", chart.figures(history)),
        _details(outline.details(history)),
        _part("Attempts", _card(attempts.folds(history, read_patch))),
        f"<footer>Recorded in {text(history.log)}</footer>",
    ]
    return _document(f"{run_of(history).result}: {headline(history)}", body)


def overview_page(overview: Overview) -> str:
    header = (
        f"<header>{_badge(overview.result, overview.run)}<h1>{text(overview.headline)}</h1>"
        f"<p>{text(overview.goal)}</p><p>{text(overview.reason)}</p>"
        f'<p class="muted">{phrase(overview.where_it_is)}</p></header>'
    )
    shown = [_part(section.title, _blocks(section)) for section in overview.shown]
    body = [header, *shown, _details(overview.folded)]
    return _document(f"{overview.result}: {overview.headline}", body)


def _document(title: str, body: list[str]) -> str:
    """Assemble the page in plain ASCII, so that it survives being printed in any locale."""
    style = files(__name__).joinpath("page.css").read_text("ascii")
    digest = decode(base64.b64encode(hashlib.sha256(style.encode()).digest()))
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    content = "\n".join(part for part in body if part)
    document = _PAGE.format(policy=policy, title=text(title), style=style, body=content)
    return decode(document.encode("ascii", "xmlcharrefreplace"))


def _badge(result: str, run: str) -> str:
    label = f'<span class="result {result.lower()}">{result}</span>'
    return f'<p class="run">{label}<span>Improve Loop Report · {text(run)}</span></p>'


def _header(history: History) -> str:
    run = run_of(history)
    plain, bold = wording_for(history).page_heading()
    heading = f"{text(plain)} <b>{text(bold)}</b>" if bold else text(plain)
    facts = {
        "Goal": run.goal,
        "Attempts kept": f"{len(history.keeps)} of {len(history.attempts)}",
        "Time": duration(history.elapsed),
        "Cost": cost(history),
    }
    tiles = [f"<div><dt>{name}</dt><dd>{text(fact)}</dd></div>" for name, fact in facts.items()]
    return (
        f"<header>{_badge(run.result, run.run)}<h1>{heading}</h1>"
        f'<p>{text(run.reason)}</p><p class="muted">{phrase(work.where_it_is(history))}</p>'
        f"<dl>{''.join(tiles)}</dl></header>"
    )


def _worth_a_look(history: History) -> str:
    points = attention.first_screen(history)
    if not points:
        return ""
    return f'<section class="look"><h2>Worth a look</h2>{block(Bullets(points))}</section>'


def _details(sections: Sequence[ReportSection]) -> str:
    folds = "".join(map(_fold, sections))
    return _part("Details", _card(folds))


def _part(title: str, body: str) -> str:
    return f"<section><h2>{title}</h2>{body}</section>" if body else ""


def _card(body: str) -> str:
    return f'<div class="card">{body}</div>' if body else ""


def _fold(section: ReportSection) -> str:
    return (
        f"<details><summary><b>{text(section.title)}</b>"
        f'<span class="muted">{text(section.gist)}</span></summary>'
        f'<div class="body">{_blocks(section)}</div></details>\n'
    )


def _blocks(section: ReportSection) -> str:
    return "".join(map(block, section.shortened(_MOST_ROWS)))
