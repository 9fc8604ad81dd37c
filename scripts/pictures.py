"""The README's pictures: a real `improve demo` on a terminal, and its report in Chromium."""

import io
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import click
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from improve.text import decode

_FOLDER = Path(__file__).resolve().parent.parent / "docs" / "pictures"
_IMPROVE = [sys.executable, "-m", "improve"]
_COLUMNS = 100
_WINDOW = "1000,850"
_ERASE_LINE = "\x1b[2K"
_CURSOR = re.compile(r"\x1b\[(?:\?25[hl]|\d*A)")
_THEME = TerminalTheme(
    background=(22, 27, 34),
    foreground=(226, 232, 240),
    normal=[
        (72, 79, 88),
        (255, 123, 114),
        (86, 211, 100),
        (227, 179, 65),
        (121, 192, 255),
        (210, 168, 255),
        (86, 212, 221),
        (226, 232, 240),
    ],
)
# rich's own template fetches a web font. It fits each run of text to its cells, so any monospace
# font lines up.
_SVG = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img">
<title>A run of improve demo</title>
<style>
text {{ font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; \
font-size: {char_height}px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}{matrix}</g>
</svg>
"""


@click.command()
@click.option(
    "--chromium",
    default="chromium",
    envvar="CHROMIUM",
    help="The browser: a path, or a name on PATH.",
)
def main(chromium: str) -> None:
    """Write run.svg and report.png into docs/pictures."""
    browser = shutil.which(chromium)
    if browser is None:
        raise click.ClickException(
            f"There is no '{chromium}'. Install Chromium, or set CHROMIUM to its path."
        )
    _FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary).resolve()
        env = {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLUMNS": str(_COLUMNS),
        }
        screen = _without_paths(_demo(home, env), home)
        (_FOLDER / "run.svg").write_text(_svg(screen), encoding="utf-8")
        html = subprocess.check_output(
            [*_IMPROVE, "report", "--format", "html"],
            cwd=home / "improve-demo",
            env=env,
            encoding="utf-8",
        )
        page = home / "report.html"
        page.write_text(_without_paths(html, home), encoding="utf-8")
        _screenshot(browser, page, _FOLDER / "report.png")


def _demo(folder: Path, env: dict[str, str]) -> str:
    """Run the demo, and return what stays on the screen. Its report has a picture of its own."""
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [*_IMPROVE, "demo"], cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=theirs
    ) as demo:
        os.close(theirs)
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    # The live line is erased before each line that lasts, and from the line below when it stops.
    text = re.sub(r"\r\n(?:\x1b\[\?25h|\r)*\x1b\[1A", "", decode(shown))
    lines = [line.rpartition(_ERASE_LINE)[2] for line in text.split("\r\n")]
    screen = _CURSOR.sub("", "\n".join(lines)).rstrip()
    if demo.returncode:
        raise click.ClickException(f"The demo exited with {demo.returncode}:\n{screen}")
    return screen


def _without_paths(text: str, home: Path) -> str:
    for path in (str(home), sys.prefix, str(_FOLDER.parents[1])):
        if path in text:
            raise click.ClickException(f"A picture would show {path}.")
    return text


def _svg(screen: str) -> str:
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS, color_system="truecolor")
    console.print(Text.assemble(("$ ", "dim"), ("improve demo > report.md", "bold")))
    console.print(Text.from_ansi(screen))
    return console.export_svg(title="", theme=_THEME, code_format=_SVG, unique_id="t")


def _screenshot(browser: str, page: Path, picture: Path) -> None:
    flags = [
        "--headless",
        "--disable-gpu",
        "--hide-scrollbars",
        "--no-first-run",
        "--disable-sync",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        f"--window-size={_WINDOW}",
        f"--user-data-dir={page.parent / 'browser'}",
        f"--screenshot={picture}",
    ]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it
    picture.unlink(missing_ok=True)
    done = subprocess.run(
        [browser, *flags, page.as_uri()], capture_output=True, text=True, timeout=120
    )
    if not picture.exists():
        raise click.ClickException(f"Chromium made no picture:\n{done.stderr}")


if __name__ == "__main__":
    main()
