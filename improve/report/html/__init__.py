"""The report as one page, which runs no script and asks the network for nothing."""

import base64
import hashlib
from importlib.resources import files

from improve.record.history import History
from improve.record.result import run_of
from improve.report import content
from improve.report.content import attention, work
from improve.report.content.blocks import Bullets, Overview, Section
from improve.report.html import attempts, chart
from improve.report.html.attempts import ReadPatch
from improve.report.html.markup import block, phrase, text
from improve.report.wording import cost, headline, value_of
from improve.text import duration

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
    points = attention.first_screen(history)
    body = [
        _header(history),
        f'<section class="look"><h2>Worth a look</h2>{block(Bullets(points))}</section>'
        if points
        else "",
        _part("Progress", chart.figure(history)),
        _part("Details", _card("".join(map(_fold, content.details(history))))),
        _part("Attempts", _card(attempts.folds(history, read_patch))),
        f"<footer>Recorded in {text(history.log)}</footer>",
    ]
    return _whole(f"{run_of(history).result}: {headline(history)}", body)


def summary_page(summary: Overview) -> str:
    header = (
        f"<header>{_badge(summary.result, summary.run)}<h1>{text(summary.headline)}</h1><p>{text(summary.goal)}</p>"
        f'<p>{text(summary.reason)}</p><p class="muted">{phrase(summary.whereabouts)}</p></header>'
    )
    shown = [
        _part(part.title, "".join(map(block, part.shortened(_MOST_ROWS)))) for part in summary.shown
    ]
    folds = _part("Details", _card("".join(map(_fold, summary.folded))))
    return _whole(f"{summary.result}: {summary.headline}", [header, *shown, folds])


def _whole(title: str, body: list[str]) -> str:
    """Plain ASCII, so that it survives being printed in any locale."""
    style = files(__name__).joinpath("page.css").read_text("ascii")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    whole = _PAGE.format(
        policy=f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'",
        title=text(title),
        style=style,
        body="\n".join(filter(None, body)),
    )
    return whole.encode("ascii", "xmlcharrefreplace").decode()


def _badge(result: str, run: str) -> str:
    label = f'<span class="result {result.lower()}">{result}</span>'
    return f'<p class="run">{label}<span>Improve Loop Report · {text(run)}</span></p>'


def _header(history: History) -> str:
    run = run_of(history)
    before, after = (value_of(history, it) for it in (history.iterations[0], history.best))
    change = f"{before} → <b>{after}</b>" if history.keeps else f"stays at <b>{before}</b>"
    heading = (
        text(headline(history)) if history.task else f"{text(history.recipe.goal.metric)} {change}"
    )
    facts = {
        "Goal": run.goal,
        "Attempts kept": f"{len(history.keeps)} of {len(history.attempts)}",
        "Time": duration(history.elapsed),
        "Cost": cost(history),
    }
    tiles = "".join(
        f"<div><dt>{name}</dt><dd>{text(fact)}</dd></div>" for name, fact in facts.items()
    )
    return (
        f"<header>{_badge(run.result, run.run)}<h1>{heading}</h1>"
        f'<p>{text(run.reason)}</p><p class="muted">{phrase(work.whereabouts(history))}</p>'
        f"<dl>{tiles}</dl></header>"
    )


def _part(title: str, body: str) -> str:
    return f"<section><h2>{title}</h2>{body}</section>" if body else ""


def _card(body: str) -> str:
    return f'<div class="card">{body}</div>' if body else ""


def _fold(section: Section) -> str:
    summary = f'<summary><b>{text(section.title)}</b><span class="muted">{text(section.gist)}</span></summary>'
    return f'<details>{summary}<div class="body">{"".join(map(block, section.shortened(_MOST_ROWS)))}</div></details>\n'
